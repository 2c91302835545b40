"""A SAF workbook's members, their hinges, and its surfaces."""

import math
from collections import defaultdict

import numpy as np

from shared.arrays import Floats
from shared.frame.axes import member_axes
from shared.importing.description import RIGID, Bar, Description, Surface, Ties, roll_deg
from shared.importing.omissions import Omissions
from shared.importing.saf.sections import Sections
from shared.importing.saf.workbook import Record, Workbook

_FREEDOMS = ("ux", "uy", "uz", "fix", "fiy", "fiz")


def read_ties(row: Record, omissions: Omissions) -> Ties:
    """Of a support, a hinge or a link."""
    ties = []
    for freedom in _FREEDOMS:
        word = row.word(freedom)
        if word.endswith("only") or word == "nonlinear":
            omissions.note("one-way and nonlinear supports and hinges", row["Name"], "taken as linear")
        if word.startswith("flexible") or word == "nonlinear":
            turns = freedom.startswith("fi")
            ties.append(row.number(f"Stiffness {freedom.removeprefix('u')}", "mnm/rad" if turns else "mn/m"))
        elif word in ("free", "rigid") or word.endswith("only"):
            ties.append(0 if word == "free" else math.inf)
        else:
            raise row.error(f'{freedom} is "{row[freedom]}": write Rigid, Free or Flexible')
    return tuple(ties)


def coordinates(row: Record) -> Floats:
    return np.array([row.number(f"Coordinate {axis}", "m") for axis in "XYZ"])


def read_bars(book: Workbook, model: Description, sections: Sections, world: Floats) -> None:
    members = book.by_name("StructuralCurveMember", "member")
    hinges: dict[str, list[Ties]] = defaultdict(lambda: [RIGID, RIGID])
    for row in book.rows("RelConnectsStructuralMember"):
        ends = {"begin": [0], "end": [1], "both": [0, 1]}.get(row.word("Position"))
        if ends is None:
            raise row.error(f'Position is "{row["Position"]}": write Begin, End or Both')
        for end in ends:
            hinges[members.known(row["Member"])][end] = read_ties(row, model.omissions)
    for name, row in members.items():
        nodes = row.items("Nodes") or [row["Begin node"], row["End node"]]
        if not _is_straight(model, nodes):
            model.omissions.refuse("curved and kinked members", name, "divide them into straight ones")
        inner = {model.joints.known(node): None for node in (*nodes, *row.items("Internal nodes"))}
        path = [nodes[0], *(node for node in inner if node not in (nodes[0], nodes[-1])), nodes[-1]]
        behaviour, (first, last) = row.word("Behaviour in analysis"), hinges[name]
        if behaviour in ("tensiononly", "compressiononly"):
            model.omissions.note("cables and one-way members", name, "taken as taut, and to act both ways")
        bar = Bar(path, *sections.of(row), ends=(first, last), axial=behaviour.endswith("only"))
        model.add_bar(name, bar)
        axes = _axes(row, model.joints[path[0]], model.span_m(bar), world)
        bar.up, bar.offsets_m = axes[2], _offsets_m(row, bar, model.omissions) @ axes[1:]


def _is_straight(model: Description, nodes: list[str]) -> bool:
    steps_m = np.diff([model.joints[node] for node in nodes], axis=0)
    return bool(np.linalg.norm(steps_m, axis=1).sum() <= (1 + 1e-6) * np.linalg.norm(steps_m.sum(axis=0)))


def _axes(row: Record, start_m: Floats, span_m: Floats, world: Floats) -> Floats:
    """Its y or its z leans towards a vector or a point, and both are then turned about x."""
    system = row.word("LCS")
    if system not in ("ybyvector", "zbyvector", "ybypoint", "zbypoint"):
        raise row.error(f'LCS is "{row["LCS"]}": write y or z, by vector or by point')
    towards = world @ coordinates(row) - (start_m if system.endswith("point") else 0)
    across = np.cross(span_m, towards)
    if np.linalg.norm(across) <= 1e-6 * np.linalg.norm(span_m) * np.linalg.norm(towards):
        up = None  # it points along the member, and so says nothing
    else:
        up = across if system.startswith("y") else towards
    return member_axes(span_m, roll_deg(span_m, up) + row.number("LCS Rotation", "deg", 0))


def _offsets_m(row: Record, bar: Bar, omissions: Omissions) -> Floats:
    """The y and z of the centroid at each end. The nodes lie on the section's system line."""
    line, offsets_m = row.word("System line"), np.zeros((2, 2))
    across, up = (
        (1 + (high in line) - (low in line)) / 2 for low, high in (("left", "right"), ("bottom", "top"))
    )
    for end, (word, profile) in enumerate((("Beg", bar.stretches[0].first), ("End", bar.stretches[-1].last))):
        for at, axis in enumerate("yz"):
            before_version_2 = row.number(f"Eccentricity e{axis}", "mm", 0)
            offsets_m[end, at] = row.number(
                f"Analysis {axis} Eccentricity of {word} Node", "mm", before_version_2
            )
        offsets_m[end] -= profile.point_m(across, up) * [across != 0.5, up != 0.5]
        if (across, up) != (0.5, 0.5) and not any(profile.faces_m):
            omissions.note("system lines of sections without sizes", row["Name"], "taken at the centroid")
    return offsets_m


def read_surfaces(book: Workbook, model: Description, sections: Sections) -> None:
    for row in book.rows("StructuralSurfaceMember"):
        material = sections.material(row["Material"])
        surface = Surface([model.joints.known(node) for node in row.items("Nodes")], material=material)
        if len(surface.corners) < 3 or set(map(str.casefold, row.items("Edges"))) - {"line"}:
            model.omissions.refuse("surfaces with curved edges", row["Name"], "give them straight ones")
        elif row.word("Thickness type") not in ("", "constant"):
            model.omissions.refuse("surfaces of varying thickness", row["Name"], "give each one thickness")
        else:
            surface.thickness_m = row.number("Thickness", "mm")
            surface.bending_thickness_m = surface.thickness_m * (
                row.word("Behavior in analysis") != "membrane"
            )
            surface.kg = material.density_kg_m3 * surface.thickness_m * model.area_m2(surface)
        model.surfaces.add(row["Name"], surface)
    for row in book.rows("StructuralSurfaceActionDistri"):  # load panels
        if corners := [node for node in row.items("Nodes") if node in model.joints]:
            model.surfaces.setdefault(row["Name"], Surface(corners))
