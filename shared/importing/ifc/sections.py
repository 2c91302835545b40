"""The materials and profiles of an IFC file's members."""

from dataclasses import replace
from functools import cache
from typing import Any

from ifcopenshell.util.element import get_material

from shared.errors import InputError
from shared.importing.description import Stretch
from shared.importing.ifc.units import Entity, Units
from shared.importing.naming import catalogued, completed
from shared.importing.omissions import Omissions
from shared.importing.profiles import Profile, shaped
from shared.site_files.materials import Material

_SHAPES = {
    "IfcRectangleProfileDef": ("rectangle", "YDim XDim"),
    "IfcRectangleHollowProfileDef": ("box", "YDim XDim WallThickness"),
    "IfcCircleProfileDef": ("rod", "Radius"),
    "IfcCircleHollowProfileDef": ("pipe", "Radius WallThickness"),
    "IfcIShapeProfileDef": ("i", "OverallDepth OverallWidth FlangeThickness WebThickness"),
    "IfcAsymmetricIShapeProfileDef": (
        "unequal i",
        "OverallDepth TopFlangeWidth BottomFlangeWidth TopFlangeThickness BottomFlangeThickness WebThickness",
    ),
    "IfcTShapeProfileDef": ("t", "Depth FlangeWidth FlangeThickness WebThickness"),
    "IfcUShapeProfileDef": ("channel", "Depth FlangeWidth FlangeThickness WebThickness"),
    "IfcLShapeProfileDef": ("l", "Depth Width Thickness Thickness"),
}
_IF_UNSET = {"Width": "Depth", "TopFlangeThickness": "BottomFlangeThickness"}
_STATED = {
    "area_m2": "CrossSectionArea",
    "iy_m4": "MomentOfInertiaY",
    "iz_m4": "MomentOfInertiaZ",
    "j_m4": "TorsionalConstantX",
}
_MATERIAL = {
    "e_pa": "YoungModulus",
    "g_pa": "ShearModulus",
    "poisson": "PoissonRatio",
    "density_kg_m3": "MassDensity",
    "expansion_per_c": "ThermalExpansionCoefficient",
}


class IfcSections:
    def __init__(self, units: Units, omissions: Omissions) -> None:
        self._units, self._omissions = units, omissions
        self.material, self._profile = cache(self._read_material), cache(self._read_profile)

    def of(self, member: Entity, name: str) -> tuple[Stretch, Material]:
        used = get_material(member)
        start = getattr(used, "ForProfileSet", used)
        parts = [
            getattr(each, "MaterialProfiles", [each])
            for each in (start, getattr(used, "ForProfileEndSet", start))
        ]
        if any(len(each) != 1 or not getattr(each[0], "Material", None) for each in parts):
            raise InputError(f'the member "{name}" needs one profile of one material: assign them to it')
        if getattr(used, "CardinalPoint", None) not in (None, 5, 10, 15):
            self._omissions.note("cardinal points off the centroid", name, "taken at the centroid")
        (first,), (last,) = parts
        return Stretch(1, self._profile(first.Profile), self._profile(last.Profile)), self.material(
            first.Material
        )

    def _read_material(self, material: Entity) -> Material:
        values = self._units.values(material)
        stated = {field: values[key] for field, key in _MATERIAL.items() if key in values}
        return completed(stated, [material.Name, material.Category or ""], self._omissions)

    def _read_profile(self, profile: Entity) -> Profile:
        name, values = profile.ProfileName or f"profile {profile.id()}", self._units.values(profile)
        stated: dict[str, Any] = {field: values[key] for field, key in _STATED.items() if values.get(key)}
        if len(stated) == len(_STATED):
            found = Profile(name, 0, 0, 0, 0)
        elif profile.is_a() in _SHAPES:
            shape, keys = _SHAPES[profile.is_a()]
            found = shaped(name, shape, [self._size_m(profile, key) for key in keys.split()], self._omissions)
        else:
            found = catalogued(name, name, self._omissions)
        found = replace(found, **stated)
        direction = getattr(getattr(profile, "Position", None), "RefDirection", None)
        across, up = direction.DirectionRatios if direction else (1, 0)
        if abs(across * up) > 1e-3:
            self._omissions.refuse("profiles set at an angle", name, "turn their members' axes instead")
        return found.turned() if abs(up) > abs(across) else found

    def _size_m(self, profile: Entity, key: str) -> float:
        """A radius gives its diameter."""
        size: float = getattr(profile, key) or getattr(profile, _IF_UNSET.get(key, key))
        return size * self._units("LENGTHUNIT") * (2 if key == "Radius" else 1)
