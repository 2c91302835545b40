"""The truth of a simulation: the weather it runs in, and what has happened to the structure."""

from dataclasses import dataclass, field

import numpy as np

from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.frame.snow import snow_cover
from shared.frame.structure import Structure

MEAN_C = 15.0
STIFFENING_PER_C = -0.001  # natural frequencies fall 1% in 10 °C


@dataclass(frozen=True)
class Conditions:
    """How far the world departs from the site's design values. The defaults are the `field` conditions."""

    model_error: float = 0.03  # standard deviation of each member's stiffness and each joint's mass
    level_factor: float = 2.0  # shaking varies from window to window by up to this factor, either way
    direction_spread: float = 0.2
    damping_spread: float = 0.15
    swing_c: float = 10.0  # the day's temperature, either side of the mean
    strain_noise: float = 2e-6  # standard deviations of a window's reading
    deflection_noise_mm: float = 0.02
    thermometer_noise_c: float = 0.1
    noise_ug_rthz: float | None = None  # the site's own, if None


FIELD = Conditions()
PAPER = Conditions(0, 1, 0, 0, 0, 0, 0, 0)


@dataclass(frozen=True)
class Scenario:
    """What has happened to a simulated structure. Losses are shares of stiffness, 0 to 1.

    Scenario(damage={"105": 0.5}, temperature_c=-5, faults={"a1": "dead"})
    """

    damage: dict[str, float] = field(default_factory=dict)  # member: share of stiffness lost
    soft: dict[str, float] = field(default_factory=dict)  # support's joint: see `Structure`
    snow: float = 0.0  # added mass, as a share of the dead load
    snow_side_deg: float | None = None  # snow lies only on the half that faces this bearing from x
    temperature_c: float | None = None  # in place of the daily cycle
    impact: str | None = None  # the joint that is struck once in each window
    gust: float = 0.0  # wind on one side for part of each window, shaking this many times more than usual
    faults: dict[str, str] = field(default_factory=dict)  # channel or sensor: a kind in `simulator.faults`

    def applied(self, built: Structure) -> Structure:
        frame = built.frame
        stiffness = built.stiffness.copy()
        for member, loss in self.damage.items():
            if member not in frame.members or not 0 <= loss <= 1:
                example = next(iter(frame.members))
                raise InputError(
                    f"cannot damage {member}:{loss:g}: name a member and a loss of 0 to 1, as {example}:0.5"
                )
            stiffness[frame.members[member]] *= max(1 - loss, 1e-6)
        if strangers := set(self.soft) - {support.joint for support in frame.site.supports}:
            raise InputError(f"joint {strangers.pop()!r} has no support: name one that has")
        if not all(1e-6 <= share <= 1e6 for share in self.soft.values()):
            raise InputError("a soft support needs a stiffness above zero, such as 0.1")
        mass = built.mass * (1 + self.snow * snow_cover(frame, self.snow_side_deg))
        return Structure(frame, stiffness, mass, self.soft)


HEALTHY = Scenario()


def as_built(frame: Frame, error: float, rng: np.random.Generator) -> Structure:
    """The structure that was really built from the frame's design."""
    stiffness, mass = (1 + error * rng.standard_normal(len(parts)) for parts in (frame.parts, frame.points_m))
    return Structure(frame, stiffness.clip(0.1), mass.clip(0.1))
