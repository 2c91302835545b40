"""Putting together again a mode that drifted during the recording.

A day's warming moves a mode by about the width of its peak, and a model of high order then gives it several
poles. They have one shape, and each lives in its own part of the recording, which two real modes do not.
A joint that softens at large amplitudes splits a mode too, into poles that the recording cannot tell apart.
"""

import numpy as np

from shared.arrays import Complexes, Floats
from shared.modal.shapes import SAME_SHAPE, mac, unit

FARTHEST = 0.035  # between the poles of one mode, as a share of its frequency
TOGETHER = 0.6  # the squared cosine between two real modes' shares of each batch is above this
RESOLVED = 5.0  # standard deviations between two real modes' poles


def reunited(
    roots: Complexes, root_stds: Floats, shapes: Complexes, inputs: Complexes, shares: Complexes
) -> tuple[Complexes, Complexes]:
    """How to mix the poles' left vectors, and their right ones, into each mode's: both (modes, poles).

    Each argument has a row for each pole. The mixture keeps the sum of the poles' covariances and its first
    step, so it has their mean frequency, and a damping that the drift has not added to.
    """
    turns = np.angle(roots)
    unresolved = np.abs(roots[:, None] - roots) < RESOLVED * np.hypot(root_stds[:, None], root_stds)
    split = (np.abs(turns[:, None] / turns - 1) < FARTHEST) & (mac(shapes, shapes) > SAME_SHAPE)
    split &= unresolved | (mac(shares, shares) < TOGETHER)
    np.fill_diagonal(split, True)
    free, lefts, rights = np.ones(len(roots), bool), [], []
    for leader in np.argsort(-np.abs((shapes * inputs).sum(axis=1))):
        if free[leader]:
            own, along = split[leader] & free, unit(shapes[leader])
            left, right = own * (shapes @ along.conj()), own * (inputs @ along)
            lefts.append(left / (left @ right))
            rights.append(right)
            free &= ~own
    return np.reshape(lefts, (-1, len(roots))), np.reshape(rights, (-1, len(roots)))
