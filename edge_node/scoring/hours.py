"""The mean of an hour's windows, from which the hub learns new loadings.

One window is mostly sampling noise, so a mean says far more for the same bytes.
"""

from dataclasses import dataclass

import numpy as np

from shared.arrays import Floats
from shared.model.loadings import hour_to_bytes


@dataclass(frozen=True)
class Rota:
    """The windows of the first `length_s` in each `every_s` are averaged."""

    length_s: float
    every_s: float


SPARING = Rota(3600.0, 3 * 3600.0)  # for a metered link: it adds 7% to what a gateway of the dome sends
THOROUGH = Rota(900.0, 900.0)  # for recordings, which may be short


class Hours:
    def __init__(self, rota: Rota, window_s: float) -> None:
        self._rota, self._window_s = rota, window_s
        self._turn, self._windows, self._sum = 0.0, 0, np.zeros(0)

    def add(self, time_s: float, deviation: Floats) -> bytes:
        """The mean, once this window completes it, and else nothing. One that is cut short is dropped."""
        turn, within_s = divmod(time_s, self._rota.every_s)
        if within_s >= self._rota.length_s:
            return b""
        if turn != self._turn or not self._windows:
            self._turn, self._windows, self._sum = turn, 0, np.zeros(len(deviation))
        self._windows, self._sum = self._windows + 1, self._sum + deviation
        if within_s + self._window_s < self._rota.length_s:
            return b""
        windows, self._windows = self._windows, 0
        return hour_to_bytes(self._sum, windows)
