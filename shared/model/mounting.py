"""How a window's channels are mixed by a sensor that has been turned, or whose gain has changed.

Either mixes one sensor's channels in the same way in every band. Damage does not: it acts near resonances.
"""

from itertools import pairwise

import numpy as np

from shared.arrays import Floats
from shared.model.pattern import Pattern
from shared.site import Site

NUDGE = 1e-2
LOOSEST = 1.0  # the standard deviation of an entry of a mixing, where the features say nothing of it


def sensor_rows(site: Site, gateway: str) -> list[slice]:
    """Each accelerometer's rows in a window."""
    ends = np.cumsum([0, *(len(sensor.channels) for sensor in site.accelerometers(gateway))]).tolist()
    return [slice(*pair) for pair in pairwise(ends)]


class Mounting:
    """Measures a small mixing from a window's deviation, whatever the loading."""

    def __init__(self, pattern: Pattern, sensors: list[slice]) -> None:
        self._eye = np.eye(pattern.reference.shape[-1])
        own = np.zeros(self._eye.shape, bool)
        for rows in sensors:
            own[rows, rows] = True
        self._entries = np.nonzero(own)
        nudges = NUDGE * self._eye[self._entries[0], :, None] * self._eye[self._entries[1], None, :]
        up, down = (
            pattern.ratios(mixings @ pattern.reference @ mixings.swapaxes(-1, -2))
            for mixings in (self._eye + nudges[:, None], self._eye - nudges[:, None])
        )
        self.directions: Floats = (up - down) / (2 * NUDGE)  # of the log ratio, for each entry
        seen = pattern.whiten(self.directions)
        self._estimator = np.linalg.solve(seen @ seen.T + np.eye(len(seen)) / LOOSEST**2, seen).astype("f4")

    def error(self, deviation: Floats) -> Floats:
        """The mixing less the identity. A gain on every channel alike is just stronger shaking."""
        error = np.zeros(self._eye.shape)
        error[self._entries] = self._estimator @ deviation
        relative: Floats = error - np.median(error.diagonal()) * self._eye
        return relative
