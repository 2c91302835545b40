"""The tables of panels and of rigid floors."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from shared.site import Joint, Panel, Tie
from shared.site_files.sections import read_material
from shared.site_files.sheet import YES_NO, Entry, Sheet, TableColumns

PANELS = TableColumns(
    "panels",
    5000,
    ("name", "joints"),
    ("shear", "stretch", "thickness", "material", "mass", "outside"),
    {
        "name": ("panel", "id"),
        "joints": ("corners", "nodes"),
        "shear": ("shear stiffness",),
        "mass": ("area mass",),
    },
)
FLOORS = TableColumns(
    "floors", 2500, ("name", "joints"), ("kind",), {"name": ("floor", "id"), "joints": ("nodes",)}
)

MOST_CORNERS = 200
MOST_WARP = 0.1  # how far a corner may lie from the panel's plane, over the panel's size
_KINDS: dict[str, Literal["floor", "body"]] = {
    "": "floor",
    "floor": "floor",
    "diaphragm": "floor",
    "body": "body",
}


def read_panels(sheets: Mapping[str, Sheet], joints: Mapping[str, Joint]) -> tuple[Panel, ...]:
    panels = []
    for entry in sheets["panels"].entries():
        corners = entry.references("joints", sheets["joints"], 3)
        if len(corners) > MOST_CORNERS:
            entry.fail(f"it has over {MOST_CORNERS} corners: divide it")
        elif entry.sound and all(corner in joints for corner in corners):
            _check_outline(entry, [joints[corner] for corner in corners])
        if sheets["members"].find(entry.name) == entry.name:
            entry.fail(f'a member is also named "{entry.name}": rename one of the two')
        if bool(entry.text("thickness")) != bool(entry.text("material")):
            entry.fail(
                "a solid plate needs both a thickness and a material; a profiled sheet needs only shear"
            )
        # A value that is given overrides a plate's stiffness, but adds to its mass.
        plate, thickness_m = read_material(entry), entry.number("thickness", "m", 1e-4, 5, 0.0)
        g_pa = plate.g_pa or plate.e_pa / (2 + 2 * plate.poisson)
        shear = entry.number("shear", "N/m", 1e3, 1e13, g_pa * thickness_m, or_zero=True)
        stretch = entry.number("stretch", "N/m", 1e3, 1e13, plate.e_pa * thickness_m, or_zero=True)
        kg_m2 = entry.number("mass", "kg/m2", 0, 2e4, 0.0) + plate.density_kg_m3 * thickness_m
        outside = bool(entry.choice("outside", YES_NO | {"": True}, "yes or no"))
        if entry.sound:
            panels.append(
                Panel(
                    name=entry.name,
                    joints=corners,
                    shear_n_m=shear,
                    stretch_n_m=stretch,
                    kg_m2=kg_m2,
                    outside=outside,
                )
            )
    return tuple(panels)


def _check_outline(entry: Entry, corners: list[Joint]) -> None:
    arms_m = np.array([corner.point_m for corner in corners])
    arms_m -= arms_m.mean(axis=0)
    flat = arms_m @ np.linalg.svd(arms_m, full_matrices=False)[2].T
    long_m, wide_m, warp_m = np.ptp(flat, axis=0)
    points = flat[:, 0] + 1j * flat[:, 1]
    edges = np.roll(points, -1) - points
    sides = (edges.conj()[:, None] * (points - points[:, None])).imag / (
        long_m**2 or 1
    )  # of each edge, each corner
    straddles = sides * np.roll(sides, -1, axis=1) < -1e-12
    if wide_m <= 1e-4 * long_m or (straddles & straddles.T).any():
        entry.fail("its joints lie in a line, or its edges cross: list its corners in order around it")
    elif warp_m > MOST_WARP * long_m:
        entry.fail("it is far from flat: check its corners, or divide it into triangles")


def read_floors(sheets: Mapping[str, Sheet]) -> tuple[Tie, ...]:
    floors = []
    for entry in sheets["floors"].entries():
        joints, kind = (
            entry.references("joints", sheets["joints"], 2),
            entry.choice("kind", _KINDS, "floor or body"),
        )
        if entry.sound and kind:
            floors.append(Tie(name=entry.name, joints=joints, kind=kind))
    return tuple(floors)
