"""Training on a fitted frame: an SVM for every cause at every gateway, and the hub's key to their scores."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields

import numpy as np

from fusion_center.diagnosis.atlas import ATLAS, SIZES, Atlas, at_size
from fusion_center.diagnosis.grades import TABLES
from fusion_center.training import svm
from fusion_center.training.baseline import Learned
from fusion_center.training.calibration import aligned, independent, span_of, together
from fusion_center.training.observed import Observed
from fusion_center.training.physics.causes import Cause, Causes
from fusion_center.training.physics.fitting import Fit
from fusion_center.training.physics.gateways import Gateways
from fusion_center.training.scored import Scored
from fusion_center.training.tables import grade_tables
from shared.arrays import Floats
from shared.model.baseline import LEVELS
from shared.model.bundle import npz
from shared.progress import Progress, quiet
from shared.site import Site

PENALTY = 0.5  # soft, so that every size of loss has its say in the SVM's direction
WORKERS = 2
ODDS = {
    "part": 1.0,
    "seized": 0.3,
    "support": 0.03,
    "load": 1.0,
}  # of each kind of cause, before the evidence
UNWATCHED_ODDS = 1e-4
SAMPLED_PARTS = 12  # by which the effect of calm weather is measured


@dataclass(frozen=True)
class _Trained:
    svms: list[svm.Svm]  # by gateway
    signatures: list[Floats]  # by gateway: (sizes, features)
    stretches: Floats
    gauges: Floats


def train_on_frame(
    site: Site,
    fit: Fit,
    gateways: Gateways,
    observed: Sequence[Observed],
    learned: Sequence[Learned],
    unseen: Sequence[Floats],
    progress: Progress = quiet,
) -> Scored:
    """`unseen` holds each gateway's log ratios under drawn loadings that its pattern was not shown."""
    causes, run = Causes(site, fit), round(learned[0].pattern.windows)

    def train(cause: Cause) -> _Trained:
        effect = causes.effect(cause)
        ratios, stretches = gateways.measure(effect.densities)
        shown = [each.pattern.whiten(own) for each, own in zip(learned, ratios, strict=True)]
        halves = [each.astype(np.float16) for each in shown]
        return _Trained([_separate(each) for each in shown], halves, stretches.mean(axis=0), effect.gauges)

    trained: list[_Trained] = []
    with ThreadPoolExecutor(WORKERS) as pool:
        for result in pool.map(train, causes.every):
            trained.append(result)
            progress("Weakening each member", len(trained) / len(causes.every))

    files: dict[str, bytes] = {}
    sees = np.array([[not g.sees or cause.region in g.sees for cause in causes.every] for g in site.gateways])
    offsets, scales, spans, healthy, drawn, own, keys, templates = [], [], [], [], [], [], [], []
    for index, (gateway, baseline) in enumerate(zip(site.gateways, learned, strict=True)):
        svms = [each.svms[index] for each in trained]
        for number, region in enumerate(site.regions, 1):
            if rows := [r for r, c in enumerate(causes.every) if sees[index, r] and c.region == region]:
                exported = svm.export([svms[row] for row in rows], [causes.every[row].name for row in rows])
                files[f"gateways/{gateway.name}/svm-{number:04d}.onnx"] = exported
        weights = np.array([each.weights for each in svms], np.float32)
        lengths = np.linalg.norm(weights, axis=1).clip(1e-12)
        weights *= (sees[index] / lengths)[:, None]
        offsets.append(np.array([each.intercept for each in svms])[sees[index]])
        scales.append(lengths[sees[index]])
        loadings = baseline.pattern.whiten(unseen[index])
        healthy.append(baseline.deviations @ weights.T)
        drawn.append(loadings @ weights.T)
        own.append(
            [e.signatures[index].astype(np.float32) @ row for e, row in zip(trained, weights, strict=True)]
        )
        span = span_of(weights)
        spans.append(span[sees[index]])
        keys.append(independent(span, healthy[-1], drawn[-1], run))
        onto = weights.T @ keys[-1][0]
        templates.append([each.signatures[index].astype(np.float32) @ onto for each in trained])

    minor, moderate, _ = site.grading.losses
    answers = at_size(np.array(own), moderate).clip(0)
    series = aligned([each.times_s for each in observed], healthy, site.sampling.window_s)
    watched = np.array([_watched(site, cause) for cause in causes.every])
    atlas = Atlas(
        names=np.array([cause.name for cause in causes.every]),
        kinds=np.array([cause.kind for cause in causes.every]),
        regions=np.array([cause.region for cause in causes.every]),
        odds=np.array(
            [
                ODDS[c.kind] * (1 if on or c.kind != "part" else UNWATCHED_ODDS)
                for c, on in zip(causes.every, watched, strict=True)
            ]
        ),
        basis=np.array([basis for basis, _ in keys]),
        noise=np.concatenate([scatter.noise for _, scatter in keys]),
        lasting=np.concatenate([scatter.lasting for _, scatter in keys]),
        templates=np.array(templates).clip(-6e4, 6e4).astype(np.float16),
        stretches=np.array([each.stretches for each in trained]),
        gauges=np.array([each.gauges for each in trained]),
        tonnes=np.array([causes.added_kg(c).sum() / 1000 if c.kind == "load" else 0 for c in causes.every]),
        kg_m2=np.array([causes.kg_m2(c) if c.kind == "load" else 0 for c in causes.every]),
        distances_m=_distances_m(site, fit, causes.every),
    )
    files[ATLAS] = npz({field.name: getattr(atlas, field.name) for field in fields(atlas)})
    files[TABLES] = npz(grade_tables(site, fit, causes, atlas.gauges, observed))
    homes = {gateway.region: index for index, gateway in enumerate(site.gateways)}
    return Scored(
        files=files,
        names=atlas.names,
        kinds=atlas.kinds,
        watched=watched,
        homes=np.array([homes.get(cause.region, -1) for cause in causes.every]),
        sees=sees,
        answers=answers,
        least=np.where(atlas.kinds == "load", 0.0, minor / moderate * (1 - moderate) / (1 - minor)),
        scatter=together(series, np.array(drawn), answers, run),
        offsets=offsets,
        scales=scales,
        spans=spans,
        clarity=_clarity(causes, gateways, learned, answers, moderate),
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
