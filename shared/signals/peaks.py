"""Finding resonances in a spectrum, and finding them again once they have moved."""

import numpy as np

from shared.arrays import Flags, Floats

LOWEST_BIN = 12  # a mode with fewer cycles in a window is lost among drift and leakage
PROMINENCE = np.log(10**0.45)  # 4.5 dB above the higher of the valleys on either side
FILTERED_SHARE = 0.88  # of Nyquist; above it, an anti-alias filter turns any rising slope into a peak
HIGHEST_SHARE = 0.85  # which leaves a mode room to rise in the cold
MOST_HALF_WIDTH = 0.08  # anything wider is a hump of many modes, or of the load
# A faint peak's outline depends on how the load happened to fall. A few are kept all the same, since the
# strongest may be no more than a machine's hum.
FAINT = np.log(100)
FEW = 4
FOOT = 4  # cells over which a peak's side must fall, so that a ripple does not end it

STEP = 0.004  # of the grid in log frequency on which peaks are compared
SEARCH = 64  # steps either way: from 23% down to 29% up
FLANK = 32  # steps either side of a peak that its template may hold
LEAST_LIKENESS = 0.6
FAR = 0.15  # likeness given up at the end of the search, so that the nearer of two like peaks wins
UNLIKE = 0.3  # and for each squared log of height, so that a ripple does not pass for a peak


def find_peaks(hz: Floats, level: Floats, noise: float) -> tuple[Floats, Floats]:
    """Frequencies and relative half-power half-widths of the clear peaks of a log spectrum, strongest first.

    `noise` is the standard deviation of `level`.
    """
    tops = np.flatnonzero((level[1:-1] > level[:-2]) & (level[1:-1] >= level[2:])) + 1
    found = []
    for top in tops[(tops >= LOWEST_BIN - 1) & (hz[tops] <= HIGHEST_SHARE * hz[-1])]:
        drops = [level[top] - level[top - 1 :: -1], level[top] - level[top + 1 :]]
        prominence = min(drop[: _first(drop < 0)].max(initial=0) for drop in drops)
        if prominence < max(PROMINENCE, 6 * noise):
            continue
        below, above = (_first(drop > np.log(2)) for drop in drops)
        half_width = np.log(hz[top + above + 1] + hz[top + above]) / 2
        half_width -= np.log(hz[top - below - 1] + hz[top - below]) / 2
        if half_width <= MOST_HALF_WIDTH:
            reach = min(below, above) + 1
            near = slice(top - reach, top + reach + 1)
            weights = (np.exp(level[near] - level[top]) - 0.25).clip(0) * np.gradient(hz[near])
            found.append((level[top], np.average(hz[near], weights=weights), half_width))
    ranked = np.reshape(sorted(found, reverse=True), (-1, 3))
    ranked = ranked[(np.arange(len(ranked)) < FEW) | (ranked[:, 0] > ranked[:1, 0] - FAINT)]
    return ranked[:, 1], ranked[:, 2]


def feet(cell_hz: Floats, level: Floats, hz: float) -> tuple[int, int]:
    """The cells on either side of a peak at which a log spectrum stops falling away from it."""
    top = int(np.abs(cell_hz - hz).argmin())
    below, above = (_first(side[FOOT:] > side[:-FOOT]) + FOOT // 2 for side in (level[top::-1], level[top:]))
    return max(top - below, 0), min(top + above, len(level) - 1)


def _first(flags: Flags) -> int:
    return int(flags.argmax()) if flags.any() else len(flags)


class Matcher:
    """Slides each mode's usual peak, flanks and all, along a window's spectrum.

    A random load makes the top of a peak ragged, so the whole outline places it far better than its highest
    bin does. In log frequency a change of stiffness or mass is a plain translation.
    """

    def __init__(self, cell_hz: Floats, usual: Floats, hz: Floats, half_widths: Floats) -> None:
        """`usual` is the healthy log spectrum, in cells."""
        self._cell_hz = cell_hz
        steps = np.arange(-SEARCH - FLANK, SEARCH + FLANK + 1)
        self._grid_hz = hz[:, None] * np.exp(STEP * steps)
        reach = (6 * half_widths / STEP).clip(12, FLANK)[:, None]
        self._taper = (1 - (np.arange(-FLANK, FLANK + 1) / reach) ** 2).clip(0)
        self._taper /= self._taper.sum(axis=1, keepdims=True)
        template = self._outline(usual)[:, SEARCH:-SEARCH]
        template -= (template * self._taper).sum(axis=1, keepdims=True)
        self._contrast = np.sqrt((template**2 * self._taper).sum(axis=1))
        self._template = template * self._taper / self._contrast[:, None]
        filtered = self._grid_hz[:, FLANK:-FLANK] > FILTERED_SHARE * cell_hz[-1]
        self._penalty = FAR * (steps[FLANK:-FLANK] / SEARCH) ** 2 + filtered

    def _outline(self, level: Floats) -> Floats:
        """The fourth root of power: its scatter is nearly Gaussian, and peaks still outweigh valleys."""
        outline: Floats = np.interp(self._grid_hz, self._cell_hz, np.exp(level / 4))
        return outline

    def shifts(self, level: Floats) -> Floats:
        """Each mode's move in log frequency; NaN where nothing within reach looks like it."""
        shifts = np.full(len(self._template), np.nan)
        for mode, outline in enumerate(self._outline(level)):
            mean = np.correlate(outline, self._taper[mode])
            variance = np.correlate(outline**2, self._taper[mode]) - mean**2
            contrast = np.sqrt(variance + 1e-6 * mean**2)
            likeness = np.correlate(outline, self._template[mode]) / contrast
            merit = likeness - self._penalty[mode] - UNLIKE * np.log(contrast / self._contrast[mode]) ** 2
            best = int(merit.argmax())
            while 0 < best < 2 * SEARCH and (uphill := int(likeness[best - 1 : best + 2].argmax()) - 1):
                best += uphill  # the penalties choose among peaks, and must not move one
            if 0 < best < 2 * SEARCH and merit[best] >= LEAST_LIKENESS:
                left, top, right = likeness[best - 1 : best + 2].tolist()
                between = (right - left) / (2 * max(2 * top - left - right, abs(right - left), 1e-12))
                shifts[mode] = STEP * (best - SEARCH + between)
        return shifts
