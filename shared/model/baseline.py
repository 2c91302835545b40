"""How one gateway sees the healthy structure. It is learned at commissioning."""

from dataclasses import dataclass, fields

import numpy as np

from shared.arrays import Floats
from shared.model.bundle import Bundle, from_arrays, npz
from shared.model.pattern import Pattern
from shared.model.trend import Trend
from shared.signals.modes import Modes
from shared.signals.poles import Poles
from shared.units import DAY_S

ENOUGH_WINDOWS, ENOUGH_S = 100, DAY_S
LEVELS = np.array([-6.0, -4.0, -2.0, 0.0, 3.0])  # see `Pattern.level`


def enough_windows(window_s: float) -> int:
    """For a baseline: a day's cycle of temperature and use, and never so few that its own error shows."""
    return max(ENOUGH_WINDOWS, min(round(ENOUGH_S / window_s), 4000))


@dataclass(frozen=True)
class Norms:
    """What healthy windows are like."""

    outline: Floats  # see `stretch_of`
    familiar: float  # a window with a greater misfit has a strange loading, and counts for less
    misfit: float  # the most that a healthy window's `Departure` has
    remount: float  # the largest change of a gain, or turn in radians, that is no fault
    clarity: Floats  # at each of LEVELS: how much of its usual score damage gives, as noise drowns the modes
    scales: Floats  # (scores,) what divides the SVMs' scores, so that a window's noise is about 1
    causes: Floats  # (causes, features), as `Pattern.matched` gives them; float16, to spare a gateway
    limits: Floats  # (scores and shifts,) where one window alone shows a change

    def clarity_at(self, level: float) -> float:
        return float(np.interp(level, LEVELS, self.clarity))


@dataclass(frozen=True)
class Baseline:
    """A window's *readings* are its stretch, its peaks' shifts, its poles' and its gauges, in that order."""

    pattern: Pattern
    norms: Norms
    trend: Trend
    modes: Modes
    poles: Poles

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


def ceiling_file(gateway: str) -> str:
    """See `ceiling_db`. Only a gateway with no frame and steady shaking has one."""
    return f"gateways/{gateway}/ceiling.npz"
