"""A frame's nodes, and the segments of members between them."""

import math

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.frame.axes import member_axes
from shared.site import Member, Section, Sensor, Site

HEADROOM = 6.0  # a segment's own first mode lies this many times above the highest recorded frequency
MOST_CHOSEN = 8  # segments, unless the member asks for more
CABLE = 400.0  # a member more slender than this hangs by its tension, which the frame does not know
SAME_PLACE = 0.01  # of a member's length: a sensor this near a node shares it


class Mesh:
    """Nodes are the joints, then the members' inner nodes, then one for each semi-rigid end.

    That last kind is no place and has no mass: its freedoms are the end's slip from its joint, in the
    member's axes.
    """

    def __init__(self, site: Site) -> None:
        self.joints = {joint.name: index for index, joint in enumerate(site.joints)}
        self.members = {member.name: index for index, member in enumerate(site.members)}
        by_name = {section.name: section for section in site.sections}
        self.sections = [by_name[member.section] for member in site.members]
        points_m = np.array([joint.point_m for joint in site.joints])
        self.ends = np.array([(self.joints[m.start], self.joints[m.end]) for m in site.members])
        self.offsets_m: Floats = np.array([member.offsets_m for member in site.members])
        tips_m = points_m[self.ends] + self.offsets_m
        spans_m = tips_m[:, 1] - tips_m[:, 0]
        self.lengths_m: Floats = np.linalg.norm(spans_m, axis=1)
        for member, length_m in zip(site.members, self.lengths_m, strict=True):
            if sum(member.rigid_m) >= (1 - SAME_PLACE) * length_m:
                raise InputError(f"member {member.name!r} has no length but its rigid ends: shorten them")
        self.axes = member_axes(spans_m, [member.roll_deg for member in site.members])

        sensed: dict[str | None, list[float]] = {}
        for sensor in site.sensors:
            if sensor.along is not None and sensor.kind in ("accelerometer", "deflection"):
                sensed.setdefault(sensor.member, []).append(sensor.along)
        self.chains: list[list[int]] = []  # each member's nodes, from start to end
        self.stations: list[Floats] = []  # how far along it they are, from 0 to 1
        self._shares_kg: list[Floats] = []
        nodes = list(points_m)
        for index, (member, section) in enumerate(zip(site.members, self.sections, strict=True)):
            length_m, (start, end) = self.lengths_m[index], self.ends[index]
            count = member.segments or _segments(site, member, section, length_m)
            stations = _stations(member, length_m, count, sensed.get(member.name, []))
            self.chains.append([start, *range(len(nodes), len(nodes) + len(stations) - 2), end])
            self.stations.append(stations)
            self._shares_kg.append(_kg_m(member, section) * length_m * _shares(stations, count))
            nodes.extend(tips_m[index, 0] + stations[1:-1, None] * spans_m[index])

        self.places = len(nodes)  # how many nodes are places
        elastic = np.array([(m.at_start.elastic, m.at_end.elastic) for m in site.members])
        self.slips = np.full(self.ends.shape, -1)  # each end's own node, if it has one
        self.slips[elastic] = self.places + np.arange(elastic.sum())
        self.points_m: Floats = np.vstack([nodes, points_m[self.ends[elastic]]])

    @property
    def members_kg(self) -> Floats:
        """The members' mass at each node."""
        kg = np.zeros(len(self.points_m))
        np.add.at(kg, np.concatenate(self.chains), np.concatenate(self._shares_kg))
        return kg

    def node_of(self, sensor: Sensor) -> int:
        if sensor.along is None:
            return self.joints[sensor.joint or ""]
        index = self.members[sensor.member or ""]
        return self.chains[index][int(np.abs(self.stations[index] - sensor.along).argmin())]


def _kg_m(member: Member, section: Section) -> float:
    return section.density_kg_m3 * section.area_m2 + member.added_kg_m


def _segments(site: Site, member: Member, section: Section, length_m: float) -> int:
    """Enough for the member's own modes to be right wherever the sensors could record them."""
    inertias = [inertia for inertia in (section.iy_m4, section.iz_m4) if inertia]
    if site.member_mass == "ends" or len(inertias) < (1 if site.plane else 2) or not _kg_m(member, section):
        return 1
    if length_m > CABLE * math.sqrt(min(inertias) / section.area_m2):
        return 1
    hinged_hz = math.pi / 2 / length_m**2 * math.sqrt(section.e_pa * min(inertias) / _kg_m(member, section))
    return min(math.ceil(math.sqrt(HEADROOM * site.sampling.rate_hz / 2 / hinged_hz)), MOST_CHOSEN)


def _stations(member: Member, length_m: float, count: int, sensed: list[float]) -> Floats:
    """Even steps along the part that deforms. A sensor's node takes the place of one that is close to it."""
    first, last = member.rigid_m[0] / length_m, 1 - member.rigid_m[1] / length_m
    step = (last - first) / count
    inner: list[float] = []
    wanted = [(at, SAME_PLACE) for at in sorted(sensed)] + [
        (first + n * step, step / 3) for n in range(1, count)
    ]
    for at, gap in wanted:
        if first < at < last and all(abs(at - other) >= gap for other in (first, last, *inner)):
            inner.append(at)
    return np.array([0, *sorted(inner), 1.0])


def _shares(stations: Floats, count: int) -> Floats:
    """Of a member's mass. An undivided member keeps it at its ends, even with a sensor between them."""
    if count == 1:
        return np.array([0.5, *[0.0] * (len(stations) - 2), 0.5])
    return np.convolve(np.diff(stations), [0.5, 0.5])
