"""Modes that overlap, followed one by one under loadings that the baseline never saw."""

import numpy as np
import pytest

from fusion_center.training.poles import learn_poles
from shared.signals.poles import lag_count, lagged_covariances
from shared.site import Sampling

HZ = np.array([3.0, 5.0, 5.08, 7.0])  # the middle two lie closer than their width
SHAPES = np.random.default_rng(0).standard_normal((4, 6))
SAMPLING, TIMES_S = Sampling(rate_hz=20, window_samples=4096), np.arange(4096) / 20


def window(seed, shifts=0.0, loads=(1, 1, 1, 1), shapes=SHAPES, tone=0.0):
    rng, hz, natural = np.random.default_rng(seed), np.fft.rfftfreq(4096, 1 / 20), HZ * np.exp(shifts)
    forces = np.fft.rfft(rng.standard_normal((4, 4096)) + tone * np.sin(2 * np.pi * 5.6 * TIMES_S))
    modal = forces * hz**2 / (natural[:, None] ** 2 - hz**2 + 0.04j * natural[:, None] * hz)
    rows = shapes.T @ np.fft.irfft(modal * np.array(loads)[:, None])
    return lagged_covariances(rows + 0.05 * rows.std() * rng.standard_normal(rows.shape), lag_count(6, 4096))


@pytest.fixture(scope="module")
def poles():
    return learn_poles(np.array([window(seed) for seed in range(30)]), SAMPLING)


def mean(measure, **change):
    return np.mean([measure(window(seed, **change)) for seed in range(100, 110)], axis=0)


def test_close_modes_are_told_apart(poles):
    assert poles.frequencies_hz == pytest.approx(HZ, rel=0.003)
    moves = mean(poles.moves, shifts=np.array([0, 0, -0.01, 0])) - poles.offsets
    assert moves == pytest.approx([0, 0, -0.01, 0], abs=0.002)


@pytest.mark.parametrize("change", [{"loads": (3, 0.7, 2, 1)}, {"tone": 0.3}, {"shapes": SHAPES * 1e4}])
def test_another_loading_a_new_tone_or_another_unit_moves_nothing(poles, change):
    assert np.abs(mean(poles.shifts, **change)).max() < 0.003


def test_heat_moves_only_the_common_shift(poles):
    assert mean(poles.shifts, shifts=-0.015) == pytest.approx([-0.015, 0, 0, 0, 0], abs=0.003)


def test_the_channel_whose_shape_changed_fits_worst(poles):
    assert mean(poles.misfits, shapes=SHAPES + 0.3 * np.outer([1, -1, 1, 1], np.arange(6) == 4)).argmax() == 4


def test_noise_has_no_poles():
    noise = np.random.default_rng(0).standard_normal((12, 6, 4096))
    lagged = np.array([lagged_covariances(each, lag_count(6, 4096)) for each in noise])
    assert learn_poles(lagged, SAMPLING).count == 0
