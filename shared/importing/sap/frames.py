"""Frames, cables and areas."""

import math

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.frame.axes import member_axes
from shared.importing.description import RIGID, Bar, Description, Named, Stretch, Surface, Ties, unused
from shared.importing.profiles import Profile
from shared.importing.sap.joints import Joints, spring_units
from shared.importing.sap.properties import SapSections
from shared.importing.sap.tables import Export, Fields

_RELEASES = ("P", "V3", "V2", "T", "M3", "M2")  # in the order of a member's own freedoms


def read_frames(export: Export, model: Description, joints: Joints, properties: SapSections) -> None:
    assigned: Named[Fields] = Named("section of the frame")
    assigned.update(export.by("FRAME SECTION ASSIGNMENTS", "Frame"))
    modifiers, turns, releases, fixities, insertions, zones = (
        export.by(f"FRAME {table}", "Frame")
        for table in (
            "PROPERTY MODIFIERS",
            "LOCAL AXES ASSIGNMENTS 1 - TYPICAL",
            "RELEASE ASSIGNMENTS 1 - GENERAL",
            "RELEASE ASSIGNMENTS 2 - PARTIAL FIXITY",
            "INSERTION POINT ASSIGNMENTS",
            "OFFSET ALONG LENGTH ASSIGNMENTS",
        )
    )
    for row in export.rows("CONNECTIVITY - FRAME"):
        name, ends = row["Frame"], [joints.name(row, "JointI"), joints.name(row, "JointJ")]
        span_m = model.joints[ends[1]] - model.joints[ends[0]]
        if not span_m.any():
            raise InputError(f'the frame "{name}" has no length: correct or remove it')
        if row.yes("IsCurved"):
            model.omissions.refuse("curved frames", name, "divide them into straight ones")
        makeup = properties.makeup(assigned[name], modifiers.get(name), float(np.linalg.norm(span_m)))
        turn = turns.get(name)
        if turn and turn.yes("AdvanceAxes"):
            remedy = "give their axes by an angle alone"
            model.omissions.refuse("frames with advanced local axes", name, remedy)
        axes = member_axes(span_m, turn.number("Angle", 0) if turn else 0)
        bar = Bar(ends, makeup.stretches, makeup.material, axes[2], own_mass=makeup.mass)
        if name in releases:
            first, last = (_ties(export, releases[name], fixities.get(name), end) for end in "IJ")
            bar.ends = first, last
        if name in insertions:
            bar.offsets_m += _insertion_m(export, insertions[name], bar, axes)
        if name in zones:
            rigid_m = export.m * zones[name].number("RigidFactor", 0) * np.array([1, -1])
            bar.offsets_m += np.outer(rigid_m * zones[name].numbers("LengthI LengthJ"), axes[0])
        model.add_bar(name, bar)
        properties.weights["frame", name] = makeup.weight * model.own_kg(bar)
    _read_cables(export, model, joints, properties)


def _ties(export: Export, released: Fields, fixity: Fields | None, end: str) -> Ties:
    return tuple(
        (fixity.number(key + end, 0) * unit if fixity else 0) if released.yes(key + end) else math.inf
        for key, unit in zip(_RELEASES, spring_units(export), strict=True)
    )


def _insertion_m(export: Export, row: Fields, bar: Bar, axes: Floats) -> Floats:
    """From each end joint to the centroid, unless SAP2000 is told to leave its stiffness as it is."""
    if not row.yes("Transform", row.word("StiffTransform", row.word("StiffTrans", "yes"))):
        return np.zeros((2, 3))
    offsets_m: Floats = export.m * np.array(
        [row.numbers(" ".join(f"JtOffset{a}{end}" for a in "XYZ")) for end in "IJ"]
    )
    if row.word("CoordSys", "local") == "local":
        offsets_m = offsets_m @ [axes[0], axes[2], -axes[1]]
    cardinal = row.word("CardinalPt", "10").split()[0]
    if cardinal in tuple("123456789"):  # from the bottom left to the top right, row by row
        level, side = divmod(int(cardinal) - 1, 3)
        for offset_m, profile in zip(
            offsets_m, (bar.stretches[0].first, bar.stretches[-1].last), strict=True
        ):
            offset_m -= profile.point_m(side / 2, level / 2) @ axes[1:]
    return offsets_m


def _read_cables(export: Export, model: Description, joints: Joints, properties: SapSections) -> None:
    sections: Named[Fields] = Named("cable section")
    sections.update(export.by("CABLE SECTION DEFINITIONS", "CableSect"))
    assigned: Named[Fields] = Named("section of the cable")
    assigned.update(export.by("CABLE SECTION ASSIGNMENTS", "Cable"))
    for name, row in export.by("CONNECTIVITY - CABLE", "Cable").items():
        section = sections[assigned[name]["CableSect"]]
        area_m2 = section.number("Area") * section.number("AMod", 1) * export.m**2
        profile = Profile(section["CableSect"], area_m2, 0, 0, 0)
        ends = [joints.name(row, "JointI"), joints.name(row, "JointJ")]
        material = properties.material(section["Material"])
        bar = Bar(ends, [Stretch(1, profile, profile)], material, None, (RIGID, RIGID), axial=True)
        bar_name = unused(f"cable {name}", model.bars)
        model.add_bar(bar_name, bar)
        properties.weights["frame", bar_name] = model.own_kg(bar)
        model.omissions.note("cables", name, "made straight, taut members", model.own_kg(bar))


def read_areas(export: Export, model: Description, joints: Joints, properties: SapSections) -> None:
    sections: Named[Fields] = Named("area section")
    sections.update(export.by("AREA SECTION PROPERTIES", "Section"))
    assigned = export.by("AREA SECTION ASSIGNMENTS", "Area")
    modifiers = export.by("AREA STIFFNESS MODIFIERS", "Area")
    for row in export.rows("CONNECTIVITY - AREA"):  # an area of over four corners takes several rows
        surface = model.surfaces.setdefault(row["Area"], Surface([]))
        keys = [f"Joint{number}" for number in range(1, 33)]
        surface.corners += [joints.name(row, key) for key in keys if row.word(key, "none") != "none"]
    for name, surface in model.surfaces.items():
        if name not in assigned or assigned[name].word("Section", "none") == "none":
            continue
        section = sections[assigned[name]["Section"]]
        kind = section.word("Type", "shell")
        if section.word("AreaType", "shell") != "shell" or "layered" in kind:
            model.omissions.refuse("layered and plane areas", name, "give them a homogeneous shell section")
            continue
        own = modifiers.get(name)
        shear, bending, mass, weight = (
            section.number(first, 1) * (own.number(second, 1) if own else 1)
            for first, second in (
                ("F12Mod", "f12"),
                ("M11Mod", "m11"),
                ("MMod", "MassMod"),
                ("WMod", "WeightMod"),
            )
        )
        surface.material = properties.material(section["Material"])
        thickness_m = section.number("Thickness") * export.m
        surface.thickness_m = 0 if "plate" in kind else thickness_m * shear
        if "membrane" not in kind:
            bending_m = section.number("BendThick", section.number("Thickness")) * export.m
            surface.bending_thickness_m = bending_m * math.cbrt(bending)
        own_kg = surface.material.density_kg_m3 * thickness_m * model.area_m2(surface)
        surface.kg, properties.weights["area", name] = mass * own_kg, weight * own_kg
