"""The gateways' recent windows, lined up in time whatever order they came in."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fusion_center.diagnosis.residuals import Residuals
from fusion_center.diagnosis.seasons import Expected, Seasons, borrowed, common_shifts, mean_of
from fusion_center.diagnosis.warmth import HOUR_S, LONGEST_THAW_H, PAST_HOURS, warmth
from shared.arrays import Flags, Floats, Integers
from shared.protocol.decision import Decision, SensorFault
from shared.signals.poles import MOST_SPREAD

STEP = 1 / 32  # scores are kept as 16-bit counts of this, which is far below their noise
STRANGE_WEIGHT = 0.1  # under `all` conditions, a few healthy windows in a thousand count for less
LARGEST, HOTTEST_C = 1e9, 1e3
_FIELDS = 4  # before a row's readings: weight, temperature, energy and new resonance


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
    resonances_hz: Floats  # see `Decision`; NaN where there is none
    readings: Floats  # NaN where there is none
    beyond_c: Floats  # how far outside the baseline's temperatures; NaN where those are known and this is not
    expected: Expected | None  # by the seasons; its means have been taken out of the readings
    reading_weights: Floats | None = None  # 1 for a usual reading, or less; None where all are 1

    @cached_property
    def strange(self) -> Flags:
        """The windows that count for little, since they differ in a way that the scores do not explain."""
        flags: Flags = (self.weights < STRANGE_WEIGHT) & (self.weights > 0) & (self.energies > 1)
        return flags

    def windows(self, seconds: float) -> int:
        return min(max(round(seconds / self.window_s), 1), self.heard.shape[1])

    def only(self, ages: Flags) -> Self:
        return replace(
            self,
            weights=self.weights * ages,
            resonances_hz=np.where(ages, self.resonances_hz, np.nan),
            readings=np.where(ages[:, None], self.readings, np.nan),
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
        self._hours = Hours(gateways)
        scores, readings = (len(residuals.names), residuals.readings.shape[1]) if residuals else (0, 0)
        self._times_s = np.full((gateways, memory), -np.inf)
        self._rows = np.full((gateways, memory, _FIELDS + readings), np.nan, np.float32)
        self._scores = np.full((gateways, memory, scores), 0, np.int16)  # written now, so it never grows
        weighed = residuals and residuals.apart.any()
        self._reading_weights = np.ones((gateways, memory, readings), np.float32) if weighed else None
        self._faults: list[tuple[SensorFault, ...]] = [()] * gateways
        self._newest_s = [-math.inf] * gateways
        self._firsts = memory * np.arange(gateways)[:, None]  # each gateway's first place among all

    def add(self, gateway: int, time_s: float, decision: Decision, scores: Floats, readings: Floats) -> None:
        temperature_c = _bounded(decision.temperature_c, HOTTEST_C)
        self._hours.note(gateway, time_s, temperature_c)
        times_s, near_s = self._times_s[gateway], self._window_s / 4
        place = times_s.argmin()
        if time_s < self._newest_s[gateway] + 2 * near_s:  # late, or repeated
            if abs(times_s[nearest := np.abs(times_s - time_s).argmin()] - time_s) < near_s:
                place = nearest
            elif times_s[place] > time_s:
                return
        times_s[place] = time_s
        weight = 1 / max(decision.spread, 0.1) if decision.shifts else 0.0
        others = decision.energy, decision.resonance_hz, *readings.tolist()
        row = [weight, temperature_c, *(_bounded(each, LARGEST) for each in others)]
        self._rows[gateway, place] = row + [math.nan] * (self._rows.shape[2] - len(row))
        self._scores[gateway, place] = np.minimum(np.maximum(np.rint(scores / STEP), -32767), 32767)
        if self._reading_weights is not None:
            weights, end = self._reading_weights[gateway, place], len(decision.shifts) // 2
            spreads = np.frombuffer(decision.spreads if end else b"", "<f2")
            weights[:] = 1
            weights[end - len(spreads) : end] /= np.fmin(np.fmax(spreads, 1), MOST_SPREAD)
        if time_s > self._newest_s[gateway] - near_s:
            self._newest_s[gateway], self._faults[gateway] = time_s, decision.faults

    def evidence(self, until_s: float = math.inf, ages: int | None = None) -> Evidence | None:
        """Of the windows up to a time, and of the newest so many `ages` of them. None if there are none."""
        times_s = np.where(self._times_s > until_s, -np.inf, self._times_s)
        if (newest_s := float(times_s.max())) == -math.inf:
            return None
        places = self._places(times_s, newest_s)[:, :ages]
        heard, rows = places >= 0, self._rows.reshape(times_s.size, -1).take(places, axis=0)
        rows[~heard] = np.nan
        scores = self._scores.reshape(times_s.size, -1).take(places, axis=0).astype(np.float32)
        scores *= STEP
        readings, beyond_c, expected = self._compensated(rows[..., _FIELDS:], rows[..., 1], heard, newest_s)
        weights = np.where(heard, rows[..., 0], 0)
        arrays = heard, weights, scores, rows[..., 2], rows[..., 3], readings, beyond_c
        if (weighed := self._reading_weights) is not None:
            weighed = weighed.reshape(times_s.size, -1).take(places, axis=0)
        return Evidence(newest_s, self._window_s, self._faults, *arrays, expected, weighed)

    def _places(self, times_s: Floats, newest_s: float) -> Integers:
        """(gateways, ages): where each window is kept, among all the gateways'; -1 where there is none."""
        gateways, memory = times_s.shape
        order, ranks = (-times_s).argsort(kind="stable") + self._firsts, np.arange(memory)
        ages = np.floor((newest_s - times_s.take(order)) / self._window_s + 0.5)
        ages = np.maximum.accumulate(ages - ranks, axis=1) + ranks  # no two windows share an age
        places = np.full((gateways, memory + 1), -1)  # those that are too old fall into the last column
        places[np.arange(gateways)[:, None], np.minimum(ages, memory).astype(int)] = order
        return places[:, :-1]

    def _compensated(
        self, readings: Floats, temperatures_c: Floats, heard: Flags, newest_s: float
    ) -> tuple[Floats, Floats, Expected | None]:
        residuals, seasons = self._residuals, self._seasons
        if not residuals or not seasons:
            return readings, np.zeros(heard.shape), None
        if not residuals.has_thermometer:
            means = seasons.at(seasons.offsets, common_shifts(readings))
            return readings - means, np.zeros(heard.shape), None
        ages = heard.shape[1]
        times_s = newest_s - np.arange(ages)[::-1] * self._window_s
        hours_s, hours_c = self._hours.before(times_s[0])
        air_c = np.concatenate([hours_c, mean_of(temperatures_c)[::-1]])
        past = warmth(np.concatenate([hours_s, times_s]), air_c)
        readings, temperatures_c = borrowed(residuals, readings, temperatures_c)
        expected = seasons.expected(temperatures_c, past.newest(ages), residuals.slope_errors)
        return readings - expected.means, np.where(heard, seasons.beyond(temperatures_c), 0), expected


def _bounded(value: float | None, limit: float) -> float:
    return math.nan if value is None else limit if value > limit else -limit if value < -limit else value


class Hours:
    """Each gateway's first temperature of each hour, for longer than whole windows are kept."""

    def __init__(self, gateways: int) -> None:
        self._times_s, self._temperatures_c = np.full((2, gateways, PAST_HOURS), np.nan)
        self._found: tuple[Floats, Floats] = np.zeros(0), np.zeros(0)
        self._since_s = self._until_s = math.inf  # between which that answer holds

    def note(self, gateway: int, time_s: float, temperature_c: float) -> None:
        hour = time_s // HOUR_S
        place = gateway, int(hour % PAST_HOURS)
        noted_s = self._times_s.item(place)
        if not (hour * HOUR_S <= noted_s <= time_s or noted_s // HOUR_S > hour):
            self._times_s[place], self._temperatures_c[place] = time_s, temperature_c
            self._since_s = math.inf

    def before(self, until_s: float) -> tuple[Floats, Floats]:
        """Their times, and the gateways' mean temperatures. The answer changes only a few times an hour."""
        if not self._since_s <= until_s < self._until_s:
            hours = np.arange(-LONGEST_THAW_H, 1) + until_s // HOUR_S
            places = (hours % PAST_HOURS).astype(int)
            times_s, temperatures_c = self._times_s[:, places], self._temperatures_c[:, places]
            own = (times_s // HOUR_S == hours) & (times_s < until_s)
            means_s, means_c = (mean_of(np.where(own, each, np.nan)) for each in (times_s, temperatures_c))
            known = np.isfinite(means_c)
            self._found, self._since_s = (means_s[known], means_c[known]), until_s
            self._until_s = times_s.min(where=times_s >= until_s, initial=(hours[-1] + 1) * HOUR_S)
        return self._found
