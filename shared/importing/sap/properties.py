"""Materials and frame sections."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.importing.description import Named, Stretch
from shared.importing.omissions import Omissions
from shared.importing.profiles import Profile, shaped
from shared.importing.sap.tables import Export, Fields
from shared.site_files.materials import Material
from shared.units import G_M_S2

# A section's and a frame's modifiers have different names. Both apply.
SECTION_MODIFIERS = ("AMod", "I3Mod", "I2Mod", "JMod", "A3Mod", "A2Mod", "MMod", "WMod")
FRAME_MODIFIERS = ("AMod", "I33Mod", "I22Mod", "JMod", "AS3Mod", "AS2Mod", "MassMod", "WeightMod")
_SHAPES = {
    "rectangular": ("rectangle", "t3 t2"),
    "circle": ("rod", "t3"),
    "pipe": ("pipe", "t3 tw"),
    "i/wide flange": ("i", "t3 t2 tf tw"),
    "channel": ("channel", "t3 t2 tf tw"),
    "tee": ("t", "t3 t2 tf tw"),
    "angle": ("l", "t3 t2 tf tw"),
}
_POWERS = {"linear": 1.0, "parabolic": 2.0, "cubic": 3.0}


@dataclass(frozen=True)
class Makeup:
    """What a frame is made of. The last two multiply the mass of its modified area."""

    stretches: list[Stretch]
    material: Material
    mass: float
    weight: float


class SapSections:
    def __init__(self, export: Export, omissions: Omissions) -> None:
        self._export, self._omissions = export, omissions
        self._materials: Named[Fields] = Named("material")
        self._materials.update(export.by("MATERIAL PROPERTIES 02 - BASIC MECHANICAL PROPERTIES", "Material"))
        self._sections: Named[Fields] = Named("section")
        self._sections.update(export.by("FRAME SECTION PROPERTIES 01 - GENERAL", "SectionName"))
        self._segments: dict[str, list[Fields]] = {}
        for row in export.rows("FRAME SECTION PROPERTIES 05 - NONPRISMATIC"):
            self._segments.setdefault(row["SectionName"], []).append(row)
        # Each frame's and area's own weight in kg, which has modifiers apart from those of its mass.
        self.weights: dict[tuple[str, str], float] = {}

    def material(self, name: str) -> Material:
        export, row = self._export, self._materials[name]
        density = row.number("UnitMass", -1) * export.kg
        if density < 0:
            density = row.number("UnitWeight") * export.n / G_M_S2
        e_pa, g_pa = (export.n / export.m**2 * each for each in (row.number("E1"), row.number("G12", 0)))
        expansion = row.number("A1", 0) * export.per_c
        return Material(e_pa, row.number("U12", 0.3), density / export.m**3, expansion, g_pa or None)

    def makeup(self, assigned: Fields, modifiers: Fields | None, length_m: float) -> Makeup:
        name = assigned["AnalSect"]
        if name.lower() == "none":
            nothing = Profile(name, 0, 0, 0, 0)
            return Makeup([Stretch(1, nothing, nothing)], Material(0, 0, 0, 0), 0, 0)
        segments = self._segments.get(name)
        section = self._sections[segments[0]["StartSect"] if segments else name]
        factors = np.array([modifiers.number(key, 1) if modifiers else 1 for key in FRAME_MODIFIERS])
        if segments:
            stretches = self._stretches(segments, assigned, factors, length_m)
        else:
            profile = self._profile(name, factors)
            stretches = [Stretch(1, profile, profile)]
        own = assigned.word("MatProp", "default") not in ("default", "none")
        area, *_, mass, weight = factors * [section.number(key, 1) for key in SECTION_MODIFIERS]
        if area <= 0:
            raise InputError(f'the frame "{assigned["Frame"]}" has no area: give it one, or remove it')
        material = self.material(assigned["MatProp"] if own else section["Material"])
        return Makeup(stretches, material, mass / area, weight / area)

    def _profile(self, name: str, factors: Floats) -> Profile:
        row, m = self._sections[name], self._export.m
        values = np.array(row.numbers("Area I33 I22 TorsConst AS3 AS2")) * m ** np.array([2, 4, 4, 4, 2, 2])
        if "Area" not in row and row.word("Shape") in _SHAPES:  # a file written for SAP2000, and not by it
            shape, keys = _SHAPES[row.word("Shape")]
            found = shaped(name, shape, [m * row.number(key) for key in keys.split()], self._omissions)
            values[:4] = found.area_m2, found.iy_m4, found.iz_m4, found.j_m4
        if values[0] <= 0:
            raise InputError(
                f'the section "{name}" has no Area: open the file in SAP2000 and export it again'
            )
        values *= (factors * [row.number(key, 1) for key in SECTION_MODIFIERS])[:6]

        def reach_m(inertia: str, modulus: str, size: str) -> float:
            """A section modulus tells how far a face is from the centroid."""
            if row.number(modulus, 0):
                return m * row.number(inertia, 0) / row.number(modulus)
            return m * row.number(size, 0) / 2

        return replace(
            Profile(name, *values.tolist()),
            sides_m=(-reach_m("I22", "S22Left", "t2"), reach_m("I22", "S22Right", "t2")),
            faces_m=(-reach_m("I33", "S33Bot", "t3"), reach_m("I33", "S33Top", "t3")),
        )

    def _stretches(
        self, segments: list[Fields], assigned: Fields, factors: Floats, length_m: float
    ) -> list[Stretch]:
        """Segments of a fixed length come first, and the others share what is left.

        A frame may be only a part of the length over which they are laid out.
        """
        whole_m = assigned.number("NPSectLen", 0) * self._export.m or length_m
        fixed = np.array([row.word("LengthType") == "absolute" for row in segments])
        sizes = np.array(
            [row.number("AbsLength" if f else "VarLength") for row, f in zip(segments, fixed, strict=True)]
        )
        left_m = max(whole_m - sizes[fixed].sum() * self._export.m, 0)
        lengths_m = np.where(fixed, sizes * self._export.m, sizes * left_m / (sizes[~fixed].sum() or 1))
        stretches, begin = [], -assigned.number("NPSectRD", 0) * whole_m / length_m
        untils = list(accumulate(lengths_m / lengths_m.sum() * whole_m / length_m, initial=begin))
        for row, start, until in zip(segments, untils, untils[1:], strict=False):
            if until > max(start, 1e-6) and start < 1 - 1e-6:
                first, last = (self._profile(row[key], factors) for key in ("StartSect", "EndSect"))
                whole = Stretch(until, first, last, _POWERS.get(row.word("EI33Var"), 2.0))
                ways = np.clip((np.array([0, 1]) - start) / (until - start), 0, 1)
                first, last = map(whole.profile_at, ways)
                stretches.append(Stretch(min(until, 1), first, last, whole.power))
        return stretches
