"""Training on a fitted frame: an SVM for every cause at every gateway, and the hub's key to their scores."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from fusion_center.diagnosis.atlas import ATLAS, SIZES, Atlas, at_size
from fusion_center.diagnosis.grades import TABLES
from fusion_center.training import svm
from fusion_center.training.baseline import Learned
from fusion_center.training.calibration import aligned, independent, span_of, together
from fusion_center.training.fitness import unexplained_share
from fusion_center.training.joint import jointly
from fusion_center.training.observed import Observed
from fusion_center.training.physics.causes import MOST_LOAD, Cause, Causes
from fusion_center.training.physics.fitting import Fit
from fusion_center.training.physics.gateways import Gateways
from fusion_center.training.scored import Scored
from fusion_center.training.tables import grade_tables
from shared.arrays import Floats
from shared.model.baseline import LEVELS
from shared.model.bundle import npz
from shared.model.pattern import explained, leak
from shared.progress import Progress, quiet
from shared.site import Site
from shared.units import DAY_S

PENALTY = 0.5  # soft, so that every size of loss has its say in the SVM's direction
WORKERS = 2
ODDS = {
    "part": 1.0,
    "seized": 0.3,
    "support": 0.03,
    "load": 1.0,
}  # of each kind of cause, before the evidence
UNWATCHED_ODDS = 1e-4
DISTRUSTED = 0.05  # the unexplained share of the pattern that doubles a one-day baseline's lasting variance
MATCHED = SIZES.tolist().index(0.6)  # the size by which a gateway tells damage from a strange loading
LEAST_LOAD = 0.04  # of the own weight of one side: the sun there lowers the frequencies over half as much
SAMPLED_PARTS = 12  # by which the effect of calm weather is measured


@dataclass(frozen=True)
class _Trained:
    direction: Floats  # of its SVM, in all gateways' features side by side
    signatures: list[Floats]  # by gateway: (sizes, features)
    stretches: Floats
    gauges: Floats
    moderate: list[Floats]  # by gateway: the log ratios at that size


def train_on_frame(
    site: Site,
    fit: Fit,
    gateways: Gateways,
    observed: Sequence[Observed],
    learned: Sequence[Learned],
    drawn: Sequence[Floats],
    unseen: Sequence[Floats],
    progress: Progress = quiet,
) -> Scored:
    """`drawn` holds each gateway's log ratios under the loadings that its pattern was shown, and `unseen`
    under others, by which the scores are calibrated.
    """
    causes, run = Causes(site, fit), round(learned[0].pattern.windows)

    def train(cause: Cause) -> _Trained:
        effect = causes.effect(cause)
        ratios, stretches = gateways.measure(effect.densities)
        shown = [each.pattern.whiten(own) for each, own in zip(learned, ratios, strict=True)]
        halves = [each.astype(np.float16) for each in shown]
        plain = [at_size(own.T, site.grading.losses[1]) for own in ratios]
        direction = _separate(np.hstack(shown)).weights.astype(np.float32)
        return _Trained(direction, halves, stretches.mean(axis=0), effect.gauges, plain)

    trained: list[_Trained] = []
    with ThreadPoolExecutor(WORKERS) as pool:
        for result in pool.map(train, causes.every):
            trained.append(result)
            progress("Weakening each member", len(trained) / len(causes.every))

    shares = jointly([each.pattern for each in learned], drawn, np.array([e.direction for e in trained]))
    heard = [
        _Hearing(site, index, causes.every, trained, *own)
        for index, own in enumerate(zip(shares, learned, unseen, strict=True))
    ]
    minor, moderate, _ = site.grading.losses
    answers = at_size(np.array([each.answers for each in heard]), moderate).clip(0)
    series = aligned(
        [own.times_s for own in observed], [each.healthy for each in heard], site.sampling.window_s
    )
    # A gateway knows a strange loading by its misfit, and its windows then count for less.
    strange = np.sqrt(np.mean([each.spreads for each in heard], axis=0))[:, None]
    scatter = together(series, np.array([each.drawn / strange for each in heard]), answers, run)
    # A frame that fits poorly predicts other winds poorly too, until the baseline itself has seen them.
    days = max(1.0, float(np.ptp(observed[0].times_s)) / DAY_S)
    distrust = 1 + unexplained_share(fit, observed) / DISTRUSTED / days

    atlas = _atlas(site, fit, causes, trained, heard, distrust)
    files = {name: data for each in heard for name, data in each.files.items()}
    files |= {ATLAS: npz(vars(atlas)), TABLES: npz(grade_tables(site, fit, causes, atlas.gauges, observed))}
    homes = {gateway.region: index for index, gateway in enumerate(site.gateways)}
    # An even load moves all frequencies alike, as the seasons do, and its scores cannot tell the two apart.
    # The stretch, which the hub corrects for the seasons, is its test.
    loads = np.where(atlas.names == "", np.inf, LEAST_LOAD / MOST_LOAD / moderate)
    return Scored(
        files=files,
        names=atlas.names,
        kinds=atlas.kinds,
        watched=np.array([_watched(site, cause) for cause in causes.every]),
        homes=np.array([homes.get(cause.region, -1) for cause in causes.every]),
        sees=np.array([each.sees for each in heard]),
        answers=answers,
        least=np.where(atlas.kinds == "load", loads, minor / moderate * (1 - moderate) / (1 - minor)),
        scatter=replace(scatter, lasting=distrust * scatter.lasting),
        scales=[np.ones(each.sees.sum()) for each in heard],
        causes=[each.causes for each in heard],
        clarity=_clarity(causes, gateways, learned, answers, moderate),
        signatures=[np.array(own) for own in zip(*(each.moderate for each in trained), strict=True)],
    )


class _Hearing:
    """One gateway's SVMs, and their scores: when healthy, under other loadings, and for each cause."""

    def __init__(
        self,
        site: Site,
        index: int,
        causes: Sequence[Cause],
        trained: Sequence[_Trained],
        weights: Floats,
        learned: Learned,
        unseen: Floats,
    ) -> None:
        gateway, pattern = site.gateways[index], learned.pattern
        self.sees = np.array([not gateway.sees or cause.region in gateway.sees for cause in causes])
        noise = np.linalg.norm(pattern.whiten(weights / pattern.weights), axis=1)
        weights = weights * (self.sees / noise.clip(1e-30)).astype(np.float32)[:, None]
        self.files = {}
        for number, region in enumerate(site.regions, 1):
            if rows := [row for row, cause in enumerate(causes) if self.sees[row] and cause.region == region]:
                exported = svm.linear_model(
                    weights[rows], np.zeros(len(rows)), [causes[r].name for r in rows]
                )
                self.files[f"gateways/{gateway.name}/svm-{number:04d}.onnx"] = exported

        signatures, loadings = [each.signatures[index] for each in trained], pattern.whiten(unseen)
        self.healthy, self.drawn = learned.deviations @ weights.T, loadings @ weights.T
        self.causes = pattern.matched(np.array([own[MATCHED] for own in signatures])[self.sees])
        misfits = learned.usual_misfit + pattern.misfits(unseen) - explained(loadings, self.causes)
        self.spreads = leak(misfits - learned.familiar, weights.shape[1])
        usual = self.drawn / np.sqrt(self.spreads)[:, None]
        self.basis, self.scatter = independent(span_of(weights), self.healthy, usual, round(pattern.windows))

        onto = weights.T @ self.basis
        self.answers = [own.astype(np.float32) @ row for own, row in zip(signatures, weights, strict=True)]
        self.templates = [own.astype(np.float32) @ onto for own in signatures]


def _atlas(
    site: Site,
    fit: Fit,
    causes: Causes,
    trained: Sequence[_Trained],
    heard: Sequence[_Hearing],
    distrust: float,
) -> Atlas:
    every = causes.every
    return Atlas(
        names=np.array([cause.name for cause in every]),
        kinds=np.array([cause.kind for cause in every]),
        regions=np.array([cause.region for cause in every]),
        odds=np.array(
            [UNWATCHED_ODDS if c.kind == "part" and not _watched(site, c) else ODDS[c.kind] for c in every]
        ),
        basis=np.array([each.basis for each in heard]),
        noise=np.concatenate([each.scatter.noise for each in heard]),
        lasting=distrust * np.concatenate([each.scatter.lasting for each in heard]),
        templates=np.array([each.templates for each in heard]).clip(-6e4, 6e4).astype(np.float16),
        stretches=np.array([each.stretches for each in trained]),
        gauges=np.array([each.gauges for each in trained]),
        tonnes=np.array([causes.added_kg(c).sum() / 1000 if c.kind == "load" else 0 for c in every]),
        kg_m2=np.array([causes.kg_m2(c) if c.kind == "load" else 0 for c in every]),
        distances_m=_distances_m(site, fit, every),
    )


def _watched(site: Site, cause: Cause) -> bool:
    return cause.kind == "part" and (not site.watch or cause.name in site.watch)


def _separate(signatures: Floats) -> svm.Svm:
    """One cause, at every size, against the healthy structure."""
    rows = np.vstack([signatures, np.zeros(signatures.shape[-1])])
    damaged = np.arange(len(rows)) < len(rows) - 1
    # Small losses are the hard ones to see; without this the grossest would set the direction.
    rows[damaged] /= np.linalg.norm(rows[damaged], axis=1, keepdims=True).clip(1e-9)
    return svm.fit(rows, damaged, np.append(1.05 - SIZES, 1) * svm.tightness(rows, damaged), PENALTY)


def _clarity(
    causes: Causes, gateways: Gateways, learned: Sequence[Learned], answers: Floats, loss: float
) -> Floats:
    """(gateways, LEVELS): the share of its usual answer that a typical part gives, as the shaking weakens."""
    parts = [row for row in np.argsort(-np.linalg.norm(answers, axis=0)) if causes.every[row].kind == "part"]
    chosen = np.unique(np.array(parts)[np.linspace(0, 0.8 * (len(parts) - 1), SAMPLED_PARTS).astype(int)])
    densities = [causes.effect(causes.every[row], np.array([loss])).densities[0] for row in chosen]
    louder = np.exp(LEVELS)[:, None, None, None] * np.array([causes.changes.density, *densities])
    clarity = []
    for baseline, ratios in zip(learned, gateways.ratios(louder.reshape(-1, *louder.shape[2:])), strict=True):
        ratios = ratios.reshape(*louder.shape[:2], -1)
        shown = baseline.pattern.whiten(ratios[:, 1:] - ratios[:, :1])
        usual = shown[LEVELS.tolist().index(0)]
        clarity.append(np.median(np.sum(shown * usual, axis=2) / np.sum(usual**2 + 1e-30, axis=1), axis=1))
    return np.array(clarity).clip(0.01, 2)


def _distances_m(site: Site, fit: Fit, causes: Sequence[Cause]) -> Floats:
    """(causes, accelerometers in the site's order); infinite for a load, which lies everywhere."""
    sensors_m = np.array([site.place_m(sensor) for sensor in site.sensors if sensor.kind == "accelerometer"])
    places_m = [
        fit.dynamics.frame.parts[cause.part].at_m if cause.part >= 0 else (np.inf,) * 3 for cause in causes
    ]
    distances_m: Floats = np.linalg.norm(np.array(places_m)[:, None] - sensors_m, axis=2).astype(np.float32)
    return distances_m
