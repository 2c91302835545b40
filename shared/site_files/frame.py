"""The tables of joints, supports and masses."""

import re
from typing import cast

from shared.site import FREEDOMS, Amounts, Freedom, Joint, Mass, Springs, Support
from shared.site_files.sheet import YES_NO, Entry, Sheet, TableColumns, folded, quoted

JOINTS = TableColumns("joints", 2500, ("name", "x", "y", "z"), (), {"name": ("joint", "node", "id")})
SUPPORTS = TableColumns(
    "supports",
    JOINTS.most_rows,
    ("joint",),
    ("fixed",),
    {"joint": ("node",)} | {f"k{freedom}": (f"spring {freedom}",) for freedom in FREEDOMS},
    [f"k{freedom}" for freedom in FREEDOMS],
)
MASSES = TableColumns(
    "masses",
    JOINTS.most_rows,
    ("joint",),
    ("mass", "loaded"),
    {"joint": ("node",)},
    [f"{what} {axis}" for what in ("mass", "inertia") for axis in "xyz"],
)

_SUPPORT_WORDS = {
    **dict.fromkeys(("pinned", "pin"), FREEDOMS[:3]),
    **dict.fromkeys(("all", "fixed", "clamped"), FREEDOMS),
    "none": (),
}


def read_joints(sheet: Sheet) -> dict[str, Joint]:
    joints = {}
    for entry in sheet.entries():
        x, y, z = (entry.number(axis, "m", -1e8, 1e8) for axis in "xyz")  # map coordinates are welcome
        if entry.sound:
            joints[entry.name] = Joint(name=entry.name, x_m=x, y_m=y, z_m=z)
    return joints


def read_supports(sheet: Sheet, joints: Sheet) -> tuple[Support, ...]:
    supports = []
    for entry in sheet.entries(joints):
        springs = stiffnesses(entry)
        fixed = _SUPPORT_WORDS.get(folded(entry.text("fixed")) or ("none" if springs else ""))
        if fixed is None:
            fixed = directions(
                entry, "fixed", FREEDOMS, 'what is held, like "x y z" or "z rx", or "pinned" or "all"'
            )
        if entry.sound:
            supports.append(Support(joint=entry.name, fixed=fixed, springs=Springs(**springs)))
    return tuple(supports)


def stiffnesses(entry: Entry, prefix: str = "") -> dict[str, float]:
    """From the columns kx to krz."""
    read = ((f, entry.optional(f"{prefix}k{f}", spring_unit(f), 1e-3, 1e18)) for f in FREEDOMS)
    return {freedom: value for freedom, value in read if value is not None}


def spring_unit(freedom: Freedom) -> str:
    return "Nm/rad" if freedom.startswith("r") else "N/m"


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
        directed, inertia = _amounts(entry, "mass", "kg", 1e8), _amounts(entry, "inertia", "kg m2", 1e13)
        others = any(entry.text(column) for column in MASSES.newer)
        kg = entry.number("mass", "kg", 0, 1e7, 0.0 if others else None)
        loaded = bool(entry.choice("loaded", YES_NO, "yes or no"))
        if entry.sound:
            masses.append(
                Mass(joint=entry.name, kg=kg, directed_kg=directed, inertia_kg_m2=inertia, loaded=loaded)
            )
    return tuple(masses)


def _amounts(entry: Entry, what: str, unit: str, most: float) -> Amounts:
    x, y, z = (entry.number(f"{what} {axis}", unit, 0, most, 0.0) for axis in "xyz")
    return x, y, z
