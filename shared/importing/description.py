"""Another program's model in terms that all of them share: SI units, z up, and the user's own names.

A reader fills a description in, and knows nothing of sites. A member's local x runs from its start to its
end, and its local z is the direction of its section's depth.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NoReturn, TypeVar

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.frame.axes import member_axes
from shared.frame.panels import facing_m2
from shared.importing.omissions import Omissions
from shared.importing.profiles import Profile, between
from shared.site import Plane
from shared.site_files.materials import Material
from shared.site_files.members import MEMBERS

Ties = tuple[float, ...]  # a stiffness along and then about x, y and z: 0 is free, and infinity is rigid
RIGID: Ties = (math.inf,) * 6
SAME_PLACE_M = 1e-3

T = TypeVar("T")


class Named(dict[str, T]):
    """Things of one kind, to which the rest of a file refers by name."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __missing__(self, name: str) -> NoReturn:
        raise InputError(f'the {self.kind} "{name}" is used but not defined: export the whole model again')

    def known(self, name: str) -> str:
        return name if name in self else self.__missing__(name)

    def add(self, name: str, thing: T) -> None:
        if name in self:
            raise InputError(f'the {self.kind} "{name}" is defined twice: rename or remove one')
        self[name] = thing


@dataclass(frozen=True)
class Stretch:
    """A part of a bar, over which its profile changes from `first` to `last`."""

    until: float  # a share of the bar's length
    first: Profile
    last: Profile
    power: float = 3.0  # the second moments grow as this power of the distance

    def profile_at(self, way: float) -> Profile:
        """`way` runs from 0 to 1 along the stretch."""
        if self.first == self.last or way in (0, 1):
            return self.last if way else self.first
        return between(self.first, self.last, way, self.power)


@dataclass
class Bar:
    """A straight member, as the user drew it."""

    joints: list[str]  # its start, any that it is joined to on the way, and its end
    stretches: list[Stretch]
    material: Material
    up: Floats | None = None  # a direction in the plane of local x and z; None for the usual one
    ends: tuple[Ties, Ties] = (RIGID, RIGID)  # in local axes
    offsets_m: Floats = field(default_factory=lambda: np.zeros((2, 3)))  # from each end joint to the bar
    axial: bool = False  # it carries axial force alone
    own_mass: float = 1.0  # how many times its own mass counts
    added_kg: float = 0.0  # spread evenly

    @property
    def rigidities(self) -> tuple[float, float]:
        """Axial, and in bending about the stronger axis."""
        profile, e_pa = self.stretches[0].first, self.material.e_pa
        return e_pa * profile.area_m2, e_pa * max(profile.iy_m4, profile.iz_m4)


@dataclass
class Surface:
    """A slab, a wall or cladding. Without a thickness it only hands its mass to the frame."""

    corners: list[str]
    kg: float = 0.0
    thickness_m: float = 0.0
    bending_thickness_m: float = 0.0
    material: Material | None = None


@dataclass(frozen=True)
class Coupling:
    """Springs between two joints, which SAP2000 calls a link. They act at the second joint."""

    joints: tuple[str, str]
    ties: Ties
    axes: Floats  # in rows


@dataclass
class Description:
    program: str
    length_unit: str = "m"  # the user's
    joints: Named[Floats] = field(default_factory=lambda: Named("joint"))
    bars: Named[Bar] = field(default_factory=lambda: Named("member"))
    surfaces: Named[Surface] = field(default_factory=lambda: Named("surface"))
    supports: dict[str, Floats] = field(default_factory=lambda: defaultdict(lambda: np.zeros(6)))
    masses_kg: dict[str, Floats] = field(default_factory=lambda: defaultdict(lambda: np.zeros(3)))
    inertias_kg_m2: dict[str, Floats] = field(default_factory=lambda: defaultdict(lambda: np.zeros(3)))
    floors: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    bodies: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    couplings: Named[Coupling] = field(default_factory=lambda: Named("link"))
    plane: Plane | None = None
    omissions: Omissions = field(default_factory=Omissions)
    counts: tuple[int, int] = (0, 0)  # of the user's own joints and members

    def span_m(self, bar: Bar) -> Floats:
        span: Floats = self.joints[bar.joints[-1]] - self.joints[bar.joints[0]]
        return span

    def length_m(self, bar: Bar) -> float:
        return float(np.linalg.norm(self.span_m(bar)))

    def axes(self, bar: Bar) -> Floats:
        """Its local x, y and z in rows."""
        return member_axes(self.span_m(bar), roll_deg(self.span_m(bar), bar.up))

    def own_kg(self, bar: Bar) -> float:
        shares = np.diff([0, *(stretch.until for stretch in bar.stretches)])
        area_m2 = shares @ [(each.first.area_m2 + each.last.area_m2) / 2 for each in bar.stretches]
        return float(area_m2 * self.length_m(bar) * bar.material.density_kg_m3)

    def used_joints(self) -> Iterator[str]:
        yield from self.supports
        for groups in (self.floors, self.bodies):
            yield from chain.from_iterable(groups.values())
        yield from (joint for bar in self.bars.values() for joint in bar.joints)
        yield from (joint for link in self.couplings.values() for joint in link.joints)
        yield from (joint for surface in self.surfaces.values() for joint in surface.corners)

    def add_bar(self, name: str, bar: Bar) -> None:
        if len(self.bars) == MEMBERS.most_rows:
            raise InputError(f"it has over {MEMBERS.most_rows:,} members, a site's limit: export a part")
        if not self.span_m(bar).any():
            raise InputError(f'the member "{name}" has no length: correct or remove it')
        self.bars.add(name, bar)

    def facing_m2(self, surface: Surface) -> Floats:
        """Its area times its normal."""
        return facing_m2(np.array([self.joints[name] for name in surface.corners]).reshape(-1, 3))

    def area_m2(self, surface: Surface) -> float:
        return float(np.linalg.norm(self.facing_m2(surface))) if len(surface.corners) > 2 else 0.0

    def add_joint(self, name: str, point_m: Floats) -> str:
        """A joint that the user did not name."""
        name = unused(name, self.joints)
        self.joints[name] = point_m
        return name

    def support(self, joint: str, ties: Ties, axes: Floats | None = None) -> None:
        """`axes` holds the support's own directions in rows."""
        turned = ties if axes is None else turn_ties(ties, axes)
        if turned is None:
            self.omissions.refuse("skew supports", joint, "turn them to the global axes")
        elif any(turned):
            self.supports[self.joints.known(joint)] += turned

    def carry(self, name: str, kg: float, centre: float = 0.5) -> None:
        """A mass on a bar. What lies off the middle goes to the nearer end, which keeps its `centre`."""
        bar, lopsided = self.bars[name], min(abs(2 * centre - 1), 1)
        bar.added_kg += kg * (1 - lopsided)
        if lopsided > 1e-9:
            self.masses_kg[bar.joints[0 if centre < 0.5 else -1]] += kg * lopsided


def unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "'"
    return name


def roll_deg(span_m: Floats, up: Floats | None) -> float:
    _, y, z = member_axes(span_m)
    return 0.0 if up is None else round(math.degrees(math.atan2(-up @ y, up @ z)), 6) + 0.0


def turn_ties(ties: Ties, axes: Floats) -> Ties | None:
    """The same ties along the outer axes; None if they would couple those."""
    turned: list[float] = []
    for three in (np.array(ties[:3]), np.array(ties[3:])):
        for shares in np.abs(axes.T):
            mixed = three[shares > 1e-3]
            if not np.allclose(mixed, mixed[0], rtol=1e-3, atol=0):
                return None
            turned.append(float(mixed[0]))
    return tuple(turned)


def trapezoid(start: float, end: float, first: float, last: float) -> tuple[float, float]:
    """The area under a straight line, and where its centre lies."""
    total = first + last
    return total / 2 * (end - start), start + (end - start) * ((total + last) / (3 * total) if total else 0.5)
