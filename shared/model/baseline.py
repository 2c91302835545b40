"""How one gateway sees the healthy structure. It is learned at commissioning, and never changes by itself."""

from dataclasses import dataclass, fields

import numpy as np

from shared.arrays import Flags, Floats
from shared.model.bundle import Bundle, from_arrays, npz
from shared.model.pattern import Pattern
from shared.signals.modes import Modes
from shared.units import DAY_S

ENOUGH_WINDOWS, ENOUGH_S = 100, DAY_S
DRIFT_WINDOWS = 12  # the time constant of the running mean in which a lasting change shows
SIGMAS = 6.0
MEANINGFUL_SHIFT = 0.01  # of a natural frequency
COARSEST_SHIFT = 0.05  # without a frame model, `intact` needs a shift of this much to have been visible
CURVED_OVER_C = 8.0  # a narrower range of temperatures is fitted by a straight line


def enough_windows(window_s: float) -> int:
    """For a baseline: a day's cycle of temperature and use, and never so few that its own error shows."""
    return max(ENOUGH_WINDOWS, min(round(ENOUGH_S / window_s), 4000))


@dataclass(frozen=True)
class Climate:
    """The temperatures seen at commissioning; NaN without a thermometer."""

    low_c: float
    high_c: float

    def terms(self, temperature_c: float) -> Floats:
        """What temperature's effects are regressed on. An unknown temperature is an average one."""
        span_c = self.high_c - self.low_c
        if not np.isfinite(temperature_c + span_c):
            return np.array([1.0, 0.0, 0.0])
        warmth = (2 * temperature_c - self.low_c - self.high_c) / max(span_c, 1.0)
        warmth = min(max(warmth, -2.5), 2.5)  # further out, a fit would only magnify its own noise
        return np.array([1.0, warmth, warmth**2 - 0.5 if span_c > CURVED_OVER_C else 0.0])

    def beyond_c(self, temperature_c: float) -> float:
        """How far outside the range, or 0 while near enough for the fit to hold."""
        outside_c = max(self.low_c - temperature_c, temperature_c - self.high_c)
        return float(outside_c) if outside_c > 0.5 + 0.1 * (self.high_c - self.low_c) else 0.0


@dataclass(frozen=True)
class Limits:
    """The edges of healthy behaviour. Energy is the deviation's mean square; level is `log_level`."""

    usual: Floats  # a polynomial in the level, for the logarithm of a healthy window's energy
    energy: float  # of one window, over the usual
    drift: float  # the energy of the running mean
    burst: float
    low_level: float
    high_level: float
    gain: float  # see `gain_and_turn`
    turn: float
    slow_shifts: Floats  # (modes,) the scatter of each frequency that averaging does not remove
    tones: Flags  # (modes,) as sharp as a machine's hum, which stays put whatever the structure does

    def loudness(self, deviation: Floats, level: float) -> float:
        """1 at the edge, and 1 / `energy` for a usual window."""
        usual = np.exp(np.polyval(self.usual, min(max(level, self.low_level), self.high_level)))
        return float(deviation @ deviation / len(deviation) / (usual * self.energy))


@dataclass(frozen=True)
class Gauges:
    trend: Floats  # (3, gauges) on the temperature's terms
    scatter: Floats  # (gauges,) of one window's reading about that


@dataclass(frozen=True)
class Baseline:
    climate: Climate
    pattern: Pattern
    limits: Limits
    gauges: Gauges
    modes: Modes

    def shift_limits(self, windows: Floats | float) -> Floats:
        """For each mode: the relative shift from which a mean over so many windows counts as a change."""
        averaged = SIGMAS * self.modes.scatter / np.sqrt(windows) + SIGMAS / 2 * self.limits.slow_shifts
        limits: Floats = np.minimum(averaged, SIGMAS * self.modes.scatter).clip(MEANINGFUL_SHIFT)
        return limits

    def to_bytes(self) -> bytes:
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        return npz(
            {f"{name}.{f.name}": getattr(part, f.name) for name, part in parts.items() for f in fields(part)}
        )

    @classmethod
    def load(cls, bundle: Bundle, gateway: str) -> "Baseline":
        arrays = bundle.arrays(baseline_file(gateway))
        return cls(**{part.name: from_arrays(part.type, arrays, f"{part.name}.") for part in fields(cls)})


def baseline_file(gateway: str) -> str:
    return f"gateways/{gateway}/baseline.npz"
