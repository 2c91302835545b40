"""Layouts of accelerometers: what one can see, and a better one."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import count as numbers

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fusion_center.training.placement import ModalModel, place, spread, zones
from fusion_center.training.visibility import Sight, survey
from lamella.workflows.models import design
from shared.arrays import Floats, Integers
from shared.errors import InputError
from shared.frame.response import excitation
from shared.frame.structure import Structure
from shared.progress import Progress
from shared.site import Axis, Sensor, Site
from shared.site_files.regions import changed, with_gateways
from shared.site_files.sensors import MAX_CHANNELS, MAX_GATEWAYS

MOST_PROPOSED = 64
MOST_MEMBERS = 240  # a larger frame is represented in the search by an even sample
POOL = 16  # joints tried for a gateway
USUAL_COUNT = 4  # accelerometers on a gateway, where the site has none to go by


def sights_of(site: Site, progress: Progress) -> list[Sight]:
    """By the same baselines and signatures that `lamella train` starts from."""
    model, learned = design(site, progress)
    return survey(site, model, [each.baseline.pattern for each in learned], progress)


def propose(structure: Structure, count: int, gateways: int | None, progress: Progress) -> Site:
    """The site with `count` accelerometers in place of its own, with the axes that most of those have."""
    frame, site = structure.frame, structure.frame.site
    present = Counter(sensor.axes for sensor in site.sensors if sensor.axes)
    axes: tuple[Axis, ...] = present.most_common(1)[0][0] if present else ("x", "y", "z")
    rows = np.array([[frame.freedom(joint.name, axis) for axis in axes] for joint in site.joints])
    free = np.flatnonzero(frame.free[rows].all(axis=1))
    counts = _counts(count, gateways, len(site.gateways), len(axes), len(free))
    pools = zones(frame.points_m[free], counts, max(POOL, counts[0] + 4))
    chosen = [
        free[places] for places in place(site, modal_model(structure, rows[free]), pools, counts, progress)
    ]

    homes = _gateway_names(structure, np.array([frame.points_m[joints].mean(axis=0) for joints in chosen]))
    gauges = [sensor for sensor in site.sensors if sensor.kind != "accelerometer"]
    names = _fresh("a", [gauge.name for gauge in gauges])
    sensors = [
        Sensor(name=next(names), kind="accelerometer", gateway=home, joint=site.joints[joint].name, axes=axes)
        for home, joints in sorted(zip(homes, chosen, strict=True), key=lambda pair: (len(pair[0]), pair[0]))
        for joint in joints
    ]
    sensors += [g if g.gateway in homes else g.model_copy(update={"gateway": homes[0]}) for g in gauges]
    return with_gateways(changed(site, sensors=tuple(sensors)), {})


def modal_model(structure: Structure, rows: Integers) -> ModalModel:
    """`rows` (places, axes) are the freedoms at which a sensor could measure."""
    frame = structure.frame
    squares, shapes = structure.modes
    forces, rigid = excitation(structure)
    watched = np.array([frame.members[member.name] for member in frame.site.watched])
    members = watched[spread(frame.points_m[frame.ends[watched]].mean(axis=1), MOST_MEMBERS)]
    columns = [frame.columns(frame.parts[member].name) for member in members]
    strains = np.zeros((len(members), max(map(len, columns)), len(squares)))
    for strain, own in zip(strains, columns, strict=True):
        strain[: len(own)] = structure.strains[:, own].T @ shapes
    return ModalModel(squares, shapes[rows], shapes.T @ forces, rigid[rows], strains)


def _counts(count: int, gateways: int | None, present: int, axes: int, joints: int) -> list[int]:
    """How many accelerometers each gateway gets."""
    if not 1 <= count <= min(MOST_PROPOSED, joints):
        raise InputError(
            f"cannot place {count} accelerometers: ask for 1 to {min(MOST_PROPOSED, joints)} "
            f"(the frame has {joints} free joints, and the limit is {MOST_PROPOSED})"
        )
    fewest, most = math.ceil(count / (MAX_CHANNELS // axes)), min(count, MAX_GATEWAYS)
    if gateways is None:
        gateways = max(fewest, min(present or math.ceil(count / USUAL_COUNT), most))
    if not fewest <= gateways <= most:
        raise InputError(
            f"{count} accelerometers do not fit on {gateways} gateways: ask for {fewest} to {most}"
        )
    return [len(share) for share in np.array_split(range(count), gateways)]


def _gateway_names(structure: Structure, centres_m: Floats) -> list[str]:
    """Each group of sensors takes the name of the present gateway nearest to it, or else a new one."""
    frame, site = structure.frame, structure.frame.site
    present = {
        gateway.name: frame.points_m[[frame.joints[s.joint or ""] for s in placed]].mean(axis=0)
        for gateway in site.gateways
        if (placed := site.accelerometers(gateway.name))
    }
    groups, matches = linear_sum_assignment(cdist(centres_m, np.reshape([*present.values()], (-1, 3))))
    named = {group: list(present)[match] for group, match in zip(groups, matches, strict=True)}
    fresh = _fresh("g", list(present))
    return [named.get(group) or next(fresh) for group in range(len(centres_m))]


def _fresh(prefix: str, taken: list[str]) -> Iterator[str]:
    folded = {name.casefold() for name in taken}
    return (name for number in numbers(1) if (name := f"{prefix}{number}") not in folded)
