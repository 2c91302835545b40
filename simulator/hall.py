"""An invented sports hall of 30 by 24 m: its two drawings, and the real building, which is richer.

Six welded Warren trusses, numbered from the west, stand on columns. Joints are on the Top chord, on the
Bottom chord or at a column's Foot, lettered from the south. Purlins, ties and braces are bolted.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np

from shared.errors import InputError
from shared.frame.panels import corner_shares, facing_m2
from shared.site import Gateway, Joint, Mass, Member, Panel, Sampling, Section, Sensor, Site, Springs, Support
from shared.site_files import catalogue
from shared.site_files.regions import changed

TRUSSES = range(1, 7)
BAY_M, HEIGHT_M, DEPTH_M = 6.0, 9.0, 1.8
WRONG_BY = (0.1, 0.3)  # each spring, panel and carried mass of the full drawing, as a share of the real one
SEED = 24  # there is one real hall


@dataclass(frozen=True)
class MemberFamily:
    section: str
    segments: int
    bolted: dict[str, float] = field(default_factory=dict)  # the springs at each end that is not welded
    added_kg_m: float = 0.0


_FAMILIES = {
    "column": MemberFamily("HEB 240", 3, added_kg_m=10.0),
    "top chord": MemberFamily("SHS 140x140x6.3", 2, {"ry": 2e6, "rz": 1e6}),
    "bottom chord": MemberFamily("SHS 100x100x6.3", 3, added_kg_m=4.0),
    "diagonal": MemberFamily("SHS 80x80x4", 1),
    "purlin": MemberFamily("RHS 160x80x5", 2, {"ry": 6e5, "rz": 1.5e5}, added_kg_m=5.0),
    "tie": MemberFamily("CHS 88.9x4", 3, {"x": 3e8, "ry": 1e5, "rz": 4e4}),
    "roof brace": MemberFamily("CHS 114.3x4", 3, {"x": 3e8, "ry": 2e5, "rz": 8e4}),
    "wall brace": MemberFamily("CHS 139.7x5", 3, {"x": 4e8, "ry": 4e5, "rz": 1.5e5}),
}
_FOOTING = {"x": 4e8, "y": 4e8, "z": 8e8, "rx": 8e6, "ry": 3e6}
_SHEETING = {"roof": (2e6, 55.0), "wall": (5e5, 14.0)}  # shear stiffness in N/m, and kg/m²
_PLANT_KG = {"T2D": 900.0, "T5B": 600.0, "B3A": 250.0, "B4D": 250.0}  # air handling, and baskets
_SENSORS = (("T1B", "B2B", "T3B"), ("B1C", "T2D", "B3C"), ("B4B", "T5B", "B6B"), ("T4D", "B5C", "T6D"))

Value = Callable[[str, float], float]  # from what a value is, and its size as drawn, to its size as built


def hall(drawing: Literal["full", "bare"] = "full") -> Site:
    site = full_drawing() if drawing == "full" else centre_lines()
    return changed(site, sections=_sections())


def full_drawing() -> Site:
    """Its members name their sections, which reading its files takes from the catalogue."""
    return _described(lambda _, value: value)


def centre_lines() -> Site:
    """The bare drawing: rigid joints, pinned feet, no cladding, and every mass lumped at a joint."""
    full = full_drawing()
    kg = dict.fromkeys(full.points_m, 0.0) | _PLANT_KG
    for member in full.members:
        for joint in (member.start, member.end):
            kg[joint] += (
                member.added_kg_m * math.dist(full.points_m[member.start], full.points_m[member.end]) / 2
            )
    for panel in full.panels:
        corners_m = np.array([full.points_m[joint] for joint in panel.joints])
        for joint, share in zip(panel.joints, corner_shares(corners_m), strict=True):
            kg[joint] += panel.kg_m2 * share * float(np.linalg.norm(facing_m2(corners_m)))
    return changed(
        full,
        member_mass="ends",
        members=[
            Member(**m.model_dump(include={"name", "start", "end", "section", "region", "roll_deg"}))
            for m in full.members
        ],
        supports=[Support(joint=support.joint) for support in full.supports],
        masses=[Mass(joint=joint, kg=round(value)) for joint, value in kg.items() if value],
        panels=(),
    )


def real_site(drawing: Site) -> Site:
    """The structure that a drawing stands for, with the drawing's own sensors, regions and settings."""
    if drawing.world != "hall":
        return drawing
    rng = np.random.default_rng(SEED)
    signs: dict[str, int] = {}  # a drawing errs the same way on all values of a kind, so errors do not cancel
    real = _described(
        lambda what, value: value / (1 + signs.setdefault(what, rng.choice([-1, 1])) * rng.uniform(*WRONG_BY))
    )
    if strangers := set(drawing.points_m) ^ set(real.points_m) or set(drawing.member_names) ^ set(
        real.member_names
    ):
        raise InputError(
            f'the site and the simulated hall differ in {min(strangers)!r}: remove world = "hall" '
            "from site.toml, so that the drawing itself is simulated"
        )
    members = [_detailed(real.members_by_name[member.name], member.region) for member in drawing.members]
    sections = [
        s.model_copy(update={"shear_y_m2": s.area_m2 / 2, "shear_z_m2": s.area_m2 / 3}) for s in _sections()
    ]
    frame = {
        name: getattr(real, name) for name in ("joints", "supports", "masses", "panels", "ties", "plane")
    }
    return changed(drawing, world=None, member_mass="along", members=members, sections=sections, **frame)


def _detailed(member: Member, region: str) -> Member:
    """What no drawing shows: the stiff zone at a welded end, and the bending of the shortest members."""
    rigid_m = tuple(0.0 if end.elastic else 0.06 for end in (member.at_start, member.at_end))
    return member.model_copy(
        update={"region": region, "rigid_m": rigid_m, "segments": max(member.segments or 1, 2)}
    )


def _sections() -> list[Section]:
    return [catalogue.section(family.section) for family in _FAMILIES.values()]


def _described(value: Value) -> Site:
    joints = {joint.name: joint for joint in _joints()}
    feet = [name for name in joints if name.startswith("F")]
    gateways = [Gateway(name=f"g{number}", region=str(number)) for number in range(1, 5)]
    places = [
        (gateway.name, joint) for gateway, group in zip(gateways, _SENSORS, strict=True) for joint in group
    ]
    sensors = [
        Sensor(name=f"a{number}", kind="accelerometer", gateway=gateway, joint=joint, axes=("x", "y", "z"))
        for number, (gateway, joint) in enumerate(places, 1)
    ]
    sensors += [Sensor(name=f"t{g.region}", kind="temperature", gateway=g.name) for g in gateways]
    return Site(
        name="hall",
        world="hall",
        member_mass="along",
        sampling=Sampling(rate_hz=25.0),
        joints=tuple(joints.values()),
        members=tuple(_member(kind, joints[start], joints[end], value) for kind, start, end in _layout()),
        supports=tuple(
            Support(joint=foot, fixed=("rz",), springs=_springs("footing", _FOOTING, value)) for foot in feet
        ),
        masses=tuple(Mass(joint=joint, kg=value("plant", kg)) for joint, kg in _PLANT_KG.items()),
        panels=tuple(
            Panel(
                name=f"{kind}-{corners[0]}-{corners[2]}",
                joints=corners,
                shear_n_m=value(f"{kind} shear", _SHEETING[kind][0]),
                kg_m2=value(f"{kind} mass", _SHEETING[kind][1]),
            )
            for kind, corners in _sheets()
        ),
        sensors=tuple(sensors),
        gateways=tuple(gateways),
    )


def _joints() -> Iterator[Joint]:
    for truss in TRUSSES:
        x_m = BAY_M * (truss - 1)
        for place, letter in enumerate("ABCDE"):
            yield Joint(name=f"T{truss}{letter}", x_m=x_m, y_m=BAY_M * place, z_m=HEIGHT_M)
            if letter != "E":
                yield Joint(
                    name=f"B{truss}{letter}", x_m=x_m, y_m=BAY_M * (place + 0.5), z_m=HEIGHT_M - DEPTH_M
                )
            if letter in "AE":
                yield Joint(name=f"F{truss}{letter}", x_m=x_m, y_m=BAY_M * place, z_m=0.0)


def _layout() -> Iterator[tuple[str, str, str]]:
    """Each member's family, start and end."""
    for n in TRUSSES:
        yield from (("column", f"F{n}{side}", f"T{n}{side}") for side in "AE")
        yield from (("top chord", f"T{n}{a}", f"T{n}{b}") for a, b in pairwise("ABCDE"))
        yield from (("bottom chord", f"B{n}{a}", f"B{n}{b}") for a, b in pairwise("ABCD"))
        yield from (("diagonal", f"T{n}{top}", f"B{n}{a}") for a, b in pairwise("ABCDE") for top in (a, b))
    for west, east in pairwise(TRUSSES):
        yield from (("purlin", f"T{west}{a}", f"T{east}{a}") for a in "ABCDE")
        for a in "BC":  # in the end bays the ties rise to the gable, which holds them
            yield "tie", "T1C" if west == 1 else f"B{west}{a}", "T6C" if east == 6 else f"B{east}{a}"
        low, high = (west, east) if west <= 3 else (east, west)
        crossed = ("AB", "CB", "CD", "ED") if west in (1, 5) else ("AB", "ED")
        yield from (("roof brace", f"T{low}{pair[0]}", f"T{high}{pair[1]}") for pair in crossed)
    for gable, inner in ((1, 2), (6, 5)):
        yield from (("wall brace", f"F{inner}{side}", f"T{gable}{side}") for side in "AE")
        yield from (("wall brace", f"F{gable}{side}", f"B{gable}{a}") for side, a in (("A", "A"), ("E", "D")))


def _sheets() -> Iterator[tuple[str, tuple[str, ...]]]:
    for w, e in pairwise(TRUSSES):
        yield from (("roof", (f"T{w}{a}", f"T{e}{a}", f"T{e}{b}", f"T{w}{b}")) for a, b in pairwise("ABCDE"))
        yield from (("wall", (f"F{w}{a}", f"F{e}{a}", f"T{e}{a}", f"T{w}{a}")) for a in "AE")
    for n in (1, 6):
        yield "wall", (f"F{n}A", f"F{n}E", *(f"T{n}{a}" for a in "EDCBA"))


def _member(kind: str, start: Joint, end: Joint, value: Value) -> Member:
    family = _FAMILIES[kind]
    # A top chord is bolted only where it meets a column.
    at_start, at_end = (
        _springs(kind, family.bolted if kind != "top chord" or joint.name[-1] in "AE" else {}, value)
        for joint in (start, end)
    )
    east, north = start.x_m + end.x_m > BAY_M * (len(TRUSSES) - 1), start.y_m + end.y_m > 4 * BAY_M
    return Member(
        name=f"{start.name}-{end.name}",
        start=start.name,
        end=end.name,
        section=family.section,
        region=str(1 + 2 * east + north),
        at_start=at_start,
        at_end=at_end,
        roll_deg=90.0 if kind == "column" else 0.0,
        added_kg_m=value(f"{kind} mass", family.added_kg_m),
        segments=family.segments,
    )


def _springs(what: str, drawn: dict[str, float], value: Value) -> Springs:
    return Springs(**{freedom: value(f"{what} {freedom}", each) for freedom, each in drawn.items()})
