import numpy as np
import pytest

from shared.signals.curvature import Line
from shared.signals.features import spectrum_of
from shared.signals.modes import Modes, Tracker, learn
from shared.signals.summary import Summariser
from tests.support.vibration import frame_records, resonating

HZ = np.array([2.0, 4.6, 7.0])
SHAPES = np.array([[0.7, 1, 0.7], [1, 0, -1], [0.7, -1, 0.7]]).T
LINE = Line(("a", "b", "c"), ((0, 1, 2),), (1, -2, 1), ())
SUMMARISER = Summariser(4096, 20, [LINE])


def summaries(factors, seed=0, shapes=SHAPES):
    rng = np.random.default_rng(seed)
    windows = (resonating(rng, HZ * factor, shapes) * rng.uniform(0.5, 2) for factor in factors)
    return np.array([SUMMARISER.summarise(spectrum_of(window)) for window in windows])


@pytest.fixture(scope="module")
def tracker():
    warmer_c = np.linspace(-10, 10, 100)
    return Tracker(SUMMARISER, learn(SUMMARISER, summaries(1 - 0.001 * warmer_c), 15 + warmer_c))


def test_frequencies_shapes_and_the_effect_of_temperature_are_learned(tracker):
    modes = tracker.modes
    assert modes.frequencies_hz == pytest.approx(HZ, rel=0.004)
    assert modes.slopes_per_c == pytest.approx([-0.001] * 3, rel=0.2)
    assert np.abs(np.diag(modes.shapes[:, 0] @ SHAPES)) == pytest.approx(np.linalg.norm(SHAPES, axis=0), 0.01)


@pytest.mark.parametrize("factor", [0.85, 0.953, 1, 1.01, 1.12])
def test_a_shift_is_measured_with_the_scatter_that_was_learned(tracker, factor):
    shifts = np.array([tracker.measure(each).shifts for each in summaries([factor] * 40, seed=1)])
    assert shifts.mean(axis=0) == pytest.approx([factor - 1] * 3, abs=0.002)
    assert shifts.std(axis=0) == pytest.approx(tracker.modes.scatter, rel=0.5)


def test_temperature_leaves_the_shifts_but_not_the_frequencies(tracker):
    readings = [tracker.measure(each, 25.0) for each in summaries([0.99] * 30, seed=2)]
    assert np.mean([reading.shifts for reading in readings]) == pytest.approx(0, abs=0.0015)
    assert np.mean([reading.frequencies_hz / HZ for reading in readings]) == pytest.approx(0.99, abs=0.003)


def test_a_mode_that_is_not_excited_is_not_found(tracker):
    (summary,) = summaries([1], seed=3, shapes=SHAPES * [1, 0, 1])
    assert np.isnan(tracker.measure(summary).frequencies_hz).tolist() == [False, True, False]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [0, 1])
@pytest.mark.parametrize(("count", "samples"), [(1, 4096), (5, 4096), (30, 4096), (30, 64)])
def test_noise_and_silence_have_no_modes(tracker, level, count, samples):
    summariser = Summariser(samples, 20, [LINE])
    noise = level * np.random.default_rng(4).standard_normal((count, 3, samples))
    plain = np.array([summariser.summarise(spectrum_of(window)) for window in noise])
    reading = Tracker(summariser, learn(summariser, plain)).measure(plain[0], 20.0)
    assert not len(reading.frequencies_hz)
    assert np.isnan(reading.curvature).all()
    if samples == 4096:
        assert np.isnan(tracker.measure(plain[0]).frequencies_hz).all()


@pytest.mark.parametrize("samples", [64, 1000, 4096, 2**20])
@pytest.mark.parametrize("count", [0, 1, 16])
def test_a_summary_fits_in_eight_kilobytes(samples, count):
    summariser = Summariser(samples, 100, [LINE] * count)
    summary = summariser.summarise(np.ones((3, samples // 2 + 1), complex))
    assert len(summary) == summariser.size
    assert summary.nbytes <= 8192


def test_modes_are_stored_without_pickle(tracker, tmp_path):
    np.savez(tmp_path / "modes.npz", **vars(tracker.modes))
    with np.load(tmp_path / "modes.npz") as arrays:
        loaded = Tracker(SUMMARISER, Modes(**arrays))
    (summary,) = summaries([1])
    np.testing.assert_equal(vars(loaded.measure(summary, 3.0)), vars(tracker.measure(summary, 3.0)))


def test_the_laboratory_frame_shifts_when_it_is_changed_and_only_then(real_data):
    summariser = Summariser(4096, 500)

    def of(state):
        return np.array([summariser.summarise(spectrum_of(each)) for each in frame_records(real_data, state)])

    tracker = Tracker(summariser, learn(summariser, of("healthy")[:40]))
    assert tracker.modes.frequencies_hz == pytest.approx([4.5, 15.0, 41.6, 60.5], rel=0.005)
    assert np.abs([tracker.measure(each).shifts for each in of("healthy")[40:]]).max() < 0.007
    assert np.abs([tracker.measure(each).shifts for each in of("healthy-later")]).max() < 0.003
    assert (np.array([tracker.measure(each).shifts[:2] for each in of("level-*")]) < [-0.025, -0.012]).all()


@pytest.fixture(scope="module")
def peers():
    pytest.importorskip("pyoma2")
    from benchmarks.speed import modes

    return modes


@pytest.mark.parametrize("state", ["healthy", "level-2"])
def test_pyoma2_finds_the_same_frequencies_in_the_laboratory_frame(peers, real_data, state):
    records = frame_records(real_data, state)[:10]
    hz, _ = peers.with_lamella(records, 500)
    peer_hz, _ = peers.with_pyoma(records, 500, hz, 4096)
    assert len(hz) >= 4
    # Its answer is a whole bin, and its Hann window all but hides a mode that dies early in the record.
    assert hz == pytest.approx(peer_hz, rel=0.01, abs=500 / 4096)


def test_pyoma2_finds_the_same_frequencies_and_shapes_in_the_dome(peers):
    windows, (line,) = peers.dome_recording(18)
    hz, shapes = peers.with_lamella(windows, 20, (line,))
    peer_hz, peer_shapes = peers.with_pyoma(windows, 20, hz, 512)
    assert hz == pytest.approx([4.6, 6.84], rel=0.02)
    assert hz == pytest.approx(peer_hz, rel=0.01)
    # The first two modes share a frequency and so have no one shape; the next stands alone.
    vertical = peer_shapes[1, list(line.triples[2])]
    assert abs(vertical @ shapes[1, 2]) / np.linalg.norm(vertical) > 0.99
