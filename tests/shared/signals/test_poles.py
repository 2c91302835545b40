"""Modes that overlap, followed one by one under loadings that the baseline never saw."""

import numpy as np
import pytest

from fusion_center.training.poles import learn_poles
from shared.signals.lags import lag_count, lagged_covariances
from shared.site import Sampling

HZ = np.array([3.0, 5.0, 5.08, 7.0])  # the middle two lie closer than their width
SHAPES = np.random.default_rng(0).standard_normal((4, 6))
SAMPLING, TIMES_S = Sampling(rate_hz=20, window_samples=4096), np.arange(4096) / 20
NO_TONES = np.zeros(0)


def window(seed, shifts=0.0, loads=(1, 1, 1, 1), shapes=SHAPES, tone=0.0):
    rng, hz, natural = np.random.default_rng(seed), np.fft.rfftfreq(4096, 1 / 20), HZ * np.exp(shifts)
    forces = np.fft.rfft(rng.standard_normal((4, 4096)) + tone * np.sin(2 * np.pi * 5.6 * TIMES_S))
    modal = forces * hz**2 / (natural[:, None] ** 2 - hz**2 + 0.04j * natural[:, None] * hz)
    rows = shapes.T @ np.fft.irfft(modal * np.array(loads)[:, None])
    return lagged_covariances(rows + 0.05 * rows.std() * rng.standard_normal(rows.shape), lag_count(6, 4096))


def learned(lagged):
    return learn_poles(np.array(lagged), [NO_TONES] * len(lagged), np.zeros(len(lagged)), SAMPLING)


@pytest.fixture(scope="module")
def poles():
    return learned([window(seed) for seed in range(20)])


def read(poles, windows=6, tones_hz=NO_TONES, **change):
    """The mean readings, and each over the standard deviation that the hub allows it."""
    shifts = [poles.shifts(window(100 + seed, **change), tones_hz, np.nan) for seed in range(windows)]
    means, spreads = np.mean(shifts, axis=0)
    return means, np.abs(means) / np.sqrt(poles.variances * spreads)


def test_close_modes_are_told_apart(poles):
    assert poles.frequencies_hz == pytest.approx(HZ, rel=0.003)
    means = read(poles, shifts=np.array([0, 0, -0.01, 0]))[0] - read(poles)[0]  # under the same forces
    assert (means[1:5].argmin(), means[3]) == (2, pytest.approx(-0.01, abs=0.002))


@pytest.mark.parametrize(
    "change",
    [
        {"loads": (3, 0.7, 2, 1)},
        {"tone": 0.3},
        {"shapes": SHAPES * 1e4},
        {"shapes": SHAPES * [1, 1.08, 1, 1, 0.95, 1]},
    ],
)
def test_another_loading_a_new_tone_another_unit_or_a_drifting_gain_moves_nothing(poles, change):
    means, deviates = read(poles, **change)
    assert (np.abs(means[:5]).max() < 0.003, deviates.max() < 4) == (True, True)


def test_heat_moves_only_the_common_shift(poles):
    assert read(poles, shifts=-0.015)[0][:5] == pytest.approx([-0.015, 0, 0, 0, 0], abs=0.003)


def test_a_shape_that_changes_shows_at_its_channel_though_no_frequency_moves(poles):
    _, deviates = read(poles, shapes=SHAPES + 0.1 * np.outer([1, 0, 0, 0], np.arange(6) == 4))
    assert (poles.followed[deviates[1:].argmax()].tolist(), deviates.max() > 7) == ([0, 4], True)


@pytest.mark.parametrize("mode", [0, 1])
@pytest.mark.parametrize("shift", [-0.02, -0.05, -0.1, -0.25, 0.15])
def test_a_mode_that_moves_however_far_never_reads_as_unmoved(poles, mode, shift):
    reading = read(poles, 1, shifts=shift * (np.arange(4) == mode))[0][1 + mode]
    assert np.isnan(reading) or reading * np.sign(shift) > 0.014


def test_a_far_fall_is_read_at_its_size(poles):
    assert read(poles, 2, shifts=np.array([0, 0, 0, -0.08]))[0][4] == pytest.approx(-0.08, abs=0.015)


def test_a_mode_beside_a_tone_counts_for_little(poles):
    spreads = poles.shifts(window(100), np.array([3.05]), 0.0)[1]
    assert (spreads[1] > 20, spreads[4] < 2) == (True, True)


def test_noise_has_no_poles():
    noise = np.random.default_rng(0).standard_normal((12, 6, 4096))
    assert learned([lagged_covariances(each, lag_count(6, 4096)) for each in noise]).count == 0


def test_a_dozen_modes_are_all_followed_by_a_logger_with_many_channels():
    rng, hz, natural = (
        np.random.default_rng(0),
        np.fft.rfftfreq(4096, 1 / 20),
        np.linspace(3, 8.5, 12)[:, None],
    )
    gains, shapes = hz**2 / (natural**2 - hz**2 + 0.04j * natural * hz), rng.standard_normal((36, 12))
    rows = shapes @ np.fft.irfft(np.fft.rfft(rng.standard_normal((4, 12, 4096))) * gains)
    rows += rng.standard_normal(rows.shape)
    poles = learned([lagged_covariances(each, lag_count(36, 4096)) for each in rows])
    assert np.sum(poles.followed[:, 1] < 0) == 12
