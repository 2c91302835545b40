"""Cross-sections: their properties, and how far they reach from their centroid."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np

from shared.arrays import Floats
from shared.importing.omissions import Omissions
from shared.site_files.shapes import Properties, box, pipe, solid


@dataclass(frozen=True)
class Profile:
    name: str
    area_m2: float
    iy_m4: float  # bending in the plane of its depth
    iz_m4: float
    j_m4: float
    shear_y_m2: float = 0.0  # zero if shear does not deform it
    shear_z_m2: float = 0.0
    sides_m: tuple[float, float] = (0.0, 0.0)  # its least and greatest y
    faces_m: tuple[float, float] = (0.0, 0.0)  # and z

    def point_m(self, across: float, up: float) -> Floats:
        """The y and z of a point in its bounding box, from 0, 0 at the bottom left to 1, 1."""
        return np.array([np.interp(across, (0, 1), self.sides_m), np.interp(up, (0, 1), self.faces_m)])

    def turned(self) -> "Profile":
        """By a quarter turn."""
        name, area, iy, iz, j, shear_y, shear_z, sides, faces = astuple(self)
        return Profile(name, area, iz, iy, j, shear_z, shear_y, (-faces[1], -faces[0]), sides)


def between(first: Profile, last: Profile, way: float, power: float) -> Profile:
    """On the way from one to the other. All changes linearly but `iy_m4`, whose root of that power does."""
    ends = np.array([np.hstack(astuple(profile)[1:]) for profile in (first, last)])
    ends[:, 1] **= 1 / power
    area, iy, iz, j, shear_y, shear_z, left, right, bottom, top = ([1 - way, way] @ ends).tolist()
    name = f"{first.name} to {last.name} at {way:.0%}"
    return Profile(name, area, iy**power, iz, j, shear_y, shear_z, (left, right), (bottom, top))


Outline = tuple[Properties, tuple[float, float], tuple[float, float]]  # with its sides and its faces


def _centred(properties: Properties, depth: float, width: float) -> Outline:
    return properties, (-width / 2, width / 2), (-depth / 2, depth / 2)


def _stacked(*plates: tuple[float, float], flush: bool = False) -> Outline:
    """Plates of a depth and a width, from the bottom up: centred, or with their left edges `flush`."""
    depths, widths = np.array(plates).T
    if depths.min() <= 0:
        raise ValueError
    areas, iy, iz, j = np.array([solid(*plate) for plate in plates]).T
    ys, zs = widths / 2 if flush else np.full(len(plates), widths.max() / 2), depths.cumsum() - depths / 2
    y, z = (float(np.average(each, weights=areas)) for each in (ys, zs))
    properties = areas.sum(), iy.sum() + areas @ (zs - z) ** 2, iz.sum() + areas @ (ys - y) ** 2, j.sum()
    return properties, (-y, widths.max() - y), (-z, depths.sum() - z)


_SHAPES: dict[str, Callable[..., Outline]] = {
    "rectangle": lambda depth, width: _centred(solid(depth, width), depth, width),
    "rod": lambda diameter: _centred(pipe(diameter, diameter / 2), diameter, diameter),
    "pipe": lambda diameter, wall: _centred(pipe(diameter, wall), diameter, diameter),
    "box": lambda depth, width, wall: _centred(box(depth, width, wall), depth, width),
    "i": lambda depth, width, flange, web: _stacked(
        (flange, width), (depth - 2 * flange, web), (flange, width)
    ),
    "unequal i": lambda depth, top_width, bottom_width, top, bottom, web: _stacked(
        (bottom, bottom_width), (depth - top - bottom, web), (top, top_width)
    ),
    "t": lambda depth, width, flange, web: _stacked((depth - flange, web), (flange, width)),
    "l": lambda depth, width, flange, web: _stacked((flange, width), (depth - flange, web), flush=True),
    "channel": lambda depth, width, flange, web: _stacked(
        (flange, width), (depth - 2 * flange, web), (flange, width), flush=True
    ),
}


def shaped(name: str, shape: str, sizes_m: list[float], omissions: Omissions) -> Profile:
    """With sharp corners. The sizes are in the order of `_SHAPES`."""
    try:
        if min(sizes_m) <= 0:
            raise ValueError
        properties, sides_m, faces_m = _SHAPES[shape](*sizes_m)
    except ValueError:
        omissions.refuse("sections of impossible sizes", name, "correct them")
        return Profile(name, 1, 1, 1, 1)
    area, iy, iz, j = map(float, properties)
    return Profile(name, area, iy, iz, j, sides_m=sides_m, faces_m=faces_m)
