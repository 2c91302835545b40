"""The size of an IFC file's units."""

import math
from typing import Any

from ifcopenshell.util.unit import get_prefix_multiplier

Entity = Any  # IfcOpenShell gives every entity its attributes at run time

# Powers of length, force, mass and angle, for a kind of unit that a file does not declare.
_DIMENSIONS = {
    "AREAUNIT": (2, 0, 0, 0),
    "MOMENTOFINERTIAUNIT": (4, 0, 0, 0),
    "PRESSUREUNIT": (-2, 1, 0, 0),
    "MASSDENSITYUNIT": (-3, 0, 1, 0),
    "LINEARFORCEUNIT": (-1, 1, 0, 0),
    "PLANARFORCEUNIT": (-2, 1, 0, 0),
    "LINEARSTIFFNESSUNIT": (-1, 1, 0, 0),
    "ROTATIONALSTIFFNESSUNIT": (1, 1, 0, -1),
}
_BASES = ("LENGTHUNIT", "FORCEUNIT", "MASSUNIT", "PLANEANGLEUNIT")
_POWERS = {"SQUARE_METRE": 2, "CUBIC_METRE": 3}


class Units:
    def __init__(self, declared: list[Entity]) -> None:
        self.declared = {unit.UnitType: size_of(unit) for unit in declared if hasattr(unit, "UnitType")}

    def __call__(self, kind: str) -> float:
        """In SI units."""
        if kind in self.declared:
            return self.declared[kind]
        if kind in ("MODULUSOFELASTICITYUNIT", "SHEARMODULUSUNIT"):
            return self("PRESSUREUNIT")
        return math.prod(
            self(base) ** power for base, power in zip(_BASES, _DIMENSIONS.get(kind, ()), strict=False)
        )

    def values(self, holder: Entity) -> dict[str, float]:
        """The numbers among the properties of a material or a profile, in SI units."""
        found = {}
        for each in (each for group in holder.HasProperties for each in group.Properties):
            value = getattr(each, "NominalValue", None)
            if value is not None and type(value.wrappedValue) in (int, float):
                kind = value.is_a().upper().removeprefix("IFC").replace("MEASURE", "UNIT")
                found[each.Name] = value.wrappedValue * (size_of(each.Unit) if each.Unit else self(kind))
        return found


def size_of(unit: Entity) -> float:
    if unit.is_a("IfcDerivedUnit"):
        return float(math.prod(size_of(each.Unit) ** each.Exponent for each in unit.Elements))
    if unit.is_a("IfcConversionBasedUnit"):
        factor = unit.ConversionFactor
        return float(factor.ValueComponent.wrappedValue * size_of(factor.UnitComponent))
    if not unit.is_a("IfcSIUnit"):
        return 1.0
    # The standard's square millimetre is MILLI SQUARE_METRE. ETABS writes MICRO, and NANO for the cube.
    power = 1 if unit.Prefix in ("MICRO", "NANO") else _POWERS.get(unit.Name, 1)
    return float(get_prefix_multiplier(unit.Prefix) ** power * (1e-3 if unit.Name == "GRAM" else 1))
