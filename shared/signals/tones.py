"""Taking machines' tones out of a window, wherever they stand and however they wander.

A tone and a lightly damped mode both draw a narrow ridge through a spectrogram. But a mode is driven by
chance, so its amplitude is ragged, while a machine's is smooth.
"""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shared.arrays import Complexes, Floats, Integers

SEGMENTS = 8  # lengths of a spectrogram's segment in a window; they overlap by half
LEAST_CYCLES = 36  # in a segment: over fewer, a mode's amplitude is smooth too
PROMINENCE = np.log(5.0)  # of a ridge's power over that on either side of it
RAGGED = 0.2  # the scatter of a ridge's log amplitude about a smooth curve, from which it is a mode
BLOW = 6.0  # a window is left alone if one segment has this many times the power of its quieter ones
MOST_RIDGES = 6
BESIDE = 1.25 * SEGMENTS  # cycles in a window: how far from a tone the vibration is untouched by its removal


def without_tones(samples: Floats) -> tuple[Floats, Floats]:
    """(channels, samples), each channel about its own mean; and the cycles a sample of each tone removed."""
    length, tones = samples.shape[1] // SEGMENTS, np.zeros(0)
    if length < 4 * LEAST_CYCLES:
        return samples, tones
    segments = sliding_window_view(samples, length, axis=1)[:, :: length // 2]
    size = float(np.abs(samples).max()) + 1e-100  # keeps any unit within float32's range
    spectra = np.fft.rfft((segments * (np.hanning(length) / size)).astype(np.float32))
    power = (spectra.real**2 + spectra.imag**2).sum(axis=0) + 1e-30
    loudness = power.sum(axis=1)
    if loudness.max() > BLOW * np.quantile(loudness, 0.25):  # a mode that rings down is smooth too
        return samples, tones
    contrast = _contrast(power)
    for _ in range(MOST_RIDGES):
        ridge, prominence = _ridge(contrast)
        if prominence < PROMINENCE:
            break
        rows, around = np.arange(len(ridge))[:, None], ridge[:, None] + np.arange(-1, 2)
        contrast[rows, ridge[:, None] + np.arange(-2, 3)] = -PROMINENCE
        own = power[rows, around]
        amplitude = np.log(own.sum(axis=1)) / 2
        if np.std(np.diff(amplitude, 2)) / np.sqrt(6) < RAGGED:
            cycles = (own * around).sum(axis=1) / own.sum(axis=1) / length
            samples, tones = _without(samples, cycles, length), np.append(tones, cycles.mean())
    return samples, tones


def _contrast(power: Floats) -> Floats:
    """The logarithm of each bin's power over that of the louder of its two flanks."""
    flanks = power[:, :-2] + power[:, 1:-1] + power[:, 2:]
    contrast = np.full(power.shape, -PROMINENCE)
    contrast[:, 5:-5] = np.log(3 * power[:, 5:-5] / np.maximum(flanks[:, :-8], flanks[:, 8:]))
    contrast[:, :LEAST_CYCLES] = -PROMINENCE
    return contrast


def _ridge(contrast: Floats) -> tuple[Integers, float]:
    """The path of most contrast that moves by one bin a segment at most, and its mean contrast."""
    totals = contrast.copy()
    for before, now in pairwise(totals):
        now[1:-1] += np.maximum(np.maximum(before[:-2], before[2:]), before[1:-1])
    path = [int(totals[-1].argmax())]
    for row in totals[-2::-1]:
        low = max(path[-1] - 1, 0)
        path.append(low + int(row[low : path[-1] + 2].argmax()))
    return np.clip(path[::-1], 2, contrast.shape[1] - 3), float(totals[-1].max()) / len(path)


def _without(samples: Floats, cycles: Floats, length: int) -> Floats:
    """The samples, less the tone that makes so many cycles a sample in each segment."""
    times, hop = np.arange(samples.shape[1]), length // 2
    middles = hop * (1 + np.arange(len(cycles)))
    edges = 2 * cycles[[0, -1]] - cycles[[1, -2]]
    pace = np.interp(times, [0, *middles, middles[-1] + hop], [edges[0], *cycles, edges[1]])
    phase = 2 * np.pi * np.cumsum(pace)
    knots = np.linspace(0, len(times) - 1, SEGMENTS + 1)
    hats = (1 - np.abs(times - knots[:, None]) / knots[1]).clip(0)
    smoothing = np.linalg.solve(hats @ hats.T, hats)

    def amplitudes(of: Floats, carrier: Complexes) -> Complexes:
        return 2 * (of @ (smoothing * carrier.real).T - 1j * (of @ (smoothing * carrier.imag).T))

    def wave(sizes: Complexes, carrier: Complexes) -> Floats:
        values: Floats = sizes.real @ (hats * carrier.real) - sizes.imag @ (hats * carrier.imag)
        return values

    # What the amplitudes still turn by is an error in the phase.
    rough = amplitudes(samples, np.exp(1j * phase))
    turns = np.angle((rough[:, 1:] * rough[:, :-1].conj()).sum(axis=0))
    carrier = np.exp(1j * (phase + np.append(0, np.cumsum(turns)) @ hats))
    rest = samples - wave(amplitudes(samples, carrier), carrier)
    # The vibration under the tone has gone with it. That would leave a notch, which stays put whatever the
    # structure does, so the vibration from either side stands in.
    beside = np.sqrt(2) * np.cos(2 * np.pi * BESIDE * times / len(times))
    filled: Floats = rest + wave(amplitudes(rest, carrier * beside), carrier)
    return filled
