"""How the SVMs' scores scatter on the healthy structure, and how they answer to each kind of damage."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.covariance import ledoit_wolf

from fusion_center.diagnosis.atlas import Atlas
from fusion_center.diagnosis.detection import Detector
from fusion_center.training.baseline import Learned
from fusion_center.training.signatures import SIZES, at_loss
from fusion_center.training.svm import Svm
from shared.arrays import Flags, Floats
from shared.site import Member, Site

MOST_DIRECTIONS = 192
RIVAL_ODDS = 0.03  # of snow or a soft support, which at a joint with one member looks just like that member
UNWATCHED_ODDS = 1e-4
FITTED_TERMS = 3  # a baseline's error is about this many windows' variance, over the windows that made it


@dataclass(frozen=True)
class ScoreResponse:
    """One gateway's scores, in standard deviations of a healthy window. Zero for a member it does not see."""

    sees: Flags  # (members,)
    offsets: Floats  # (members,) raw scores when healthy
    spreads: Floats  # (members,) and their standard deviations
    times_s: Floats
    healthy: Floats  # (windows, members)
    own: Floats  # (members, sizes): each SVM's answer to its own member
    basis: Floats  # (members, directions) makes the scores independent
    templates: Floats  # (causes, sizes, directions)


def project(
    svms: Sequence[Svm], sees: Flags, signatures: Sequence[Floats], learned: Learned
) -> ScoreResponse:
    weights = np.array([each.weights for each in svms], np.float32) * sees[:, None]
    lengths = np.linalg.norm(weights, axis=1)
    scores = learned.deviations @ weights.T
    # From few windows a spread can come out too small by luck; that of an average direction is surer.
    usual = lengths * np.sqrt(np.mean(learned.deviations**2))
    spreads = np.sqrt((scores.var(axis=0) * len(scores) + 20 * usual**2) / (len(scores) + 20)).clip(1e-6)
    weights /= spreads[:, None]

    directions = min(MOST_DIRECTIONS, len(svms))
    left, sizes, _ = np.linalg.svd(weights, full_matrices=False)
    kept = min(directions, int((sizes > 0.02).sum()))  # weaker ones would drown in the scores' rounding
    basis = np.zeros((len(svms), directions), np.float32)
    if kept:
        basis[:, :kept] = left[:, :kept] / sizes[:kept]
        variances, axes = np.linalg.eigh(
            ledoit_wolf(scores / spreads @ basis[:, :kept], assume_centered=True)[0]
        )
        basis[:, :kept] = basis[:, :kept] @ axes / np.sqrt(variances.clip(variances.mean()))
    onto = weights.T @ basis
    return ScoreResponse(
        sees=sees,
        offsets=np.array([each.intercept for each in svms]),
        spreads=spreads,
        times_s=learned.times_s,
        healthy=scores / spreads,
        own=np.array([each.astype(np.float32) @ row for each, row in zip(signatures, weights, strict=False)]),
        basis=basis,
        templates=np.array([each.astype(np.float32) @ onto for each in signatures], np.float16),
    )


def calibrate(
    site: Site, members: Sequence[Member], rivals: Sequence[str], responses: Sequence[ScoreResponse]
) -> tuple[Detector, Atlas]:
    minor, moderate, severe = site.grading.losses
    own = np.array([each.own for each in responses])
    gains = at_loss(own, moderate).clip(0)
    scatter, persistence = _joint_scatter(responses, gains, site.sampling.window_s)
    homes = {gateway.region: index for index, gateway in enumerate(site.gateways)}
    detector = Detector(
        members=np.array([member.name for member in members]),
        watched=np.array([not site.watch or member.name in site.watch for member in members]),
        homes=np.array([homes.get(member.region, -1) for member in members], np.int16),
        sees=np.array([each.sees for each in responses]),
        offsets=np.array([each.offsets for each in responses], np.float32),
        spreads=np.array([each.spreads for each in responses], np.float32),
        gains=gains,
        least=at_loss(own, minor).clip(0),
        serious=at_loss(own, (moderate + severe) / 2).clip(0),
        scatter=scatter.astype(np.float32),
        persistence=persistence,
        baseline_error=FITTED_TERMS / min(len(each.times_s) for each in responses),
    )
    atlas = Atlas(
        causes=np.array([*detector.members, *rivals]),
        members=len(members),
        odds=np.append(np.where(detector.watched, 1, UNWATCHED_ODDS), [RIVAL_ODDS] * len(rivals)),
        sizes=np.array(SIZES),
        basis=np.array([each.basis for each in responses]),
        templates=np.array([each.templates for each in responses]),
    )
    return detector, atlas


def _joint_scatter(
    responses: Sequence[ScoreResponse], gains: Floats, window_s: float
) -> tuple[Floats, float]:
    """How much wider than independent noise each member's summed score scatters, and its mean over time.

    Gateways feel the same shaking, and weather lasts longer than a window.
    """
    times_s = np.concatenate([each.times_s for each in responses])
    slots = np.unique(np.round((times_s - times_s.min()) / window_s), return_inverse=True)[1]
    sums, powers = np.zeros((2, slots.max() + 1, gains.shape[1]))
    np.add.at(
        sums, slots, np.vstack([each.healthy * gain for each, gain in zip(responses, gains, strict=True)])
    )
    np.add.at(powers, slots, np.repeat(gains**2, [len(each.times_s) for each in responses], axis=0))
    joint = sums / np.sqrt(powers.clip(1e-12))
    variances = np.mean(joint**2, axis=0).clip(1e-12)
    persistence = 1.0
    for run in (4, 16):
        if (runs := len(joint) // run) >= 8:
            means = joint[: runs * run].reshape(runs, run, -1).mean(axis=1)
            persistence = max(persistence, float(np.median(run * np.mean(means**2, axis=0) / variances)))
    return np.sqrt(variances.clip(1)), persistence
