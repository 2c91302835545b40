"""How the healthy structure's slow readings, its frequencies and gauges, follow the temperature."""

import math
from dataclasses import dataclass

import numpy as np

from shared.arrays import Floats


@dataclass(frozen=True)
class Trend:
    low_c: float  # the range of temperatures that the baseline has seen; NaN without a thermometer
    high_c: float
    middles: Floats  # (readings,) in the middle of that range
    slopes: Floats  # for each °C
    slope_errors: Floats  # standard deviations

    def at(self, temperatures_c: Floats | float) -> Floats:
        """(..., readings). An unknown temperature is taken to be in the middle of the range."""
        warmer_c = np.nan_to_num(np.subtract(temperatures_c, (self.low_c + self.high_c) / 2))
        expected: Floats = self.middles + np.multiply.outer(warmer_c, self.slopes)
        return expected

    def beyond_c(self, temperature_c: float) -> float:
        """How far outside the range; 0 if either is unknown."""
        outside_c = max(self.low_c - temperature_c, temperature_c - self.high_c)
        return outside_c if outside_c > 0 else 0.0

    def doubt(self, temperature_c: float) -> Floats:
        """The standard deviation that an unfamiliar or unknown temperature adds to each reading."""
        if math.isnan(temperature_c) and not math.isnan(self.low_c):
            return np.abs(self.slopes) * (self.high_c - self.low_c) / 4
        return self.slope_errors * self.beyond_c(temperature_c)
