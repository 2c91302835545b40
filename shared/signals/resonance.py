"""Finding a resonance where the healthy structure had none.

Whatever follows the baseline's modes looks only near them, but a broken member can put a mode anywhere.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shared.arrays import Floats
from shared.signals.stretch import GRID, STEP

WIDTH = 0.03  # in log frequency: a peak is measured by the median over this, which passes over a tone's line
FEWEST_CELLS = 9  # and over so many of the spectrum's cells at least, for the lowest are ragged
FLANKS = 0.1  # it must stand over the spectrum on both sides within this; a load's colour is broader
LEEWAY = 0.02  # the weather may move one peak so far from where the others' stretch would put it
NEW_DB = 4.5  # over the most that any healthy window had there


def prominence_db(cell_hz: Floats, power: Floats, stretch: float) -> Floats:
    """At each point of the grid, how far a spectrum stands over the higher of the valleys on either side."""
    at = np.log(cell_hz / cell_hz[-1])
    levels = np.median(_around(10 * np.log10(power), FEWEST_CELLS // 2), axis=-1)
    fine = np.interp(GRID[:, None] + np.nan_to_num(stretch) + STEP * np.linspace(-0.5, 0.5, 5), at, levels)
    level = np.median(_around(fine.mean(axis=1), round(WIDTH / STEP / 2)), axis=-1)
    reach = round(FLANKS / STEP)
    sides = _around(level, reach)
    rise: Floats = level - np.maximum(sides[:, : reach + 1].min(axis=1), sides[:, reach:].min(axis=1))
    return rise


def ceiling_db(prominences_db: Floats) -> Floats:
    """The most that (windows, grid) had at or near each point."""
    ceiling: Floats = _around(prominences_db.max(axis=0), round(LEEWAY / STEP)).max(axis=1)
    return ceiling


def new_resonance_hz(cell_hz: Floats, power: Floats, stretch: float, ceiling: Floats) -> float | None:
    """The middle of the peak that stands furthest over the healthy ceiling, if one stands far over it."""
    over_db = prominence_db(cell_hz, power, stretch) - ceiling
    if over_db.max() < NEW_DB:
        return None
    near = np.abs(GRID - GRID[over_db.argmax()]) < WIDTH
    middle = np.average(GRID, weights=near * (over_db - over_db.max() / 2).clip(0))
    return float(cell_hz[-1] * np.exp(middle + np.nan_to_num(stretch)))


def _around(values: Floats, reach: int) -> Floats:
    return sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)
