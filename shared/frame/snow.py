"""Where snow lies on a frame."""

import math

import numpy as np

from shared.arrays import Floats
from shared.frame.assembly import Frame


def snow_cover(frame: Frame, side_deg: float | None) -> Floats:
    """The share of each node's roof that lies under snow."""
    if side_deg is None:
        return np.ones(len(frame.points_m))
    bearing = math.radians(side_deg)
    along = (frame.points_m - frame.points_m[: len(frame.joints)].mean(axis=0)) @ [
        math.cos(bearing),
        math.sin(bearing),
        0,
    ]
    cover: Floats = (1 + np.sign(along.round(6))) / 2
    return cover
