"""Links, by their linear effective stiffness, which is what SAP2000's modal analysis uses too."""

import math

import numpy as np

from shared.arrays import Floats
from shared.frame.axes import member_axes
from shared.importing.description import Coupling, Description, Named
from shared.importing.sap.joints import Joints, spring_units
from shared.importing.sap.tables import Export, Fields

_FREEDOMS = ("u1", "u3", "u2", "r1", "r3", "r2")  # in the order of a member's own
FIXED_N_M = 1e13  # a link to the ground this stiff stands for a fixed support


def read_links(export: Export, model: Description, joints: Joints) -> None:
    general: Named[Fields] = Named("link property")
    general.update(export.by("LINK PROPERTY DEFINITIONS 01 - GENERAL", "Link"))
    assigned: Named[Fields] = Named("property of the link")
    assigned.update(export.by("LINK PROPERTY ASSIGNMENTS", "Link"))
    turns, stiffnesses = export.by("LINK LOCAL AXES ASSIGNMENTS 1 - TYPICAL", "Link"), _stiffnesses(export)
    for name, row in export.by("CONNECTIVITY - LINK", "Link").items():
        kind = assigned[name]["LinkProp"]
        ties = stiffnesses.get(general.known(kind), np.zeros(6)) * assigned[name].number("PropMod", 1)
        first, second = (joints.name(row, key if key in row else "JointI") for key in ("JointI", "JointJ"))
        turn = turns.get(name)
        if np.isnan(ties).any():
            model.omissions.refuse("links with coupled freedoms", name, "give each freedom one stiffness")
            continue
        if turn and turn.yes("AdvanceAxes") and any(len(set(three)) > 1 for three in ties.reshape(2, 3)):
            model.omissions.refuse(
                "links with advanced local axes", name, "give their axes by an angle alone"
            )
            continue
        span_m = model.joints[second] - model.joints[first]
        axes = member_axes(
            span_m if np.linalg.norm(span_m) > 2e-3 else [0, 0, 1], turn.number("Angle", 0) if turn else 0
        )
        if general[kind].word("LinkType", "linear") != "linear":
            model.omissions.note("nonlinear links", name, "taken at their effective stiffness")
        if row["JointI"] == (row["JointJ"] if "JointJ" in row else row["JointI"]):
            model.support(first, tuple(np.where(ties < FIXED_N_M, ties, math.inf)), axes)
        elif first != second:
            model.couplings.add(name, Coupling((first, second), tuple(ties), axes))
        kg = general[kind].number("Mass", 0) * export.kg
        for joint in (first, second):
            model.masses_kg[joint] += kg / 2
        model.omissions.note("links", name, "made supports, rigid bodies, or short members on springs", kg)


def _stiffnesses(export: Export) -> dict[str, Floats]:
    """Of each link property. One that couples its freedoms has NaNs."""
    found: dict[str, Floats] = {}
    for table in export.names("LINK PROPERTY DEFINITIONS"):
        for row in export.rows(table):
            if "DOF" in row:
                ties = found.setdefault(row["Link"], np.zeros(6))
                key = "TransKE" if row.word("DOF").startswith("u") else "RotKE"
                if row.word("DOF") in _FREEDOMS and (row.yes("Fixed") or key in row):
                    at = _FREEDOMS.index(row.word("DOF"))
                    ties[at] = math.inf if row.yes("Fixed") else row.number(key) * spring_units(export)[at]
                elif "Point" not in row:  # the further points of a curve say nothing of it
                    ties[:] = math.nan
    return found
