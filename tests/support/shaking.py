"""Made-up shaking for the tiny site's two channels, at 20 Hz unless told otherwise."""

import numpy as np

AMBIENT = 2e-3


def calm(seconds, rate_hz=20, seed=0):
    return np.random.default_rng(seed).normal(0, AMBIENT, (round(seconds * rate_hz), 2))


def ringing(samples, at_s, peak, rate_hz=20, decay_s=2.0, hz=3.1):
    """The samples, with a blow that rings down."""
    since_s = (np.arange(len(samples)) / rate_hz - at_s).clip(0)
    return samples + np.outer(peak * np.exp(-since_s / decay_s) * np.sin(2 * np.pi * hz * since_s), (1, -0.6))
