"""A site's frame as matrices: Euler-Bernoulli members between joints that carry lumped masses."""

import numpy as np
from Pynite import FEModel3D
from scipy import sparse
from scipy.sparse.linalg import splu

from shared.arrays import Flags, Floats
from shared.errors import InputError
from shared.site import Site

FREEDOMS = ("x", "y", "z", "rx", "ry", "rz")
# PyNite's Y points up, so it is given (y, z, x); this puts its twelve freedoms back in our order.
_FROM_PYNITE = [first + axis for first in range(0, 12, 3) for axis in (2, 0, 1)]


class Frame:
    """Freedom `6 * joint + axis` is a joint's movement along, or turn about, an axis.

    `strains` holds six columns a member, such that the stiffness matrix is `strains @ strains.T`. A member
    that loses stiffness just scales its own columns.
    """

    def __init__(self, site: Site) -> None:
        if not site.members:
            raise InputError(f"the site {site.name!r} has no frame model: give it joints and members")
        self.site = site
        self.joints = {joint.name: index for index, joint in enumerate(site.joints)}
        self.members = {member.name: index for index, member in enumerate(site.members)}
        self.points_m = np.array([(joint.x_m, joint.y_m, joint.z_m) for joint in site.joints])
        self.ends = np.array([(self.joints[m.start], self.joints[m.end]) for m in site.members])
        spans = self.points_m[self.ends[:, 1]] - self.points_m[self.ends[:, 0]]
        self.lengths_m = np.linalg.norm(spans, axis=1)
        self.directions = spans / self.lengths_m[:, None]

        by_name = {section.name: section for section in site.sections}
        sections = [by_name[member.section] for member in site.members]
        self.thrusts_n_per_c = np.array([s.e_pa * s.area_m2 * s.expansion_per_c for s in sections])
        self.masses_kg = np.zeros(len(site.joints))
        own_kg = np.array([s.density_kg_m3 * s.area_m2 for s in sections]) * self.lengths_m
        np.add.at(self.masses_kg, self.ends, own_kg[:, None] / 2)
        for mass in site.masses:
            self.masses_kg[self.joints[mass.joint]] += mass.kg

        self.strains = self._strains()
        self.diagonal = np.asarray(self.strains.power(2).sum(axis=1)).ravel()
        self.free = self._free()
        self._refuse_mechanism()

    def freedom(self, joint: str, axis: str) -> int:
        return 6 * self.joints[joint] + FREEDOMS.index(axis)

    def _strains(self) -> sparse.csc_array:
        values, vectors = np.linalg.eigh(_member_matrices(self.site))
        factors = vectors[:, :, 6:] * np.sqrt(values[:, None, 6:].clip(0))  # the other six are rigid motions
        for index, member in enumerate(self.site.members):
            if member.pinned:
                stretch = np.kron([-1, 0, 1, 0], self.directions[index])
                stiffness = np.sum((stretch @ factors[index] / 2) ** 2)
                factors[index] = np.outer(stretch, np.eye(6)[0]) * np.sqrt(stiffness)
        rows = (6 * self.ends[:, :, None] + np.arange(6)).reshape(-1, 12, 1)
        columns = np.arange(6 * len(self.ends)).reshape(-1, 1, 6)
        rows, columns = np.broadcast_arrays(rows, columns)
        shape = (6 * len(self.joints), 6 * len(self.ends))
        return sparse.csc_array((factors.ravel(), (rows.ravel(), columns.ravel())), shape)

    def _free(self) -> Flags:
        turns = np.arange(len(self.diagonal)) % 6 >= 3
        free: Flags = ~(turns & (self.diagonal == 0))  # a joint of hinges alone has nothing to turn
        for support in self.site.supports:
            free[[self.freedom(support.joint, axis) for axis in support.fixed]] = False
        return free

    def _refuse_mechanism(self) -> None:
        """Find the softest way to move by inverse iteration, and see whether it strains anything."""
        if not self.masses_kg[self.free.reshape(-1, 6)[:, :3].any(axis=1)].any():
            raise InputError("nothing that can move has mass: give the sections a density, or add masses")
        scaled = sparse.diags_array(self.diagonal[self.free].clip(1e-30) ** -0.5) @ self.strains[self.free]
        solve = splu((scaled @ scaled.T + 1e-13 * sparse.eye_array(scaled.shape[0])).tocsc()).solve
        motion = solve(solve(np.random.default_rng(0).standard_normal(scaled.shape[0])))
        if np.sum((scaled.T @ motion) ** 2) < 1e-13 * np.sum(motion**2):
            joint, axis = divmod(int(np.flatnonzero(self.free)[np.abs(motion).argmax()]), 6)
            raise Mechanism(self.site.joints[joint].name, FREEDOMS[axis])


class Mechanism(InputError):
    def __init__(self, joint: str, axis: str) -> None:
        super().__init__(
            f"the frame is a mechanism: joint {joint!r} can move in {axis} without straining any member; "
            "add a support or a brace, or make the members there rigid rather than pinned"
        )
        self.joint, self.axis = joint, axis


def _member_matrices(site: Site) -> Floats:
    """Each member's 12 x 12 stiffness in the site's axes."""
    model = FEModel3D()
    for joint in site.joints:
        model.add_node(joint.name, joint.y_m, joint.z_m, joint.x_m)
    for s in site.sections:
        model.add_material(s.name, s.e_pa, s.e_pa / (2 + 2 * s.poisson), s.poisson, s.density_kg_m3)
        model.add_section(s.name, s.area_m2, Iy=s.iz_m4, Iz=s.iy_m4, J=s.j_m4)
    for member in site.members:
        model.add_member(member.name, member.start, member.end, member.section, member.section)
    matrices = np.array([model.members[member.name].Ke() for member in site.members])
    return matrices[:, _FROM_PYNITE][:, :, _FROM_PYNITE]
