"""Linear structures whose modes are known exactly, and their modes as identified."""

import numpy as np
from scipy.signal import lfilter

from shared.modal.correlator import Correlator
from shared.modal.identification import identify


def shaken(rng, hz, shapes, damping=0.02, rate_hz=20.0, samples=20000, noise=0.1):
    """(samples, channels). Each mode has unit size and its own white force; `shapes` is (modes, channels)."""
    damping, omega = np.broadcast_to(damping, len(hz)), 2 * np.pi * np.asarray(hz) / rate_hz
    roots = np.exp(omega * (-damping + 1j * np.sqrt(1 - damping**2)))
    forces = rng.standard_normal((len(hz), samples + 2000))
    motions = [lfilter([1], [1, -root], force).real[2000:] for root, force in zip(roots, forces, strict=True)]
    rows = np.transpose(motions) / np.std(motions, axis=1) @ shapes
    return rows + noise * rng.standard_normal(rows.shape)


def fan(hz, shape, wander=0.01, rate_hz=20.0, samples=20000):
    speeds_hz = hz * (1 + wander * np.sqrt(2) * np.sin(np.arange(samples) / rate_hz / 70))
    return np.outer(np.exp(2j * np.pi * np.cumsum(speeds_hz) / rate_hz), shape).real


def identified(samples, rate_hz=20.0):
    correlator = Correlator(samples.shape[1], most_octaves=4)
    correlator.add(samples)
    return identify(correlator, rate_hz)
