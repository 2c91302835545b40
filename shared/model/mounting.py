"""Whether a sensor has been turned, or its gain has changed.

Either mixes one sensor's channels in the same way in every band. Damage does not: it acts near resonances.
"""

from itertools import pairwise

import numpy as np

from shared.arrays import Complexes, Floats
from shared.model.pattern import floored
from shared.site import Site


def sensor_rows(site: Site, gateway: str) -> list[slice]:
    """Each accelerometer's rows in a window; none where a lone channel has nothing to be compared with."""
    ends = np.cumsum([0, *(len(sensor.channels) for sensor in site.accelerometers(gateway))]).tolist()
    return [slice(*pair) for pair in pairwise(ends)] if ends[-1] > 1 else []


def corrections(covariances: Complexes, expected: Complexes, sensors: list[slice]) -> list[Floats]:
    """For each sensor alone, the mixing of its channels under which the window is likeliest to be healthy.

    It minimises Σ trace(expected⁻¹ A C Aᵀ) - 2 bands log|det A| by Heron's iteration, from a regression on
    the other sensors, so that any turn is found, upside down included.
    """
    bands, channels, _ = covariances.shape
    precision, covariances = np.linalg.inv(expected), floored(covariances)
    product = (precision @ covariances).real.sum(axis=0) / bands
    found: list[Floats] = []
    for rows in sensors:
        size = rows.stop - rows.start
        own_precision, own = precision[:, rows, rows], covariances[:, rows, rows]
        curvature = np.einsum("bik,blj->ijkl", own_precision, own).real.reshape(size**2, -1) / bands
        pull = (own_precision @ own).real.sum(axis=0) / bands - product[rows, rows]
        inverse = np.linalg.pinv(curvature)
        block = (inverse @ pull.ravel()).reshape(size, size)
        if np.linalg.svd(block, compute_uv=False)[-1] < 0.05:  # the others say little of this one
            block = np.eye(size)
        for _ in range(8):
            block = (block + (inverse @ (np.linalg.pinv(block).T + pull).ravel()).reshape(size, size)) / 2
        mixing = np.eye(channels)
        mixing[rows, rows] = block
        found.append(mixing)
    return found


def gain_and_turn(mixing: Floats) -> tuple[float, float]:
    """The largest logarithm of a gain in it, and the chord of its turn: about the angle in radians."""
    left, gains, right = np.linalg.svd(mixing)
    return float(np.abs(np.log(gains.clip(1e-9))).max()), float(
        np.linalg.norm(left @ right - np.eye(len(gains)), 2)
    )
