"""The table of sections: each by its catalogue name, its shape and sizes, or its properties."""

import math

from shared.errors import InputError
from shared.site import Member, Section
from shared.site_files import catalogue
from shared.site_files.materials import STEEL, Material, material
from shared.site_files.shapes import SHAPES, Properties
from shared.site_files.sheet import Entry, Sheet, TableColumns

_SPELLINGS = {name: name for name in (*SHAPES, "")} | {"chs": "pipe", "rhs": "box", "shs": "box", "h": "i"}
_DIMENSIONS = ("diameter", "depth", "width", "wall", "flange")
_PROPERTIES = ("area", "iy", "iz", "j")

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
        "g": ("shear modulus",),
    },
    ("material", "g", "shear area y", "shear area z"),
)


def section_name(entry: Entry, sections: Sheet) -> str:
    """A member's section: a row of the table of sections, or else a name in the catalogue."""
    name = entry.text("section")
    if sections.version == 1 or sections.find(name) or not catalogue.resembles(name):
        return entry.reference("section", sections)
    _catalogued(entry, name)
    return name


def read_sections(sheet: Sheet, members: tuple[Member, ...]) -> tuple[Section, ...]:
    """Those in the table, then those that members take straight from the catalogue."""
    bending = {member.section for member in members if not member.pinned}
    sections = [read_section(entry, entry.name in bending) for entry in sheet.entries()]
    others = dict.fromkeys(member.section for member in members if not sheet.find(member.section))
    return (*filter(None, sections), *(catalogue.section(name) for name in others if sheet.readable))


def read_material(entry: Entry) -> Material:
    try:
        return material(entry.text("material") or "steel")
    except InputError as error:
        entry.fail(str(error))
        return STEEL


def read_section(entry: Entry, bends: bool) -> Section | None:
    """A property that is given overrides the shape's. A section that never `bends` needs only its area."""
    shaped = _shaped(entry)
    area = entry.number("area", "m2", 1e-8, 20, shaped[0] if shaped else None)
    usual = shaped or (None if bends else (area, 0.0, 0.0, 0.0))
    iy, iz, j = (
        entry.number(column, "m4", 1e-18, 1e3, usual[place] if usual else None, or_zero=True)
        for place, column in enumerate(_PROPERTIES[1:], 1)
    )
    # Any real shape, from a flat plate to a thin tube, has moments of this order of its area squared.
    if bends and (
        odd := [n for n, m in (("iy", iy), ("iz", iz), ("j", j)) if m and abs(math.log10(m / area**2)) > 3]
    ):
        entry.fail(f"no shape has this area with this {' and '.join(odd)}: check the units in the headings")
    named = read_material(entry)
    given = {
        "e_pa": entry.number("e", "Pa", 1e8, 1.2e12, named.e_pa),
        "g_pa": entry.optional("g", "Pa", 1e6, 1e12) or named.g_pa,
        "poisson": entry.number("poisson", None, 0, 0.5, named.poisson),
        "density_kg_m3": entry.number("density", "kg/m3", 100, 25_000, named.density_kg_m3, or_zero=True),
        "expansion_per_c": entry.number("expansion", "1/K", -1e-5, 3e-4, named.expansion_per_c),
        "shear_y_m2": entry.optional("shear area y", "m2", 1e-8, 1e6) or None,
        "shear_z_m2": entry.optional("shear area z", "m2", 1e-8, 1e6) or None,
    }
    if not entry.sound:
        return None
    return Section.model_validate(dict(name=entry.name, area_m2=area, iy_m4=iy, iz_m4=iz, j_m4=j, **given))


def _catalogued(entry: Entry, name: str) -> Properties:
    try:
        return catalogue.properties(name)
    except InputError as error:
        entry.fail(str(error))
        return (math.nan,) * 4


def _shaped(entry: Entry) -> Properties | None:
    """None if the row has no shape; NaNs after a mistake."""
    name = entry.text("shape") or ("" if entry.text("area") else entry.name)
    if catalogue.resembles(name):
        return _catalogued(entry, name)
    shape = entry.choice(
        "shape",
        _SPELLINGS,
        "a catalogue name like IPE 300, or pipe, rod, box, rectangle or I, or give area, iy, iz and j",
    )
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
