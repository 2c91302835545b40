"""Missing samples and spikes, bridged so that they cost only what they touch."""

import numpy as np

from shared.arrays import Flags, Floats

TAIL = 0.05  # the share of a stretch, on either side, that spikes may take up
SPIKE_RANGES = 2.0  # a spike lies this many central ranges outside the central range: 8 σ of random vibration
FROZEN_STEPS = 2  # a slow gauge's value, held until the next, changes no more often in a stretch


def bridge(stretches: Floats, missing: Flags) -> None:
    """Draw straight lines over what is missing along the last axis, in place."""
    places = np.arange(stretches.shape[-1])
    for row in zip(*np.nonzero(missing.any(axis=-1)), strict=True):
        known = ~missing[row]
        stretches[row] = np.interp(places, places[known], stretches[row][known]) if known.any() else 0.0


def mend(stretches: Floats, spiky: bool) -> Flags:
    """Bridge, in place, what is no reading, and say where that was. A frozen stretch holds no reading."""
    missing = ~np.isfinite(stretches)
    bridge(stretches, missing)
    if not spiky:
        return missing
    ranked = np.sort(stretches, axis=-1)
    tail = int(TAIL * stretches.shape[-1])
    low, high = ranked[..., [tail]], ranked[..., [-1 - tail]]
    # Coarse counts may rest on one value for most of a stretch, and a step of one count is no spike.
    margin = np.where(high > low, SPIKE_RANGES * (high - low), np.inf)
    spikes = (stretches < low - margin) | (stretches > high + margin)
    bridge(stretches, spikes)
    frozen = np.count_nonzero(np.diff(stretches), axis=-1, keepdims=True) <= FROZEN_STEPS
    flags: Flags = missing | spikes | frozen
    return flags
