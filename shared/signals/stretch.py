"""How far all natural frequencies have moved together, as heat and added weight move them.

In log frequency that is a plain translation of the spectrum's outline. The bands are moved along with it, so
that the features of a cold day are those of a warm one.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shared.arrays import Floats

STEP = 0.004  # of the grid, in log frequency
LOWEST_SHARE, HIGHEST_SHARE = 0.04, 0.88  # of Nyquist; above that, filters shape the spectrum
DOWN, UP = 75, 25  # steps that are searched: from 26% down to 10% up
TREND = 41  # steps over which the load's colour is taken out
LEAST_LIKENESS = 0.35
FAR = 0.15  # the likeness given up at the end of the search, so that the nearer of two like peaks wins

GRID = np.arange(np.log(LOWEST_SHARE), np.log(HIGHEST_SHARE), STEP)


def outline(cell_hz: Floats, levels: Floats) -> Floats:
    """The peaks and valleys of log spectra (..., cells) on the grid, weighted by the bins behind them."""
    wanted = np.interp(GRID, np.log(cell_hz / cell_hz[-1]), np.arange(len(cell_hz)))
    sums = np.cumsum(levels, axis=-1)
    # Each point is the mean of the cells that it spans, and of one at least.
    reach = np.maximum(np.gradient(wanted), 1) / 2
    ends = [(wanted + side * reach - 0.5).clip(0, len(cell_hz) - 1.001) for side in (-1, 1)]
    low, high = (sums[..., at.astype(int)] + at % 1 * levels[..., at.astype(int) + 1] for at in ends)
    level = (high - low) / (ends[1] - ends[0]).clip(1e-9)
    padded = np.pad(level, [(0, 0)] * (level.ndim - 1) + [(TREND // 2,) * 2], "reflect")
    peaks: Floats = level - sliding_window_view(padded, TREND, axis=-1).mean(axis=-1)
    return peaks * np.exp(GRID / 2)


def stretch_of(now: Floats, usual: Floats) -> float:
    """The logarithm of the frequencies in one outline, over those in another; NaN if they are unlike."""
    likeness = np.correlate(np.pad(now, (DOWN, UP)), usual)
    likeness /= np.linalg.norm(now) * np.linalg.norm(usual) + 1e-30
    best = int((likeness - FAR * (np.arange(-DOWN, UP + 1) / DOWN) ** 2)[1:-1].argmax()) + 1
    left, top, right = likeness[best - 1 : best + 2].tolist()
    if top < LEAST_LIKENESS:
        return np.nan
    between = (right - left) / (2 * max(2 * top - left - right, abs(right - left), 1e-12))
    return float(STEP * (best - DOWN + between))


def usual_outline(outlines: Floats, stretches: Floats) -> Floats:
    """The mean of windows' outlines, each moved back by its own stretch."""
    moved = [
        np.interp(GRID + np.nan_to_num(own), GRID, each)
        for each, own in zip(outlines, stretches, strict=True)
    ]
    usual: Floats = np.mean(moved, axis=0)
    return usual
