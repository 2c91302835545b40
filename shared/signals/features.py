"""Wavelet-packet features, computed from a window's spectrum.

A packet's energy, averaged over every circular shift of the window, is the power spectrum weighted by that
packet's squared filter gain. Weighting the cross-spectra likewise gives each band's covariance between
channels, whose diagonal is the paper's energy and whose other entries carry mode shape.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import cast

import numpy as np

from shared.arrays import Complexes, Floats

TAPERED = 0.06  # the share of a window that fades in and out, so that strong bands do not leak into weak ones


@cache
def packet_gains(wavelet: str, level: int, samples: int) -> Floats:
    """Weights (bands, bins) that turn `|rfft|²` into each packet's energy, lowest band first."""
    bins = np.arange(samples // 2 + 1)
    halves = _halves(wavelet, samples)
    gains = np.where((bins == 0) | (2 * bins == samples), 1.0, 2.0)[None] / samples
    for depth in range(level):
        gains = (gains[:, None] * halves[:, (bins << depth) % samples]).reshape(-1, len(bins))
    bands = np.arange(2**level)
    ordered: Floats = gains[bands ^ (bands >> 1)].astype(np.float32)  # packets come in Gray-code order
    ordered[ordered < 1e-25] = 0  # subnormal numbers slow the product down
    return ordered


def _halves(wavelet: str, samples: int) -> Floats:
    """The share of each bin's power that the wavelet's low-pass filter keeps, and its high-pass filter."""
    if wavelet.startswith("db"):  # Daubechies' own formula saves a gateway the 3 MB of PyWavelets
        order, angles = int(wavelet[2:]), np.pi * np.arange(samples) / samples
        kept = np.array([np.cos(angles), np.sin(angles)]) ** 2
        terms = [float(math.comb(order - 1 + k, k)) for k in reversed(range(order))]
        return cast(Floats, kept**order * np.polyval(terms, kept[::-1]))
    import pywt

    taps = np.array(pywt.Wavelet(wavelet).filter_bank[:2])
    folded = np.pad(taps, ((0, 0), (0, -taps.shape[1] % samples))).reshape(2, -1, samples).sum(axis=1)
    return cast(Floats, np.abs(np.fft.fft(folded)) ** 2 / 2)


def stretched(gains: Floats, stretch: float) -> Floats:
    """The same bands, with every frequency multiplied by exp(stretch)."""
    bins = np.rint(np.arange(gains.shape[1]) * np.exp(-stretch)).astype(int)
    moved: Floats = gains.take(bins, axis=1, mode="clip")
    return moved


def packet_energies(samples: Floats, wavelet: str, level: int) -> Floats:
    """The paper's features, (..., samples) to (..., bands): the diagonal of `band_covariances`, alone."""
    power = np.square(np.abs(np.fft.rfft(samples)), dtype=np.float32)
    energies: Floats = power @ packet_gains(wavelet, level, samples.shape[-1]).T
    return energies


@cache
def taper(samples: int) -> Floats:
    ramp = np.minimum(np.arange(samples) + 0.5, np.arange(samples)[::-1] + 0.5) / (TAPERED / 2 * samples)
    taper: Floats = np.sin(np.pi / 2 * ramp.clip(max=1)) ** 2
    return taper


def spectrum_of(samples: Floats) -> Complexes:
    """(channels, samples) to (channels, bins), without each channel's offset."""
    return np.fft.rfft((samples - samples.mean(axis=1, keepdims=True)) * taper(samples.shape[1]))


def band_covariances(spectrum: Complexes, gains: Floats) -> Complexes:
    """(channels, bins) or (inputs, channels, bins) to (bands, channels, channels), summed over inputs."""
    by_bin = spectrum.reshape(-1, *spectrum.shape[-2:]).T
    size = float(np.abs(by_bin.real).max()) + 1e-100  # keeps any unit within float32's range
    by_bin = (by_bin * (1 / size)).astype(np.complex64, order="C")
    # One real product gives each cross-spectrum's real part plus its imaginary part: see `flatten`.
    cross = (by_bin * np.complex64(1 - 1j)).view(np.float32) @ by_bin.view(np.float32).swapaxes(1, 2)
    return unflatten((gains @ cross.reshape(len(cross), -1)).ravel().astype(float) * size**2, cross.shape[1])


def matrix_function(matrices: Complexes, function: Callable[[Floats], Floats]) -> Complexes:
    values, vectors = np.linalg.eigh(matrices)
    result: Complexes = (vectors * function(values)[..., None, :]) @ vectors.conj().swapaxes(-1, -2)
    return result


def flatten(hermitian: Complexes) -> Floats:
    """(..., bands, n, n) to (..., bands x n²) real numbers of the same total square."""
    return (hermitian.real + hermitian.imag).reshape(*hermitian.shape[:-3], -1)


def unflatten(values: Floats, channels: int) -> Complexes:
    square = values.reshape(*values.shape[:-1], -1, channels, channels)
    mirrored = square.swapaxes(-1, -2)
    return cast(Complexes, (square + mirrored + 1j * (square - mirrored)) / 2)
