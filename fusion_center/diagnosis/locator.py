"""Which causes explain a change, how large each is, and since when: the hub's rule for combining evidence.

Each gateway gives every cause a likelihood, and these multiply, as in Dempster's rule on single hypotheses.
The likelihoods have heavy tails: the less a gateway's evidence is explained, the less it counts. So a poor
frame lowers the confidence, and a gateway that contradicts the others neither wins nor vetoes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fusion_center.diagnosis.atlas import LOSSES, Templates
from fusion_center.diagnosis.broken import with_breaks
from fusion_center.diagnosis.course import Course, follow
from fusion_center.diagnosis.sequential import HOUR, SPANS_S, Test
from shared.arrays import Flags, Floats

# Costs are twice a negative log likelihood.
FREEDOM = 20.0  # the frame's error at one gateway is like this many independent errors
TOGETHER = 1.5  # the gateways feel the same gusts, so their costs are summed and divided by this
FIRST_GAIN, FURTHER_GAIN = (
    4.0,
    30.0,
)  # by how much a cause must lower the cost, the first once a test has rung
OUTVOTED = 30.0  # the cost of supposing that one gateway of three or more is simply wrong
SUSPECT_GAIN = 20.0  # a further cause that falls short of FURTHER_GAIN is still told of, from this
MOST_CAUSES = 4
GAIN_ERROR = 0.25  # the standard deviation of a signature's size at one gateway, as the loading changes
COARSE = slice(1, None, 4)  # the losses that a search over spans tries


@dataclass(frozen=True)
class Located:
    """One cause, given the others."""

    costs: Floats  # (causes, LOSSES), from the least, with the odds before the evidence
    gains: Floats  # (witnesses,) by how much the likeliest lowers each one's cost
    course: Course
    effect: Floats  # (witnesses, ages, directions) what it accounts for

    @cached_property
    def likeliest(self) -> int:
        return int(np.exp(self.costs / -2).sum(axis=1).argmax())


class Locator:
    def __init__(self, templates: Templates, test: Test) -> None:
        self.templates, self._test, evidence, atlas = templates, test, test.evidence, templates.atlas
        self.seen = np.zeros(
            (len(templates.ranks), evidence.heard.shape[1], atlas.basis.shape[2]), np.float32
        )
        self.seen[:-1] = evidence.scores @ atlas.basis

        stretches, lasting = evidence.readings[..., 0], 1e4 * float(test.lasting[:, HOUR, 0].min())
        found = np.isfinite(stretches) & np.isfinite(test.lasting[:, HOUR, :1])
        self.seen[-1, :, 0] = 100 * np.where(found, stretches, 0).sum(axis=0) / found.sum(axis=0).clip(1)
        self.weights = np.vstack([evidence.weights, found.any(axis=0)]).astype(np.float32)
        self._noise = np.append(atlas.noise, 1e4 * test.residuals.reading_noise[:, 0].min())
        self._lasting = np.append(atlas.lasting * test.widening[:, HOUR], min(lasting, 1e6))
        ranks = templates.ranks.astype(np.float32)
        self._chance = ranks + 2 * np.sqrt(2 * ranks)  # the energy of noise alone
        self._priors = -2 * np.log(atlas.odds)[:, None]

    def locate(self) -> tuple[list[Located], Located | None]:
        """The causes, and one more that is only suspected.

        They are added one by one, and each is then found again without the others' effects.
        """
        found: list[Located] = []
        while True:
            gain, cause, loss, span = self.search(self.left(found), found)
            if gain < (FURTHER_GAIN / 2 if found else FIRST_GAIN):
                return found, None
            trial = [*found, self._followed(self.left(found), cause, loss, span, found)]
            for index in [*range(len(trial)), 0][: 3 * len(found) + 1]:
                others, own = trial[:index] + trial[index + 1 :], trial[index]
                loss, span = int(own.costs[own.likeliest].argmin()), own.course.plateau
                trial[index] = self._followed(self.left(others), own.likeliest, loss, span, others)
            weakest = min(each.gains.sum() for each in trial)
            if found:
                deviate = self._deviate(trial[-1], trial[:-1]) if weakest >= SUSPECT_GAIN else 0
                if weakest < FURTHER_GAIN or deviate < self._test.alarm or len(trial) > MOST_CAUSES:
                    return found, trial[-1] if deviate >= self._test.doubt else None
            found = trial

    def _deviate(self, located: Located, others: list[Located]) -> float:
        """A further cause must pass the same test as the first, on the evidence that the others leave."""
        evidence, effect = self._test.evidence, np.sum([each.effect for each in others], axis=0)
        readings = evidence.readings.copy()
        readings[..., 0] -= effect[-1, :, 0] / 100
        scores = evidence.scores - effect[:-1] @ self.templates.as_scores
        left = replace(evidence, scores=scores, readings=readings)
        test = with_breaks(Test(self._test.residuals, left), self.templates)
        deviate = float(test.score_deviates[:, located.likeliest].max())
        if self.templates.atlas.kinds[located.likeliest] == "load":  # an even one is tested by the stretch
            return max(deviate, -float(test.reading_deviates[..., 0].min()))
        return deviate

    def left(self, found: list[Located]) -> Floats:
        return self.seen - sum(each.effect for each in found)

    def means(self, seen: Floats, ages: Flags) -> tuple[Floats, Floats]:
        """Over each row of (sets, ages): the means (witnesses, sets, directions), and their precisions."""
        weighted = self.weights[:, None] * ages
        totals, counts = weighted.sum(axis=2), (weighted > 0).sum(axis=2)
        precisions = totals / (self._noise[:, None] + counts * self._lasting[:, None]).clip(1e-12)
        return weighted @ seen / totals.clip(1e-12)[..., None], precisions.astype(np.float32)

    def excess(self, energies: Floats) -> Floats:
        """Of energies (witnesses, ...) in units of their variance, what noise does not account for."""
        excess: Floats = (energies.T - self._chance).T.clip(0)
        return excess

    def cost(self, energies: Floats) -> Floats:
        excess = self.excess(energies)
        # NumPy's log is several times faster than its log1p.
        costs: Floats = (
            np.minimum(energies.T, self._chance).T + FREEDOM * np.log(1 + excess / FREEDOM)
        ) / TOGETHER
        return costs

    def gains(self, seen: Floats, ages: Flags, losses: slice = slice(None)) -> Floats:
        """(witnesses, sets, causes, losses): by how much each cause would lower the cost."""
        means, precisions = self.means(seen, ages)
        before = (np.sum(means**2, axis=2) * precisions)[..., None, None]
        change = self.templates.energies[:, None, :, losses] - 2 * self.templates.products(means, losses)
        return self.cost(before) - self.cost(before + change * precisions[..., None, None])

    def search(self, seen: Floats, taken: list[Located]) -> tuple[float, int, int, Flags]:
        """The greatest gain over the test's spans, with its cause, its place in LOSSES and its span."""
        spans = np.vstack([self._test.within[: len(SPANS_S)], self._test.course.plateau])
        gains = self.gains(seen, spans, COARSE)
        gains = _agreed(gains)
        gains -= self._barred(taken)
        span, cause, loss = np.unravel_index(gains.argmax(), gains.shape)
        return float(gains.max()), int(cause), range(len(LOSSES))[COARSE][loss], spans[span]

    def _barred(self, taken: list[Located]) -> Floats:
        costs = self._priors.copy()
        costs[[each.likeliest for each in taken]] = 1e6
        return costs

    def _followed(self, seen: Floats, cause: int, loss: int, span: Flags, others: list[Located]) -> Located:
        """Follows a cause through time, and weighs every cause on the windows that show this one."""
        template = self.templates.of(cause)[:, loss]
        # A witness counts only as far as the cause explains it, over a few windows.
        means, precisions = (each[:, 0] for each in self.means(seen, span[None]))
        trust = 1 / (1 + self.excess(np.sum((means - template) ** 2, axis=1) * precisions) / FREEDOM)
        trust = (trust / np.median(trust)).clip(max=1) / TOGETHER
        say = (trust / (self._noise + 3 * self._lasting).clip(1e-12))[:, None] * self.weights
        energies = np.sum(template**2, axis=1)
        told = energies @ say
        series = np.sum(say * (seen @ template[..., None])[..., 0], axis=0) / told.clip(1e-30)
        least = min(
            self._test.doubt * float(energies @ (trust / self._lasting.clip(1e-12)) + 1e-30) ** -0.5, 0.7
        )
        variances = np.where(told > 0, 1 / told.clip(1e-30), np.inf)
        course = follow(series, variances, max(least, 0.15), span, self._test.evidence.window_s)

        gains = self.gains(seen, course.plateau[None])[:, 0]
        costs = self._barred(others) - _agreed(gains)
        costs = (costs - costs.min()).astype(float)
        cause = int(np.exp(costs / -2).sum(axis=1).argmax())
        loss = int(costs[cause].argmin())
        return Located(costs, gains[:, cause, loss], course, self._effect(seen, cause, loss, course))

    def _effect(self, seen: Floats, cause: int, loss: int, course: Course) -> Floats:
        """The cause's template at the size that each age shows, scaled a little to suit each witness."""
        templates = self.templates.of(cause)
        own = templates[:, loss]
        shares = np.maximum.accumulate(np.einsum("wld,wd->l", templates, own) / (np.sum(own**2) + 1e-30))
        levels = np.where(course.plateau, 1, course.levels / course.levels[course.plateau].mean())
        effect = templates[:, np.abs(shares - levels[:, None]).argmin(axis=1)] * (levels > 0)[:, None]
        means, precisions = (each[:, 0] for each in self.means(seen, course.plateau[None]))
        pulls, energies = np.sum(means * own, axis=1) * precisions, np.sum(own**2, axis=1) * precisions
        scales = ((pulls + GAIN_ERROR**-2) / (energies + GAIN_ERROR**-2)).clip(1 - GAIN_ERROR, 1 + GAIN_ERROR)
        scaled: Floats = (effect * scales[:, None, None]).astype(np.float32)
        return scaled


def _agreed(gains: Floats) -> Floats:
    """The sum of (witnesses, ...), in which the gateway that objects most may be outvoted."""
    forgiven = (-OUTVOTED - gains[:-1].min(axis=0)).clip(0) if len(gains) > 3 else 0
    total: Floats = gains.sum(axis=0) + forgiven
    return total
