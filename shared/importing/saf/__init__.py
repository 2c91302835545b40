"""A workbook in the Structural Analysis Format, which SCIA Engineer, RFEM, AxisVM and others export."""

from pathlib import Path

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.importing.description import RIGID, SAME_PLACE_M, Description, Named
from shared.importing.meeting import join_crossings
from shared.importing.saf.loads import read_loads
from shared.importing.saf.members import coordinates, read_bars, read_surfaces, read_ties
from shared.importing.saf.sections import SafSections
from shared.importing.saf.workbook import Workbook

# Turns that bring each vertical axis to z.
_WORLDS = {
    "zvertical": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "yvertical": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "xvertical": ((0, 1, 0), (0, 0, 1), (1, 0, 0)),
    "minuszvertical": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "minusyvertical": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "minusxvertical": ((0, 1, 0), (0, 0, -1), (-1, 0, 0)),
}
_SPREAD = ("supports along lines and surfaces", "give them at nodes")
_REFUSED = {
    "StructuralEdgeConnection": _SPREAD,
    "StructuralCurveConnection": _SPREAD,
    "StructuralSurfaceConnection": _SPREAD,
    "StructuralCurveMemberRib": ("ribs", "make them members"),
    "RelConnectsRigidMember": ("rigid connections along lines", "replace them with rigid links"),
}
_NOTED = {
    "StructuralSurfaceMemberOpening": ("openings", "taken as filled"),
    "StructuralSurfaceMemberRegion": ("regions of surfaces", "given their surface's thickness"),
    "RelConnectsSurfaceEdge": ("hinges along edges", "left out"),
    "StructuralProxyElement": ("solids", "left out, as they take no part in an analysis"),
}


def read(path: Path) -> Description:
    book = Workbook(path)
    model = Description("SAF", "ft" if book.imperial else "m")
    world = _world(book, model)
    for row in book.rows("StructuralPointConnection"):
        model.joints.add(row["Name"], world @ coordinates(row))
    sections = SafSections(book, model.omissions)
    joints, pieces = len(model.joints), read_bars(book, model, sections, world)
    model.counts = joints, len(pieces)
    read_surfaces(book, model, sections)
    _read_connections(book, model, world, pieces)
    for sheets, report in ((_REFUSED, model.omissions.refuse), (_NOTED, model.omissions.note)):
        for sheet, (kind, words) in sheets.items():
            for row in book.rows(sheet):
                report(kind, row["Name"], words)
    model.omissions.stop_if_refused()  # loads may lie on what was refused
    read_loads(book, model, world, pieces)
    return model


def _world(book: Workbook, model: Description) -> Floats:
    vertical = book.model.get("globalcoordinatesystem", "")
    if vertical not in _WORLDS:
        raise InputError('the sheet "Model" names no vertical axis: fill in its "Global coordinate system"')
    if vertical != "zvertical":
        model.omissions.note("axes in which z is not up", "global", "turned, so that z points up")
    return np.array(_WORLDS[vertical], float)


def _read_connections(book: Workbook, model: Description, world: Floats, pieces: Named[list[str]]) -> None:
    omissions = model.omissions
    for row in book.rows("StructuralPointSupport"):
        if row.text("Node") and row.word("Coordinate system") != "local":
            model.support(row["Node"], read_ties(row, omissions), world.T)
        else:
            remedy = "give them at nodes, in global axes"
            omissions.refuse("supports on members or in local axes", row["Name"], remedy)
    for row in book.rows("RelConnectsRigidLink"):
        if row.word("Hinge position") in ("", "none") or read_ties(row, omissions) == RIGID:
            model.bodies[row["Name"]] = [model.joints.known(node.strip()) for node in row["Nodes"].split(";")]
        else:
            omissions.refuse("rigid links with hinges", row["Name"], "replace them with stiff members")
    for row in book.rows("RelConnectsRigidCross"):
        join_crossings(
            model,
            [bar for name in row["1D Members"].split(";") for bar in pieces[name.strip()]],
            SAME_PLACE_M,
        )
        if row.word("Type") != "fixed":
            omissions.note("hinged crossings", row["Name"], "taken as rigid")
