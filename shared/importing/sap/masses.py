"""The mass source: the elements' own mass, added masses, and the loads that count as mass."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from shared.arrays import Floats
from shared.frame.axes import member_axes
from shared.importing.description import Description, trapezoid
from shared.importing.sap.joints import Joints
from shared.importing.sap.properties import SapSections
from shared.importing.sap.tables import Export, Fields
from shared.units import G_M_S2


class Weight(NamedTuple):
    pattern: str
    on: str  # "joint", "frame" or "area"
    name: str
    kg: float
    centre: float = 0.5  # along a frame


def read_masses(export: Export, model: Description, joints: Joints, properties: SapSections) -> None:
    own, added, factors = _source(export)
    if not own:
        for bar in model.bars.values():
            bar.own_mass = 0
        for surface in model.surfaces.values():
            surface.kg = 0
    if added:
        _add_masses(export, model, joints, properties)
    patterns = export.by("LOAD PATTERN DEFINITIONS", "LoadPat")
    self_weights = [
        Weight(pattern, on, name, row.number("SelfWtMult", 0) * kg)
        for pattern, row in patterns.items()
        if row.number("SelfWtMult", 0) and (pattern in factors or not own)
        for (on, name), kg in properties.weights.items()
    ]
    if own and (twice := [weight for weight in self_weights if weight.kg]):
        treatment = "counted twice, as the mass source asks: check that this is meant"
        kg = sum(weight.kg * factors[weight.pattern] for weight in twice)
        model.omissions.note("self-weights in a load pattern too", twice[0].pattern, treatment, kg)
    for weight in (*self_weights, *_weights(export, model, joints)):
        if weight.pattern in factors:
            _carry(model, weight._replace(kg=weight.kg * factors[weight.pattern]))
        elif (
            weight.kg and weight.pattern in patterns and "dead" in patterns[weight.pattern].word("DesignType")
        ):
            treatment = "left out, as in SAP2000, though the real structure carries them: add them to it"
            model.omissions.note("dead loads outside the mass source", weight.pattern, treatment, weight.kg)
    for table in export.names():
        if table.startswith(("FRAME LOADS", "AREA LOADS", "CABLE LOADS")) and table not in _READ:
            for row in export.rows(table):
                if "LoadPat" in row and row["LoadPat"] in factors and "TEMPERATURE" not in table:
                    remedy = "give them as uniform, distributed, point or joint loads"
                    model.omissions.refuse(
                        f'masses in the table "{table.capitalize()}"', row["LoadPat"], remedy
                    )


_READ = (
    "FRAME LOADS - DISTRIBUTED",
    "FRAME LOADS - POINT",
    "AREA LOADS - UNIFORM",
    "AREA LOADS - UNIFORM TO FRAME",
)


def _source(export: Export) -> tuple[bool, bool, dict[str, float]]:
    """Whether the elements' own mass counts, whether added masses do, and each load pattern's factor."""
    if rows := list(export.rows("MASS SOURCE")):
        first = next((row for row in rows if row.yes("IsDefault")), rows[0])
        rows = [row for row in rows if row["MassSource"] == first["MassSource"]]
        own, added, loads = first.yes("Elements"), first.yes("Masses"), first.yes("Loads")
    else:  # before version 16
        rows = list(export.rows("MASSES 1 - MASS SOURCE"))
        source = rows[0].word("MassFrom") if rows else "elements"
        own = added = source != "loads"
        loads = source != "elements"
    factors = {row["LoadPat"]: row.number("Multiplier") for row in rows if loads and "LoadPat" in row}
    return own, added, factors


def _add_masses(export: Export, model: Description, joints: Joints, properties: SapSections) -> None:
    for table in export.names("JOINT ADDED MASS"):
        for row in export.rows(table):
            if "Vol1" in row:
                unit_kg = properties.material(row["Material"]).density_kg_m3 * export.m**3
                keys = "Vol1 Vol2 Vol3 VMI1 VMI2 VMI3"
            elif "Weight1" in row:
                unit_kg, keys = export.n / G_M_S2, "Weight1 Weight2 Weight3 WMI1 WMI2 WMI3"
            else:
                unit_kg, keys = export.kg, "Mass1 Mass2 Mass3 MMI1 MMI2 MMI3"
                row.number("Mass1")  # a row in yet other terms must not pass for no mass
            values = np.array(row.numbers(keys))
            kg, inertia = unit_kg * values.reshape(2, 3) @ joints.axes(row, values) ** 2
            model.masses_kg[joints.name(row)] += kg
            model.inertias_kg_m2[joints.name(row)] += inertia * export.m**2
    for row in export.rows("FRAME ADDED MASS ASSIGNMENTS"):
        bar = model.bars[row["Frame"]]
        bar.added_kg += row.number("MassPerLen") * export.kg / export.m * model.length_m(bar)
    for row in export.rows("AREA ADDED MASS ASSIGNMENTS"):
        surface = model.surfaces[row["Area"]]
        surface.kg += row.number("MassPerArea") * export.kg / export.m**2 * model.area_m2(surface)


def _carry(model: Description, weight: Weight) -> None:
    if weight.on == "joint":
        model.masses_kg[weight.name] += weight.kg
    elif weight.on == "area":
        model.surfaces[weight.name].kg += weight.kg
    else:
        model.carry(weight.name, weight.kg, weight.centre)


def _weights(export: Export, model: Description, joints: Joints) -> Iterator[Weight]:
    """The downward part of each load."""
    kg = export.n / G_M_S2
    for row in export.rows("JOINT LOADS - FORCE"):
        forces = np.array(row.numbers("F1 F2 F3"))
        upward = (forces @ joints.axes(row, forces))[2] if "local" in row.word("CoordSys") else forces[2]
        yield Weight(row["LoadPat"], "joint", joints.name(row), -upward * kg)
    for table in _READ[:2]:
        for row in export.rows(table):
            if row.word("Type", "force") == "force":
                bar = model.bars[row["Frame"]]
                axes, length = model.axes(bar), model.length_m(bar) / export.m
                down = kg * _downward(row, [axes[0], axes[2], -axes[1]], np.hypot(*axes[0, :2]))
                if "FOverLA" in row:
                    shares = _share(row, "A", length), _share(row, "B", length)
                    total, centre = trapezoid(*shares, row.number("FOverLA"), row.number("FOverLB"))
                    yield Weight(row["LoadPat"], "frame", row["Frame"], down * total * length, centre)
                else:
                    weight = down * row.number("Force")
                    yield Weight(row["LoadPat"], "frame", row["Frame"], weight, _share(row, "", length))
    for table in _READ[2:]:
        for row in export.rows(table):
            surface = model.surfaces[row["Area"]]
            if area_m2 := model.area_m2(surface):
                normal = model.facing_m2(surface) / area_m2
                down = kg * _downward(row, [*member_axes(normal)[1:], normal], abs(normal[2]))
                yield Weight(
                    row["LoadPat"], "area", row["Area"], down * row.number("UnifLoad") * area_m2 / export.m**2
                )


def _share(row: Fields, end: Literal["A", "B", ""], length: float) -> float:
    if row.word("DistType") == "absdist":
        return min(row.number(f"AbsDist{end}") / length, 1)
    return row.number(f"RelDist{end}")


def _downward(row: Fields, local: list[Floats], in_plan: float) -> float:
    """The share of a load that points down. A projected load acts on the length or area seen in plan."""
    direction = row.word("Dir")
    if direction in ("1", "2", "3"):
        return -float(local[int(direction) - 1][2])
    sign = {"gravity": 1.0, "z": -1.0}.get(direction.partition(" ")[0], 0.0)
    return sign * (in_plan if "proj" in direction else 1)
