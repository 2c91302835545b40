"""A gateway's modes, hour after hour, from its own windows."""

from dataclasses import dataclass

import numpy as np

from shared.arrays import Floats
from shared.modal.correlator import Correlator
from shared.modal.identification import identify
from shared.modal.mode import Mode

# A gateway's rate is chosen to suit its structure, so it needs few octaves. These numbers bound its memory.
OCTAVES = 4
EXCERPTS = 16
HANKEL_SIZE = 180
VALUES_AT_ONCE = 2**14


@dataclass(frozen=True)
class HourOfModes:
    start_s: float
    end_s: float
    recorded_s: float  # less than the span if windows were missing
    temperature_c: float | None  # the mean
    modes: list[Mode]
    tones_hz: list[float]


class HourlyModes:
    """Give it every window. An hour ends with the window that completes it, or at a jump of the clock."""

    _start_s: float
    _end_s: float
    _recorded_s: float

    def __init__(self, channels: int, rate_hz: float, period_s: float = 3600.0) -> None:
        self._channels, self._rate_hz, self._period_s = channels, rate_hz, period_s
        self._begin()

    def add(self, start_s: float, rows: Floats, temperature_c: float | None = None) -> list[HourOfModes]:
        """Take (channels, samples), with NaN for a faulty channel, and return the hours that this ends."""
        length_s = rows.shape[1] / self._rate_hz
        outside = not self._end_s - length_s / 2 < start_s < self._start_s + self._period_s
        ended = self.flush() if outside else []
        if self._recorded_s:
            self._correlator.skip((start_s - self._end_s) * self._rate_hz)
        else:
            self._start_s = start_s
        self._correlator.add(rows.T)
        self._end_s, self._recorded_s = start_s + length_s, self._recorded_s + length_s
        if temperature_c is not None and np.isfinite(temperature_c):
            self._temperatures_c.append(temperature_c)
        return ended + (self.flush() if self._end_s >= self._start_s + self._period_s else [])

    def flush(self) -> list[HourOfModes]:
        """End the hour now, as before and after an event. It gives nothing if too little was recorded."""
        found = identify(self._correlator, self._rate_hz)
        mean_c = float(np.mean(self._temperatures_c)) if self._temperatures_c else None
        hour = HourOfModes(self._start_s, self._end_s, self._recorded_s, mean_c, found.modes, found.tones_hz)
        self._begin()
        return [hour] if found.bands else []

    def _begin(self) -> None:
        self._correlator = Correlator(self._channels, EXCERPTS, OCTAVES, HANKEL_SIZE, VALUES_AT_ONCE)
        self._start_s = self._end_s = self._recorded_s = 0.0
        self._temperatures_c: list[float] = []
