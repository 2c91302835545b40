"""A SAF workbook's materials and cross-sections."""

from dataclasses import replace
from functools import cache
from typing import Any

from shared.importing.description import Stretch
from shared.importing.naming import catalogued, completed
from shared.importing.omissions import Omissions
from shared.importing.profiles import Profile, shaped
from shared.importing.saf.workbook import SafRow, Workbook
from shared.site_files.materials import Material

# Each parametric shape, and which of its parameters give that shape's sizes.
_SHAPES = {
    "rectangle": ("rectangle", (0, 1)),
    "circle": ("rod", (0,)),
    "pipe": ("pipe", (0, 1)),
    "tube": ("box", (0, 1, 2)),
    "isection": ("unequal i", (0, 1, 2, 4, 3, 5)),
    "irolled": ("i", (0, 1, 2, 3)),
    "irolledasymmetric": ("unequal i", (0, 2, 3, 4, 5, 1)),
    "tsection": ("t", (0, 1, 2, 3)),
    "ttee": ("t", (0, 1, 2, 3)),
    "lsection": ("l", (0, 1, 2, 3)),
    "angle": ("l", (0, 1, 2, 2)),
    "channel": ("channel", (0, 1, 2, 3)),
    "coldformedchannel": ("channel", (0, 1, 2, 2)),
}
_STATED = {"area_m2": ("A", "m2"), "iy_m4": ("Iy", "m4"), "iz_m4": ("Iz", "m4"), "j_m4": ("It", "m4")}
_MATERIAL = {
    "e_pa": ("E modulus", "mpa"),
    "g_pa": ("G modulus", "mpa"),
    "poisson": ("Poisson coefficient", ""),
    "density_kg_m3": ("Unit mass", "kg/m3"),
    "expansion_per_c": ("Thermal expansion", "1/k"),
}


class SafSections:
    def __init__(self, book: Workbook, omissions: Omissions) -> None:
        self._omissions = omissions
        self._materials = book.by_name("StructuralMaterial", "material")
        self._sections = book.by_name("StructuralCrossSection", "cross-section")
        self._tapers = book.by_name("StructuralCurveMemberVarying", "arbitrary definition")
        # The setting's first axis is the one that points up in the picture of a section.
        self._depth_along_y = book.model.get("lcsofcrosssection", "z").removeprefix("minus").startswith("y")
        self.material, self._profile = cache(self._read_material), cache(self._read_profile)

    def of(self, member: SafRow) -> tuple[list[Stretch], Material]:
        name = member["Cross section"]
        material = self.material(self._sections[name]["Material"])
        if not member.text("Arbitrary definition"):
            return [Stretch(1, self._profile(name), self._profile(name))], material
        taper, until = self._tapers[member["Arbitrary definition"]], 0.0
        stretches: list[Stretch] = []
        while names := taper.text(f"Cross sections {len(stretches) + 1}").replace(";", ","):
            number = len(stretches) + 1
            until += taper.number(f"Span {number}")
            profiles = [self._profile(each.strip()) for each in names.split(",")]
            stretches.append(Stretch(min(until, 1), profiles[0], profiles[-1]))
            if taper.word(f"Alignment {number}") not in ("", "centre"):
                self._omissions.note("alignments of haunches", member["Name"], "taken as centred")
        if abs(until - 1) > 0.01:
            raise taper.error(f"its spans add up to {until:g}: give them as shares of the length")
        return stretches, material

    def _read_material(self, name: str) -> Material:
        row = self._materials[name]
        stated = {field: row.number(*column) for field, column in _MATERIAL.items() if row.text(column[0])}
        return completed(stated, [name, row.text("Quality"), row.text("Type")], self._omissions)

    def _read_profile(self, name: str) -> Profile:
        row = self._sections[name]
        stated: dict[str, Any] = {
            field: value for field, column in _STATED.items() if (value := row.number(*column, 0))
        }
        kind, (shape, order) = row.word("Cross-section type"), _SHAPES.get(row.word("Shape"), ("", (0,)))
        sizes_m = row.numbers("Parameters", "mm") if shape and kind == "parametric" else []
        if len(sizes_m) > max(order):
            found = shaped(name, shape, [sizes_m[at] for at in order], self._omissions)
        elif len(stated) == len(_STATED):
            found = Profile(name, 0, 0, 0, 0)
        else:
            found = catalogued(name, row.text("Profile") if kind == "manufactured" else "", self._omissions)
        return replace(found.turned() if self._depth_along_y else found, **stated)
