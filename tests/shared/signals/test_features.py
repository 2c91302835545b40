import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from shared.model.pattern import log_ratio, whitener
from shared.signals.features import (
    band_covariances,
    flatten,
    packet_energies,
    packet_gains,
    spectrum_of,
    unflatten,
)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def covariances_of(samples, level=3):
    return band_covariances(spectrum_of(samples), packet_gains("db20", level, samples.shape[1]))


@pytest.mark.parametrize("wavelet", ["db4", "db20", "sym8"])
@pytest.mark.parametrize(("samples", "level"), [(32, 2), (96, 3), (512, 5)])
def test_energies_are_pywavelets_averaged_over_shifts(wavelet, samples, level):
    signal = noise(samples)
    trees = (
        pywt.WaveletPacket(np.roll(signal, shift), wavelet, "periodization", level)
        for shift in range(2**level)
    )
    peer = np.mean(
        [[node.data @ node.data for node in tree.get_level(level, "freq")] for tree in trees], axis=0
    )
    assert packet_energies(signal, wavelet, level) == pytest.approx(peer, rel=1e-5)  # float32


@pytest.mark.parametrize("band", range(16))
def test_bands_rise_in_frequency(band):
    tone = np.sin(np.pi * (band + 0.5) / 16 * np.arange(1024))
    assert packet_energies(tone, "db20", 4).argmax() == band


def test_covariances_are_weighted_cross_spectra_with_the_energies_on_their_diagonal():
    samples, gains = noise(3, 256), packet_gains("db4", 3, 256)
    spectrum = np.fft.rfft(samples)
    covariances = band_covariances(spectrum, gains)
    assert covariances == pytest.approx(
        np.einsum("bf,if,jf->bij", gains, spectrum, spectrum.conj()), abs=1e-4
    )
    assert np.einsum("bii->ib", covariances).real == pytest.approx(
        packet_energies(samples, "db4", 3), rel=1e-5
    )
    assert unflatten(flatten(covariances), 3) == pytest.approx(covariances)
    assert np.linalg.norm(flatten(covariances)) == pytest.approx(np.linalg.norm(covariances))


@given(st.integers(-12, 12), st.floats(-1e4, 1e4))
def test_the_log_ratio_heeds_neither_unit_nor_offset(power, offset):
    window, baseline = noise(2, 512), noise(2, 512, seed=1)
    plain = log_ratio(covariances_of(window), whitener(covariances_of(baseline)))
    scaled = [covariances_of((each + offset) * 10.0**power) for each in (window, baseline)]
    assert log_ratio(scaled[0], whitener(scaled[1])) == pytest.approx(plain, abs=1e-4)
