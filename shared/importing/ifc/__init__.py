"""An IFC4 structural analysis model, read by IfcOpenShell."""

import re
from pathlib import Path

import ifcopenshell

from shared.errors import InputError
from shared.importing.description import Description
from shared.importing.ifc.loads import read_loads
from shared.importing.ifc.members import read_bar, read_surface
from shared.importing.ifc.sections import IfcSections
from shared.importing.ifc.topology import Topology, condition_axes, item_axes, names_of, shape_of
from shared.importing.ifc.units import Entity, Units

_LENGTH_UNITS = {0.001: "mm", 0.01: "cm", 0.0254: "in", 0.3048: "ft"}
LONGEST_HEADER = 2**18  # bytes
DENSEST_T_M3 = 25.0  # no material is denser, and none that carries load has so few kg/m³


def read(path: Path) -> Description:
    _check_wrapping(path.read_bytes())
    try:
        ifcopenshell.get_log()  # empties it
        file = ifcopenshell.open(path)
        # The parser passes over what it cannot read, which may be a hinge or a support.
        if fault := re.search(r"\[error\] \[.*?\] (.*)", ifcopenshell.get_log()):
            raise ValueError(fault[1])
        return _read(file)
    except (ifcopenshell.Error, RuntimeError, AttributeError, TypeError, LookupError, ValueError) as error:
        # An entity that lacks what the schema demands shows only when it is used.
        raise InputError(f"it is not well-formed IFC ({error}): export it again") from error


def _check_wrapping(text: bytes) -> None:
    if b"END-ISO-10303-21" not in text[-4096:]:
        raise InputError("it is cut short, or is not plain IFC text: export or copy it again")
    # IfcOpenShell takes the schema's name on trust, and crashes the process if it is no list of text.
    header = re.sub(rb"(?s)('[^']*')|/\*.*?(?:\*/|\Z)|\s+", rb"\1", text[:LONGEST_HEADER])
    if not re.search(rb";FILE_SCHEMA\(\('[^']*'(,'[^']*')*\)\);", header):
        raise InputError("its header has no well-formed FILE_SCHEMA(('IFC4')) line: export it again")


def _read(file: Entity) -> Description:
    points, curves, surfaces = _items(file)
    assigned = file.by_type("IfcProject")[0].UnitsInContext
    units = Units(assigned.Units if assigned else [])
    model = Description("IFC", _LENGTH_UNITS.get(round(units("LENGTHUNIT"), 6), "m"))
    model.counts = len(points), len(curves)
    _mend_units(file, units, model)
    topology, sections = Topology(units, model), IfcSections(units, model.omissions)
    names = names_of(points) | names_of(curves) | names_of(surfaces)
    for item in points:
        joint = topology.add_joint(names[item.id()], topology.point_m(item, shape_of(item)))
        topology.joints[item.id()] = joint
        if item.AppliedCondition:
            model.support(
                joint, topology.ties(item.AppliedCondition, 0), condition_axes(item) @ item_axes(item)
            )
    for item in curves:
        read_bar(item, names[item.id()], topology, sections)
    for item in surfaces:
        read_surface(item, names[item.id()], topology, sections)
    for kind in ("Curve", "Surface"):
        for item in file.by_type(f"IfcStructural{kind}Connection"):
            name = item.Name or f"no. {item.id()}"
            if item.AppliedCondition:
                model.omissions.refuse("supports along lines and surfaces", name, "give them at joints")
            else:
                model.omissions.note(
                    "connections along edges", name, "left out, as surfaces are joined at corners"
                )
    read_loads(file.by_type("IfcStructuralAction"), names | topology.joints, units, model)
    return model


def _items(file: Entity) -> list[list[Entity]]:
    """Its point connections, curve members and surface members."""
    items = [
        file.by_type(f"IfcStructural{kind}") for kind in ("PointConnection", "CurveMember", "SurfaceMember")
    ]
    if not any(items):
        raise InputError(
            "it holds no structural analysis model: export that view, not the building's geometry"
        )
    if file.schema == "IFC2X3":
        raise InputError("it is IFC 2x3, and only IFC4 and later can be read: export it as IFC4")
    analyses = [
        each
        for each in file.by_type("IfcStructuralAnalysisModel")
        if each.IsGroupedBy and not each.Decomposes
    ]
    if len(analyses) > 1:
        raise InputError(f"it holds {len(analyses)} analysis models: export only the one to be monitored")
    return items


def _mend_units(file: Entity, units: Units, model: Description) -> None:
    """A file that declares its metre alone is in kg and N by the standard, but often in tonnes and kN."""
    densities = [units.values(material).get("MassDensity", 0) for material in file.by_type("IfcMaterial")]
    geometric = set(units.declared) <= {"LENGTHUNIT", "PLANEANGLEUNIT", "AREAUNIT", "VOLUMEUNIT"}
    if geometric and 0 < max(densities, default=0) < DENSEST_T_M3:
        units.declared |= {"MASSUNIT": 1e3, "FORCEUNIT": 1e3}
        for kind in ("mass", "force"):
            model.omissions.note("undeclared units", kind, "taken as tonnes and kN, as the densities suggest")
