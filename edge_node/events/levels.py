"""How hard each channel shakes, second by second and octave by octave."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shared.arrays import Floats

FEWEST_SAMPLES = 16  # in a beat, which is therefore longer than a second at a very low rate
GLITCH_STEPS = 4  # from sample to sample: a spike or a jump of the offset makes no more large ones than this
GLITCH_HEIGHT = 4.0  # the largest step, over the largest that is left without those


class Levels(NamedTuple):
    """For each beat, over itself and the next."""

    power: Floats  # (beats, channels, octaves); NaN where samples are missing, or a sensor had a glitch
    swing: Floats  # (beats, channels): the largest step from sample to sample, glitches apart


class LevelMeter:
    """It listens at about the site's rate, below which the structure's modes lie."""

    def __init__(self, channels: int, rate_hz: float, site_rate_hz: float) -> None:
        self._averaged = max(1, round(rate_hz / site_rate_hz))
        self._beat = max(round(rate_hz / self._averaged), FEWEST_SAMPLES)
        self.beat_samples = self._beat * self._averaged  # at the sensors' rate
        self._taper = np.hanning(2 * self._beat + 1)[:-1]
        self._octaves = [1, *(3 * 2**n for n in range(20) if 4 * 2**n <= self._beat)]  # their first bins
        self._waiting: Floats = np.empty((channels, 0), np.float32)

    def add(self, rows: Floats) -> Levels | None:
        """Takes the next (channels, samples), and gives the beats that they complete."""
        rows = self._waiting = np.hstack([self._waiting, rows])
        if (beats := rows.shape[1] // self.beat_samples - 1) < 1:
            return None
        self._waiting = rows[:, beats * self.beat_samples :].copy()
        whole = rows[:, : (beats + 1) * self.beat_samples].reshape(len(rows), -1, self._averaged)
        slow = (whole @ np.ones(self._averaged, np.float32)).astype(float) / self._averaged
        pairs = sliding_window_view(slow, 2 * self._beat, axis=1)[:, :: self._beat].swapaxes(0, 1)

        steps = np.sort(np.fmax(np.abs(np.diff(pairs)), 0))
        swings = steps[..., -GLITCH_STEPS - 1]
        spectra = np.fft.rfft((pairs - pairs.mean(axis=2, keepdims=True)) * self._taper)
        power = np.add.reduceat(spectra.real**2 + spectra.imag**2, self._octaves, axis=2)
        power[steps[..., -1] >= GLITCH_HEIGHT * swings] = np.nan
        return Levels(power, swings)
