"""The tables of a site's frame: joints, members, sections, supports and masses."""

import math
import re
from collections.abc import Mapping
from statistics import median
from typing import cast, get_args

from shared.site import Freedom, Joint, Mass, Member, Section, Support
from shared.site_files.sections import read_section
from shared.site_files.sheet import YES_NO, Entry, Sheet, TableColumns, folded, quoted

JOINTS = TableColumns("joints", 2500, ("name", "x", "y", "z"), (), {"name": ("joint", "node", "id")})
MEMBERS = TableColumns(
    "members",
    5000,
    ("name", "start", "end", "section"),
    ("region", "pinned"),
    {
        "name": ("member", "element", "id"),
        "start": ("from", "start joint", "start node"),
        "end": ("to", "end joint", "end node"),
    },
)
SUPPORTS = TableColumns("supports", JOINTS.most_rows, ("joint", "fixed"), (), {"joint": ("node",)})
MASSES = TableColumns("masses", JOINTS.most_rows, ("joint", "mass"), ("loaded",), {"joint": ("node",)})

UNPLACED = "\0"  # a member's region until one is derived
USUAL_LENGTHS_M = (0.03, 60.0)  # of a frame's median member, from a laboratory model to a guyed mast
SAME_PLACE_M = 1e-3
_ALL: tuple[Freedom, ...] = get_args(Freedom)
_SUPPORT_WORDS = {"pinned": _ALL[:3], "pin": _ALL[:3], "all": _ALL, "fixed": _ALL, "clamped": _ALL}


def read_joints(sheet: Sheet) -> dict[str, Joint]:
    joints = {}
    for entry in sheet.entries():
        x, y, z = (entry.number(axis, "m", -1e8, 1e8) for axis in "xyz")  # map coordinates are welcome
        if entry.sound:
            joints[entry.name] = Joint(name=entry.name, x_m=x, y_m=y, z_m=z)
    return joints


def read_members(sheets: Mapping[str, Sheet], joints: Mapping[str, Joint]) -> tuple[Member, ...]:
    sheet, members, used = sheets["members"], [], set()
    regions: dict[str, str] = {}
    for entry in sheet.entries():
        start, end = (entry.reference(column, sheets["joints"]) for column in ("start", "end"))
        section = entry.reference("section", sheets["sections"])
        region = regions.setdefault(folded(entry.text("region")), entry.text("region")) or UNPLACED
        pinned = bool(entry.choice("pinned", YES_NO, "yes or no"))
        used |= {start, end}
        if start in joints and end in joints and distance_m(joints[start], joints[end]) == 0:
            entry.fail(f'it has no length, as "{start}" and "{end}" are one place: correct an end or a joint')
        if entry.sound:
            members.append(
                Member(name=entry.name, start=start, end=end, section=section, region=region, pinned=pinned)
            )
    if sheet.rows:
        loose = [name for name in sheets["joints"].lines if name not in used]
        sheets["joints"].fail(loose, "no member meets this joint: connect it, or remove the row")
    _check_geometry(sheets, joints, [m for m in members if m.start in joints and m.end in joints])
    return tuple(members)


def _check_geometry(sheets: Mapping[str, Sheet], joints: Mapping[str, Joint], members: list[Member]) -> None:
    if not members:
        return
    lengths = {member.name: distance_m(joints[member.start], joints[member.end]) for member in members}
    usual = median(lengths.values())
    if not USUAL_LENGTHS_M[0] <= usual <= USUAL_LENGTHS_M[1]:
        sheets["joints"].fail(
            [None],
            f"these coordinates make a typical member {usual:.4g} m long: "
            f'state their true unit in the headings, like "x ({"mm" if usual > 1 else "m"})"',
        )
        return
    remedy = "check its ends, and the coordinates of those joints"
    sheets["members"].fail(
        (name for name, length in lengths.items() if not usual / 1000 < length < 150 * usual),
        f"its length is out of all proportion to the typical {usual:.3g} m: {remedy}",
    )
    sheets["members"].warn(
        (name for name, length in lengths.items() if 8 * usual < length < 150 * usual),
        f"it is over 8 times as long as the typical {usual:.3g} m: {remedy}",
    )
    twins: dict[frozenset[str], str] = {}
    for member in members:
        if (twin := twins.setdefault(frozenset((member.start, member.end)), member.name)) != member.name:
            sheets["members"].warn(
                [member.name], f'"{twin}" joins the same joints: remove one, unless both exist'
            )
    places: dict[tuple[int, ...], str] = {}
    for joint in joints.values():
        place = tuple(round(value / SAME_PLACE_M) for value in point_m(joint))
        if (twin := places.setdefault(place, joint.name)) != joint.name:
            sheets["joints"].warn(
                [joint.name], f'"{twin}" is at the same place: merge them if they are joined'
            )


def read_sections(sheet: Sheet, members: tuple[Member, ...]) -> tuple[Section, ...]:
    bending = {member.section for member in members if not member.pinned}
    return tuple(filter(None, (read_section(entry, entry.name in bending) for entry in sheet.entries())))


def read_supports(sheet: Sheet, joints: Sheet) -> tuple[Support, ...]:
    read = ((entry, _freedoms(entry)) for entry in sheet.entries(joints))
    return tuple(Support(joint=entry.name, fixed=fixed) for entry, fixed in read if entry.sound)


def _freedoms(entry: Entry) -> tuple[Freedom, ...]:
    return _SUPPORT_WORDS.get(folded(entry.text("fixed"))) or directions(
        entry, "fixed", _ALL, 'what is held, like "x y z" or "z rx", or "pinned" or "all"'
    )


def directions(entry: Entry, column: str, allowed: tuple[Freedom, ...], offered: str) -> tuple[Freedom, ...]:
    """From "x y z", "xyz", "X, Y" or "z rx"."""
    text = entry.text(column)
    words = re.findall(r"[^\s,;/+]+", text.casefold())
    found = [part for word in words for part in (word if re.fullmatch("[xyz]+", word) else [word])]
    if not found or len(set(found) & set(allowed)) < len(found):
        entry.fail(f"{column} is {quoted(text)}: write {offered}")
    return cast(tuple[Freedom, ...], tuple(found))


def read_masses(sheet: Sheet, joints: Sheet) -> tuple[Mass, ...]:
    masses = []
    for entry in sheet.entries(joints):
        kg, loaded = entry.number("mass", "kg", 0, 1e7), entry.choice("loaded", YES_NO, "yes or no")
        if entry.sound:
            masses.append(Mass(joint=entry.name, kg=kg, loaded=bool(loaded)))
    return tuple(masses)


def point_m(joint: Joint) -> tuple[float, float, float]:
    return joint.x_m, joint.y_m, joint.z_m


def distance_m(one: Joint, other: Joint) -> float:
    return math.dist(point_m(one), point_m(other))
