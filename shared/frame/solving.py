"""Sparse linear algebra on stiffness matrices."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU, splu

from shared.arrays import Floats

NO_STIFFNESS = 1e-13  # of the diagonal: rounding leaves less than this in a motion that strains nothing


def factorised(matrix: sparse.csc_array) -> SuperLU:
    """Pivoting on the diagonal keeps the symmetry, and the factors far sparser."""
    return splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def free_motion(strains: sparse.csc_array, counted: Floats) -> Floats | None:
    """A motion of the `counted` freedoms that strains nothing, if there is one, by inverse iteration."""
    scaled = sparse.diags_array(strains.power(2).sum(axis=1).clip(1e-30) ** -0.5) @ strains
    solve = factorised((scaled @ scaled.T + NO_STIFFNESS * sparse.eye_array(len(counted))).tocsc()).solve
    motion = solve(counted * solve(counted * np.random.default_rng(0).standard_normal(len(counted))))
    moved: Floats = counted * motion
    return moved if np.sum((scaled.T @ motion) ** 2) < NO_STIFFNESS * np.sum(moved**2) else None
