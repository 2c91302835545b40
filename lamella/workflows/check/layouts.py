"""Layouts of accelerometers: what one can see, and a better one."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count as numbers
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fusion_center.training.observed import observe
from fusion_center.training.placement import modal_model, place, zones
from fusion_center.training.visibility import Sight, survey
from lamella.workflows.models import simulated_samples
from shared.arrays import Floats, Integers
from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.frame.structure import Structure
from shared.progress import Progress
from shared.site import Axis, Plane, Sensor, Site
from shared.site_files.regions import changed, with_gateways
from shared.site_files.sensors import MAX_CHANNELS, MAX_GATEWAYS
from shared.units import DAY_S
from simulator.conditions import CONDITIONS
from simulator.simulation import Simulation

WINDOWS = 30  # simulated, spread over a day
MOST_PROPOSED = 64
POOL = 16  # joints tried for a gateway
USUAL_COUNT = 4  # accelerometers on a gateway, where the site has none to go by
_MOVING: dict[Plane | None, tuple[Axis, ...]] = {
    None: ("x", "y", "z"),
    "xz": ("x", "z"),
    "yz": ("y", "z"),
    "xy": ("x", "y"),
    "grid": ("z",),
}


def sights_of(site: Site, progress: Progress) -> list[Sight]:
    """Under all the real conditions together, on the structure as it is drawn."""
    weather = replace(CONDITIONS["all"], model_error=0, as_built=False, climate=None, swing_c=0, sun=False)
    stride = max(1, round(DAY_S / WINDOWS / site.sampling.window_s))
    samples = simulated_samples(Simulation(site, weather), WINDOWS, progress, stride)
    return survey(site, [observe(site, name, own) for name, own in samples.items()], progress)


def propose(structure: Structure, count: int, gateways: int | None, progress: Progress) -> Site:
    """The site with `count` accelerometers in place of its own, with the axes that most of those have."""
    frame, site = structure.frame, structure.frame.site
    axes = usual_axes(site)
    free = mounts(frame, axes, count)
    counts = _counts(count, gateways, len(site.gateways), len(axes), len(free))
    zoned = zones(frame.points_m[free], counts, max(POOL, counts[0] + 4))
    nodes = free[np.concatenate(zoned)]
    model = modal_model(structure, 6 * nodes[:, None] + ["xyz".index(axis) for axis in axes])
    pools = np.split(np.arange(len(nodes)), np.cumsum([len(zone) for zone in zoned])[:-1])
    chosen = [nodes[places] for places in place(site, model, pools, counts, progress)]

    homes = _gateway_names(site, np.array([frame.points_m[joints].mean(axis=0) for joints in chosen]))
    gauges = [sensor for sensor in site.sensors if sensor.kind != "accelerometer"]
    names = _fresh("a", [gauge.name for gauge in gauges])
    sensors = [
        Sensor(name=next(names), kind="accelerometer", gateway=home, axes=axes, **_seat(frame, joint))
        for home, joints in sorted(zip(homes, chosen, strict=True), key=lambda pair: (len(pair[0]), pair[0]))
        for joint in joints
    ]
    sensors += [g if g.gateway in homes else g.model_copy(update={"gateway": homes[0]}) for g in gauges]
    return with_gateways(changed(site, sensors=tuple(sensors)), {})


def usual_axes(site: Site) -> tuple[Axis, ...]:
    """Those that most of its accelerometers have, or else all in which the frame moves."""
    present = Counter(sensor.axes for sensor in site.sensors if sensor.axes)
    return present.most_common(1)[0][0] if present else _MOVING[site.plane]


def mounts(frame: Frame, axes: Sequence[Axis], wanted: int) -> Integers:
    """The joints that move along all these axes or, if they are too few, every node that moves along one."""
    free = frame.free.reshape(-1, 6)[: frame.mesh.places, ["xyz".index(axis) for axis in axes]]
    joints = np.flatnonzero(free[: len(frame.joints)].all(axis=1))
    return joints if len(joints) >= wanted else np.flatnonzero(free.any(axis=1))


def _seat(frame: Frame, node: int) -> dict[str, Any]:
    if node < len(frame.joints):
        return {"joint": frame.site.joints[node].name}
    member = next(index for index, chain in enumerate(frame.mesh.chains) if node in chain)
    along = frame.mesh.stations[member][frame.mesh.chains[member].index(node)]
    return {"member": frame.site.members[member].name, "along": round(float(along), 3)}


def _counts(count: int, gateways: int | None, present: int, axes: int, joints: int) -> list[int]:
    """How many accelerometers each gateway gets."""
    if not 1 <= count <= min(MOST_PROPOSED, joints):
        raise InputError(
            f"cannot place {count} accelerometers: ask for 1 to {min(MOST_PROPOSED, joints)} "
            f"(the frame has {joints} places that move, and the limit is {MOST_PROPOSED})"
        )
    fewest, most = math.ceil(count / (MAX_CHANNELS // axes)), min(count, MAX_GATEWAYS)
    if gateways is None:
        gateways = max(fewest, min(present or math.ceil(count / USUAL_COUNT), most))
    if not fewest <= gateways <= most:
        raise InputError(
            f"{count} accelerometers do not fit on {gateways} gateways: ask for {fewest} to {most}"
        )
    return [len(share) for share in np.array_split(range(count), gateways)]


def _gateway_names(site: Site, centres_m: Floats) -> list[str]:
    """Each group of sensors takes the name of the present gateway nearest to it, or else a new one."""
    present = {
        gateway.name: np.mean(places_m, axis=0)
        for gateway in site.gateways
        if (places_m := [at_m for s in site.accelerometers(gateway.name) if (at_m := site.place_m(s))])
    }
    groups, matches = linear_sum_assignment(cdist(centres_m, np.reshape([*present.values()], (-1, 3))))
    named = {group: list(present)[match] for group, match in zip(groups, matches, strict=True)}
    fresh = _fresh("g", list(present))
    return [named.get(group) or next(fresh) for group in range(len(centres_m))]


def _fresh(prefix: str, taken: list[str]) -> Iterator[str]:
    folded = {name.casefold() for name in taken}
    return (name for number in numbers(1) if (name := f"{prefix}{number}") not in folded)
