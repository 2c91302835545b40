"""The air's temperature, the sun and the frost, at any time. Time 0 is the commissioning day's midnight."""

import math

import numpy as np

from shared.arrays import Floats
from shared.units import DAY_S
from simulator.conditions import Conditions
from simulator.draws import HOUR_S, Draws

MEAN_C = 15.0  # the temperature at which a frame is as drawn
STIFFENING_PER_C = -0.001  # natural frequencies fall 1% in 10 °C
WARMEST_HOUR = 15.0
SUN_C = 12.0  # how much warmer the sunny side is at a cloudless noon
LAG_S = 1.5 * HOUR_S  # of the steel, behind the thermometers and the sun
FROZEN_C = -4.0  # bearings stiffen from 0 °C down to this


class Outdoors:
    def __init__(self, conditions: Conditions, draws: Draws, phase: float) -> None:
        """`phase` places the daily cycle where neither the sun nor the seasons tie it to the clock."""
        self._conditions, self._draws = conditions, draws
        climate = conditions.climate
        self._means_c = climate.means_c(draws.lasting("climate")) if climate else np.array([MEAN_C])
        self._phase = math.pi / 2 - 2 * math.pi * WARMEST_HOUR / 24 if climate or conditions.sun else phase

    def air_c(self, time_s: float) -> float:
        return float(self._air_c(np.array(time_s)))

    def steel_c(self, time_s: float) -> float:
        """In the shade."""
        return self.air_c(time_s - LAG_S * self._conditions.sun)

    def sun_c(self, time_s: float, points_m: Floats) -> Floats:
        """How much warmer than in the shade the steel is at each point. East is x, and north is y."""
        shone_s = time_s - LAG_S
        turn = 2 * math.pi * (shone_s % DAY_S / DAY_S - 0.25)
        if not self._conditions.sun or math.sin(turn) <= 0:
            return np.zeros(len(points_m))
        clear = [self._draws.hourly("cloud", shone_s + later_s).uniform() for later_s in (0, HOUR_S)]
        warmth_c = SUN_C * math.sin(turn) * np.interp(shone_s % HOUR_S, [0, HOUR_S], clear)
        warmer_c: Floats = warmth_c * towards(points_m, -turn).clip(0)
        return warmer_c

    def frost(self, time_s: float, air_c: float | None = None) -> float:
        """How far the bearings are frozen, 0 to 1: by the last day's coldest air, or by a fixed `air_c`."""
        if not self._conditions.climate:
            return 0.0
        if air_c is None:
            air_c = float(self._air_c(time_s - np.linspace(0, DAY_S, 97)).min())
        return min(max(air_c / FROZEN_C, 0.0), 1.0)

    def _air_c(self, time_s: Floats) -> Floats:
        # The mean stands still through the commissioning day, and then moves from one noon's to the next.
        days = np.where(time_s < 1.5 * DAY_S, 2 * (time_s / DAY_S - 1), time_s / DAY_S - 0.5).clip(0)
        before, after = (self._means_c.take(days.astype(int) + later, mode="wrap") for later in (0, 1))
        swing_c = self._conditions.swing_c * np.sin(2 * np.pi * time_s / DAY_S + self._phase)
        air_c: Floats = before + (after - before) * (days % 1) + swing_c
        return air_c


def commissioning(time_s: float) -> bool:
    return time_s < DAY_S


def stiffening(steel_c: float) -> float:
    """What the temperature multiplies every natural frequency by."""
    return 1 + STIFFENING_PER_C * (steel_c - MEAN_C)


def towards(points_m: Floats, bearing: float) -> Floats:
    """How far each point lies towards a bearing (radians from x to y), from -1 to 1 at the edges."""
    along = points_m[:, :2] @ [math.cos(bearing), math.sin(bearing)]
    place: Floats = (2 * along - along.max() - along.min()) / (np.ptp(along) + 1e-6)
    return place
