"""A SAF workbook's members, their hinges, and its surfaces."""

import math
from collections import defaultdict

import numpy as np

from shared.arrays import Floats
from shared.frame.axes import member_axes
from shared.importing.description import RIGID, Bar, Description, Named, Surface, Ties, roll_deg, unused
from shared.importing.omissions import Omissions
from shared.importing.saf.curves import runs_of
from shared.importing.saf.sections import SafSections
from shared.importing.saf.workbook import SafRow, Workbook

_FREEDOMS = ("ux", "uy", "uz", "fix", "fiy", "fiz")


def read_ties(row: SafRow, omissions: Omissions) -> Ties:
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


def coordinates(row: SafRow) -> Floats:
    return np.array([row.number(f"Coordinate {axis}", "m") for axis in "XYZ"])


def read_bars(book: Workbook, model: Description, sections: SafSections, world: Floats) -> Named[list[str]]:
    """Gives the names of each member's straight pieces."""
    members = book.by_name("StructuralCurveMember", "member")
    hinges: dict[str, list[Ties]] = defaultdict(lambda: [RIGID, RIGID])
    for row in book.rows("RelConnectsStructuralMember"):
        ends = {"begin": [0], "end": [1], "both": [0, 1]}.get(row.word("Position"))
        if ends is None:
            raise row.error(f'Position is "{row["Position"]}": write Begin, End or Both')
        for end in ends:
            hinges[members.known(row["Member"])][end] = read_ties(row, model.omissions)
    pieces: Named[list[str]] = Named("member")
    for name, row in members.items():
        runs, (stretches, material) = runs_of(row, model), sections.of(row)
        behaviour, (first, last) = row.word("Behaviour in analysis"), hinges[name]
        if behaviour in ("tensiononly", "compressiononly"):
            model.omissions.note("cables and one-way members", name, "taken as taut, and to act both ways")
        if len(runs) > 1 and row.text("Arbitrary definition"):
            model.omissions.refuse(
                "curved members of varying section", name, "divide them into straight ones"
            )
        pieces[name] = (
            [name] if len(runs) == 1 else [unused(f"{name}/{n + 1}", members) for n in range(len(runs))]
        )
        for piece, run in zip(pieces[name], runs, strict=True):
            ties = (first if run is runs[0] else RIGID, last if run is runs[-1] else RIGID)
            bar = Bar(run, stretches, material, ends=ties, axial=behaviour.endswith("only"))
            model.add_bar(piece, bar)
            axes = _axes(row, model.joints[run[0]], model.span_m(bar), world)
            bar.up, bar.offsets_m = axes[2], _offsets_m(row, bar, model.omissions) @ axes[1:]
    return pieces


def _axes(row: SafRow, start_m: Floats, span_m: Floats, world: Floats) -> Floats:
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


def _offsets_m(row: SafRow, bar: Bar, omissions: Omissions) -> Floats:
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


def read_surfaces(book: Workbook, model: Description, sections: SafSections) -> None:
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
