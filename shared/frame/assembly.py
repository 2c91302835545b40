"""A site's frame as matrices: stiffness as strain columns that parts own, and masses at nodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from shared.arrays import Flags, Floats, Integers
from shared.errors import InputError
from shared.frame.axes import sensor_axes
from shared.frame.beams import Beams
from shared.frame.mesh import Mesh
from shared.frame.panels import corner_shares, facing_m2, panel_columns
from shared.frame.skin import envelope
from shared.frame.solving import free_motion
from shared.frame.ties import tie_columns
from shared.site import FREEDOMS, Site, Springs, Support

PartKind = Literal["member", "connection", "bearing", "panel", "link"]
Piece = tuple["FramePart", list[int], Floats]  # a part, its nodes, and its columns as (nodes, 6, columns)

TIE = 1e4  # a tie is this many times as stiff as the median joint that it holds
_MOVING = {
    None: FREEDOMS,
    "xz": ("x", "z", "ry"),
    "yz": ("y", "z", "rx"),
    "xy": ("x", "y", "rz"),
    "grid": ("z", "rx", "ry"),
}


@dataclass(frozen=True)
class FramePart:
    name: str
    kind: PartKind
    region: str
    at_m: tuple[float, ...]


class Frame:
    """Freedom `6 * node + axis` is a node's movement along, or turn about, an axis. See `Mesh` for the nodes.

    The stiffness matrix is `strains @ strains.T`, and `owners` gives the part to which each column belongs.
    A part that loses stiffness just scales its own columns.
    """

    def __init__(self, site: Site) -> None:
        if not site.members:
            raise InputError(f"the site {site.name!r} has no frame model: give it joints and members")
        self.site = site
        mesh = self.mesh = Mesh(site)
        self.joints, self.members, self.points_m = mesh.joints, mesh.members, mesh.points_m
        self.ends, self.lengths_m, self.directions = mesh.ends, mesh.lengths_m, mesh.axes[:, 0]
        self.size = 6 * len(self.points_m)
        self.rigid: Floats = np.kron((np.arange(len(self.points_m)) < mesh.places)[:, None], np.eye(6, 3))
        self.masses_kg, self.inertias_kg_m2 = self._masses()
        self._middles_m = self.points_m[self.ends].mean(axis=1)
        self.beams = Beams(site, mesh)
        self.held, movable = self._restraints()
        self._assemble(movable | self.held)
        self.part_index = {part.name: index for index, part in enumerate(self.parts) if part.kind != "link"}
        if len(self.part_index) < len(site.part_names):
            twice = next(name for name in site.part_names if site.part_names.count(name) > 1)
            raise InputError(f"two parts are named {twice!r}: rename a member, a panel or a joint")
        idle = (np.arange(self.size) % 6 >= 3) & (abs(self.strains).sum(axis=1) == 0)
        self.free: Flags = movable & ~idle  # a joint of hinges has nothing to turn
        self._refuse_mechanism()

    def freedom(self, joint: str, axis: str) -> int:
        return 6 * self.joints[joint] + FREEDOMS.index(axis)

    def columns(self, part: str) -> Integers:
        return np.arange(*np.searchsorted(self.owners, self.part_index[part] + np.arange(2)))

    @cached_property
    def member_ends(self) -> dict[str, tuple[int, int]]:
        """Every MEMBER@JOINT, semi-rigid or not: its member, and 0 for the start or 1 for the end."""
        members = enumerate(self.site.members)
        return {
            name: (index, end) for index, member in members for end, name in enumerate(member.connections)
        }

    @cached_property
    def bearings(self) -> dict[str, Support]:
        """Every support, on springs or not, by its name as a bearing."""
        return {self.site.bearing_name(support.joint): support for support in self.site.supports}

    @cached_property
    def sensed(self) -> sparse.csr_array:
        """What turns displacements into the accelerometers' channels, gateway after gateway."""
        site = self.site
        channels = [(s, axis) for g in site.gateways for s in site.accelerometers(g.name) for axis in s.axes]
        rows = sparse.lil_array((len(channels), self.size))
        for row, (sensor, axis) in enumerate(channels):
            first = 6 * self.mesh.node_of(sensor)
            rows[row, first : first + 3] = sensor_axes(sensor)[FREEDOMS.index(axis)]
        return rows.tocsr()

    @cached_property
    def _envelope(self) -> tuple[Floats, Floats]:
        return envelope(self.site, self.mesh)

    @property
    def skin(self) -> Floats:
        """Each node's share of the envelope, as area times outward normal."""
        return self._envelope[0]

    @property
    def roof_m2(self) -> Floats:
        return self._envelope[1]

    def _masses(self) -> tuple[Floats, Floats]:
        masses_kg, inertias = np.outer(self.mesh.members_kg, np.ones(3)), np.zeros(self.points_m.shape)
        for mass in self.site.masses:
            masses_kg[self.joints[mass.joint]] += np.add(mass.kg, mass.directed_kg)
            inertias[self.joints[mass.joint]] += mass.inertia_kg_m2
        for panel in self.site.panels:
            corners = [self.joints[joint] for joint in panel.joints]
            kg = panel.kg_m2 * np.linalg.norm(facing_m2(self.points_m[corners]))
            masses_kg[corners] += kg * corner_shares(self.points_m[corners])[:, None]
        return masses_kg, inertias

    def _restraints(self) -> tuple[Flags, Flags]:
        """The freedoms that supports hold, and those that can move."""
        movable = np.tile(np.isin(FREEDOMS, _MOVING[self.site.plane]), (len(self.points_m), 1))
        for member, slips in zip(self.site.members, self.mesh.slips, strict=True):
            for node, springs in zip(slips, (member.at_start, member.at_end), strict=True):
                if node >= 0:
                    movable[node] = _stiffnesses(springs) > 0
        held = np.zeros(self.size, bool)
        held[[self.freedom(each.joint, axis) for each in self.site.supports for axis in each.held]] = True
        return held & movable.ravel(), ~held & movable.ravel()

    def _assemble(self, active: Flags) -> None:
        members = self.beams.strains()
        pieces = [*self._springs(), *self._panels(), *self._ties(members.power(2).sum(axis=1))]
        middles = zip(self.site.members, self._middles_m.tolist(), strict=True)
        self.parts = (
            *(FramePart(member.name, "member", member.region, tuple(at_m)) for member, at_m in middles),
            *(part for part, _, _ in pieces),
        )
        widths = np.array([columns.shape[2] for _, _, columns in pieces], int)
        owners = np.append(
            self.beams.members.repeat(6), len(self.members) + np.arange(len(pieces)).repeat(widths)
        )
        strains = (
            sparse.diags_array(active.astype(float)) @ sparse.hstack([members, _placed(pieces, self.size)])
        ).tocsc()
        self.kept = np.flatnonzero(abs(strains).sum(axis=0))  # hinges and planes leave columns empty
        self.strains: sparse.csc_array = strains[:, self.kept]
        self.owners: Integers = owners[self.kept]
        self.swelling: Floats = np.pad(self.beams.swelling, (0, widths.sum()))[
            self.kept
        ]  # strain for each °C
        links = np.array([part.kind == "link" for part in self.parts])[self.owners]
        self.diagonal: Floats = self.strains.power(2) @ ~links  # of the stiffness matrix, without the ties

    def _springs(self) -> Iterator[Piece]:
        for member, slips in zip(self.site.members, self.mesh.slips, strict=True):
            for (name, springs), node in zip(member.connections.items(), slips, strict=True):
                if node >= 0:
                    part = FramePart(name, "connection", member.region, tuple(self.points_m[node].tolist()))
                    yield part, [node], np.diag(np.sqrt(_stiffnesses(springs)))[None]
        for support in self.site.supports:
            if support.springs.elastic:
                nodes = [self.joints[support.joint]]
                part = self._part(self.site.bearing_name(support.joint), "bearing", nodes)
                yield part, nodes, np.diag(np.sqrt(_stiffnesses(support.springs)))[None]

    def _panels(self) -> Iterator[Piece]:
        for panel in self.site.panels:
            if panel.shear_n_m or panel.stretch_n_m:
                nodes = [self.joints[joint] for joint in panel.joints]
                yield (
                    self._part(panel.name, "panel", nodes),
                    nodes,
                    panel_columns(panel, self.points_m[nodes]),
                )

    def _ties(self, diagonal: Floats) -> Iterator[Piece]:
        stiffest = diagonal.reshape(-1, 6)[:, :3].max(axis=1)
        for tie in self.site.ties:
            nodes = [self.joints[joint] for joint in tie.joints]
            root = np.sqrt(TIE * (np.median(stiffest[nodes]) or stiffest.max()))
            columns = tie_columns(tie, self.points_m[nodes], float(np.median(self.lengths_m)))
            yield self._part(tie.name, "link", nodes), nodes, root * columns

    def _part(self, name: str, kind: PartKind, nodes: list[int]) -> FramePart:
        """In the region of the nearest member."""
        at_m = self.points_m[nodes].mean(axis=0)
        nearest = np.linalg.norm(self._middles_m - at_m, axis=1).round(6).argmin()
        return FramePart(name, kind, self.site.members[nearest].region, tuple(at_m.tolist()))

    def _refuse_mechanism(self) -> None:
        """A node that merely spins, moving nothing, does no harm."""
        if not self.masses_kg[self.free.reshape(-1, 6)[:, :3]].any():
            raise InputError("nothing that can move has mass: give the sections a density, or add masses")
        moves = np.hstack([np.ones(self.points_m.shape), self.inertias_kg_m2 > 0]).ravel()[self.free]
        if (motion := free_motion(self.strains[self.free], moves)) is not None:
            node, axis = divmod(int(np.flatnonzero(self.free)[np.abs(motion).argmax()]), 6)
            nearest = np.linalg.norm(self.points_m[: len(self.joints)] - self.points_m[node], axis=1).argmin()
            inside = (
                m.name
                for m, chain in zip(self.site.members, self.mesh.chains, strict=True)
                if node in chain[1:-1]
            )
            joint = self.site.joints[node if node < len(self.joints) else nearest].name
            raise Mechanism(joint, FREEDOMS[axis], next(inside, None))


class Mechanism(InputError):
    def __init__(self, joint: str, axis: str, member: str | None = None) -> None:
        what = f"member {member!r}, near joint {joint!r}," if member else f"joint {joint!r}"
        super().__init__(
            f"the frame is a mechanism: {what} can move in {axis} without straining any member; "
            "add a support or a brace, or make the members there rigid rather than pinned or released"
        )
        self.joint, self.axis = joint, axis


def _stiffnesses(springs: Springs) -> Floats:
    return np.array([getattr(springs, freedom) or 0.0 for freedom in FREEDOMS])


def _placed(pieces: list[Piece], size: int) -> sparse.csc_array:
    """The pieces' columns, side by side."""
    values: list[Floats] = [np.zeros(0)]
    rows, columns, first = [np.zeros(0, int)], [np.zeros(0, int)], 0
    for _, nodes, own in pieces:
        node, axis, column = np.nonzero(own)
        values.append(own[node, axis, column])
        rows.append(6 * np.array(nodes)[node] + axis)
        columns.append(first + column)
        first += own.shape[2]
    return sparse.csc_array(
        (np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))), (size, first)
    )
