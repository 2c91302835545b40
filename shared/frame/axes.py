"""The axes of members and sensors. Each is three rows: its own x, y and z in the site's axes."""

import numpy as np
from numpy.typing import ArrayLike

from shared.arrays import Floats
from shared.site import PLUMB, Sensor


def member_axes(spans_m: ArrayLike, roll_deg: ArrayLike = 0.0) -> Floats:
    """Of one span (end less start) or many. Unrolled, z is up, or the site's x if the span is plumb."""
    x = np.asarray(spans_m, float) / np.linalg.norm(np.asarray(spans_m), axis=-1, keepdims=True)
    plumb = np.linalg.norm(x[..., :2], axis=-1, keepdims=True) < PLUMB
    y = np.cross(np.where(plumb, [1.0, 0, 0], [0, 0, 1.0]), x)
    y /= np.linalg.norm(y, axis=-1, keepdims=True)
    z, roll = np.cross(x, y), np.radians(roll_deg)[..., None]
    cos, sin = np.cos(roll).round(15), np.sin(roll).round(15)  # so that a quarter turn is exact
    return np.stack([x, cos * y + sin * z, cos * z - sin * y], axis=-2)


def sensor_axes(sensor: Sensor) -> Floats:
    axes = np.eye(3)
    for (first, second), turn in zip(((0, 1), (2, 0), (1, 2)), np.radians(sensor.turn_deg), strict=True):
        cos, sin = np.cos(turn).round(15), np.sin(turn).round(15)
        axes[[first, second]] = np.array([[cos, sin], [-sin, cos]]) @ axes[[first, second]]
    return axes
