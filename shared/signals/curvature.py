"""Modal curvature: how sharply the mode shapes bend along lines of three accelerometers."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from shared.arrays import Floats
from shared.site import Sensor, Site

MOST_BEND_DEG = 35.0  # three joints in a row on a curved roof still count as a line
MOST_UNEVEN = 3.0  # the longer spacing over the shorter
MOST_TRIPLES = 16  # over all lines and axes of a gateway: they share one window's summary
NEAR = 0.6  # a member is near a line if its middle is within this many spacings of it
LEAST_CURVATURE = 0.1  # of a shape of unit length; a change from less than this is measured against this


@dataclass(frozen=True)
class Line:
    sensors: tuple[str, ...]  # three, in their order along the line
    triples: tuple[tuple[int, ...], ...]  # for each axis that they share, their rows in a window
    weights: tuple[float, float, float]  # of the second difference; (1, -2, 1) at even spacing
    members: tuple[str, ...]  # near the line, the nearest to its middle sensor first


def lines(site: Site, gateway: str) -> tuple[Line, ...]:
    """A gateway's lines, shortest first. A sensor is the middle of one line in each direction at most."""
    points = {joint.name: np.array([joint.x_m, joint.y_m, joint.z_m]) for joint in site.joints}
    placed = [(s, np.array(at_m)) for s in site.accelerometers(gateway) if (at_m := site.place_m(s))]
    candidates = []
    for middle, at in placed:
        others = [(s, point) for s, point in placed if s.turn_deg == middle.turn_deg and (point != at).any()]
        for (first, start), (last, end) in combinations(others, 2):
            if set(first.axes) & set(middle.axes) & set(last.axes) and _in_line(start, at, end):
                candidates.append(((first, middle, last), np.array([start, at, end])))
    candidates.sort(key=lambda candidate: round(math.dist(candidate[1][0], candidate[1][2]), 6))

    found: list[Line] = []
    directions: list[tuple[Sensor, Floats]] = []
    for sensors, path in candidates:
        direction = (path[2] - path[0]) / math.dist(path[2], path[0])
        if any(middle == sensors[1] and abs(direction @ taken) > 0.9 for middle, taken in directions):
            continue
        line = _line(site, sensors, path, points)
        if sum(len(each.triples) for each in (*found, line)) > MOST_TRIPLES:
            break
        found.append(line)
        directions.append((sensors[1], direction))
    return tuple(found)


def _in_line(start: Floats, middle: Floats, end: Floats) -> bool:
    before, after = math.dist(start, middle), math.dist(middle, end)
    straight = (middle - start) @ (end - middle) >= before * after * math.cos(math.radians(MOST_BEND_DEG))
    return bool(straight) and max(before / after, after / before) <= MOST_UNEVEN


def _line(site: Site, sensors: tuple[Sensor, ...], path: Floats, points: dict[str, Floats]) -> Line:
    channels = site.channels(sensors[0].gateway)
    axes = [axis for axis in "xyz" if all(axis in sensor.axes for sensor in sensors)]
    legs = np.diff(path, axis=0)
    before, after = np.linalg.norm(legs, axis=1).tolist()
    middles = np.reshape([points[m.start] + points[m.end] for m in site.members], (-1, 1, 3)) / 2
    along = (((middles - path[:2]) * legs).sum(axis=2) / (legs**2).sum(axis=1)).clip(0, 1)
    distances = np.linalg.norm(middles - path[:2] - along[..., None] * legs, axis=2).min(axis=1)
    order = np.linalg.norm(middles[:, 0] - path[1], axis=1).round(6).argsort(kind="stable")
    return Line(
        sensors=tuple(sensor.name for sensor in sensors),
        triples=tuple(tuple(channels.index(f"{s.name}.{axis}") for s in sensors) for axis in axes),
        weights=(2 * after / (before + after), -2.0, 2 * before / (before + after)),
        members=tuple(site.members[i].name for i in order if distances[i] <= NEAR * (before + after) / 2),
    )


def curvatures(covariances: Floats, weights: Floats, owners: Floats) -> Floats:
    """The size of each normalised shape's second difference, as (..., modes, triples).

    `covariances` (..., modes, triples, 3, 3) are the sensors' at each resonance: a shape times itself. They
    need no choice of sign, and stay defined where a symmetric structure has two modes at one frequency.
    `owners` (triples, lines) says with ones which triples make up a line, and so share one normalisation.
    """
    bending = np.einsum("...tij,tij->...t", covariances, weights[:, :, None] * weights[:, None, :])
    motion = np.einsum("...ii", covariances) @ owners @ owners.T
    sizes: Floats = np.sqrt(bending.clip(0) / motion.clip(1e-30))
    return sizes


def curvature_rate(measured: Floats, baseline: Floats, owners: Floats) -> Floats:
    """The change in curvature over the baseline's size, across modes and axes: (..., lines)."""
    change = ((measured - baseline) ** 2).sum(axis=-2) @ owners
    size = (baseline**2).sum(axis=-2) @ owners
    rate: Floats = np.sqrt(change / size.clip(LEAST_CURVATURE**2 * max(1, baseline.shape[-2])))
    return rate
