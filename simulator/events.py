"""Passing events that leave a structure as it was: a blow, and a gust of wind."""

import numpy as np
from scipy import fft

from shared.arrays import Floats
from shared.errors import InputError
from shared.frame.response import anti_alias, response
from shared.frame.structure import Structure

BLOW = 30.0  # an impact's peak acceleration, over the ambient RMS


def impact(
    structure: Structure, joint: str, ambient: Floats, rate_hz: float, rng: np.random.Generator
) -> Floats:
    """What a downward blow adds to the ambient (channels, samples)."""
    if joint not in structure.frame.joints:
        raise InputError(f"cannot strike {joint!r}: name a joint")
    pushes, force = np.zeros((len(structure.free), 1)), np.zeros((1, ambient.shape[1]))
    pushes[structure.frame.freedom(joint, "z")] = -1
    force[0, int(rng.uniform(0.05, 0.8) * force.shape[1])] = 1
    added = _answer(structure, pushes, force, rate_hz)
    return added * (BLOW * float(ambient.std()) / (float(np.abs(added).max()) + 1e-300))


def gust(
    structure: Structure, strength: float, ambient: Floats, rate_hz: float, rng: np.random.Generator
) -> Floats:
    """Turbulent pressure on the windward joints, for a tenth of the window or up to all of it."""
    points_m, samples = structure.frame.points_m, ambient.shape[1]
    wind = np.append(rng.standard_normal(2), 0)
    windward = (points_m - points_m.mean(axis=0)) @ wind <= 0
    patterns = windward * rng.uniform(0, 1, (3, len(points_m)))
    pushes = np.kron(patterns, [*wind[:2], 0.5, 0, 0, 0]).T
    turbulence = fft.rfft(rng.standard_normal((3, samples))) / (0.1 + fft.rfftfreq(samples, 1 / rate_hz)) ** (
        5 / 6
    )
    length = int(rng.uniform(0.1, 1) * samples)
    envelope = np.pad(np.hanning(length), (0, samples - length))
    added = _answer(structure, pushes, fft.irfft(turbulence, samples) * envelope, rate_hz)
    return added * (strength * float(ambient.std()) / (float(added[:, :length].std()) + 1e-300))


def _answer(structure: Structure, pushes: Floats, forces: Floats, rate_hz: float) -> Floats:
    samples = forces.shape[1]
    hz = fft.rfftfreq(2 * samples, 1 / rate_hz)
    spectra = fft.rfft(forces, 2 * samples) * anti_alias(hz, rate_hz)
    answer = response(structure, rate_hz / 2, pushes).answer(
        spectra, hz, structure.frame.site.ambient.damping
    )
    added: Floats = fft.irfft(answer)[:, :samples]
    return added
