"""Rigid floors and bodies, as strain columns that the frame makes very stiff."""

import numpy as np

from shared.arrays import Floats
from shared.site import Tie


def tie_columns(tie: Tie, points_m: Floats, lever_m: float) -> Floats:
    """How far each joint strays from the first one's rigid motion. A turn counts as it would at a lever."""
    count = len(points_m) - 1
    columns = np.zeros((count + 1, 6, count, 6))
    columns[1 + np.arange(count), :, np.arange(count)] = np.eye(6)
    columns[0] = -np.eye(6)[:, None]
    swings = np.cross(np.eye(3)[:, None], points_m[1:] - points_m[0])
    columns[0, 3:, :, :3] = -swings if tie.kind == "body" else -swings * np.array([0, 0, 1])[:, None, None]
    columns[..., 3:] *= lever_m
    return columns[..., [0, 1, 5] if tie.kind == "floor" else slice(None)].reshape(count + 1, 6, -1)
