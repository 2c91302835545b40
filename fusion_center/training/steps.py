"""Whether the structure changed while its baseline was being recorded.

A baseline takes whatever varies among its windows for weather. So a lasting step is looked for first, along
the signature of each part and in each slow reading.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from fusion_center.events.joining import moment
from fusion_center.training.baseline import Learned
from fusion_center.training.calibration import aligned
from fusion_center.training.observed import Observed
from fusion_center.training.readings import SLOPE_ERROR, Followed
from fusion_center.training.scored import Scored
from shared.arrays import Flags, Floats

BLOCKS, LEAST_BLOCK = 24, 3  # the windows are taken in so many blocks, each of so many at least
# Standard deviations. By chance, one of a thousand parts and times passes the first in one commissioning of
# 400. The readings have heavier tails.
SURE_PART, SURE_READING = 4.7, 6.0
LEAST_LOADING = 0.2  # the least share of the variance of drawn loadings that is allowed for in a step
LEAST_LEFT_OUT = 8  # so many windows in a row at one end, all unlike the rest, are another state


@dataclass(frozen=True)
class Change:
    time_s: float
    what: str
    within_s: float = 0.0  # how far off the time may be

    def __str__(self) -> str:
        return f"{self.what}, from about {moment(self.time_s)}"


@dataclass(frozen=True)
class _Steps:
    """Each column's likeliest."""

    rows: np.ndarray
    sizes: Floats
    deviates: Floats


def part_step(
    observed: Sequence[Observed],
    learned: Sequence[Learned],
    scored: Scored,
    unseen: Sequence[Floats],
    window_s: float,
) -> Change | None:
    """`unseen` holds each gateway's log ratios under drawn loadings."""
    series, drawn, energies = [], [], []
    for own, each, signatures, draws in zip(observed, learned, scored.signatures, unseen, strict=True):
        shown = each.given.whiten(signatures).T
        firsts = own.times_s - observed[0].times_s[0], own.slips
        series.append(np.column_stack([*firsts, each.given.whiten(each.changes) @ shown]))
        drawn.append(each.given.whiten(draws) @ shown)
        energies.append(np.sum(shown**2, axis=0) + 1e-12)
    table = aligned([each.times_s for each in observed], series, window_s)
    times_s, slips = np.nanmean(table[..., :2], axis=0).T
    sizes = np.nansum(table[..., 2:], axis=0) / (np.isfinite(table[..., 0]).T @ np.array(energies))
    lasting = np.mean(np.sum(drawn, axis=0) ** 2, axis=0) / np.sum(energies, axis=0) ** 2
    steps = _steps(sizes, np.column_stack([slips, slips**2]), lasting, LEAST_LOADING)
    sure = (steps.deviates >= SURE_PART) & (np.abs(steps.sizes) >= scored.least) & (scored.kinds != "load")
    if not sure.any():
        return None
    part = int(np.argmax(sure * steps.sizes**2 * np.sum(energies, axis=0)))
    lost = (steps.sizes[part] > 0) != (scored.kinds[part] == "seized")
    what = f"the vibration changed as if {scored.names[part]} had {'lost' if lost else 'gained'} stiffness"
    return _change(observed[0].times_s[0] + times_s, steps.rows[part], what)


def reading_step(own: Observed, followed: Followed, tested: Flags) -> Change | None:
    weather, names = followed.weather, followed.names
    lasting = np.where(tested[: len(names)], followed.least, np.inf)
    if np.isnan(weather[:, 0]).all():  # the frequencies' common shift stands in for a thermometer
        weather, lasting = own.readings[:, :1], np.append(np.inf, lasting[1:])
    steps = _steps(own.readings, weather, lasting)
    at = int(steps.deviates.argmax())
    if steps.deviates[at] < SURE_READING:
        return None
    size = steps.sizes[at]
    moved = f"{'rose' if size > 0 else 'fell'} by {abs(np.expm1(size)):.1%}"
    is_shift = at < own.shift_count
    return _change(own.times_s, steps.rows[at], f"{names[at]} {moved if is_shift else 'moved'}")


def left_out_end(given_s: Floats, kept_s: Floats) -> Change | None:
    """From the times of the windows that were given, and of those that are like the majority."""
    before, after = given_s[given_s < kept_s.min()], given_s[given_s > kept_s.max()]
    if max(len(before), len(after)) < LEAST_LEFT_OUT:
        return None
    time_s = after.min() if len(after) >= LEAST_LEFT_OUT else kept_s.min()
    return Change(float(time_s), "most of the natural frequencies moved")


def _change(times_s: Floats, row: int, what: str) -> Change:
    later = min(row + max(len(times_s) // BLOCKS, LEAST_BLOCK), len(times_s) - 1)
    return Change(float(times_s[row]), what, float(times_s[later] - times_s[row]))


def _steps(series: Floats, weather: Floats, lasting: Floats, least: float = 1.0) -> _Steps:
    """Of (windows, columns), beside what the (windows, terms) of the weather explain. Either may hold NaN.

    A change of loading moves all columns, and damage only a few. So `lasting` counts as far as the typical
    column shows it at each step, and by the share `least` at least.
    """
    blocks = np.array_split(np.arange(len(series)), min(BLOCKS, len(series) // LEAST_BLOCK))
    values, terms = _by_block(series, blocks), _by_block(weather, blocks)
    terms = np.column_stack([np.ones(len(blocks)), terms / (np.abs(terms).max(axis=0) + 1e-30)])
    unexplained = np.eye(len(blocks)) - terms @ np.linalg.pinv(terms, 1e-4)
    after = np.tri(len(blocks), k=-1).T[:-1]  # (steps, blocks)
    steps, left = after @ unexplained, unexplained @ values
    weights = np.sum(steps**2, axis=1, keepdims=True) + 1e-9
    sizes = steps @ left / weights
    freedom = max(np.trace(unexplained) - 1, 1)
    noise = (np.sum(left**2, axis=0) - sizes**2 * weights).clip(0) / freedom
    if least < 1:
        typical = sizes**2 / stats.chi2.median(1) - noise / weights
        lasting = lasting * np.median(typical / (lasting + 1e-30), axis=1, keepdims=True).clip(least, 1)
    # It is measured on few blocks, and among so many parts some will have too little by chance.
    noise *= (stats.t.isf(stats.norm.sf(SURE_PART), freedom) / SURE_PART) ** 2
    # The weather's share of the difference between the two sides is not known exactly.
    sides = after / after.sum(axis=1, keepdims=True) - (1 - after) / (1 - after).sum(axis=1, keepdims=True)
    variances = noise / weights + lasting + (SLOPE_ERROR * (sides @ values - sizes)) ** 2
    deviates = np.abs(sizes) / np.sqrt(variances + 1e-30)
    # The step that fits best gives the time, though the weather may leave another one surer.
    best, columns = (sizes**2 * weights).argmax(axis=0), np.arange(series.shape[1])
    firsts = np.array([block[0] for block in blocks[1:]])
    return _Steps(firsts[best], sizes[best, columns], deviates.max(axis=0))


def _by_block(series: Floats, blocks: Sequence[np.ndarray]) -> Floats:
    """Medians, about each column's mean. A block with no reading counts as that mean."""
    read = np.isfinite(series)
    centred = series - np.where(read, series, 0).sum(axis=0) / read.sum(axis=0).clip(1)
    return np.array([np.nanmedian(np.where(read[b].any(axis=0), centred[b], 0), axis=0) for b in blocks])
