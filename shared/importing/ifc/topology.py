"""Where an IFC file's items lie, and the joints at those places."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from ifcopenshell.util.placement import get_axis2placement, get_local_placement

from shared.arrays import Floats
from shared.importing.description import SAME_PLACE_M, Description, Ties
from shared.importing.ifc.units import Entity, Units

_STIFFNESSES = [f"{kind}Stiffness{axis}" for kind in ("Translational", "Rotational") for axis in "XYZ"]


class Topology:
    def __init__(self, units: Units, model: Description) -> None:
        self.units, self.model = units, model
        self.joints: dict[int, str] = {}  # by the number of their entity
        self._places: dict[tuple[float, ...], str] = {}

    def point_m(self, item: Entity, vertex: Entity) -> Floats:
        point = get_local_placement(item.ObjectPlacement) @ [*vertex.VertexGeometry.Coordinates, 1]
        point_m: Floats = point[:3] * self.units("LENGTHUNIT")
        return point_m

    def add_joint(self, name: str, point_m: Floats) -> str:
        name = self.model.add_joint(name, point_m)
        self._places.setdefault(_place(point_m), name)
        return name

    def joint_at(self, point_m: Floats, name_if_new: str) -> str:
        return self._places.get(_place(point_m)) or self.add_joint(name_if_new, point_m)

    def ties(self, condition: Entity, unstated: float) -> Ties:
        """A stiffness is true for rigid, false for free, or a number. Some programs write -1 for rigid."""
        ties = []
        for key in _STIFFNESSES:
            value = getattr(getattr(condition, key), "wrappedValue", None)
            unit = self.units("LINEARSTIFFNESSUNIT" if key.startswith("T") else "ROTATIONALSTIFFNESSUNIT")
            ties.append(
                unstated if value is None else math.inf if value is True or value < 0 else value * unit
            )
        return tuple(ties)


def shape_of(item: Entity) -> Entity:
    """Its vertex, edge or face."""
    shapes = item.Representation.Representations
    return [shape for shape in shapes if shape.is_a("IfcTopologyRepresentation")].pop().Items[0]


def ends_of(edge: Entity) -> list[Entity]:
    if edge.is_a("IfcOrientedEdge"):
        return ends_of(edge.EdgeElement)[:: 1 if edge.Orientation else -1]
    return [edge.EdgeStart, edge.EdgeEnd]


def is_straight(edge: Entity) -> bool:
    curve = getattr(getattr(edge, "EdgeElement", edge), "EdgeGeometry", None)
    return not curve or curve.is_a("IfcLine") or len(getattr(curve, "Points", ())) == 2


def item_axes(item: Entity) -> Floats:
    """In rows."""
    axes: Floats = get_local_placement(item.ObjectPlacement)[:3, :3].T
    return axes


def condition_axes(holder: Entity) -> Floats:
    """In rows, and in terms of the axes of the item that has the condition."""
    system = holder.ConditionCoordinateSystem
    return get_axis2placement(system)[:3, :3].T if system else np.eye(3)


def names_of(items: Sequence[Entity]) -> dict[int, str]:
    """IFC lets names be absent or repeated: such an item takes its number in the file too."""
    given = {item.id(): (item.Name or "").strip() for item in items}
    counts = Counter(given.values())
    return {
        at: name if name and counts[name] == 1 else f"{name} no. {at}".strip() for at, name in given.items()
    }


def _place(point_m: Floats) -> tuple[float, ...]:
    return tuple(np.round(point_m / SAME_PLACE_M))
