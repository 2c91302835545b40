"""The covariances of a stream of any length, at its own rate, at half that, at a quarter, and so on."""

import numpy as np

from shared.arrays import Floats
from shared.modal.octave import Octave

MOST_CHANNELS = 128
HANKEL_SIZE = 512  # rows of the Hankel matrix: several times the states of the most crowded octave
SLOWEST_HZ = 0.5  # no octave is sampled more slowly. That one is at its best for periods of 3 to 20 s
VALUES_AT_ONCE = 2**19  # bounds the temporaries
LONGEST_HOLE = 8192  # samples. After a longer gap the stream starts afresh


class Correlator:
    """Takes the samples of channels on one clock, piece by piece. `identify` turns it into modes."""

    def __init__(
        self,
        channels: int,
        most_excerpts: int = 64,
        most_octaves: int = 24,
        hankel_size: int = HANKEL_SIZE,
        values_at_once: int = VALUES_AT_ONCE,
    ) -> None:
        self.channels = channels
        self.octaves: list[Octave] = []
        self._most_excerpts, self._most_octaves = most_excerpts, most_octaves
        self._hankel_size, self._values_at_once = hankel_size, values_at_once

    @classmethod
    def at(cls, rate_hz: float, channels: int) -> "Correlator":
        """With as many octaves as can hold a structure's mode."""
        return cls(channels, most_octaves=max(1 + int(np.log2(rate_hz / SLOWEST_HZ)), 3))

    def add(self, samples: Floats) -> None:
        """The next (samples, channels). NaN marks what is missing."""
        step = self._values_at_once // self.channels
        for start in range(0, len(samples), step):
            self._pass_down(samples[start : start + step].T, last=False)

    def skip(self, samples: float) -> None:
        """So many samples were never taken. A clock that stepped back gives a negative number."""
        if -0.5 <= samples <= LONGEST_HOLE:
            self.add(np.broadcast_to(np.nan, (round(samples), self.channels)))
        else:
            self.interrupt()

    def interrupt(self) -> None:
        """What comes next, if anything does, is not known to follow on."""
        self._pass_down(np.empty((self.channels, 0)), last=True)

    def _pass_down(self, rows: Floats, last: bool) -> None:
        for level in range(self._most_octaves):
            if not rows.size and (not last or level == len(self.octaves)):
                return
            if level == len(self.octaves):
                self.octaves.append(
                    Octave(
                        self.channels,
                        self._hankel_size,
                        self._most_excerpts,
                        self._values_at_once,
                        spiky=level == 0,
                    )
                )
            rows = self.octaves[level].add(rows, last)
