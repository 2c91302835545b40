import subprocess
import sys

import numpy as np
import pytest

from shared.modal.correlator import Correlator
from shared.modal.identification import identify
from shared.modal.shapes import mac, subspace_mac
from tests.support.linear import fan, identified, shaken

HZ = np.array([1.3, 2.9, 7.1])
SHAPES = np.array([[1, 0.6, 0.2], [-0.5, 0.4, 1], [0.7, -1, 0.5]])


@pytest.fixture(scope="module")
def samples():
    return shaken(np.random.default_rng(0), HZ, SHAPES)


def assert_true_modes(found, shapes=SHAPES):
    # The tolerances are about four standard deviations of the lowest mode.
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx(HZ, rel=0.007)
    assert [mode.damping for mode in found.modes] == pytest.approx([0.02] * 3, abs=0.007)
    assert np.diag(mac(np.array([mode.shape for mode in found.modes]), shapes)).min() > 0.99


def test_modes_are_found_with_their_size(samples):
    found = identified(samples + 9.81)
    assert_true_modes(found)
    assert [mode.rms for mode in found.modes] == pytest.approx([1, 1, 1], rel=0.1)
    assert found.tones_hz == []


def test_one_channel_is_enough(samples):
    assert_true_modes(identified(samples[:, :1]), SHAPES[:, :1])


def test_the_stated_deviations_are_the_real_ones():
    errors = []
    for seed in range(12):
        modes = identified(shaken(np.random.default_rng(seed), HZ[1:], SHAPES[1:, :2], samples=6000)).modes
        errors += [
            ((mode.frequency_hz - hz) / mode.frequency_std_hz, (mode.damping - 0.02) / mode.damping_std)
            for mode, hz in zip(modes, HZ[1:], strict=True)
        ]
    assert np.sqrt(np.mean(np.square(errors), axis=0)) == pytest.approx([1, 1], abs=0.4)


def test_a_repeated_mode_is_two_modes_that_span_its_shapes():
    modes = identified(shaken(np.random.default_rng(1), [5, 5], SHAPES[:2])).modes
    assert [mode.frequency_hz for mode in modes] == pytest.approx([5, 5], rel=0.004)
    assert subspace_mac(SHAPES[:2], np.array([mode.shape for mode in modes])).min() > 0.99


def test_a_mode_that_drifts_is_one_mode_at_its_mean():
    rng = np.random.default_rng(2)
    parts = [
        shaken(rng, [hz], SHAPES[:1], 0.004, samples=5000, noise=0.02) for hz in np.linspace(4.95, 5.05, 9)
    ]
    (mode,) = identified(np.vstack(parts)).modes
    assert mode.frequency_hz == pytest.approx(5, rel=0.002)


@pytest.mark.parametrize("wander", [0, 0.01])
@pytest.mark.parametrize("share_running", [1, 0.3])
def test_a_fan_is_a_tone_and_no_mode(samples, wander, share_running):
    running = np.arange(len(samples))[:, None] < share_running * len(samples)
    found = identified(samples + running * fan(4.6, [2, 2j, -1], wander))
    assert_true_modes(found)
    assert found.tones_hz == pytest.approx([4.6], rel=0.005)


def test_a_tone_on_a_mode_leaves_the_mode(samples):
    found = identified(samples + fan(HZ[2], SHAPES[2], wander=0))
    assert_true_modes(found)
    assert found.tones_hz == pytest.approx([HZ[2]], rel=0.002)


def test_a_lightly_damped_mode_is_no_tone():
    found = identified(shaken(np.random.default_rng(3), [4.0], SHAPES[:1], damping=0.002))
    assert (len(found.modes), found.tones_hz) == (1, [])


def test_tones_without_noise_give_no_mode():
    found = identified(fan(1.7, [1, 1], 0, samples=5000) + fan(6.0, [1, -1], 0, samples=5000))
    assert (found.modes, found.tones_hz) == ([], pytest.approx([1.7, 6.0], rel=1e-3))


@pytest.mark.parametrize("shape", [(900, 1), (4000, 2), (20000, 4)])
@pytest.mark.parametrize(
    "colour", [np.asarray, lambda white: white.cumsum(axis=0)], ids=["white", "drifting"]
)
def test_noise_has_no_modes_and_no_tones(shape, colour):
    found = identified(colour(np.random.default_rng(4).standard_normal(shape)))
    assert (found.modes, found.tones_hz) == ([], [])


def test_spikes_and_holes_cost_only_what_they_touch(samples):
    rng, spoiled = np.random.default_rng(5), samples.copy()
    spoiled[rng.random(spoiled.shape) < 0.002] = 1e6
    spoiled[rng.random(spoiled.shape) < 0.01] = np.nan
    spoiled[3000:8000, 1], spoiled[12000:12700], spoiled[15000, 0] = np.nan, np.nan, np.inf
    assert_true_modes(identified(spoiled))


def test_dead_stuck_and_copied_channels_do_no_harm(samples):
    others = np.full((len(samples), 2), [np.nan, 3.0])
    found = identified(np.hstack([samples, others, samples[:, :1]]))
    assert_true_modes(found, np.hstack([SHAPES, np.zeros((3, 2)), SHAPES[:, :1]]))
    assert found.live.tolist() == [True, True, True, False, False, True]


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_unit_does_not_matter(samples, scale):
    assert_true_modes(identified(scale * samples))


def test_the_pieces_in_which_samples_come_do_not_matter(samples):
    correlator = Correlator(3, most_octaves=4, values_at_once=2**13)
    for piece in np.split(samples, np.sort(np.random.default_rng(6).integers(0, len(samples), 50))):
        correlator.add(piece)
    pieced, whole = identify(correlator, 20).modes, identified(samples).modes
    assert [mode.damping for mode in pieced] == pytest.approx([mode.damping for mode in whole], rel=1e-6)


def test_what_is_kept_stops_growing(samples):
    def kept_bytes():
        return sum(sum(b.nbytes for b in each.batches) + each.excerpts.nbytes for each in correlator.octaves)

    correlator, sizes = Correlator(3, most_excerpts=8, most_octaves=2, values_at_once=2**16), []
    for _ in range(16):
        correlator.add(samples)
        sizes.append(kept_bytes())
    assert max(sizes[8:]) <= 1.1 * max(sizes[:8])


def test_a_gateway_needs_numpy_alone():
    code = "import sys, shared.modal.hourly; sys.exit('scipy' in sys.modules or 'sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_short_recording_with_little_noise_gives_its_mode(seed):
    found = identified(shaken(np.random.default_rng(seed), [1.2], [[1, 0.5]], samples=3900, noise=0.003))
    assert [mode.frequency_hz for mode in found.modes] == pytest.approx([1.2], rel=0.02)
