"""An IFC file's curve members and surface members."""

import math
from typing import NamedTuple

import numpy as np
from ifcopenshell.util.element import get_material

from shared.arrays import Floats
from shared.frame.axes import member_axes
from shared.importing.description import RIGID, SAME_PLACE_M, Bar, Surface, Ties, roll_deg, turn_ties
from shared.importing.ifc.sections import IfcSections
from shared.importing.ifc.topology import Topology, condition_axes, ends_of, is_straight, item_axes, shape_of
from shared.importing.ifc.units import Entity

_ONE_WAY = ("CABLE", "TENSION_MEMBER", "COMPRESSION_MEMBER")


class Meeting(NamedTuple):
    along_m: float
    joint: str
    ties: Ties = RIGID
    eccentric: bool = False


def read_bar(item: Entity, name: str, topology: Topology, sections: IfcSections) -> None:
    model, edge = topology.model, shape_of(item)
    if not is_straight(edge):
        model.omissions.refuse("curved members", name, "divide them into straight ones")
    tips_m = np.array([topology.point_m(item, vertex) for vertex in ends_of(edge)])
    span_m = tips_m[1] - tips_m[0]
    length_m = float(np.linalg.norm(span_m))
    if length_m < SAME_PLACE_M:
        model.omissions.refuse("members of no length", name, "remove them")
        return
    up = np.array(item.Axis.DirectionRatios) @ item_axes(item) if item.Axis else None
    met = _meetings(item, name, tips_m[0], member_axes(span_m, roll_deg(span_m, up)), topology)
    ends = []
    for end, tip_m in enumerate(tips_m):
        inside_m = (length_m - met[-1].along_m if end else met[0].along_m) if met else math.inf
        if met and inside_m < (length_m / 4 if met[-end].eccentric else 2 * SAME_PLACE_M):
            ends.append(met.pop(-end))
        else:  # it runs on past its last connection
            ends.append(Meeting(0, topology.joint_at(tip_m, f"{name} {'end' if end else 'start'}")))
    if any(meeting.ties != RIGID for meeting in met):
        model.omissions.refuse("members with a hinge on their way", name, "put the hinge on a member's end")
    if item.PredefinedType in _ONE_WAY:
        model.omissions.note("cables and one-way members", name, "taken as taut, and to act both ways")

    stretch, material = sections.of(item, name)
    first, last = ends
    bar = Bar([each.joint for each in (first, *met, last)], [stretch], material, up, (first.ties, last.ties))
    bar.offsets_m = tips_m - [model.joints[first.joint], model.joints[last.joint]]
    bar.axial = item.PredefinedType in ("PIN_JOINED_MEMBER", *_ONE_WAY)
    model.add_bar(name, bar)


def _meetings(item: Entity, name: str, start_m: Floats, axes: Floats, topology: Topology) -> list[Meeting]:
    """With its point connections, from its start to its end."""
    model, met = topology.model, []
    for relation in item.ConnectedBy:
        if joint := topology.joints.get(relation.RelatedStructuralConnection.id()):
            stated = (
                topology.ties(relation.AppliedCondition, math.inf) if relation.AppliedCondition else RIGID
            )
            # The standard measures these axes from the member's, but some programs repeat the member's own.
            own = condition_axes(relation)
            ties = stated if np.allclose(own, axes, atol=1e-3) else turn_ties(stated, own)
            if ties is None:
                model.omissions.refuse("skew hinges", name, "give them in their members' axes")
            along_m = float((model.joints[joint] - start_m) @ axes[0])
            met.append(
                Meeting(along_m, joint, ties or RIGID, relation.is_a("IfcRelConnectsWithEccentricity"))
            )
    return sorted(met)


def read_surface(item: Entity, name: str, topology: Topology, sections: IfcSections) -> None:
    model = topology.model
    outer, *openings = sorted(shape_of(item).Bounds, key=lambda bound: not bound.is_a("IfcFaceOuterBound"))
    corners = [
        topology.joint_at(topology.point_m(item, ends_of(edge)[0]), f"{name} corner")
        for edge in outer.Bound.EdgeList
    ]
    if openings:
        model.omissions.note("surfaces with openings", name, "taken as whole")
    surface = model.surfaces[name] = Surface(list(dict.fromkeys(corners)))
    used = get_material(item, should_skip_usage=True)
    layers = sorted(getattr(used, "MaterialLayers", ()), key=lambda layer: layer.LayerThickness)
    if thickness := item.Thickness or sum(layer.LayerThickness for layer in layers):
        thickness_m = thickness * topology.units("LENGTHUNIT")
        surface.material = sections.material(layers[-1].Material if layers else used)
        surface.thickness_m = thickness_m * (item.PredefinedType != "BENDING_ELEMENT")
        surface.bending_thickness_m = thickness_m * (item.PredefinedType != "MEMBRANE_ELEMENT")
        surface.kg = surface.material.density_kg_m3 * thickness_m * model.area_m2(surface)
