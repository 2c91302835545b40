"""Random numbers that depend on the seeds and the time alone, so that a simulation can jump about in time."""

import math
import zlib
from dataclasses import dataclass

import numpy as np

HOUR_S = 3600.0


@dataclass(frozen=True)
class Draws:
    seed: int
    weather_seed: int | None = None

    def lasting(self, what: str) -> np.random.Generator:
        """For what belongs to the structure and its place, in any weather."""
        return np.random.default_rng([self.seed, zlib.crc32(what.encode())])

    def hourly(self, what: str, time_s: float) -> np.random.Generator:
        weather = 0 if self.weather_seed is None else 1 + self.weather_seed
        hour = math.floor(time_s / HOUR_S) % 2**32
        return np.random.default_rng([self.seed, zlib.crc32(what.encode()), weather, hour])
