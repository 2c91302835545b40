"""What has happened to a simulated structure and its sensors."""

import math
from dataclasses import dataclass, field

import numpy as np

from shared.errors import InputError
from shared.frame.snow import snow_cover
from shared.frame.structure import Structure
from simulator.conditions import FIELD, PAPER, Conditions
from simulator.events import Earthquake
from simulator.weather import MEAN_C

__all__ = ["FIELD", "HEALTHY", "MEAN_C", "PAPER", "Conditions", "Earthquake", "Scenario"]


@dataclass(frozen=True)
class Scenario:
    """What has happened to a simulated structure. Losses are shares of stiffness, 0 to 1.

    Scenario(damage={"105": 0.5}, temperature_c=-5, faults={"a1": "dead"})
    """

    damage: dict[str, float] = field(
        default_factory=dict
    )  # member, connection or bearing: share of stiffness lost
    soft: dict[str, float] = field(default_factory=dict)  # support's joint: see `Structure`
    snow: float = 0.0  # added mass, as a share of the dead load
    snow_side_deg: float | None = None  # snow lies only on the half that faces this bearing from x
    temperature_c: float | None = None  # of the air and the shaded steel, in place of the daily cycle
    impact: str | None = None  # the joint that is struck once in each window
    gust: float = 0.0  # wind on one side for part of each window, shaking this many times more than usual
    faults: dict[str, str] = field(default_factory=dict)  # channel or sensor: a kind in `simulator.faults`
    snow_kg_m2: float = 0.0  # on the roof's plan area
    seized: tuple[str, ...] = ()  # bearings that no longer give
    damage_every: int = 1  # `damage`, `soft` and `seized` show only in every so many windows,
    damage_at_s: float = 0.0  # and only in those that begin this long after the simulation's start, or later
    wind: bool = False  # as in the conditions of that name, over any others
    fan: bool = False  # the same, but running day and night
    earthquake: Earthquake | None = None

    def __post_init__(self) -> None:
        numbers = self.snow, self.snow_kg_m2, self.snow_side_deg, self.temperature_c, self.damage_at_s
        if not all(math.isfinite(number or 0) for number in numbers):
            raise InputError("snow, its side, the temperature and the time of damage must be finite numbers")
        if min(self.snow, self.snow_kg_m2) < 0 or self.damage_every < 1:
            raise InputError("snow must be 0 or more, and damage must show in every 1 or more windows")

    def applied(self, built: Structure) -> Structure:
        frame = built.frame
        stiffness, soft = built.stiffness.copy(), dict(built.soft)
        for name, loss in self.damage.items():
            if name not in frame.site.part_names or not 0 <= loss <= 1:
                example = next(iter(frame.members))
                raise InputError(
                    f"cannot damage {name}:{loss:g}: name a member and a loss of 0 to 1, as {example}:0.5"
                )
            stiffness[frame.part_index[name]] *= max(1 - loss, 1e-6)
        if strangers := {*self.soft, *self.seized} - {support.joint for support in frame.site.supports}:
            raise InputError(f"joint {strangers.pop()!r} has no support: name one that has")
        if not all(1e-6 <= share <= 1e6 for share in self.soft.values()):
            raise InputError("a soft support needs a stiffness above zero, such as 0.1")
        cover = snow_cover(frame, self.snow_side_deg)
        snow_kg, own_kg = self.snow_kg_m2 * frame.roof_m2 * cover, frame.masses_kg[:, 2]
        mass = built.mass * (1 + self.snow * cover) + snow_kg / np.where(own_kg > 0, own_kg, np.inf)
        return Structure(frame, stiffness, mass, soft | self.soft)


HEALTHY = Scenario()
