"""A frame in one state of health: its modes, and its shape under dead load and heat."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, SuperLU, eigsh

from shared.arrays import Floats
from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.frame.damage import LEAST_LEFT, LooseEnd, soft_share
from shared.frame.solving import factorised
from shared.site import Sensor
from shared.units import G_M_S2

FEW_MASSES = 500  # up to this many, finding every mode is as quick as finding some
SPIN = 1e-12  # of its own stiffness, steadies a node that could spin without moving any mass


class Structure:
    """`stiffness` and `mass` multiply each part's and each node's design value.

    A joint in `soft` rests on springs in place of its support, each the given share as stiff as the members
    that meet there. `loose` gives the loss at members' ends that are drawn rigid, and `grips` a spring to the
    ground for each freedom. `damaged` sets any of them from a name and a loss.
    """

    def __init__(
        self,
        frame: Frame,
        stiffness: Floats | None = None,
        mass: Floats | None = None,
        soft: Mapping[str, float] | None = None,
        loose: Mapping[str, float] | None = None,
        grips: Floats | None = None,
    ) -> None:
        self.frame = frame
        self.stiffness = np.ones(len(frame.parts)) if stiffness is None else stiffness
        self.mass = np.ones(len(frame.points_m)) if mass is None else mass
        self.masses_kg = (np.hstack([frame.masses_kg, frame.inertias_kg_m2]) * self.mass[:, None]).ravel()
        self.soft, self.loose = dict(soft or {}), dict(loose or {})
        self.grips = np.zeros(frame.size) if grips is None else grips
        springs = self.grips.copy()
        for joint, share in self.soft.items():
            moves = frame.freedom(joint, "x") + np.arange(3)
            springs[moves] += share * frame.diagonal[moves].sum() * frame.held[moves]
        self.free = frame.free | (springs > 0)
        self._mix = sparse.diags_array(np.sqrt(self.stiffness)[frame.owners]).tocsc()
        for name, loss in self.loose.items():
            end = LooseEnd(frame, name)
            self._mix -= (1 - np.sqrt(1 - end.lost(loss))) * (self._mix @ end.weights) @ end.weights.T
        self.strains = (frame.strains @ self._mix).tocsc()
        springs += SPIN * frame.diagonal * (np.arange(frame.size) % 6 >= 3)
        matrix = (self.strains @ self.strains.T + sparse.diags_array(springs)).tocsr()
        self.matrix = matrix[self.free][:, self.free].tocsc()  # the stiffness of the free freedoms
        self._heavy = np.flatnonzero(self.free & (self.masses_kg > 0))
        self._lowest: tuple[Floats, Floats] = np.zeros(0), np.zeros((frame.size, 0))

    def changed(self, **changes: Any) -> "Structure":
        """The same, but for these of the constructor's arguments."""
        now = {name: getattr(self, name) for name in ("stiffness", "mass", "soft", "loose", "grips")}
        return Structure(self.frame, **now | changes)

    def damaged(self, losses: Mapping[str, float]) -> "Structure":
        """With a share of stiffness lost from members, panels, connections and bearings.

        A bearing that seizes has a negative loss: at -9 it is ten times as stiff. In a direction in which it
        was free to slide, its joint is.
        """
        frame = self.frame
        stiffness, soft, loose, grips = (
            self.stiffness.copy(),
            dict(self.soft),
            dict(self.loose),
            self.grips.copy(),
        )
        for name, loss in losses.items():
            self._check(name, loss)
            if name in frame.part_index:
                stiffness[frame.part_index[name]] *= max(1 - loss, LEAST_LEFT)
            elif name in frame.member_ends:
                loose[name] = 1 - (1 - loss) * (1 - loose.get(name, 0))
            elif loss > 0:  # in series with any spring that it rests on already
                joint = frame.bearings[name].joint
                soft[joint] = 1 / (1 / soft_share(loss) + 1 / soft.get(joint, np.inf))
            elif frame.bearings[name].joint in soft:
                soft[frame.bearings[name].joint] *= 1 - loss
            if loss < 0:
                grips -= loss * np.sum(self.slides(name) ** 2, axis=1)
        return self.changed(stiffness=stiffness, soft=soft, loose=loose, grips=grips)

    def _check(self, name: str, loss: float) -> None:
        frame = self.frame
        if name not in frame.part_index and name not in frame.member_ends and name not in frame.bearings:
            member = frame.site.members[0]
            raise InputError(
                f"cannot damage {name}:{loss:g}: name a member, a panel, a connection or a bearing, "
                f"and a loss, as {member.name}:0.5 or {member.name}@{member.start}:0.5"
            )
        bearing = name in frame.bearings
        if not (-1 / LEAST_LEFT if bearing else 0) <= loss <= 1:
            raise InputError(
                f"cannot damage {name}:{loss:g}: give a loss of 0 to 1, as {name}:0.5"
                + ", or one below 0 for a bearing that has seized" * bearing
            )
        if loss < 0 and not (
            name in frame.part_index or frame.bearings[name].joint in self.soft or self.slides(name).size
        ):
            raise InputError(f"bearing {name} cannot seize, as it is drawn fixed: name one that can slide")

    def slides(self, bearing: str) -> Floats:
        """A column for each way in which it slides freely: a spring as stiff as the frame is there."""
        support = self.frame.bearings[bearing]
        moves, springs = self.frame.freedom(support.joint, "x") + np.arange(3), support.springs
        sliding = [
            move
            for move, spring in zip(moves, (springs.x, springs.y, springs.z), strict=True)
            if self.frame.free[move] and not spring
        ]
        pushes = np.zeros((self.frame.size, len(sliding)))
        pushes[sliding, range(len(sliding))] = 1
        columns: Floats = pushes / np.sqrt(np.sum(pushes * self.displace(pushes), axis=0))
        return columns

    @cached_property
    def _factors(self) -> SuperLU:
        return factorised(self.matrix)

    def displace(self, forces_n: Floats) -> Floats:
        """Static displacements of every freedom, for each column of forces."""
        moved = np.zeros(forces_n.shape)
        moved[self.free] = self._factors.solve(forces_n[self.free])
        return moved

    @cached_property
    def modes(self) -> tuple[Floats, Floats]:
        """Every mode, lowest first: squared circular frequencies, and mass-normalised shapes in columns."""
        roots = np.sqrt(self.masses_kg[self._heavy])
        moved = self._pushed(np.eye(len(roots)))
        inverse, vectors = linalg.eigh(roots[:, None] * moved[self._heavy], driver="evd")
        squares = 1 / inverse[::-1].clip(inverse[-1] * 1e-14)
        return squares, moved @ (vectors[:, ::-1] * squares)

    def modes_below(self, hz: float) -> tuple[Floats, Floats]:
        """As `modes`, but only those under a frequency, or else the first."""
        # By Sylvester's law of inertia, there is one negative pivot for each.
        shifted = self.matrix - (2 * np.pi * hz) ** 2 * sparse.diags_array(self.masses_kg[self.free])
        return self.lowest_modes(max(1, int(np.sum(factorised(shifted.tocsc()).U.diagonal() < 0))))

    def modes_near(self, shapes: Floats) -> tuple[Floats, Floats]:
        """As `lowest_modes`, given those of a structure much like this one.

        On a large frame they are bent once by their own inertia, and mixed anew (Rayleigh and Ritz's method).
        """
        if len(self._heavy) <= FEW_MASSES:
            return self.lowest_modes(shapes.shape[1])
        inertia = self.masses_kg[:, None] * shapes
        bent = self.displace(inertia)
        sizes = np.sqrt(self.masses_kg @ bent**2)
        bent, inertia = bent / sizes, inertia / sizes
        squares, mixing = linalg.eigh(bent.T @ inertia, bent.T * self.masses_kg @ bent)
        return squares, bent @ mixing

    def lowest_modes(self, count: int) -> tuple[Floats, Floats]:
        """As `modes`, but at most so many. On a large frame this is far quicker."""
        masses = len(self._heavy)
        if len(self._lowest[0]) < min(count, masses):
            self._lowest = self.modes if masses <= max(FEW_MASSES, 5 * count) else self._iterated(count)
        return self._lowest[0][:count], self._lowest[1][:, :count]

    def _iterated(self, count: int) -> tuple[Floats, Floats]:
        """By Lanczos' method, with spare modes so that none of a repeated frequency is missed."""
        roots = np.sqrt(self.masses_kg[self._heavy])
        flexibility = LinearOperator(
            (len(roots), len(roots)), lambda v: roots * self._pushed(v[:, None])[self._heavy, 0], dtype=float
        )
        start = np.random.default_rng(0).standard_normal(len(roots))
        inverse, vectors = eigsh(flexibility, count + 8, v0=start)
        order = np.argsort(-inverse)[:count]
        return 1 / inverse[order], self._pushed(vectors[:, order] / inverse[order])

    def _pushed(self, weights: Floats) -> Floats:
        """Displacements when each mass is pushed by its root times its row of weights."""
        forces = np.zeros((self.frame.size, weights.shape[1]))
        forces[self._heavy] = np.sqrt(self.masses_kg[self._heavy])[:, None] * weights
        return self.displace(forces)

    @property
    def frequencies_hz(self) -> Floats:
        return np.sqrt(self.modes[0]) / (2 * np.pi)

    @cached_property
    def sag_m(self) -> Floats:
        """Displacements under dead load."""
        return self.displace(-G_M_S2 * self.masses_kg * (np.arange(len(self.free)) % 6 == 2))

    @cached_property
    def swell_m(self) -> Floats:
        """Displacements for each °C by which the whole frame warms."""
        return self.swelled_m(np.ones(len(self.frame.members)))

    def swelled_m(self, warming_c: Floats) -> Floats:
        """Displacements when each member warms by so much."""
        frame = self.frame
        by_part = np.pad(warming_c, (0, len(frame.parts) - len(warming_c)))
        return self.displace(self.strains @ (self._mix.T @ (by_part[frame.owners] * frame.swelling)))


def gauge_row(frame: Frame, gauge: Sensor) -> Floats:
    """What turns displacements into a gauge's reading: strain, or downward deflection in mm."""
    row = np.zeros((len(frame.points_m), 6))
    if gauge.kind == "strain" and gauge.member:
        index = frame.members[gauge.member]
        pulls = np.outer([-1, 1], frame.directions[index])
        row[frame.ends[index]] = np.hstack([pulls, np.cross(frame.mesh.offsets_m[index], pulls)])
        for sign, node in zip((-1, 1), frame.mesh.slips[index], strict=True):
            if node >= 0:
                row[node, 0] = sign
        row /= frame.lengths_m[index] - sum(frame.site.members[index].rigid_m)
    elif gauge.kind == "deflection" and (gauge.joint or gauge.along is not None):
        row[frame.mesh.node_of(gauge), 2] = -1000
    return row.ravel()
