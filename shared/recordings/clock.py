"""From time stamps to a sample rate, and from stamped rows to evenly spaced runs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shared.arrays import Flags, Floats, Integers
from shared.units import DAY_S

GAP_STEPS = 2.5  # a step longer than this many usual ones is a gap
RUN_SAMPLES = 8192
RATE_TOLERANCE = 0.02  # within which two rates are the same one
UNIX_S = 6e8  # 1989: later than any clock that began at zero
_SIZES_S = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_FEWEST_TO_RETIME = 256  # over fewer samples, jitter would pass for a change of rate


@dataclass(frozen=True)
class Pace:
    tick: float  # the usual step between distinct stamps; a coarse clock gives several samples one stamp
    step: float  # the mean step between samples
    doubt: float  # the share by which jitter and rounding may have put `step` out
    coarse: bool = False  # every tick has several samples, so that a tick without any is a gap

    @classmethod
    def at(cls, rate_hz: float) -> "Pace":
        return cls(1 / rate_hz, 1 / rate_hz, 1e-12)

    def scaled(self, factor: float) -> "Pace":
        return Pace(self.tick * factor, self.step * factor, self.doubt, self.coarse)

    def start(self, times: Floats) -> float:
        """The time of the first of these rows. Under a coarse clock, it may lie late in its tick."""
        count = int(np.argmax(times != times[0])) if self.coarse else 0
        lacking = self.tick / self.step - count
        return float(times[0]) + (lacking * self.step if count and lacking > 1 else 0.0)

    @property
    def rate_hz(self) -> float:
        return roundest(1 / self.step, self.doubt)


def pace_of(times: Floats) -> Pace | None:
    """None unless the stamps run forward, nearly always."""
    steps = np.diff(times)
    moves = np.flatnonzero(steps > 0)
    if not len(moves) or np.count_nonzero(steps < 0) > max(0.1 * len(moves), len(moves) > 3):
        return None
    tick = float(np.quantile(steps[moves], 0.5, method="lower"))
    if len(moves) > 1 and np.count_nonzero(steps == 0) > 0.1 * len(steps):
        steps = _of_whole_ticks(steps, moves, tick)
    else:
        steps = steps[~is_break(steps, tick)]
    span = float(steps.sum())
    if not span > 0:
        return None
    blur = float(np.ptp(steps[steps > 0])) + 2 * float(np.spacing(np.nanmax(np.abs(times))))
    coarse = span / len(steps) < tick / 3 and _ticks_evenly(steps, tick)
    return Pace(tick, span / len(steps), min(blur / span, 1e-3), coarse)


def _of_whole_ticks(steps: Floats, moves: Integers, tick: float) -> Floats:
    """A coarse clock's steps, less the stamps that lack some of their samples: at the ends and by gaps."""
    counts, sound = np.diff(moves), ~is_break(steps[moves], tick)
    whole = sound[1:] & sound[:-1]
    if not whole.any():  # every stamp borders on a gap, so the fullest has to do
        return np.append(np.zeros(counts.max() - 1), tick)
    if _ticks_evenly(steps[moves], tick):
        usual = np.median(counts[whole])
        whole &= (steps[moves[1:]] < 1.5 * tick) & (np.abs(counts - usual) <= max(1, 0.1 * usual))
    kept = steps[moves[0] + 1 : moves[-1] + 1][np.repeat(whole, counts)]
    return kept[kept >= -tick]


def _ticks_evenly(moves: Floats, tick: float) -> bool:
    """A clock that counts in whole ticks, unlike the times at which batches happen to arrive."""
    return bool(np.allclose(moves / tick, np.rint(moves / tick), atol=0.01))


def time_unit(first: float, pace: Pace, likely_hz: float | None) -> tuple[str | None, bool]:
    """The unit of stamps that state none, and whether it is a guess. None if they may only count rows."""
    for name, size_s in _SIZES_S.items():
        step_s = pace.step * size_s
        if UNIX_S < first * size_s < 7 * UNIX_S and (name != "s" or step_s < 100 or step_s % 60 == 0):
            return name, False
    for name, size_s in _SIZES_S.items():
        if likely_hz and abs(pace.step * size_s * likely_hz - 1) < RATE_TOLERANCE:
            return name, False
    loggers_s = np.array([5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600])
    if days_before_1970(first) and (pace.step < 5e-5 or np.isclose(pace.step * DAY_S, loggers_s, 1e-4).any()):
        return "days", True
    if pace.tick == 1 and pace.step >= 1:
        return None, True
    return "s" if pace.tick < 0.9 else "ms" if pace.step < 1500 else "us" if pace.step < 1.5e6 else "ns", True


def days_before_1970(day: float) -> int:
    """Where a spreadsheet's or MATLAB's count of days begins; 0 if `day` is a date in neither."""
    return next((zero for zero in (25569, 719529) if UNIX_S < (day - zero) * DAY_S < 7 * UNIX_S), 0)


def is_break(steps: Floats, tick: float) -> Flags:
    """A gap, or a clock that was set back."""
    return ~((steps <= GAP_STEPS * tick * (1 + 1e-9)) & (steps >= -tick * (1 + 1e-9)))


def roundest(value: float, doubt: float) -> float:
    """The number with the fewest digits within the share `doubt` of `value`: 512 for 511.9998."""
    rounded = (round(value, digits - math.floor(math.log10(value))) for digits in range(12))
    return next((near for near in rounded if abs(near - value) <= doubt * value), value)


class RunCutter:
    """Cuts stamped rows into runs that follow each other exactly, except at a break."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._rate_hz = pace.rate_hz
        self._last_s = math.nan  # the latest stamp
        self._next_s = math.nan  # where the latest run ends

    def runs(self, times: Floats) -> Iterator[tuple[slice, float, float]]:
        """The rows, start and rate of each run."""
        steps = np.diff(times, prepend=self._last_s)
        breaks = is_break(steps, self._pace.tick) | (self._pace.coarse & (steps > 1.5 * self._pace.tick))
        self._last_s = float(times[-1])
        edges = [0, *(np.flatnonzero(breaks[1:]) + 1).tolist(), len(times)]
        for first, end in pairwise(edges):
            if breaks[first]:
                self._next_s = math.nan
            pieces = math.ceil((end - first) / RUN_SAMPLES)
            for start, stop in pairwise(first + (end - first) * i // pieces for i in range(pieces + 1)):
                if math.isnan(self._next_s):
                    self._next_s = self._pace.start(times[start:end])
                start_s, count, rate_hz = self._next_s, stop - start, self._rate_hz
                span_s = float(times[stop - 1]) - start_s
                # The rate stays as first measured for as long as the stamps bear it out.
                drift_s = abs(span_s - (count - 1) / rate_hz)
                drifted = drift_s > 1.5 * self._pace.tick and count >= _FEWEST_TO_RETIME and span_s > 0
                lost = drifted and self._keeps_its_pace(times[start:stop])
                if drifted and not lost:
                    rate_hz = (count - 1) / span_s
                self._next_s = math.nan if lost else start_s + count / rate_hz
                yield slice(start, stop), start_s, rate_hz

    def _keeps_its_pace(self, times: Floats) -> bool:
        """A coarse clock's ticks hold as many rows as ever, so the drift is of losses too short to show."""
        own = pace_of(times) if self._pace.coarse else None
        return own is not None and abs(own.step * self._rate_hz - 1) < 1e-3
