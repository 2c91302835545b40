"""From a description to a site that has a frame and, as yet, no sensors."""

import math
from collections.abc import Collection, Iterator

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from shared.errors import InputError
from shared.importing.bars import AS_FIXED, Cutter, springs
from shared.importing.couplings import add_couplings
from shared.importing.description import RIGID, SAME_PLACE_M, Description, unused
from shared.importing.meeting import passed_joints
from shared.importing.surfaces import panels_of
from shared.site import FREEDOMS, Joint, Mass, Site, Support, Tie

STIFFEST_PA = 1.2e12  # diamond


def framed_site(model: Description, name: str) -> Site:
    """This works on `model`, whose omissions are complete only afterwards."""
    _drop_dummies(model)
    add_couplings(model)
    if not model.bars:
        model.omissions.stop_if_refused()
        raise InputError("it has no members (beams, columns or braces), and Lamella's model is a frame")
    for bar_name, _ in passed_joints(model, model.bars, model.used_joints(), SAME_PLACE_M):
        treatment = "not joined there, as the file says: check that this is meant"
        model.omissions.note("members that pass through a joint", bar_name, treatment)
    cutter = Cutter(model)
    for bar_name, bar in model.bars.items():
        cutter.cut(bar_name, bar)
    framed = {joint for member in cutter.members for joint in (member.start, member.end)}
    bodies = [tie for tie in _bodies(model) if framed.intersection(tie.joints)]
    framed.update(joint for tie in bodies for joint in tie.joints)
    panels = panels_of(model, framed)
    model.omissions.stop_if_refused()

    kept = framed | _settle_loose_joints(model, framed)
    floors = [
        Tie(name=floor, joints=held)
        for floor, joints in model.floors.items()
        if len(held := tuple(joint for joint in dict.fromkeys(joints) if joint in kept)) > 1
    ]
    supports = tuple(_supports(model, kept))
    if not supports:
        raise InputError("none of its members has a support: export the model with its supports")
    return Site(
        name=name,
        plane=model.plane,
        joints=tuple(
            Joint(name=joint, x_m=x, y_m=y, z_m=z)
            for joint, (x, y, z) in model.joints.items()
            if joint in kept
        ),
        sections=tuple(cutter.sections.values()),
        members=tuple(cutter.members),
        supports=supports,
        masses=tuple(_masses(model, kept)),
        panels=tuple(panels),
        ties=(*floors, *bodies),
    )


def _drop_dummies(model: Description) -> None:
    """Bars that were drawn only to carry a load, or to be rigid."""
    for name, bar in list(model.bars.items()):
        weightless = not (bar.own_mass * bar.material.density_kg_m3 or bar.added_kg)
        if not bar.stretches[0].first.area_m2:
            for joint in model.bars.pop(name).joints:
                model.masses_kg[joint] += bar.added_kg / len(bar.joints)
            treatment = "left out, with their load put at their joints"
            model.omissions.note("members without a section", name, treatment, bar.added_kg)
        elif weightless and bar.material.e_pa > STIFFEST_PA and bar.ends == (RIGID, RIGID) and not bar.axial:
            model.bodies[unused(name, model.bodies)] = model.bars.pop(name).joints
            model.omissions.note("weightless members stiffer than any material", name, "made rigid bodies")


def _bodies(model: Description) -> Iterator[Tie]:
    """Bodies that share a joint are one, under the name of the first."""
    groups = DisjointSet(joint for joints in model.bodies.values() for joint in joints)
    names: dict[str, str] = {}
    for joints in model.bodies.values():
        for joint in joints:
            groups.merge(joints[0], joint)
    for name, joints in model.bodies.items():
        names.setdefault(groups[joints[0]], name)
    order = {joint: place for place, joint in enumerate(model.joints)}
    for root, name in names.items():
        if len(together := sorted(groups.subset(root), key=order.__getitem__)) > 1:
            yield Tie(name=unused(name, model.floors), joints=tuple(together), kind="body")


def _settle_loose_joints(model: Description, framed: Collection[str]) -> set[str]:
    """Move the mass of joints that no member holds to the frame. Gives those that stay in a rigid floor."""
    names = [joint for joint in model.joints if joint in framed]
    tree = KDTree([model.joints[joint] for joint in names])
    floored = {joint for joints in model.floors.values() for joint in joints}
    staying = set()
    for joint in [joint for joint in model.joints if joint not in framed]:
        moved_kg = model.masses_kg.pop(joint, np.zeros(3))
        if joint in floored:  # as the centre of a floor's mass, which moves in plan only
            staying.add(joint)
            model.masses_kg[joint], moved_kg = moved_kg * [1, 1, 0], moved_kg * [0, 0, 1]
            model.supports[joint][2:5] = math.inf
        else:
            treatment = "left out, with any mass moved to the nearest joint"
            model.omissions.note("joints that no member meets", joint, treatment, moved_kg.max())
        # Joints that are equally near share it.
        gap_m = tree.query(model.joints[joint])[0]
        for place in (nearest := tree.query_ball_point(model.joints[joint], 1.01 * gap_m + 1e-6)):
            model.masses_kg[names[place]] += moved_kg / len(nearest)
    return staying


def _supports(model: Description, kept: Collection[str]) -> Iterator[Support]:
    for joint, ties in model.supports.items():
        if joint in kept:
            fixed = tuple(freedom for freedom, tie in zip(FREEDOMS, ties, strict=True) if tie >= AS_FIXED)
            yield Support(joint=joint, fixed=fixed, springs=springs(tuple(tie or math.inf for tie in ties)))


def _masses(model: Description, kept: Collection[str]) -> Iterator[Mass]:
    for joint in model.joints:
        kg, inertia = model.masses_kg[joint].clip(0), model.inertias_kg_m2[joint]
        if joint in kept and (kg.any() or inertia.any()):
            yield Mass(
                joint=joint, kg=kg.min(), directed_kg=tuple(kg - kg.min()), inertia_kg_m2=tuple(inertia)
            )
