"""The members' stiffness: Timoshenko beams, six strain columns to a segment."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from shared.arrays import Floats, Integers
from shared.frame.mesh import Mesh
from shared.site import FREEDOMS, Member, Site


class Beams:
    """`local` is (segments, 12, 6): a segment's columns, by the freedoms of its two ends in its own axes."""

    def __init__(self, site: Site, mesh: Mesh) -> None:
        counts = np.array([len(chain) - 1 for chain in mesh.chains])
        self.members = np.repeat(np.arange(len(counts)), counts)  # of each segment
        self.outer = np.stack([counts.cumsum() - counts, counts.cumsum() - 1], axis=1)  # first and last
        self._mesh = mesh
        self._nodes = np.concatenate([np.stack([chain[:-1], chain[1:]], axis=1) for chain in mesh.chains])
        self._rigid_m = self._at_ends(np.array([member.rigid_m for member in site.members]), 0)
        whole_m = np.concatenate([np.diff(each) for each in mesh.stations]) * mesh.lengths_m[self.members]

        self.local = _columns(mesh, self.members, whole_m - self._rigid_m.sum(axis=1))
        released = self._at_ends(np.array([_released(member) for member in site.members]), False)
        for freedom, segments in enumerate(released.reshape(-1, 12).T):
            self.local[segments] = _condensed(self.local[segments], freedom)
        expansion = np.array([section.expansion_per_c for section in mesh.sections])[self.members]
        self.swelling: Floats = (self.local[:, 6] * (expansion * whole_m)[:, None]).ravel()

    def strains(self) -> sparse.csc_array:
        """In the site's axes."""
        mesh, ends = self._mesh, self.local.reshape(-1, 2, 6, 6)
        axes = mesh.axes[self.members]
        turned = np.einsum("sla,snlc->snac", axes, ends.reshape(-1, 4, 3, 6)).reshape(ends.shape)
        arms_m = self._at_ends(mesh.offsets_m, 0) + (self._rigid_m * [1, -1])[..., None] * axes[:, :1]
        turned[:, :, 3:] += np.cross(arms_m[..., None], turned[:, :, :3], axis=2)
        values = np.concatenate([turned, ends], axis=1)
        nodes = np.hstack([self._nodes, self._at_ends(mesh.slips, -1)])
        rows, columns = np.broadcast_arrays(
            6 * nodes[:, :, None, None] + np.arange(6)[:, None], np.arange(6 * len(ends)).reshape(-1, 1, 1, 6)
        )
        kept = (rows >= 0) & (values != 0)
        shape = (6 * len(mesh.points_m), 6 * len(ends))
        return sparse.csc_array((values[kept], (rows[kept], columns[kept])), shape)

    def _at_ends(self, values: NDArray[Any], inside: float) -> NDArray[Any]:
        """From (members, 2, ...) to (segments, 2, ...)."""
        spread = np.full((len(self.members), *values.shape[1:]), inside, values.dtype)
        spread[self.outer, [0, 1]] = values
        return spread


def _released(member: Member) -> list[list[bool]]:
    return [
        [
            getattr(end, freedom) == 0
            or (member.pinned and freedom[0] == "r" and getattr(end, freedom) is None)
            for freedom in FREEDOMS
        ]
        for end in (member.at_start, member.at_end)
    ]


def _columns(mesh: Mesh, members: Integers, lengths_m: Floats) -> Floats:
    """Stretch, twist, and for each plane of bending an arc and an S-curve."""
    area, iy, iz, j, shear_y, shear_z, e_pa, g_pa = np.array(
        [
            (
                s.area_m2,
                s.iy_m4,
                s.iz_m4,
                s.j_m4,
                s.shear_y_m2 or np.inf,
                s.shear_z_m2 or np.inf,
                s.e_pa,
                s.shear_modulus_pa,
            )
            for s in mesh.sections
        ]
    )[members].T
    local = np.zeros((len(members), 12, 6))
    local[:, [0, 6], 0] = np.outer(np.sqrt(e_pa * area / lengths_m), [-1, 1])
    local[:, [3, 9], 1] = np.outer(np.sqrt(g_pa * j / lengths_m), [-1, 1])
    for column, turn, move, sign, inertia, shear in ((2, 4, 2, -1, iy, shear_z), (4, 5, 1, 1, iz, shear_y)):
        bending = e_pa * inertia / lengths_m
        swaying = np.sqrt(3 * bending / (1 + 12 * bending / (g_pa * shear * lengths_m)))
        local[:, [turn, turn + 6], column] = np.outer(np.sqrt(bending), [-1, 1])
        local[:, [turn, turn + 6], column + 1] = swaying[:, None]
        local[:, [move, move + 6], column + 1] = np.outer(2 * sign * swaying / lengths_m, [1, -1])
    return local


def _condensed(local: Floats, freedom: int) -> Floats:
    """With no force on one freedom: whatever it could strain is projected out."""
    strained = local[:, freedom]
    unit = strained / np.linalg.norm(strained, axis=1, keepdims=True).clip(1e-300)
    left = local - (local @ unit[:, :, None]) * unit[:, None]
    return np.where(np.abs(left) > 1e-9 * np.abs(local).max(axis=2, keepdims=True, initial=0), left, 0)
