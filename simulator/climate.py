"""Each day's mean temperature, from a record or from a made-up continental climate."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.signal import lfilter

from shared.arrays import Floats

YEAR_DAYS = 365.25
# The made-up climate has the statistics of the record that docs/simulator.md names.
YEAR_MEAN_C, YEAR_SWING_C, WARMEST_DAY = 5.4, 17.5, 211
SPELL_C, SPELL_MEMORY = (
    3.8,
    0.88,
)  # warm and cold spells: their standard deviation, and day-to-day correlation
MADE_UP_DAYS = round(40 * YEAR_DAYS)


@dataclass(frozen=True)
class Climate:
    first_day: int | None = None  # the commissioning day, counted from 1 on the record's first 1 January
    record_c: tuple[float, ...] = field(default=(), repr=False)  # daily means; made up if there are none
    record_day: int = 1  # the day of the year on which the record begins
    held: bool = False  # every day is like the commissioning day

    def means_c(self, rng: np.random.Generator) -> Floats:
        """Whole years, from the commissioning day on: unless given, a record's first day, or else any."""
        drawn = int(rng.integers(1, 366))
        means_c = _whole_years(self.record_c) if self.record_c else _made_up(rng)
        later = (self.first_day or (self.record_day if self.record_c else drawn)) - self.record_day
        means_c = np.roll(means_c, -later)
        return means_c[:1] if self.held else means_c


def _whole_years(record_c: tuple[float, ...]) -> Floats:
    """A missing day is as it was a year before. A record shorter than a year stays at its last day."""
    means_c = list(record_c)
    while len(means_c) < round(math.ceil(len(record_c) / YEAR_DAYS) * YEAR_DAYS):
        means_c.append(means_c[-365 if len(means_c) >= 365 else -1])
    return np.array(means_c)


def _made_up(rng: np.random.Generator) -> Floats:
    days = np.arange(-100, MADE_UP_DAYS)  # the spells have a hundred days to settle
    news = SPELL_C * np.sqrt(1 - SPELL_MEMORY**2) * rng.standard_normal(len(days))
    season = YEAR_SWING_C * np.cos(2 * np.pi * (days + 1 - WARMEST_DAY) / YEAR_DAYS)
    means_c: Floats = YEAR_MEAN_C + season + lfilter([1], [1, -SPELL_MEMORY], news)
    return means_c[100:]
