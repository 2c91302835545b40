"""What has happened to a simulated structure and its sensors."""

import math
from dataclasses import dataclass, field

import numpy as np

from shared.errors import InputError
from shared.frame.snow import snow_cover
from shared.frame.structure import Structure
from shared.site import Site
from simulator.conditions import FIELD, PAPER, Conditions
from simulator.events import Earthquake
from simulator.weather import MEAN_C

__all__ = ["FIELD", "HEALTHY", "MEAN_C", "PAPER", "Conditions", "Earthquake", "Scenario"]

SEIZED = 1000.0  # a seized bearing is this many times as stiff


@dataclass(frozen=True)
class Scenario:
    """What has happened to a simulated structure. Losses are shares of stiffness, 0 to 1.

    Scenario(damage={"105": 0.5}, temperature_c=-5, faults={"a1": "dead"})
    """

    damage: dict[str, float] = field(default_factory=dict)  # member, panel, connection or bearing: its loss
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
        self._check_supports(frame.site)
        cover = snow_cover(frame, self.snow_side_deg)
        snow_kg, own_kg = self.snow_kg_m2 * frame.roof_m2 * cover, frame.masses_kg[:, 2]
        if snow_kg[(own_kg == 0) & frame.free[2::6]].any():
            raise InputError("snow would lie on joints that have no mass: give the sections a density")
        mass = built.mass * (1 + self.snow * cover) + snow_kg / np.where(own_kg > 0, own_kg, np.inf)
        seizures = {frame.site.bearing_name(joint): 1 - SEIZED for joint in self.seized}
        return built.changed(mass=mass, soft=built.soft | self.soft).damaged(self.damage | seizures)

    def _check_supports(self, site: Site) -> None:
        """What would change nothing is refused, lest a healthy recording pass for a damaged one."""
        held = {support.joint: set("xyz").intersection(support.held) for support in site.supports}
        if strangers := {*self.soft, *self.seized} - set(held):
            raise InputError(f"joint {strangers.pop()!r} has no support: name one that has")
        for joint, share in self.soft.items():
            if not 1e-6 <= share <= 1e6:
                raise InputError("a soft support needs a stiffness above zero, such as 0.1")
            if not held[joint]:
                raise InputError(f"joint {joint!r} rests on springs already: soften them with --damage")


HEALTHY = Scenario()
