"""From the causes that the locator found to findings, candidates and the parts that are left in doubt."""

from dataclasses import dataclass, field

import numpy as np

from fusion_center import grading
from fusion_center.diagnosis.atlas import LOSSES, SIZES, at_size
from fusion_center.diagnosis.chances import (
    CANDIDATES,
    WORTH_A_LOOK,
    Chances,
    loss_of,
    places_of,
    signature_variance,
)
from fusion_center.diagnosis.grades import GradeTables
from fusion_center.diagnosis.locator import FREEDOM, FURTHER_GAIN, SUSPECT_GAIN, Located, Locator
from fusion_center.diagnosis.sequential import HOUR, LEAST_SHARE, Test
from shared.arrays import Flags, Floats
from shared.model.bundle import Bundle
from shared.protocol.verdict import AddedLoad, Candidate, Finding

LEAST_CONFIDENCE = 0.6  # below it the place is uncertain
HALF_SURE = 0.6  # the share of a change that stays unexplained, at which a cause is as likely wrong as right
LOSS_ERROR = 0.3  # the standard deviation of a loss's log odds that the loading and the frame cause
SUPPORT = 4.0  # the gain from which a gateway counts as speaking for a cause
SLIGHT_LOSS, SIGNATURE_ERROR = 0.25, 0.45
DRIFTED = 0.1  # the share of an uneven load's signature that may pass for a member's, as no drift is as drawn
LIKENESS = 0.7  # the cosine between two signatures from which one could hide behind the other


@dataclass
class Explanation:
    findings: list[Finding] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    added_load: AddedLoad | None = None
    near: tuple[str, ...] = ()
    unexplained: bool = False  # the place of some change is uncertain
    doubted: Flags | None = None  # (causes,) those that could hide behind what was found
    gauges: Floats | float = 0.0  # how far the causes move each gauge
    plateaus: dict[str, Flags] = field(default_factory=dict)  # the ages behind each finding


class Explainer:
    def __init__(self, bundle: Bundle, tables: GradeTables, locator: Locator, test: Test) -> None:
        fit = bundle.manifest.commissioning and bundle.manifest.commissioning.frame
        self._variance = signature_variance(fit.unexplained if fit else 0)
        self._site, self._tables, self._locator, self._test = bundle.site, tables, locator, test
        self._atlas = locator.templates.atlas
        self._places = places_of(bundle.site, self._atlas)

    def explain(self) -> Explanation:
        (found, suspect), atlas = self._locator.locate(), self._atlas
        sure = self._test.strongest >= self._test.alarm
        said = Explanation()
        lasting = [each for each in found if not each.course.over]
        current = [each for each in lasting if self._matters(each)]
        for each in current:
            sureness, dissenters = self._fit(each, found)
            chances = self._chances(each, sureness)
            ranked, row, size = [*chances.ranked().values()], each.likeliest, loss_of(each, each.likeliest)
            said.reasons += [
                f"gateway {name} contradicts the others: check its sensors" for name in dissenters
            ]
            said.near = said.near or self._near(chances.causes)
            if self._overshadowed(each, current):
                continue
            if not (sure and self._test.lasted(each.course, 1)):
                said.candidates += ranked
                said.unexplained = True
                continue
            said.gauges = said.gauges + at_size(atlas.gauges[row].T, size)
            if chances.causes[atlas.kinds == "load"].sum() >= LEAST_CONFIDENCE:
                said.added_load = self._added_load(each, row, size)
            elif self._may_be_drift(each, current):
                said.candidates += ranked
                said.reasons.append("the rest of the change may come of how the load lies, or of a candidate")
            elif atlas.kinds[row] != "load" and ranked[0].confidence >= LEAST_CONFIDENCE:
                self._name(said, each, chances)
            else:
                said.candidates += ranked
                said.unexplained = True
                poor = sureness < LEAST_CONFIDENCE
                said.reasons.append(
                    "no member explains the change well"
                    if poor
                    else "the evidence cannot yet tell the candidates apart"
                )
        if suspect and said.findings and self._matters(suspect) and not self._overshadowed(suspect, current):
            said.candidates += self._chances(suspect, 0.5).ranked().values()
            said.reasons.append("another part may be damaged too: see the candidates")
        # An alarm is put down to a loss too slight to matter only if that loss really explains it.
        if not current and not any(self._fit(each, found)[0] >= LEAST_CONFIDENCE for each in lasting):
            said.unexplained = True
        said.findings.sort(key=lambda finding: (-finding.confidence, -finding.loss))
        said.candidates = _listed(said.candidates, said.findings)
        said.doubted = self._doubted(found)
        return said

    def _matters(self, located: Located) -> bool:
        least = LEAST_SHARE * self._site.grading.losses[0]
        return self._atlas.kinds[located.likeliest] == "load" or loss_of(located, located.likeliest) >= least

    def _overshadowed(self, located: Located, found: list[Located]) -> bool:
        """Whether it may be an error in the signature of a greater cause that is no younger."""

        def size(each: Located) -> float:
            return float(np.linalg.norm(each.effect[:-1, each.course.plateau].mean(axis=1)))

        def fall(each: Located) -> float:
            return -float(each.effect[-1, each.course.plateau, 0].mean())

        # An even load shows little in the scores. It is real if it lowers the frequencies more than the rest.
        weighs = self._atlas.kinds[located.likeliest] == "load" and located.gains[-1] >= SUSPECT_GAIN
        if weighs and fall(located) > sum(fall(each) for each in found if each is not located):
            return False
        slight = loss_of(located, located.likeliest) < SLIGHT_LOSS
        together = (each for each in found if each.course.onset >= located.course.onset - 2)
        place, most = self._places[located.likeliest], SIGNATURE_ERROR * slight
        return any(
            size(located) < (1 if self._places[each.likeliest] == place else most) * size(each)
            for each in together
        )

    def _may_be_drift(self, located: Located, current: list[Located]) -> bool:
        """Whether it is small beside a load that lies on one side."""
        atlas, ages = self._atlas, located.course.plateau[None]

        def energy(each: Located) -> float:
            means, precisions = (values[:-1, 0] for values in self._locator.means(each.effect, ages))
            return float(np.sum(means**2, axis=1) @ precisions)

        uneven = [e for e in current if atlas.kinds[e.likeliest] == "load" and atlas.names[e.likeliest]]
        return energy(located) < DRIFTED * sum(energy(each) for each in uneven if each is not located)

    def _fit(self, located: Located, found: list[Located]) -> tuple[float, list[str]]:
        """How likely it is that so good a fit is the truth, and the gateways that it does not fit at all."""
        locator, ages = self._locator, located.course.plateau[None]
        left, precisions = (each[:, 0] for each in locator.means(locator.left(found), ages))
        own = locator.means(located.effect, ages)[0][:, 0]
        after, explained = (
            locator.excess(np.sum(left**2, axis=1) * precisions),
            np.sum(own**2, axis=1) * precisions,
        )
        trust = 1 / (1 + after / FREEDOM)
        share = trust @ after / (trust @ (after + explained * (located.gains > 0)) + 1e-9)
        against = ((after > 5 * FREEDOM) & (located.gains < SUPPORT) & (after > 4 * np.median(after[:-1])))[
            :-1
        ]
        names = [gateway.name for gateway, flag in zip(self._site.gateways, against, strict=True) if flag]
        return float(1 / (1 + (share / HALF_SURE) ** 6)), names

    def _chances(self, located: Located, sureness: float = 1.0) -> Chances:
        return Chances(located, self._atlas, self._places, self._variance, sureness)

    def _name(self, said: Explanation, located: Located, chances: Chances) -> None:
        """Adds the finding, and lists beside it what an inspection should take in too."""
        ranked = chances.ranked()
        row, (first, *others) = next(iter(ranked)), ranked.values()
        said.findings.append(self._finding(located, row, first, others))
        said.plateaus[first.member] = located.course.plateau
        ends = chances.ends(row)
        said.candidates += [*ends, *(each for each in others if each.confidence >= WORTH_A_LOOK)]
        if ends:
            said.reasons.append(f"the loss in {first.member} may lie in a connection: inspect both its ends")
        if self._atlas.kinds[row] == "seized":
            said.reasons.append(f"bearing {first.member} has seized: its loss is that of its give")

    def _near(self, chances: Floats) -> tuple[str, ...]:
        nearness = chances @ (1 / (1 + self._atlas.distances_m) ** 2)
        names = [sensor.name for sensor in self._site.sensors if sensor.kind == "accelerometer"]
        local = chances[self._atlas.kinds == "load"].sum() < chances.sum() / 2
        return tuple(names[index] for index in np.argsort(-nearness)[: 3 * local])

    def _added_load(self, located: Located, row: int, size: float) -> AddedLoad:
        """The scores say where it lies. The frequencies' common shift weighs it far more finely."""
        atlas, test = self._atlas, self._test
        stretches = test.evidence.readings[:, located.course.plateau, 0]
        stretches = stretches[np.isfinite(test.residuals.reading_lasting[:, 0])]
        if test.residuals.has_thermometer and np.isfinite(stretches).any():
            falls = np.maximum.accumulate(np.append(0, -atlas.stretches[row]))
            size = float(np.interp(-np.nanmedian(stretches), falls, (0, *SIZES)).clip(LOSSES[0]))
        return AddedLoad(
            tonnes=round(size * float(atlas.tonnes[row]), 3),
            kg_m2=round(size * float(atlas.kg_m2[row]), 1) if np.isfinite(atlas.kg_m2[row]) else None,
            side=str(atlas.names[row]) or None,
        )

    def _finding(self, located: Located, row: int, first: Candidate, others: list[Candidate]) -> Finding:
        loss, course, evidence = first.loss, located.course, self._test.evidence
        readings, _ = self._tables.read(row, loss, self._test, course.plateau)
        graded, gains = self._tables.grade(row, readings), located.gains[:-1]
        sampled = np.average(
            (LOSSES - loss) ** 2, weights=np.exp((located.costs[row] - located.costs[row].min()) / -2)
        )
        error = 2 * float(np.sqrt(sampled + (LOSS_ERROR * loss * (1 - loss)) ** 2 + 0.01**2))
        methods = {
            "fuzzy": graded.fuzzy_grade,
            "matter_element": graded.matter_element_grade,
            "fnn": graded.fnn_grade,
        }
        return Finding(
            **first.model_dump(),
            grade=grading.GRADES[max(int(graded.grade[0]), 1)],
            runners_up=tuple(others),
            gateways=tuple(
                g.name
                for g, own in zip(self._site.gateways, gains, strict=True)
                if own >= min(SUPPORT, gains.max())
            ),
            indicators=tuple(
                name for name, read in zip(grading.INDICATORS, readings, strict=True) if np.isfinite(read)
            ),
            windows=course.windows,
            onset_s=evidence.newest_s - course.onset * evidence.window_s,
            loss_interval=(round(max(loss - error, 0), 3), round(min(loss + error, 1), 3)),
            intermittent=course.spells > 1,
            methods={name: grading.GRADES[int(grade[0])] for name, grade in methods.items()},
        )

    def _doubted(self, found: list[Located]) -> Flags:
        """Those whose moderate loss could hide beside these causes, or may have been missed."""
        locator, templates = self._locator, self._locator.templates
        moderate = int(np.abs(LOSSES - self._test.residuals.moderate).argmin())
        at = slice(moderate, moderate + 1)
        left, ages = (
            locator.left(found),
            np.arange(locator.seen.shape[1]) < self._test.lengths[: HOUR + 1, None],
        )
        means, precisions = (each[:, -1] for each in locator.means(left, ages))
        energies = templates.energies[..., moderate] * precisions[:, None]
        likeness = np.zeros(energies.shape[1])
        for each in found:
            own = templates.of(each.likeliest)[:, int(each.costs[each.likeliest].argmin())]
            products = precisions @ templates.products(own[:, None], at)[:, 0, :, 0]
            sizes = np.sqrt(energies.sum(axis=0) * (precisions @ np.sum(own**2, axis=1))) + 1e-12
            rivals = (self._chances(each).causes > 0.003) | (self._places == self._places[each.likeliest])
            likeness = np.maximum(likeness, np.maximum(np.abs(products) / sizes, rivals))
        now = (np.sum(means**2, axis=1) * precisions)[:, None]
        now = np.maximum(now, templates.ranks[:, None] * (precisions[:, None] > 0))
        would_gain = (locator.cost(now + energies * (1 - likeness**2)) - locator.cost(now)).sum(axis=0)
        suspected = (
            locator.gains(left, ages, slice(1, None, 3)).sum(axis=0).max(axis=(0, 2)) > FURTHER_GAIN / 2
        )
        doubted: Flags = (would_gain < FURTHER_GAIN) | (likeness > LIKENESS) | suspected
        return doubted


def _listed(candidates: list[Candidate], findings: list[Finding]) -> list[Candidate]:
    """The likeliest, each once, and none that is a finding."""
    listed: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda each: -each.confidence):
        if all(candidate.member != finding.member for finding in findings):
            listed.setdefault(candidate.member, candidate)
    return list(listed.values())[:CANDIDATES]
