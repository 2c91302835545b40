"""Materials and sections that a file gives by name alone."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from shared.errors import InputError
from shared.importing.omissions import Omissions
from shared.importing.profiles import Profile
from shared.site_files import catalogue
from shared.site_files.materials import Material, material


def completed(stated: Mapping[str, float], names: Sequence[str], omissions: Omissions) -> Material:
    """What is `stated`, by the fields of Material. The rest follows from the first known name."""
    if not 0 <= stated.get("poisson", 0) <= 0.5:
        omissions.refuse("impossible materials", names[0], "give them a Poisson's ratio from 0 to 0.5")
    if stated.get("e_pa") and "density_kg_m3" in stated:
        return replace(Material(0, 0.3, 0, 12e-6), **stated)
    for name in names:
        with suppress(InputError):
            named = material(re.sub(r"\(.*\)", "", name))  # "C24 (EN 338)"
            omissions.note("materials without values", names[0], "given the usual ones for their name")
            return replace(named, **{field: value for field, value in stated.items() if value})
    raise InputError(f'the material "{names[0]}" lacks its modulus or its density: export it with both')


def catalogued(name: str, listed: str, omissions: Omissions) -> Profile:
    """The section that the catalogue lists. If there is none, the model is refused."""
    try:
        return Profile(name, *catalogue.properties(listed))
    except InputError:
        remedy = "export them with their area, second moments and torsion constant"
        omissions.refuse("sections of an unknown shape", name, remedy)
        return Profile(name, 1, 1, 1, 1)
