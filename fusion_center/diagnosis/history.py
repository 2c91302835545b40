"""The gateways' recent windows, lined up in time whatever order they came in."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fusion_center.diagnosis.residuals import Residuals
from fusion_center.diagnosis.seasons import Expected, Seasons, borrowed, common_shifts, mean_of
from fusion_center.diagnosis.warmth import HOUR_S, PAST_HOURS, warmth
from shared.arrays import Flags, Floats
from shared.protocol.decision import Decision, SensorFault

STEP = 1 / 32  # scores are kept as 16-bit counts of this, which is far below their noise
LARGEST, HOTTEST_C = 1e9, 1e3
_FIELDS = 3  # before a row's readings: weight, temperature and energy


@dataclass(frozen=True)
class Evidence:
    """Arrays are (gateways, ages, ...), where an age counts windows before the newest of all."""

    newest_s: float
    window_s: float
    faults: list[tuple[SensorFault, ...]]  # of each gateway's newest window
    heard: Flags
    weights: Floats  # of the scores, 1 for a usual window; 0 where the vibration was not judged
    scores: Floats
    energies: Floats
    readings: Floats  # NaN where there is none
    beyond_c: Floats  # how far outside the baseline's temperatures; NaN where those are known and this is not
    expected: Expected | None  # by the seasons; its means have been taken out of the readings

    def windows(self, seconds: float) -> int:
        return min(max(round(seconds / self.window_s), 1), self.heard.shape[1])

    def only(self, ages: Flags) -> Self:
        return replace(
            self, weights=self.weights * ages, readings=np.where(ages[:, None], self.readings, np.nan)
        )


class History:
    """A window takes the place of its gateway's oldest, or of itself if it is repeated."""

    def __init__(
        self,
        residuals: Residuals | None,
        seasons: Seasons | None,
        gateways: int,
        memory: int,
        window_s: float,
    ) -> None:
        self._residuals, self._seasons, self._window_s = residuals, seasons, window_s
        self._hours = np.full((2, gateways, PAST_HOURS), np.nan)  # each hour's first time and temperature
        scores, readings = (len(residuals.names), residuals.readings.shape[1]) if residuals else (0, 0)
        self._times_s = np.full((gateways, memory), -np.inf)
        self._rows = np.full((gateways, memory, _FIELDS + readings), np.nan, np.float32)
        self._scores = np.full((gateways, memory, scores), 0, np.int16)  # written now, so it never grows
        self._faults: list[tuple[SensorFault, ...]] = [()] * gateways
        self._newest_s = [-math.inf] * gateways

    def add(self, gateway: int, time_s: float, decision: Decision, scores: Floats, readings: Floats) -> None:
        hour = time_s // HOUR_S
        noted = self._hours[:, gateway, int(hour % PAST_HOURS)]
        if not (hour * HOUR_S <= noted[0] <= time_s or noted[0] // HOUR_S > hour):
            noted[:] = time_s, math.nan if decision.temperature_c is None else decision.temperature_c
        times_s, near_s = self._times_s[gateway], self._window_s / 4
        place = np.abs(times_s - time_s).argmin()
        if abs(times_s[place] - time_s) >= near_s and times_s[place := times_s.argmin()] > time_s:
            return
        times_s[place] = time_s
        weight = 1 / max(decision.spread, 0.1) if decision.shifts else 0.0
        head = [
            math.nan if each is None else each for each in (weight, decision.temperature_c, decision.energy)
        ]
        row = self._rows[gateway, place]
        row[:] = math.nan
        row[: _FIELDS + len(readings)] = np.concatenate([head, readings]).clip(-LARGEST, LARGEST)
        self._scores[gateway, place] = np.rint(scores / STEP).clip(-32767, 32767)
        if time_s > self._newest_s[gateway] - near_s:
            self._newest_s[gateway], self._faults[gateway] = time_s, decision.faults

    def evidence(self) -> Evidence | None:
        """None before the first window."""
        if (newest_s := max(self._newest_s)) == -math.inf:
            return None
        gateways, memory = self._times_s.shape
        order, ranks = np.argsort(-self._times_s), np.arange(memory)
        ages = np.floor((newest_s - np.take_along_axis(self._times_s, order, 1)) / self._window_s + 0.5)
        ages = np.maximum.accumulate(ages - ranks, axis=1) + ranks  # no two windows share an age
        own, rank = np.nonzero(ages < memory)
        places = np.full((gateways, memory), -1)
        places[own, ages[own, rank].astype(int)] = own * memory + order[own, rank]
        heard, rows = places >= 0, self._rows.reshape(gateways * memory, -1)[places]
        rows[~heard] = np.nan
        scores = self._scores.reshape(gateways * memory, -1)[places] * np.float32(STEP)
        readings, beyond_c, expected = self._compensated(rows[..., _FIELDS:], rows[..., 1], heard, newest_s)
        weights = np.where(heard, rows[..., 0], 0)
        arrays = heard, weights, scores, rows[..., 2], readings, beyond_c
        return Evidence(newest_s, self._window_s, self._faults, *arrays, expected)

    def _compensated(
        self, readings: Floats, temperatures_c: Floats, heard: Flags, newest_s: float
    ) -> tuple[Floats, Floats, Expected | None]:
        residuals, seasons = self._residuals, self._seasons
        if not residuals or not seasons:
            return readings, np.zeros(heard.shape), None
        if not residuals.has_thermometer:
            means = seasons.at(seasons.offsets, common_shifts(readings))
            return readings - means, np.zeros(heard.shape), None
        temperatures_c = temperatures_c.clip(-HOTTEST_C, HOTTEST_C)
        ages = heard.shape[1]
        times_s = newest_s - np.arange(ages) * self._window_s
        hours_s, hours_c = self._earlier_hours(times_s[-1])
        past = warmth(np.append(hours_s, times_s[::-1]), np.append(hours_c, mean_of(temperatures_c)[::-1]))
        readings, temperatures_c = borrowed(residuals, readings, temperatures_c)
        expected = seasons.expected(temperatures_c, past.newest(ages), residuals.slope_errors)
        return readings - expected.means, np.where(heard, seasons.beyond(temperatures_c), 0), expected

    def _earlier_hours(self, until_s: float) -> tuple[Floats, Floats]:
        """Their times, and the gateways' mean temperatures."""
        times_s, temperatures_c = self._hours
        hours = np.arange(1 - PAST_HOURS, 1) + until_s // HOUR_S
        places = (hours % PAST_HOURS).astype(int)
        own = (times_s[:, places] // HOUR_S == hours) & (times_s[:, places] < until_s)
        times_s, temperatures_c = (mean_of(np.where(own, each[:, places], np.nan)) for each in self._hours)
        known = np.isfinite(temperatures_c)
        return times_s[known], temperatures_c[known].clip(-HOTTEST_C, HOTTEST_C)
