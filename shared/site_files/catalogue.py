"""Steel sections by name. Rolled shapes come from structuralcodes; hollow ones follow from their names."""

import math
import re
from fractions import Fraction
from functools import cache
from typing import Any

from shared.errors import InputError
from shared.site import Section
from shared.site_files.shapes import Properties, box, pipe

INCH_M = 0.0254
POUNDS_A_FOOT = 1.48816  # in kg/m
_FAMILIES = ("IPE", "IPN", "HE", "HD", "HP", "UB", "UC", "UBP", "UPE", "UPN", "U", "W", "L", "LI")
_HOLLOW = ("CHS", "SHS", "RHS", "HSS")
_NAME = re.compile(rf"({'|'.join((*_FAMILIES, *_HOLLOW))}|HE[ABM])(\d[\d./X-]*)")


def section(name: str) -> Section:
    area, iy, iz, j = properties(name)
    return Section(name=name, area_m2=area, iy_m4=iy, iz_m4=iz, j_m4=j)


def resembles(name: str) -> bool:
    """Whether it is spelled like a catalogue's name, be there such a size or not."""
    return bool(_NAME.fullmatch(_spelling(name)))


@cache
def properties(name: str) -> Properties:
    """An angle's moments are about its principal axes, the greater first."""
    spelled = _spelling(name)
    parts = _NAME.fullmatch(spelled)
    try:
        if parts and parts[1] in _HOLLOW:
            return _hollow(parts[1], _sizes(parts[2]))
        key = _metric(parts[1], _sizes(parts[2])) if parts else spelled
    except (ValueError, ZeroDivisionError, OverflowError):
        raise InputError(
            f'section "{name}" has impossible sizes: write it like SHS 100x100x5 or CHS 114.3x5'
        ) from None
    if key not in _rolled():
        raise InputError(
            f'section "{name}" is not in the catalogue: correct it{_hint(key)}, '
            "or give its shape or its properties in the table of sections"
        )
    family, listed = _rolled()[key]
    shape = family(listed)
    moments = (shape.Icsi, shape.Ieta) if key.startswith("L") else (shape.Iy, shape.Iz)
    iy, iz, j = (float(mm4) * 1e-12 for mm4 in (*moments, _torsion_mm4(key, family.parameters[listed])))
    return float(shape.A) * 1e-6, iy, iz, j


def _spelling(name: str) -> str:
    """From "he 200 b" to HEB200, and from "305x165x40 UB" to UB305X165X40."""
    text = re.sub(r"[\s#_]", "", name.upper()).replace("×", "X").replace("*", "X").replace(",", ".")
    text = re.sub(r"^([A-Z]+)-", r"\1", text)
    text = re.sub(r"^HE(\d+)([ABM])$", r"HE\2\1", text)
    return re.sub(r"^([\d.X]+)([A-Z]+)$", r"\2\1", text).replace("UNP", "UPN")


def _sizes(text: str) -> list[float]:
    """A size in inches may be a fraction, like 3-1/2."""
    return [float(sum(Fraction(term) for term in size.split("-"))) for size in text.split("X")]


def _key(family: str, sizes: list[float]) -> str:
    return family + "X".join(f"{size:g}" for size in sizes)


@cache
def _rolled() -> dict[str, tuple[Any, str]]:
    """Each shape's class and its name there."""
    try:
        from structuralcodes.geometry import profiles
    except ImportError:
        raise InputError(
            "sections by catalogue name need the hub extra: pip install 'lamella[hub]'"
        ) from None
    families = [getattr(profiles, family) for family in _FAMILIES]
    named = (
        (_NAME.match(_spelling(name)), family, name) for family in families for name in family.parameters
    )
    return {_key(parts[1], _sizes(parts[2])): (family, name) for parts, family, name in named if parts}


def _metric(family: str, sizes: list[float]) -> str:
    """The catalogue's key for a short name: L60x6, W360x134, or W14x90 in inches and pounds a foot."""
    if family == "L" and len(sizes) == 2:
        return _key(family, [sizes[0], *sizes])
    if family == "W" and len(sizes) == 2:
        depth, kg_m = (25.4 * sizes[0], POUNDS_A_FOOT * sizes[1]) if sizes[0] < 50 else sizes
        listed = {key: _sizes(key[1:]) for key in _rolled() if key.startswith("W")}
        misses = {
            key: abs(each[2] / kg_m - 1) for key, each in listed.items() if abs(each[0] / depth - 1) < 0.03
        }
        if misses and min(misses.values()) < 0.015:  # metric names are rounded
            return min(misses, key=misses.__getitem__)
    return _key(family, sizes)


def _hint(key: str) -> str:
    """The nearest in size, of the same family."""
    asked = _NAME.fullmatch(key)
    misses = {
        listed: sum(abs(a - b) / b for a, b in zip(_sizes(asked[2]), _sizes(parts[2]), strict=True))
        for other, (_, listed) in _rolled().items()
        if asked
        and (parts := _NAME.fullmatch(other))
        and parts[1] == asked[1]
        and other.count("X") == key.count("X")
    }
    return f' (the nearest is "{min(misses, key=misses.__getitem__)}")' if misses else ""


def _hollow(family: str, sizes: list[float]) -> Properties:
    """With the corners of hot-finished tube, or the corners and the design wall of American HSS."""
    *outline, wall = (size * (INCH_M if family == "HSS" else 1e-3) for size in sizes)
    wall, radii = (0.93 * wall, (2, 1)) if family == "HSS" else (wall, (1.5, 1))
    if (
        not 0 < wall < 0.25
        or len(outline) not in {"CHS": (1,), "RHS": (2,)}.get(family, (1, 2))
        or max(outline) > 5
    ):
        raise ValueError
    if len(outline) == 1 and family != "SHS":
        return pipe(outline[0], wall)
    depth, width = outline[0], outline[-1]
    area, iy, iz, _ = box(depth, width, wall)
    for sign, radius, inset in ((-1, radii[0] * wall, 0), (1, radii[1] * wall, wall)):
        corners = sign * (4 - math.pi) * radius**2
        iy += corners * (depth / 2 - inset - 0.2234 * radius) ** 2  # from a corner to its centroid
        iz += corners * (width / 2 - inset - 0.2234 * radius) ** 2
        area += corners
    radius = sum(radii) / 2 * wall
    around = 2 * (depth + width - 2 * wall) - 2 * (4 - math.pi) * radius
    within = (depth - wall) * (width - wall) - (4 - math.pi) * radius**2
    return area, iy, iz, wall**3 * around / 3 + 4 * within**2 * wall / around


def _torsion_mm4(key: str, sizes: dict[str, float]) -> float:
    """Thin plates, and El Darwish and Johnston's allowance for the thicker metal where they meet."""
    web, flange = (sizes["t"], sizes["t"]) if "t" in sizes else (sizes["tw"], sizes["tf"])
    flanges, radius = 1 if key.startswith("L") else 2, sizes.get("r") or sizes["r1"]
    w, r = web / flange, radius / flange
    if re.match(r"(L|U|UPE|UPN)\d", key):
        weight = -0.0908 + 0.2621 * w + 0.1231 * r - 0.0752 * w * r - 0.0945 * w**2
        circle = 2 * (3 * radius + web + flange - math.sqrt(2 * (2 * radius + web) * (2 * radius + flange)))
        tips = 0.315 if flanges == 1 else 0.42
    else:
        weight = -0.042 + 0.2204 * w + 0.1355 * r - 0.0865 * w * r - 0.0725 * w**2
        circle = ((flange + radius) ** 2 + web * (radius + web / 4)) / (2 * radius + flange)
        tips = 0.42
    plates = (flanges * sizes["b"] * flange**3 + (sizes["h"] - flanges * flange) * web**3) / 3
    return plates + flanges * weight * circle**4 - tips * flange**4
