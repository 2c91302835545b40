"""SAP2000's text export (.s2k and .$2k), which CSiBridge shares.

Its local axes 1, 2 and 3 are a member's x, z and -y.
"""

import re
from pathlib import Path

from shared.errors import InputError
from shared.importing.description import Description
from shared.importing.sap.frames import read_areas, read_frames
from shared.importing.sap.joints import Joints
from shared.importing.sap.links import read_links
from shared.importing.sap.masses import read_masses
from shared.importing.sap.properties import SapSections
from shared.importing.sap.tables import Export
from shared.site import Plane

_PLANES: dict[str, Plane | None] = {
    "UX UY UZ RX RY RZ": None,
    "UX UZ RY": "xz",
    "UY UZ RX": "yz",
    "UX UY RZ": "xy",
    "UZ RX RY": "grid",
}
_TRUSSES: dict[str, Plane | None] = {"UX UY UZ": None, "UX UZ": "xz", "UY UZ": "yz", "UX UY": "xy"}

# For each table: the field that names its objects, what they are, and what becomes of them.
_NOTED = {
    "CONNECTIVITY - TENDON": ("Tendon", "tendons", "left out"),
    "JOINT PANEL ZONE ASSIGNMENTS": ("Joint", "panel zones", "taken as rigid"),
    "FRAME TENSION AND COMPRESSION LIMITS": ("Frame", "members with a force limit", "taken to act both ways"),
}
_ASSIGNMENTS = re.compile("(JOINT|FRAME|AREA|LINK|CABLE) .*ASSIGNMENTS|AREA OVERWRITES")
# Those that are read, or that change no linear mode.
_UNDERSTOOD = re.compile(
    "SECTION|RELEASE ASSIGNMENTS [12]|RESTRAINT|CONSTRAINT|SPRING ASSIGNMENTS 1|ADDED MASS|LOCAL AXES|"
    "INSERTION POINT|OFFSET ALONG|AUTO MESH|MERGE NUMBER|PROPERTY ASSIGNMENTS|OUTPUT|PATTERN|HINGE|SKEW|"
    "TEMPERATURE"
)


def read(path: Path) -> Description:
    export = Export(path)
    model = Description("SAP2000", export.length_unit)
    joints, properties = Joints(export, model), SapSections(export, model.omissions)
    read_frames(export, model, joints, properties)
    read_areas(export, model, joints, properties)
    joints.read_supports()
    joints.read_constraints()
    read_links(export, model, joints)
    joints.divide_frames()
    read_masses(export, model, joints, properties)
    _read_freedoms(export, model)
    _report_the_rest(export, model)
    return model


def _read_freedoms(export: Export, model: Description) -> None:
    for row in export.rows("ACTIVE DEGREES OF FREEDOM"):
        active = " ".join(key for key in ("UX", "UY", "UZ", "RX", "RY", "RZ") if row.yes(key, "yes"))
        if active in _TRUSSES:
            for name, bar in model.bars.items():
                bar.axial = True
                model.omissions.note("members of a model without rotations", name, "pinned at both ends")
        elif active not in _PLANES:
            raise InputError(f"it is analysed in {active or 'nothing'} alone: choose a space or plane frame")
        model.plane = (_PLANES | _TRUSSES)[active]


def _report_the_rest(export: Export, model: Description) -> None:
    for name in export.by("CONNECTIVITY - SOLID", "Solid"):
        model.omissions.refuse("solids", name, "replace them with members or springs")
    for table in export.names():
        if table in _NOTED:
            key, kind, treatment = _NOTED[table]
            for name in export.by(table, key):
                model.omissions.note(kind, name, treatment)
        elif _ASSIGNMENTS.match(table) and not _UNDERSTOOD.search(table):
            for name in export.by(table, table.split()[0]):
                kind = f'rows of the table "{table.capitalize()}"'
                if re.search("SPRING|FOUNDATION|RELEASE", table):
                    model.omissions.refuse(
                        kind, name, "replace them with simple springs at joints or end releases"
                    )
                else:
                    model.omissions.note(kind, name)
