"""The table of members, and how their ends are joined."""

import math
from collections.abc import Mapping
from statistics import median

from shared.site import FREEDOMS, MOST_SEGMENTS, Freedom, Joint, Member, Point, Springs
from shared.site_files.frame import directions, stiffnesses
from shared.site_files.sections import section_name
from shared.site_files.sheet import YES_NO, Entry, Sheet, TableColumns, folded

ENDS = ("start", "end")
_AT_AN_END = (
    "release",
    *(f"k{freedom}" for freedom in FREEDOMS),
    "rigid",
    *(f"offset {axis}" for axis in "xyz"),
)
MEMBERS = TableColumns(
    "members",
    5000,
    ("name", "start", "end", "section"),
    ("region", "pinned"),
    {
        "name": ("member", "element", "id"),
        "start": ("from", "start joint", "start node"),
        "end": ("to", "end joint", "end node"),
        "roll": ("rotation", "beta"),
        "added mass": ("line mass", "mass"),
        "segments": ("divisions",),
        "start release": ("release start", "start releases", "release i"),
        "end release": ("release end", "end releases", "release j"),
    },
    ("roll", "added mass", "segments", *(f"{end} {column}" for end in ENDS for column in _AT_AN_END)),
)

UNPLACED = "\0"  # a member's region until one is derived
USUAL_LENGTHS_M = (0.03, 60.0)  # of a frame's median member, from a laboratory model to a guyed mast
SAME_PLACE_M = 1e-3
_RELEASE_WORDS: dict[str, tuple[Freedom, ...]] = {
    **dict.fromkeys(("", "-", "none", "no", "rigid"), ()),
    **dict.fromkeys(("pinned", "pin", "hinge", "hinged"), ("ry", "rz")),
}


def read_members(
    sheets: Mapping[str, Sheet], joints: Mapping[str, Joint], tied: set[str]
) -> tuple[Member, ...]:
    """A joint that is `tied` into a rigid floor needs no member."""
    sheet, members, used = sheets["members"], [], set(tied)
    regions: dict[str, str] = {}
    for entry in sheet.entries():
        start, end = (entry.reference(column, sheets["joints"]) for column in ENDS)
        region = regions.setdefault(folded(entry.text("region")), entry.text("region")) or UNPLACED
        fields = {"section": section_name(entry, sheets["sections"]), "region": region, **_details(entry)}
        used |= {start, end}
        if start in joints and end in joints and joints[start].point_m == joints[end].point_m:
            entry.fail(f'it has no length, as "{start}" and "{end}" are one place: correct an end or a joint')
        if entry.sound:
            members.append(Member.model_validate({"name": entry.name, "start": start, "end": end, **fields}))
    if sheet.rows and sheets["floors"].sound:
        loose = [name for name in sheets["joints"].lines if name not in used]
        sheets["joints"].fail(loose, "no member meets this joint: connect it, or remove the row")
    placed = [member for member in members if member.start in joints and member.end in joints]
    _check_geometry(sheets, joints, placed, tied)
    sheet.fail(
        (
            m.name
            for m in placed
            if sum(m.rigid_m) >= 0.99 * math.dist(joints[m.start].point_m, joints[m.end].point_m)
        ),
        "its rigid ends are as long as it is: shorten them, or check their unit",
    )
    return tuple(members)


def _details(entry: Entry) -> dict[str, object]:
    segments = entry.number("segments", None, 1, MOST_SEGMENTS, 0.0)
    if segments % 1 > 0:
        entry.fail(f"segments is {segments:g}: give a whole number")
    return {
        "pinned": bool(entry.choice("pinned", YES_NO, "yes or no")),
        "at_start": _springs(entry, "start"),
        "at_end": _springs(entry, "end"),
        "roll_deg": entry.number("roll", "°", -360, 360, 0.0),
        "rigid_m": tuple(entry.number(f"{end} rigid", "m", 0, 20, 0.0) for end in ENDS),
        "offsets_m": tuple(_offset_m(entry, end) for end in ENDS),
        "added_kg_m": entry.number("added mass", "kg/m", 0, 1e5, 0.0),
        "segments": segments or None,
    }


def _springs(entry: Entry, end: str) -> Springs | None:
    """A freedom that is both released and given a spring has the spring, as in a partial release."""
    released = _RELEASE_WORDS.get(folded(entry.text(f"{end} release")))
    if released is None:
        offered = 'what is free in the member\'s own axes, like "ry rz", or "pinned"'
        released = directions(entry, f"{end} release", FREEDOMS, offered)
    springs = stiffnesses(entry, f"{end} ")
    return Springs.model_validate({**dict.fromkeys(released, 0.0), **springs}) if entry.sound else None


def _offset_m(entry: Entry, end: str) -> Point:
    x, y, z = (entry.number(f"{end} offset {axis}", "m", -20, 20, 0.0) for axis in "xyz")
    return x, y, z


def _check_geometry(
    sheets: Mapping[str, Sheet], joints: Mapping[str, Joint], members: list[Member], tied: set[str]
) -> None:
    if not members:
        return
    lengths = {
        member.name: math.dist(joints[member.start].point_m, joints[member.end].point_m) for member in members
    }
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
        place = tuple(round(value / SAME_PLACE_M) for value in joint.point_m)
        if (twin := places.setdefault(place, joint.name)) != joint.name and not {twin, joint.name} <= tied:
            sheets["joints"].warn(
                [joint.name], f'"{twin}" is at the same place: merge them if they are joined'
            )
