"""Permanent loads, as mass. SAF has no mass source."""

import numpy as np

from shared.arrays import Floats
from shared.importing.description import Description, Named, trapezoid
from shared.importing.saf.workbook import SafRow, Workbook
from shared.units import G_M_S2

_SHEETS = [f"Structural{on}Action{free}" for on in ("Point", "Curve", "Surface") for free in ("", "Free")]


def read_loads(book: Workbook, model: Description, world: Floats, pieces: Named[list[str]]) -> None:
    cases = book.by_name("StructuralLoadCase", "load case")
    for sheet in _SHEETS:
        for row in book.rows(sheet):
            case = cases[row["Load case"]]
            permanent = case.word("Action type") == "permanent" and case.word("Load type") != "prestress"
            if permanent and (sheet.endswith("Free") or not _carried(row, sheet, model, world, pieces)):
                remedy = "put them on nodes, straight members or whole surfaces, in global axes"
                model.omissions.refuse("permanent loads that cannot be placed", row["Name"], remedy)


def _carried(row: SafRow, sheet: str, model: Description, world: Floats, pieces: Named[list[str]]) -> bool:
    local, projected = row.word("Coordinate system") == "local", row.word("Location") == "projection"
    down = -world[2] / G_M_S2  # turns a force in the file's axes into kg
    if name := row.text("Member") or row.text("Reference member"):
        length_m = sum(model.length_m(model.bars[piece]) for piece in pieces[name])
        whole = (
            _share(row, "Start point", length_m) == 0 and (_share(row, "End point", length_m) or 1) > 0.999
        )
        if len(pieces[name]) > 1 and not (whole and row.word("Distribution") == "uniform"):
            return False
        for piece in pieces[name]:
            _carry_on_bar(row, sheet, piece, model, world)
    elif row.text("Reference node") and not local:
        model.masses_kg[model.joints.known(row["Reference node"])] += down @ _force(row, "", "kn")
    elif sheet == "StructuralSurfaceAction" and not row.text("2D Member Region"):
        surface = model.surfaces[row.text("2D Member Distribution") or row["2D Member"]]
        force, plan_m2 = _force(row, "", "kn/m2"), abs(model.facing_m2(surface)[2])
        if local:  # a surface's z points upwards
            surface.kg -= force[2] * plan_m2 / G_M_S2
            return not force[:2].any()
        surface.kg += float(down @ force) * (plan_m2 if projected else model.area_m2(surface))
    else:
        return False
    return True


def _carry_on_bar(row: SafRow, sheet: str, name: str, model: Description, world: Floats) -> None:
    bar = model.bars[name]
    axes, length_m = model.axes(bar), model.length_m(bar)
    down = -(axes[:, 2] if row.word("Coordinate system") == "local" else world[2]) / G_M_S2
    if sheet == "StructuralPointAction":
        first, step = (_share(row, column, length_m) for column in ("Position x", "Delta x"))
        count = max(row.number("Repeat (n)", "", 1), 1)
        kg, centre = count * float(down @ _force(row, "", "kn")), first + step * (count - 1) / 2
    else:
        ends = (" 1", " 2" if row.word("Distribution").startswith("trapez") else " 1")
        at_start, at_end = (float(down @ _force(row, each, "kn/m")) for each in ends)
        start, end = _share(row, "Start point", length_m), _share(row, "End point", length_m) or 1
        kg_m, centre = trapezoid(start, min(end, 1), at_start, at_end)
        kg = kg_m * length_m * (np.hypot(*axes[0, :2]) if row.word("Location") == "projection" else 1)
    model.carry(name, kg, 1 - centre if row.word("Origin") == "fromend" else centre)


def _force(row: SafRow, end: str, metric: str) -> Floats:
    if (direction := row.word("Direction")) in ("x", "y", "z"):
        return np.array([row.number(f"Value{end}", metric) * (axis == direction) for axis in "xyz"])
    if len(vector := row.numbers(f"Vector{end} (X;Y;Z)", metric)) != 3:
        raise row.error("it has no direction: give X, Y or Z, or a vector of three numbers")
    return np.array(vector)


def _share(row: SafRow, column: str, length_m: float) -> float:
    relative = row.word("Coordinate definition") == "relative"
    return row.number(column, "", 0) if relative else row.number(column, "m", 0) / length_m
