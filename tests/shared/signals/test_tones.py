import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.signals.features import spectrum_of
from shared.signals.stretch import outline, stretch_of
from shared.signals.summary import Summariser
from shared.signals.tones import without_tones
from tests.support.linear import shaken

HZ, SHAPES = np.array([2.1, 4.6, 6.3, 7.9]), np.random.default_rng(0).standard_normal((4, 3))
TIMES_S = np.arange(4096) / 20


def ambient(seed, stretch=0.0):
    rows = shaken(np.random.default_rng(seed), HZ * np.exp(stretch), SHAPES, samples=4096).T
    return (rows - rows.mean(axis=1, keepdims=True)) / rows.std()


@given(st.floats(2.5, 9), st.floats(0, 0.012), st.floats(0, 6), st.sampled_from([1e-6, 1, 1e5]))
def test_a_wandering_tone_is_taken_out_in_any_unit(hz, wander, phase, unit):
    turns = hz * (TIMES_S + wander * 70 * np.sin(TIMES_S / 70 + phase))
    tone = 6 * np.real(np.array([[1], [0.5j], [-0.7]]) * np.exp(2j * np.pi * turns))
    left = without_tones(unit * (ambient(1) + tone))[0] / unit - ambient(1)
    # On a mode, the vibration under the tone is lost and a stand-in is added: each may be 1% of the tone.
    assert np.mean(left**2) < 0.02 * np.mean(tone**2)


def test_a_tone_leaves_no_notch():
    noise = np.random.default_rng(0).standard_normal((40, 4096))
    left = without_tones(noise + 0.5 * np.sin(2 * np.pi * 5 * TIMES_S))[0]
    power = np.mean(np.abs(np.fft.rfft(left)) ** 2, axis=0) / 4096
    assert power[1022:1027].mean() == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("seed", range(20))
def test_modes_are_left_alone(seed):
    assert np.array_equal(without_tones(ambient(seed))[0], ambient(seed))


def test_a_mode_that_rings_down_is_no_tone():
    blow = np.exp(-TIMES_S / 60) * np.sin(2 * np.pi * 6 * TIMES_S) + 1e-3 * ambient(0)
    assert np.array_equal(without_tones(blow)[0], blow)


@pytest.mark.parametrize("stretch", [-0.2, -0.03, 0, 0.006, 0.05])
def test_the_frequencies_common_shift_is_measured(stretch):
    summariser = Summariser(4096, 20)

    def outlined(rows):
        return outline(summariser.hz, np.log(summariser.power(summariser.summarise(spectrum_of(rows)))))

    usual = np.mean([outlined(ambient(seed)) for seed in range(20)], axis=0)
    assert stretch_of(outlined(ambient(99, stretch)), usual) == pytest.approx(stretch, abs=0.005)
    assert np.isnan(stretch_of(outlined(np.random.default_rng(0).standard_normal((3, 4096))), usual))
