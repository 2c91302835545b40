"""The table of sections: each by its properties, or by a simple shape and its dimensions."""

import math
from collections.abc import Callable

from shared.site import Section
from shared.site_files.sheet import Entry, TableColumns

Properties = tuple[float, float, float, float]  # area, iy, iz, j


def _solid(depth: float, width: float) -> Properties:
    long, short = max(depth, width), min(depth, width)
    torsion = long * short**3 * (1 / 3 - 0.21 * short / long * (1 - (short / long) ** 4 / 12))
    return depth * width, width * depth**3 / 12, depth * width**3 / 12, torsion


def _pipe(diameter: float, wall: float) -> Properties:
    bore = diameter - 2 * wall
    if bore < 0:
        raise ValueError
    inertia = math.pi * (diameter**4 - bore**4) / 64
    return math.pi * (diameter**2 - bore**2) / 4, inertia, inertia, 2 * inertia


def _box(depth: float, width: float, wall: float) -> Properties:
    if 2 * wall >= min(depth, width):
        raise ValueError
    outer, inner = _solid(depth, width), _solid(depth - 2 * wall, width - 2 * wall)
    torsion = 2 * wall * ((depth - wall) * (width - wall)) ** 2 / (depth + width - 2 * wall)  # Bredt
    return outer[0] - inner[0], outer[1] - inner[1], outer[2] - inner[2], torsion


def _i(depth: float, width: float, wall: float, flange: float) -> Properties:
    web = depth - 2 * flange
    if web <= 0 or wall >= width:
        raise ValueError
    return (
        2 * width * flange + web * wall,
        (width * depth**3 - (width - wall) * web**3) / 12,
        (2 * flange * width**3 + web * wall**3) / 12,
        (2 * width * flange**3 + (depth - flange) * wall**3) / 3,
    )


SHAPES: dict[str, tuple[Callable[..., Properties], tuple[str, ...]]] = {
    "pipe": (_pipe, ("diameter", "wall")),
    "rod": (lambda diameter: _pipe(diameter, diameter / 2), ("diameter",)),
    "box": (_box, ("depth", "width", "wall")),
    "rectangle": (_solid, ("depth", "width")),
    "i": (_i, ("depth", "width", "wall", "flange")),
}
_SPELLINGS = {name: name for name in (*SHAPES, "")} | {"chs": "pipe", "rhs": "box", "shs": "box", "h": "i"}
_DIMENSIONS = ("diameter", "depth", "width", "wall", "flange")
_PROPERTIES = ("area", "iy", "iz", "j")
_STEEL = {name: field.default for name, field in Section.model_fields.items()}

SECTIONS = TableColumns(
    "sections",
    5000,
    ("name",),
    ("shape", *_DIMENSIONS, *_PROPERTIES, "e", "poisson", "density", "expansion"),
    {
        "name": ("section", "id"),
        "depth": ("height",),
        "wall": ("thickness", "web"),
        "area": ("a",),
        "j": ("it",),
        "e": ("modulus", "young's modulus"),
    },
)


def read_section(entry: Entry, bends: bool) -> Section | None:
    """A property that is given overrides the shape's. A section that never `bends` needs only its area."""
    shaped = _shaped(entry)
    area = entry.number("area", "m2", 1e-8, 20, shaped[0] if shaped else None)
    usual = shaped or (None if bends else _solid(*[math.sqrt(area)] * 2))
    iy, iz, j = (
        entry.number(column, "m4", 1e-18, 1e3, usual[place] if usual else None)
        for place, column in enumerate(_PROPERTIES[1:], 1)
    )
    # Any real shape, from a flat plate to a thin tube, has moments of this order of its area squared.
    if bends and (
        odd := [n for n, m in (("iy", iy), ("iz", iz), ("j", j)) if abs(math.log10(m / area**2)) > 3]
    ):
        entry.fail(f"no shape has this area with this {' and '.join(odd)}: check the units in the headings")
    material = {
        "e_pa": entry.number("e", "Pa", 1e8, 1.2e12, _STEEL["e_pa"]),
        "poisson": entry.number("poisson", None, 0, 0.5, _STEEL["poisson"]),
        "density_kg_m3": entry.number("density", "kg/m3", 100, 25_000, _STEEL["density_kg_m3"], or_zero=True),
        "expansion_per_c": entry.number("expansion", "1/K", -1e-5, 3e-4, _STEEL["expansion_per_c"]),
    }
    if not entry.sound:
        return None
    return Section(name=entry.name, area_m2=area, iy_m4=iy, iz_m4=iz, j_m4=j, **material)


def _shaped(entry: Entry) -> Properties | None:
    """None if the row has no shape; NaNs after a mistake."""
    shape = entry.choice("shape", _SPELLINGS, "pipe, rod, box, rectangle or I, or give area, iy, iz and j")
    if shape == "":
        return None
    if shape:
        formula, needs = SHAPES[shape]
        sizes = [
            entry.number(column, "m", 1e-4, 0.25 if column in _DIMENSIONS[3:] else 5) for column in needs
        ]
        try:
            if entry.sound:
                return formula(*sizes)
        except ValueError:
            entry.fail("the walls are thicker than the shape has room for: check the sizes and their units")
    return (math.nan,) * 4
