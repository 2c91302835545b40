"""What a thermometer's past says: how far the steel lags the air, and whether the structure is frozen."""

from dataclasses import dataclass

import numpy as np

from shared.arrays import Floats
from shared.units import DAY_S

HOUR_S = 3600.0
LAG_S = 1.5 * HOUR_S  # the steel follows a mixture of the air now and the air this long ago
FROZEN_C = -4.0  # bearings, surfacing and soil stiffen from 0 °C down to this
THAW_H, LONGEST_THAW_H = 24, 36  # they usually stay frozen for the first, and never beyond the second
MILD_C = 8.0  # air this warm may end a frost at once; in colder air, a fall of frequency may be snow
NIGHT_C = 22.0  # a night that nobody measured may have been this much colder than its day
PAST_HOURS = 44  # of temperatures that a monitor keeps: the longest thaw before its oldest window
FASTEST_C_H = 8.0  # the air warms or cools no faster
THERMOMETER_C = 1.0  # how far off the temperature of a bearing may be


@dataclass(frozen=True)
class Warmth:
    """At each of a series of times."""

    lags_c: Floats  # how much warmer the air was LAG_S earlier
    unlagged: Floats  # the share of that time for which there is no temperature
    frost: Floats  # from 0 for thawed to 1 for frozen through: the likeliest,
    least_frost: Floats  # and its limits
    most_frost: Floats
    unheard: Floats  # the share of the last THAW_H for which there is no temperature

    def newest(self, count: int) -> "Warmth":
        """Newest first."""
        return Warmth(*(values[::-1][:count] for values in vars(self).values()))


def warmth(times_s: Floats, temperatures_c: Floats) -> Warmth:
    """Times rise, and may have gaps. A temperature may be NaN."""
    known = np.isfinite(temperatures_c)
    if not known.any():
        none = np.zeros(len(times_s))
        return Warmth(none, none + 1, none, none, none + 1, none + 1)
    steps_s = np.minimum(np.maximum(_steps(times_s), 0), 2 * DAY_S)  # a longer gap is no different
    times_s = steps_s.cumsum()
    known_s, known_c = times_s[known], temperatures_c[known]
    now_c = np.interp(times_s, known_s, known_c)

    # A run of temperatures is broken by a gap, or by a jump that no weather makes.
    gaps_s, jumps_c = _steps(known_s), np.abs(_steps(known_c))
    begins = (gaps_s > 2 * HOUR_S) | (jumps_c > THERMOMETER_C + FASTEST_C_H / HOUR_S * gaps_s)
    begins[0] = True
    began_s = known_s[begins]
    began_s = began_s[began_s[1:].searchsorted(times_s, "right")]
    back_s = np.minimum(np.maximum(times_s - began_s, 0), LAG_S)
    lags_c = (np.interp(times_s - back_s, times_s, now_c) - now_c) * LAG_S / np.maximum(back_s, LAG_S / 3)

    hours = (times_s / HOUR_S).astype(int)
    coldest_c = np.full(hours[-1] + LONGEST_THAW_H + 1, np.inf)
    np.fmin.at(coldest_c, hours + LONGEST_THAW_H, temperatures_c)
    past_c = coldest_c[np.arange(LONGEST_THAW_H + 1)[:, None] + np.arange(hours[-1] + 1)]  # of each hour
    day_c = past_c[-THAW_H - 1 :]
    unheard = np.isinf(day_c).sum(axis=0)[hours] / len(day_c)
    night_c = np.minimum(day_c.min(axis=0)[hours], now_c)
    at_worst_c = np.minimum(past_c.min(axis=0)[hours], night_c - NIGHT_C * unheard) - THERMOMETER_C
    at_best_c = np.maximum(night_c + THERMOMETER_C, now_c - MILD_C)
    frosts = (np.array([night_c, at_best_c, at_worst_c]) / FROZEN_C).clip(0.0, 1.0)
    return Warmth(lags_c, 1 - back_s / LAG_S, frosts[0], frosts[1], frosts[2], unheard)


def _steps(values: Floats) -> Floats:
    """From each value's forerunner; 0 for the first. It takes a fifth of the time of `np.diff`."""
    steps = np.zeros(len(values))
    steps[1:] = values[1:] - values[:-1]
    return steps


def hindsight(times_s: Floats, temperatures_c: Floats) -> Floats:
    """(times, 3): the temperature, its lag and the frost, to learn from.

    Where the day before was not measured, it is taken to have been like the day after.
    """
    past, coming = warmth(times_s, temperatures_c), warmth(-times_s[::-1], temperatures_c[::-1])
    frost = np.maximum(past.frost, coming.frost[::-1] * (past.unheard > 0.2))
    return np.column_stack([temperatures_c, past.lags_c, frost])
