"""Leaving out the blow, and keeping the ringing.

The method takes each moment's force to be unrelated to the motion before it. While a hammer or a wheel is in
contact that is untrue, and what is learned from those samples is the shape of the blow.
"""

import numpy as np

from shared.arrays import Complexes, Floats, Integers

STEP = 16  # samples over which power is measured
RISE = 100.0  # of power, within three steps. The beats of random vibration reach about 20
CONTACT = 32  # samples that a blow is taken to last, at each rate
# Just after a blow a structure is not quite linear, so what lies this far under its ringing is not trusted.
DISTORTION = 1e-3
DRIFT_BINS = 8
STRUCK = 0.3  # the share of the energy just after blows, above which a recording is one of impacts


def onsets(stretches: Floats, hop: int) -> Integers:
    """Where blows begin in (channels, stretches, samples), counted from the first stretch's start."""
    changes = np.diff(stretches[..., : (stretches.shape[-1] - 1) // STEP * STEP + 1])  # drift does not count
    power = np.einsum("csn,csn->sn", changes, changes).reshape(changes.shape[1], -1, STEP).sum(axis=-1)
    stretch, step = np.nonzero(power[:, 3:] > RISE * np.maximum(power[:, :-3], power[:, 1:-2]))
    found: Integers = stretch * hop + (step + 3) * STEP
    return found


def clear_of(blows: Integers, places: Floats, ramp: int) -> Floats:
    """For each place, from 0 during a blow to 1 at `ramp` samples from it."""
    apart = places[..., None] - blows
    clear: Floats = np.maximum(apart - CONTACT, -apart - STEP).min(axis=-1, initial=ramp).clip(0) / ramp
    return clear


def distortion(spectra: Complexes) -> Floats:
    """The white floor to put under the spectra, as (channels, stretches, bins), of stretches near a blow."""
    return np.diag(DISTORTION * (np.abs(spectra[..., DRIFT_BINS:]) ** 2).mean(axis=-1).sum(axis=-1))
