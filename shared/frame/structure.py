"""A frame in one state of health: its modes, and its shape under dead load and heat."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from shared.arrays import Floats
from shared.frame.assembly import Frame
from shared.site import Sensor
from shared.units import G_M_S2


class Structure:
    """`stiffness` and `mass` multiply each member's and each joint's design value.

    A joint in `soft` rests on springs in place of its support, each the given share as stiff as the members
    that meet there.
    """

    def __init__(
        self,
        frame: Frame,
        stiffness: Floats | None = None,
        mass: Floats | None = None,
        soft: Mapping[str, float] | None = None,
    ) -> None:
        self.frame = frame
        self.stiffness = np.ones(len(frame.members)) if stiffness is None else stiffness
        self.mass = np.ones(len(frame.joints)) if mass is None else mass
        self.masses_kg = np.kron(frame.masses_kg * self.mass, [1, 1, 1, 0, 0, 0])
        springs = np.zeros(len(frame.free))
        for joint, share in (soft or {}).items():
            moves = frame.freedom(joint, "x") + np.arange(3)
            springs[moves] = share * frame.diagonal[moves].sum() * ~frame.free[moves]
        self.free = frame.free | (springs > 0)
        self.strains = (frame.strains @ sparse.diags_array(np.sqrt(self.stiffness).repeat(6))).tocsc()
        matrix = (self.strains @ self.strains.T + sparse.diags_array(springs)).tocsr()
        self._solve = splu(matrix[self.free][:, self.free].tocsc()).solve

    def displace(self, forces_n: Floats) -> Floats:
        """Static displacements of every freedom, for each column of forces."""
        moved = np.zeros(forces_n.shape)
        moved[self.free] = self._solve(forces_n[self.free])
        return moved

    @cached_property
    def modes(self) -> tuple[Floats, Floats]:
        """Every mode, lowest first: squared circular frequencies, and mass-normalised shapes in columns."""
        heavy = np.flatnonzero(self.free & (self.masses_kg > 0))
        roots = np.sqrt(self.masses_kg[heavy])
        forces = np.zeros((len(self.free), len(heavy)))
        forces[heavy, np.arange(len(heavy))] = roots
        moved = self.displace(forces)
        inverse, vectors = linalg.eigh(roots[:, None] * moved[heavy], driver="evd")
        squares = 1 / inverse[::-1].clip(inverse[-1] * 1e-14)
        return squares, moved @ (vectors[:, ::-1] * squares)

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
        frame = self.frame
        pushes = (frame.thrusts_n_per_c * self.stiffness)[:, None] * frame.directions
        forces = np.zeros((len(frame.joints), 6))
        np.add.at(forces[:, :3], frame.ends[:, 0], -pushes)
        np.add.at(forces[:, :3], frame.ends[:, 1], pushes)
        return self.displace(forces.ravel())


def gauge_row(frame: Frame, gauge: Sensor) -> Floats:
    """What turns displacements into a gauge's reading: strain, or downward deflection in mm."""
    row = np.zeros((len(frame.joints), 6))
    if gauge.kind == "strain" and gauge.member:
        index = frame.members[gauge.member]
        row[frame.ends[index], :3] = np.outer([-1, 1], frame.directions[index] / frame.lengths_m[index])
    elif gauge.kind == "deflection" and gauge.joint:
        row[frame.joints[gauge.joint], 2] = -1000
    return row.ravel()
