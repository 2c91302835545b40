"""When samples were taken, and how fast. A wrong rate looks exactly like a shift in frequency."""

import time
from collections import deque
from itertools import islice

import numpy as np

from shared.arrays import Floats

_WALL_AT_ZERO_S = time.time() - time.monotonic()

SPAN_S = 600  # the rate is measured over this long, so it follows an oscillator that warms or cools
MIN_SPAN_S = 5
CERTAIN = 2e-5  # a measurement this close is believed even where it agrees with the stated rate
MAX_DELAY_S = 5.0
EARLY_S = 0.1  # samples that come this much sooner than any before them were miscounted
WARY_S = 2.0  # for this long after a loss, since the first to come after it may have been held up


def steady_time() -> float:
    """Unix time as it was when this process started, counted on by a clock that cannot jump."""
    return time.monotonic() + _WALL_AT_ZERO_S


def period_under(counts: Floats, arrivals_s: Floats) -> tuple[float, float]:
    """Seconds per sample, and its relative uncertainty, from when each count of samples had arrived.

    Samples can come late but never early, so the truth is the line that passes closest under all the
    points: the edge of their lower convex hull that spans the middle. No delay, however long, pulls it.
    """
    hull: list[tuple[float, float]] = []
    for x, y in zip(counts.tolist(), arrivals_s.tolist(), strict=True):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    middle = counts.mean()
    right = next(index for index, (x, _) in enumerate(hull) if x > middle)
    (x0, y0), (x1, y1) = hull[right - 1 : right + 1]
    period_s = (y1 - y0) / (x1 - x0)
    delays_s = arrivals_s - y0 - (counts - x0) * period_s
    # The floor of n delays is known to about their spread over n; the rest is margin.
    floor_s = 30 * float(np.quantile(delays_s, 0.75)) / len(counts)
    return period_s, floor_s / float(arrivals_s[-1] - arrivals_s[0])


class SampleClock:
    """Dates one device's samples by counting them, at a rate that it measures from their arrivals."""

    def __init__(self, stated_hz: float) -> None:
        self.rate_hz = self.stated_hz = stated_hz
        self._broken = True
        self._count = 0
        self._end_s = -np.inf
        self._arrived_s = -np.inf
        self._wary = -np.inf, 0.0  # until when, and the earliest that the count of zero can then have been
        self._promptest: deque[tuple[int, float]] = deque(maxlen=SPAN_S)  # one arrival of each second

    def interrupt(self) -> None:
        """An unknown number of samples was lost."""
        self._broken = True

    def stamp(self, count: int, arrived_s: float, skipped: int = 0) -> float:
        """The time of the first of `count` samples, which follow `skipped` lost ones.

        Their end is that time plus `count / rate_hz`, with `rate_hz` as it is after this call.
        """
        if skipped / self.rate_hz > arrived_s - self._arrived_s + MAX_DELAY_S:
            self.interrupt()  # the sender's clock or counter jumped
        self._count += skipped + count
        if self._is_early(arrived_s, skipped):
            self.interrupt()  # nothing was lost: the sender's clock was set forward
        if self._broken:
            self._promptest.clear()
            self._wary = -np.inf, 0.0
        self._note(arrived_s)
        start_s = self._end_s + skipped / self.rate_hz
        if self._broken:
            # Never so close to the last samples that the break could pass for none.
            start_s = max(arrived_s - count / self.rate_hz, self._end_s + 4 / self.rate_hz)
        self._broken, self._arrived_s, self._end_s = False, arrived_s, start_s + count / self.rate_hz
        return start_s

    def _is_early(self, arrived_s: float, skipped: int) -> bool:
        if skipped and len(self._promptest) >= 3 and arrived_s > self._wary[0]:
            recent = islice(reversed(self._promptest), 3)
            self._wary = arrived_s + WARY_S, min(at_s - count / self.rate_hz for count, at_s in recent)
        until_s, origin_s = self._wary
        return arrived_s <= until_s and arrived_s - self._count / self.rate_hz < origin_s - EARLY_S

    def _note(self, arrived_s: float) -> None:
        points = self._promptest
        if points and int(arrived_s) <= int(points[-1][1]):
            count, time_s = points[-1]
            if arrived_s - time_s < (self._count - count) / self.rate_hz:
                points[-1] = (self._count, max(arrived_s, time_s))
            return
        if len(points) >= MIN_SPAN_S:
            self._measure()
        points.append((self._count, arrived_s))

    def _measure(self) -> None:
        counts, arrivals_s = (np.array(self._promptest) - self._promptest[0]).T
        period_s, doubt = period_under(counts, arrivals_s)
        if not 0.25 < period_s * self.stated_hz < 4:
            return  # a backlog being sent, which says nothing of the rate
        if doubt < CERTAIN or abs(period_s * self.rate_hz - 1) > doubt:
            self.rate_hz = 1 / period_s
