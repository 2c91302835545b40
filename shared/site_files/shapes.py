"""The properties of simple shapes, with sharp corners. Impossible sizes raise ValueError."""

import math
from collections.abc import Callable

Properties = tuple[float, float, float, float]  # area, iy, iz, j


def solid(depth: float, width: float) -> Properties:
    long, short = max(depth, width), min(depth, width)
    torsion = long * short**3 * (1 / 3 - 0.21 * short / long * (1 - (short / long) ** 4 / 12))
    return depth * width, width * depth**3 / 12, depth * width**3 / 12, torsion


def pipe(diameter: float, wall: float) -> Properties:
    bore = diameter - 2 * wall
    if bore < 0:
        raise ValueError
    inertia = math.pi * (diameter**4 - bore**4) / 64
    return math.pi * (diameter**2 - bore**2) / 4, inertia, inertia, 2 * inertia


def box(depth: float, width: float, wall: float) -> Properties:
    if 2 * wall >= min(depth, width):
        raise ValueError
    outer, inner = solid(depth, width), solid(depth - 2 * wall, width - 2 * wall)
    torsion = 2 * wall * ((depth - wall) * (width - wall)) ** 2 / (depth + width - 2 * wall)  # Bredt
    return outer[0] - inner[0], outer[1] - inner[1], outer[2] - inner[2], torsion


def i_shape(depth: float, width: float, wall: float, flange: float) -> Properties:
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
    "pipe": (pipe, ("diameter", "wall")),
    "rod": (lambda diameter: pipe(diameter, diameter / 2), ("diameter",)),
    "box": (box, ("depth", "width", "wall")),
    "rectangle": (solid, ("depth", "width")),
    "i": (i_shape, ("depth", "width", "wall", "flange")),
}
