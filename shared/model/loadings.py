"""Loadings that a baseline has met since commissioning, and how a gateway takes them out of a window.

A loading moves the features in many directions, and damage in only a few. So its amount is measured in the
others, where no damage that the frame knows of shows, and its share in those few is subtracted with it.
Damage therefore scores as it did before, and evidence from before and after a growth can be mixed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shared.arrays import Floats
from shared.model.bundle import Bundle, from_arrays, npz
from shared.model.pattern import Departure, Pattern


@dataclass(frozen=True)
class Loadings:
    """Rows are in the space of `Departure.deviation`."""

    directions: Floats  # (loadings, features) orthonormal, and at right angles to all damage
    leaks: Floats  # (loadings, features) what comes with a unit of each, where damage shows too
    limits: Floats  # (loadings,) no more is ever taken out, since healthy hours have shown no more

    @classmethod
    def load(cls, bundle: Bundle, gateway: str) -> Self | None:
        """Those of every growth. None before the first."""
        grown = [from_arrays(cls, bundle.arrays(name)) for name in bundle.manifest.loadings(gateway)]
        columns = zip(*(vars(each).values() for each in grown), strict=True)
        return cls(*(np.concatenate(each, dtype=np.float32) for each in columns)) if grown else None

    def to_bytes(self) -> bytes:
        return npz({name: values.astype(np.float16) for name, values in vars(self).items()})

    def left(self, deviations: Floats) -> Floats:
        """Of (..., features), what these loadings do not explain."""
        amounts = (deviations @ self.directions.T).clip(-self.limits, self.limits)
        left: Floats = deviations - amounts @ self.directions - amounts @ self.leaks
        return left

    def taken_out(self, departure: Departure, pattern: Pattern) -> Departure:
        left = self.left(departure.deviation)
        # One window's misfit shrinks the nuisance less than a deviation does; see `Pattern`.
        besides = (1 + pattern.windows * pattern.variances) / (1 + pattern.variances) - 1
        noise = len(self.limits)  # which went with the loadings, and must not make the window seem familiar
        energy = left @ left + (pattern.nuisance @ left) ** 2 @ besides + noise
        return Departure(left, float(energy) / len(left))


def hour_to_bytes(deviations: Floats, windows: int) -> bytes:
    """From the sum of so many windows' deviations; see `Decision.hour`."""
    return np.append(windows, deviations / windows).clip(-6e4, 6e4).astype("<f2").tobytes()


def hour_from_bytes(data: bytes, features: int) -> Floats | None:
    """The number of windows, then their mean deviation. None unless it fits the model."""
    values = np.frombuffer(data, "<f2", len(data) // 2).astype(np.float32)
    return values if len(values) == 1 + features and np.isfinite(values).all() and values[0] >= 1 else None
