"""Models from recordings alone, on a shear building that owes nothing to the simulator."""

import numpy as np
import pytest
from scipy import linalg, signal

import lamella

FLOORS = 5


def building(seconds, rate_hz, seed, shift=0.0, channels=(0, 1, 2), damping=0.02, hum_hz=(), tilt=0.0):
    """Accelerations (samples, channels) under random forces. Its first mode is at 2 Hz, times 1 + shift."""
    rng, samples = np.random.default_rng(seed), round(seconds * rate_hz)
    squares, shapes = linalg.eigh_tridiagonal([2.0] * (FLOORS - 1) + [1.0], [-1.0] * (FLOORS - 1))
    natural = 2 * (1 + shift) * np.sqrt(squares / squares[0])
    hz = np.fft.rfftfreq(samples, 1 / rate_hz)[:, None]
    forces = (
        np.fft.rfft(rng.standard_normal((samples, FLOORS)), axis=0) / (1 + (hz / 27) ** 4) / (1 + hz) ** tilt
    )
    modal = forces * hz**2 / (natural**2 - hz**2 + 2j * damping * natural * hz)
    moved = np.fft.irfft(modal @ shapes.T, samples, axis=0)[:, channels]
    moved = moved / moved.std() + 0.02 * rng.standard_normal(moved.shape)
    return moved + sum(
        np.sin(2 * np.pi * tone * np.arange(samples) / rate_hz)[:, None] / 2 for tone in hum_hz
    )


@pytest.fixture
def train(tmp_path):
    """Gives a function from samples to their analysis."""

    def save(name, samples, header):
        if header:
            np.savetxt(tmp_path / f"{name}.csv", samples, "%.5f", ",", header=header, comments="")
            return tmp_path / f"{name}.csv"
        np.save(tmp_path / f"{name}.npy", samples)
        return tmp_path / f"{name}.npy"

    def train(rate_hz, *healthy, header=None, **labelled):
        rows = [
            *((each, "healthy") for each in healthy),
            *((each, label) for label, each in labelled.items()),
        ]
        listed = [f"{save(number, samples, header)},{label}" for number, (samples, label) in enumerate(rows)]
        (tmp_path / "list.csv").write_text("\n".join(["file,label", *listed]))
        model = lamella.train_recordings(
            tmp_path / "list.csv", tmp_path / "model", lamella.ReadOptions(rate_hz)
        )

        def ask(samples, header=header):
            (result,) = lamella.analyze(model.path, [save("asked", samples, header)])
            assert result.error is None  # an unread file is `unknown`, which would pass for "not intact"
            return result

        return ask

    return train


@pytest.mark.parametrize(("rate_hz", "channels"), [(50, (4,)), (200, (1, 4)), (2000, (0, 1, 2))])
def test_any_logger_rate_sees_a_few_percent_and_no_change_of_shaking(train, rate_hz, channels):
    ask = train(rate_hz, building(1200, rate_hz, 0, channels=channels))

    def state(**change):
        return ask(building(300, rate_hz, 1, channels=channels, **change)).assessment.state

    assert (state(), state(shift=-0.03)) == ("intact", "changed")
    assert state(tilt=0.2) != "changed"


def test_a_mode_that_moves_far_is_a_change_and_a_new_resonance_alone_withholds_intact(train):
    ask = train(50, building(1200, 50, 0))

    def said(samples):
        assessment = ask(samples).assessment
        return assessment.state, "; ".join(assessment.reasons)

    for fall in (0.08, 0.3):
        state, reasons = said(building(200, 50, 1, shift=-fall * (np.arange(FLOORS) == 1)))
        assert (state, "the mode of 5.8" in reasons) == ("changed", True), reasons
    ringing = signal.lfilter(*signal.iirpeak(3.7, 25, 50), np.random.default_rng(2).standard_normal(10_000))
    state, reasons = said(building(200, 50, 1) + 2 * np.outer(ringing, [1, -1, 0.5]))
    assert state == "unknown"
    assert float(reasons.split("a new resonance at ")[1].split()[0]) == pytest.approx(3.7, abs=0.05)


def test_noise_with_no_mode_is_never_intact(train):
    noise = np.random.default_rng(0).standard_normal((2, 100_000, 2))
    said = train(100, noise[0])(noise[1]).assessment
    assert (said.state, "no natural frequency" in said.reasons[0]) == ("unknown", True)


@pytest.mark.parametrize(("rate_hz", "hum_hz"), [(200, (25, 50, 75)), (50, (1.1, 17))])
def test_a_machines_hum_is_no_evidence_that_the_structure_is_intact(train, rate_hz, hum_hz):
    hum = {"hum_hz": hum_hz, "damping": 0.05}
    ask = train(rate_hz, building(900, rate_hz, 0, **hum))
    assert ask(building(160, rate_hz, 1, shift=-0.05, **hum)).assessment.state != "intact"


def test_one_mode_that_moves_against_the_others_is_a_change_and_names_sensors(train):
    ask = train(50, building(3600, 50, 0))
    said = ask(building(1800, 50, 1, shift=np.array([0, 0, 0, -0.02, 0]))).assessment
    assert (said.state, sorted(said.near)) == ("changed", ["ch1", "ch2", "ch3"])
    assert any("against the others" in reason for reason in said.reasons)


def test_intact_lists_the_modes_that_it_checked_and_none_of_them_can_slip_away(train):
    ask = train(50, building(1800, 50, 0))
    said = ask(building(300, 50, 1)).assessment
    assert said.state == "intact"
    assert said.coverage.frequencies_hz[-4:] == pytest.approx([5.84, 9.2, 11.8, 13.5], rel=0.01)
    for mode, shift in ((1, -said.coverage.frequency_shift), (3, -0.07), (4, -0.25), (1, -0.4)):
        moved = building(300, 50, 1, shift=shift * (np.arange(FLOORS) == mode))
        assert ask(moved).assessment.state != "intact"


def test_eight_files_of_four_minutes_train_though_the_first_holds_a_gust(train):
    files = [building(240, 50, seed) for seed in range(8)]
    files[0][:3000] *= 1 + 4 * np.hanning(3000)[:, None]
    ask = train(50, *files)
    states = [ask(building(240, 50, 9, shift=shift)).assessment.state for shift in (0, -0.03)]
    assert states == ["intact", "changed"]


def test_a_real_building_is_intact_until_it_is_played_two_percent_slower(train, real_data):
    first, second = np.split(np.load(real_data / "ambient" / "palisaden.npy"), 2)
    ask, slower = train(100, first), signal.resample_poly(second - second.mean(axis=0), 51, 50)
    assert [ask(each).assessment.state for each in (second, slower)] == ["intact", "changed"]


def test_a_temperature_with_no_unit_is_a_thermometer_and_is_missed_when_absent(train):
    def with_temperature(samples):
        return np.column_stack([samples, 15 + 3 * np.sin(np.arange(len(samples)) / 3000)])

    ask = train(50, with_temperature(building(900, 50, 0)), header="a,b,c,Temperature")
    assert ask(with_temperature(building(200, 50, 1))).assessment.state == "intact"
    assert ask(building(200, 50, 1), "a,b,c").assessment.state == "unknown"
    assert ask(building(200, 50, 1, shift=-0.04), "a,b,c").assessment.state == "changed"


def test_a_few_changed_records_listed_as_healthy_do_not_blind_the_baseline(train):
    ask = train(50, *(building(80, 50, seed, shift=-0.05 * (seed % 10 == 9)) for seed in range(40)))
    assert ask(building(80, 50, 99, shift=-0.05)).assessment.state == "changed"


def test_a_label_that_is_like_healthy_is_refused(train):
    with pytest.raises(lamella.InputError, match="'crack' cannot be told from the healthy"):
        train(50, *(building(80, 50, seed) for seed in range(30)), crack=building(80, 50, 99))


@pytest.mark.parametrize("factor", [1e-6, 1e-3, 300, 1e4])
def test_another_unit_changes_nothing(train, factor):
    ask = train(50, building(1200, 50, 0))
    assert [ask(factor * building(200, 50, 1, shift=shift)).assessment.state for shift in (0, -0.05)] == [
        "intact",
        "changed",
    ]


def test_a_recording_that_is_mostly_unlike_the_baseline_is_not_intact(train):
    ask = train(50, *(building(80, 50, seed) for seed in range(30)))
    parts = [building(78.08, 50, seed, shift=-0.1 * (seed % 3 > 0)) for seed in range(10)]
    assert ask(np.vstack(parts)).assessment.state != "intact"


def test_columns_named_from_zero_are_not_taken_one_off(train):
    result = train(50, building(1200, 50, 0))(building(200, 50, 1), "ch0,ch1,ch2")
    assert (result.assessment.state, "by position" in result.notes[-1]) == ("intact", True)
