"""Materials by name, with the mean values that the Eurocodes and their product standards give."""

import re
from dataclasses import dataclass, replace

from shared.errors import InputError


@dataclass(frozen=True)
class Material:
    e_pa: float
    poisson: float
    density_kg_m3: float
    expansion_per_c: float
    g_pa: float | None = None  # where it does not follow from the first two


def _concrete(strength_mpa: float) -> Material:
    """Reinforced and uncracked, from its characteristic cylinder strength."""
    return Material(22e9 * ((strength_mpa + 8) / 10) ** 0.3, 0.2, 2500.0, 10e-6)


def _timber(e_pa: float, g_pa: float, density_kg_m3: float) -> Material:
    return Material(e_pa, 0.3, density_kg_m3, 5e-6, g_pa)


STEEL = Material(206e9, 0.3, 7850.0, 12e-6)
_NAMED = {
    "steel": STEEL,
    **dict.fromkeys(("s235", "s275", "s355", "s420", "s460"), replace(STEEL, e_pa=210e9)),
    **dict.fromkeys(("a36", "a500", "a572", "a992"), replace(STEEL, e_pa=200e9)),
    **dict.fromkeys(("aluminium", "aluminum"), Material(70e9, 0.3, 2700.0, 23e-6)),
    "concrete": _concrete(30),
    "c16": _timber(8e9, 0.5e9, 370.0),
    **dict.fromkeys(("c24", "timber", "wood"), _timber(11e9, 0.69e9, 420.0)),
    **dict.fromkeys(("gl24h", "glulam"), _timber(11.5e9, 0.65e9, 420.0)),
    "gl28h": _timber(12.6e9, 0.65e9, 460.0),
    "gl32h": _timber(14.2e9, 0.65e9, 490.0),
}


def material(name: str) -> Material:
    key = "".join(name.casefold().split())
    key = re.sub(
        r"^(?:steel)?(s\d{3})(?:j[r02]h?|k2|[nm]l?)?$", r"\1", key
    )  # toughness leaves stiffness as it is
    if (grade := re.fullmatch(r"(?:concrete)?c(\d\d)/\d{2,3}", key)) and 12 <= int(grade[1]) <= 90:
        return _concrete(int(grade[1]))
    if key not in _NAMED:
        raise InputError(
            f'material "{name}" is unknown: write steel, aluminium, concrete, timber, glulam or a grade '
            "like S355, C30/37, C24 or GL28h; or clear it, and give the values themselves"
        )
    return _NAMED[key]
