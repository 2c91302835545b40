"""Each member's slow trend, from windows spread over months or years. It informs; `slow` alarms."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.diagnosis.monitor import unpacked
from fusion_center.store import Stored
from shared.arrays import Floats
from shared.units import DAY_S

YEAR_S = 365.25 * DAY_S
STRETCHES, FEWEST_STRETCHES = 24, 4  # of time, each at least a week long, whose means make the trend
SHORTEST_S = 7 * DAY_S


@dataclass(frozen=True)
class Drift:
    member: str
    per_year: float  # the share of its stiffness that it loses
    error: float  # two standard deviations of that
    times_s: Floats
    losses: Floats  # at those times


def losses_in(knowledge: Knowledge, decisions: Sequence[Stored]) -> Floats:
    """Each cause's size, were it the only one; NaN for one that these decisions do not see."""
    residuals, gateways = knowledge.residuals, knowledge.bundle.manifest.gateways
    if not residuals:
        return np.zeros(0)
    gains = residuals.answers / (residuals.noise + residuals.lasting)
    pulls, precisions = np.zeros((2, len(residuals.names)))
    for gateway, _, decision in decisions:
        row = gateways.index(gateway)
        pulls += gains[row] * unpacked(residuals, row, decision)[0] / decision.spread
        precisions += gains[row] * residuals.answers[row] / decision.spread
    # A signature grows as the odds loss / (1 - loss) do.
    odds = (
        pulls / np.where(precisions > 0, precisions, np.nan) * residuals.moderate / (1 - residuals.moderate)
    )
    losses: Floats = odds / (1 + np.abs(odds))
    return losses


def drifts(knowledge: Knowledge, decisions: Sequence[Stored]) -> list[Drift]:
    """Those that stand out most from their uncertainty come first. Empty without a frame, or a month."""
    residuals, gateways = knowledge.residuals, knowledge.bundle.manifest.gateways
    judged = [each for each in decisions if each.decision.scores and each.gateway in gateways]
    if not residuals or not residuals.locates or not judged:
        return []
    times_s = np.array([each.time_s for each in judged])
    stretch_s = max(np.ptp(times_s) / STRETCHES, SHORTEST_S) * 1.001
    _, stretches = np.unique((times_s - times_s.min()) // stretch_s, return_inverse=True)
    if (count := stretches.max() + 1) < FEWEST_STRETCHES:
        return []
    losses = np.array([losses_in(knowledge, list(compress(judged, stretches == n))) for n in range(count)])
    seen = residuals.members & np.isfinite(losses).all(axis=0)
    losses, times_s = losses[:, seen], np.bincount(stretches, times_s) / np.bincount(stretches)
    years = (times_s - times_s.mean()) / YEAR_S
    slopes = years @ losses / (years @ years)
    scatter = np.sum((losses - losses.mean(axis=0) - np.outer(years, slopes)) ** 2, axis=0) / (count - 2)
    # A season's own error does not average out, and may look like a trend over the whole record.
    lasting = (residuals.moderate / (1 - residuals.moderate)) ** 2 / np.sum(
        residuals.answers**2 / residuals.lasting, axis=0
    )[seen]
    errors = 2 * np.sqrt(scatter / (years @ years) + lasting / np.ptp(years) ** 2)
    found = [
        Drift(str(name), float(slope), float(error), times_s, own)
        for name, slope, error, own in zip(residuals.names[seen], slopes, errors, losses.T, strict=True)
    ]
    return sorted(found, key=lambda drift: -drift.per_year / drift.error)
