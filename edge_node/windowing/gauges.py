"""A slow gauge's readings, averaged over each window and checked."""

import math
from collections import deque

import numpy as np

from shared.arrays import Flags, Floats
from shared.protocol.decision import FaultKind

HOLD_S = 25 * 60  # a gauge that is logged every ten minutes may miss one reading
PLAUSIBLE = {"strain": (-0.05, 0.05), "deflection": (-1e4, 1e4), "temperature": (-70.0, 120.0)}
# How long, and for how many readings, a coarse gauge may repeat itself.
STILL_S = {"strain": 1800.0, "deflection": 1800.0, "temperature": 48 * 3600.0}
STILL_READINGS = 8
# A DS18B20 says 85 °C when it has lost power. A structure could only get there by degrees.
POWER_ON_C, NEAR_C = 85.0, 5.0


class Gauge:
    def __init__(self, kind: str, *, noise_free: bool) -> None:
        self._kind = kind
        self._noise_free = noise_free
        self._waiting: deque[tuple[Floats, Floats]] = deque()
        self._result: float | FaultKind = "silent"
        self._heard_s = -math.inf
        self._value = math.nan
        self._changed_s = 0.0
        self._repeats = 0
        self._restless = False
        self._believed_c = math.nan

    def add(self, times_s: Floats, values: Floats) -> None:
        read = ~np.isnan(values)
        if self._kind == "temperature":
            read[read] = self._believable(values[read])
        if read.any():
            times_s = times_s[read]
            while self._waiting and self._waiting[-1][0][0] > times_s[0]:  # the clock has jumped back
                self._waiting.pop()
            self._waiting.append((times_s, values[read]))

    def _believable(self, values: Floats) -> Flags:
        believed: Flags = ~(np.abs(values - POWER_ON_C) < NEAR_C)  # a calibration may have moved it
        for at in np.flatnonzero(~believed):
            before_c = values[at - 1] if at and believed[at - 1] else self._believed_c
            believed[at] = abs(values[at] - before_c) < NEAR_C
            self._believed_c = values[at] if believed[at] else before_c
        if believed.any():
            self._believed_c = values[believed][-1]
        return believed

    def read(self, start_s: float, end_s: float) -> float | FaultKind:
        """The mean over a window, or the latest reading while that is recent, or what is wrong."""
        taken = []
        while self._waiting and self._waiting[0][0][0] < end_s:
            times_s, values = self._waiting.popleft()
            cut = times_s.searchsorted(end_s)
            taken.append((times_s[:cut], values[:cut]))
            if cut < len(times_s):
                self._waiting.appendleft((times_s[cut:], values[cut:]))
        if taken:
            times_s, values = (np.concatenate(parts) for parts in zip(*taken, strict=True))
            first = min(int(times_s.searchsorted(start_s)), len(times_s) - 1)
            self._heard_s = times_s[-1]
            self._result = self._judge(times_s[first:], values[first:])
        return self._result if start_s - HOLD_S <= self._heard_s <= end_s + HOLD_S else "silent"

    def _judge(self, times_s: Floats, values: Floats) -> float | FaultKind:
        low, high = values.min(), values.max()
        if math.isinf(low) or math.isinf(high):
            return "non-finite"
        if low < PLAUSIBLE[self._kind][0] or high > PLAUSIBLE[self._kind][1]:
            return "clipped"
        if low < high:
            # A gauge whose noise shows in nearly every reading has no excuse for repeating itself.
            moves = int(np.count_nonzero(values[1:] != values[:-1]))
            self._restless = self._kind != "temperature" and moves >= max(STILL_READINGS, 0.9 * len(values))
        if low == high == self._value:
            self._repeats += len(values)
        else:
            self._value = values[-1]
            self._repeats, self._changed_s = (len(values), times_s[0]) if low == high else (1, times_s[-1])
        overdue = self._restless or times_s[-1] - self._changed_s >= STILL_S[self._kind]
        if self._repeats >= STILL_READINGS and overdue and not self._noise_free:
            return "stuck"
        return float(values.mean())
