"""Permanent loads, as mass. IFC has no mass source."""

from itertools import pairwise

import numpy as np

from shared.importing.description import Description, trapezoid
from shared.importing.ifc.units import Entity, Units
from shared.units import G_M_S2

_PERMANENT = ("PERMANENT_G", "DEAD_LOAD_G", "COMPLETION_G1")


def read_loads(actions: list[Entity], names: dict[int, str], units: Units, model: Description) -> None:
    for action in actions:
        groups = [each.RelatingGroup for each in action.HasAssignments if each.is_a("IfcRelAssignsToGroup")]
        kinds = {getattr(group, key, None) for group in groups for key in ("ActionType", "ActionSource")}
        name = action.Name or f"no. {action.id()}"
        if not kinds.isdisjoint(_PERMANENT):
            item = next((each.RelatingElement for each in action.AssignedToStructuralItem), None)
            if not (item and item.id() in names and _carried(action, item, names[item.id()], units, model)):
                remedy = "put them on joints, members or whole surfaces, in global axes"
                model.omissions.refuse("permanent loads that cannot be placed", name, remedy)
        elif kinds <= {None, "NOTDEFINED", "USERDEFINED"}:
            model.omissions.note(
                "loads of no stated kind", name, "left out: add any that are permanent as mass"
            )


def _carried(action: Entity, item: Entity, name: str, units: Units, model: Description) -> bool:
    load, local = action.AppliedLoad, action.GlobalOrLocal == "LOCAL_COORDS"
    projected = getattr(action, "ProjectedOrTrue", None) == "PROJECTED_LENGTH"
    if item.is_a("IfcStructuralPointConnection") and load.is_a("IfcStructuralLoadSingleForce") and not local:
        model.masses_kg[name] -= (load.ForceZ or 0) * units("FORCEUNIT") / G_M_S2
    elif item.is_a("IfcStructuralSurfaceMember") and load.is_a("IfcStructuralLoadPlanarForce") and not local:
        surface = model.surfaces[name]
        area_m2 = abs(model.facing_m2(surface)[2]) if projected else model.area_m2(surface)
        surface.kg -= (load.PlanarForceZ or 0) * units("PLANARFORCEUNIT") * area_m2 / G_M_S2
    elif item.is_a("IfcStructuralCurveMember") and name in model.bars:
        bar = model.bars[name]
        axes, length_m = model.axes(bar), model.length_m(bar)
        down = -(axes if local else np.eye(3))[:, 2] / G_M_S2 * (np.hypot(*axes[0, :2]) if projected else 1)
        loads, places = [load, load], [0.0, 1.0]
        if load.is_a("IfcStructuralLoadConfiguration"):
            loads, places = load.Values, [at[0] * units("LENGTHUNIT") / length_m for at in load.Locations]
        if not all(each.is_a("IfcStructuralLoadLinearForce") for each in loads):
            return False
        forces = [[getattr(each, f"LinearForce{axis}") or 0 for axis in "XYZ"] for each in loads]
        for shares, kg_m in zip(
            pairwise(places), pairwise(forces @ down * units("LINEARFORCEUNIT")), strict=True
        ):
            total, centre = trapezoid(*shares, *kg_m)
            model.carry(name, total * length_m, centre)
    else:
        return bool(
            load.is_a("IfcStructuralLoadTemperature") or load.is_a("IfcStructuralLoadSingleDisplacement")
        )
    return True
