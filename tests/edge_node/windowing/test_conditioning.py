from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_node.windowing.conditioning import Conditioner
from shared.errors import InputError
from shared.signals.blocks import Block
from shared.site import Ambient, Gateway, Sampling, Sensor, Site

SIZE, WINDOW_S = 512, 25.6
CHANNELS = ("a.x", "a.z")
ACCELEROMETER = Sensor(name="a", kind="accelerometer", gateway="g", axes=("x", "z"))
STRAIN = Sensor(name="s", kind="strain", gateway="g")
THERMOMETER = Sensor(name="t", kind="temperature", gateway="g")


def run(blocks, sensors=(ACCELEROMETER,), noise=25, live=False):
    site = Site(
        name="site",
        sampling=Sampling(window_samples=SIZE),
        ambient=Ambient(noise_ug_rthz=noise),
        sensors=sensors,
        gateways=(Gateway(name="g"),),
    )
    conditioner = Conditioner(site, "g", live=live)
    return [window for block in blocks for window in conditioner.push(block)] + conditioner.flush()


def shaking(windows, rate_hz=20.0, start_s=0.0):
    noise = np.random.default_rng(0).normal(0, 0.01, (round(windows * WINDOW_S * rate_hz), 2))
    return Block(CHANNELS, noise + np.array([0, 9.81]), rate_hz, start_s)


def cut(block, edges):
    return [
        replace(block, samples=block.samples[first:last], start_s=block.start_s + first / block.rate_hz)
        for first, last in pairwise([0, *edges, len(block.samples)])
    ]


def faults(window):
    return {fault.channel: fault.kind for fault in window.faults}


def with_gauge(name, values, every_s):
    """Each reading, followed by the vibration until the next."""
    for index, value in enumerate(values):
        yield Block((name,), np.array([[value]]), 1 / every_s, index * every_s)
        yield shaking(every_s / WINDOW_S, start_s=index * every_s)


@pytest.mark.parametrize("rate_hz", [20, 20.0001])
def test_samples_at_the_sites_rate_are_untouched_and_in_the_sites_order(rate_hz):
    block = shaking(2.5, rate_hz, start_s=1.7e9)
    shuffled = replace(block, channels=("a.z", "other", "a.x"), samples=block.samples[:, [1, 0, 0]])
    windows = run([shuffled])
    assert np.array_equal(np.hstack([window.samples for window in windows]), block.samples[: 2 * SIZE].T)
    assert [window.start_s - 1.7e9 for window in windows] == pytest.approx([0, WINDOW_S], abs=1e-3)


@pytest.mark.parametrize("rate_hz", [19.7, 20, 20.01, 22.4, 22.6, 62.5, 100.013, 500])
@pytest.mark.parametrize("count", [1, 7])
def test_a_recording_of_whole_windows_gives_them_all_and_gravity_does_not_ring(rate_hz, count):
    windows = run([shaking(count, rate_hz)])
    assert [window.start_s for window in windows] == pytest.approx(WINDOW_S * np.arange(count), abs=0.05)
    for window in windows:
        assert not window.faults
        assert np.abs(window.samples - [[0], [9.81]]).max() < 0.06


@pytest.mark.parametrize("rate_hz", [100.7, 500])
@pytest.mark.parametrize("tone_hz", [2.5, 9.6875])
def test_resampling_is_flat_up_to_nyquist_and_lets_nothing_alias(rate_hz, tone_hz):
    phase = 2 * np.pi * np.arange(round(3 * WINDOW_S * rate_hz))[:, None] / rate_hz
    samples = np.sin(tone_hz * phase + [0, 1]) + 30 * np.sin(16.31 * phase)
    amplitudes = np.abs(np.fft.rfft(run([Block(CHANNELS, samples, rate_hz, 0)])[1].samples[0])) * 2 / SIZE
    tone = round(tone_hz * WINDOW_S)
    assert amplitudes[tone] == pytest.approx(1, abs=0.002)
    assert np.delete(amplitudes, tone).max() < 0.002


@given(st.sampled_from([20, 20.3, 62.5]), st.lists(st.floats(0, 1), max_size=12))
def test_the_cutting_into_blocks_changes_nothing(rate_hz, shares):
    block = shaking(3.2, rate_hz)
    block = replace(block, channels=(*CHANNELS, "t"), samples=block.samples[:, [0, 1, 1]])
    edges = sorted(round(share * len(block.samples)) for share in shares)
    sensors = (ACCELEROMETER, THERMOMETER)
    for whole, pieced in zip(run([block], sensors), run(cut(block, edges), sensors), strict=True):
        assert np.array_equal(whole.samples, pieced.samples)
        assert (whole.gauges, whole.faults) == (pieced.gauges, pieced.faults)
        assert whole.start_s == pytest.approx(pieced.start_s)


def test_the_latest_measurement_of_the_rate_serves_the_whole_window():
    samples = np.sin(2 * np.pi * 5 * np.arange(6000)[:, None] / 101 + [0, 1])
    windows = run([Block(CHANNELS, samples[:500], 100, 0), Block(CHANNELS, samples[500:], 101, 5)])
    assert [np.abs(np.fft.rfft(w.samples[0]))[128] * 2 / SIZE for w in windows] == pytest.approx([1, 1], 0.01)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300, 1e6])
def test_a_bad_sample_costs_only_itself(bad):
    block = shaking(3, 100)
    clean = run([block])
    block.samples[2700, 0] = bad
    windows = run([block])
    assert [faults(window) for window in windows] == [{}, {}, {}]
    assert all(np.abs(w.samples - c.samples).max() < 0.015 for w, c in zip(windows, clean, strict=True))


@pytest.mark.parametrize(
    ("where", "value", "kinds"),
    [
        (np.s_[100:1000], np.nan, ["non-finite", None, None, None, None]),
        (np.s_[100:2000:100], np.nan, ["non-finite", None, None, None, None]),
        (np.s_[100:2000:200], 1.0, ["spiking", None, None, None, None]),
        (np.s_[100::2560], 1.0, [None, None, None, "spiking", "spiking"]),
    ],
)
def test_a_channel_that_keeps_failing_is_a_fault_and_spares_the_others(where, value, kinds):
    block = shaking(5, 100)
    clean = run([block])
    block.samples[where, 0] += value
    for window, before, kind in zip(run([block]), clean, kinds, strict=True):
        assert faults(window) == ({"a.x": kind} if kind else {})
        assert np.array_equal(window.samples[1], before.samples[1])
        assert window.samples[0].any() != bool(kind)


def test_people_are_shown_what_was_measured_and_no_stand_in():
    block = shaking(1)
    block.samples[:, 0] = block.samples[:, 0].clip(-0.01, 0.01)
    block.samples[50:55, 1] = np.nan
    (window,) = run([block])
    assert (faults(window), np.isfinite(window.samples).all()) == ({"a.x": "clipped"}, True)
    assert np.array_equal(window.measured, block.samples.T, equal_nan=True)
    assert window.filled == 5 / SIZE


@pytest.mark.parametrize("rate_hz", [20, 100, 500])
def test_lost_packets_cost_no_window_and_move_no_sample(rate_hz):
    block = shaking(4, rate_hz)
    packets = cut(block, range(rate_hz // 4, len(block.samples), rate_hz // 4))
    windows = run(packet for number, packet in enumerate(packets) if number % 34 not in (0, 33) or not number)
    for window, clean in zip(windows, run([block]), strict=True):
        assert (window.faults, window.start_s) == ((), pytest.approx(clean.start_s))
        assert np.median(np.abs(window.samples - clean.samples)) < 3e-4


def test_the_spikes_of_a_real_building_cost_no_window(real_data):
    samples = np.load(real_data / "ambient" / "palisaden.npy").reshape(-1, 6)[140_000:200_000, :2]
    windows = run([Block(CHANNELS, samples.astype(float), 100, 0)])
    assert not any(window.faults for window in windows)
    assert any(window.measured is not None for window in windows)


@pytest.mark.parametrize(
    ("values", "believed"),
    [([85, 12, 85, 85, 12], [None, 12, 12, 12, 12]), ([78, 82, 85, 88, 91], [78, 82, 85, 88, 91])],
)
def test_a_thermometers_power_on_value_is_no_temperature(values, believed):
    windows = run(with_gauge("t", values, WINDOW_S), (ACCELEROMETER, THERMOMETER))
    assert [window.gauges.get("t") for window in windows] == believed


@pytest.mark.parametrize("rate_hz", [20, 100])
@pytest.mark.parametrize("resume_s", [45, 1e6, -500])
def test_windows_restart_after_a_gap_or_a_clock_jump(rate_hz, resume_s):
    windows = run([shaking(1.5, rate_hz), shaking(2, rate_hz, resume_s)])
    assert [faults(window) for window in windows] == [{}, {"*": "gapped"}, {}, {}]
    assert [w.start_s for w in windows] == pytest.approx([0, WINDOW_S, resume_s, resume_s + WINDOW_S])


@pytest.mark.parametrize("period", [0.02, 0.3, 0.9])
def test_constant_gaps_give_one_fault_for_each_windows_length(period):
    windows = run(shaking(0.7 * period, start_s=s) for s in np.arange(0, 20, period) * WINDOW_S)
    assert 19 <= len(windows) <= 21
    assert all(faults(window) == {"*": "gapped"} for window in windows)


@pytest.mark.parametrize(
    ("rate_hz", "nominal_hz", "wrong"),
    [(101, 100, False), (110, 100, True), (90, 100, True), (90, None, False), (10, None, True)],
)
def test_the_rate_is_wrong_when_off_its_setting_or_too_slow_to_use(rate_hz, nominal_hz, wrong):
    (window,) = run([replace(shaking(1, rate_hz), nominal_hz=nominal_hz)])
    assert faults(window) == ({"*": "wrong-rate"} if wrong else {})


def test_a_rate_too_high_to_hold_is_refused():
    with pytest.raises(InputError, match="lower rate"):
        run([Block(CHANNELS, np.zeros((10, 2)), 1e8, 0)])


def test_missing_channels_are_silent():
    block = shaking(1)
    (window,) = run([replace(block, channels=("a.z", "other"))], (ACCELEROMETER, STRAIN))
    assert faults(window) == {"a.x": "silent", "s": "silent"}
    (window,) = run([replace(block, channels=("one", "other"))])
    assert faults(window) == {"*": "silent"}


@pytest.mark.parametrize(
    ("sensors", "expected"), [((THERMOMETER,), {}), ((ACCELEROMETER, THERMOMETER), {"*": "silent"})]
)
def test_gauges_alone_keep_the_windows_coming(sensors, expected):
    windows = run((Block(("t",), np.array([[12.0]]), 1, second) for second in range(256)), sensors)
    assert 9 <= len(windows) <= 10
    assert all((window.gauges, faults(window)) == ({"t": 12}, expected) for window in windows)


def test_a_gauge_is_averaged_over_each_window():
    readings = Block(("t",), np.array([[10, np.nan, 12, 14, 20, 20, 22, np.nan]]).T, 4 / WINDOW_S, 0)
    windows = run([readings, shaking(2)], (ACCELEROMETER, THERMOMETER))
    assert [window.gauges["t"] for window in windows] == pytest.approx([12, 62 / 3])


def test_a_gauge_logged_every_ten_minutes_holds_until_it_is_overdue():
    windows = run(with_gauge("t", [15, 15, 16, *[np.nan] * 3], 600), (ACCELEROMETER, THERMOMETER))
    assert all(window.gauges and not window.faults for window in windows if window.start_s < 2600)
    assert (windows[-1].gauges, faults(windows[-1])) == ({}, {"t": "silent"})


def test_a_live_gauge_has_time_to_be_heard_first():
    windows = run([shaking(70)], (ACCELEROMETER, STRAIN), live=True)
    assert (faults(windows[0]), faults(windows[-1])) == ({}, {"s": "silent"})


@pytest.mark.parametrize(
    ("gauge", "values", "every_s", "noise", "expected"),
    [
        (STRAIN, [1e-4] * 10, 300, 25, {"s": "stuck"}),
        (STRAIN, [1e-4] * 10, 300, 0, {}),
        (STRAIN, [*np.linspace(1e-4, 2e-4, 26), *[2e-4] * 30], 1, 25, {"s": "stuck"}),
        (STRAIN, [*np.repeat([1e-4, 2e-4], 13), *[2e-4] * 30], 1, 25, {}),
        (STRAIN, [-1.0], 30, 25, {"s": "clipped"}),
        (THERMOMETER, [15.5] * 10, 300, 25, {}),
        (THERMOMETER, [-127.0], 30, 25, {"t": "clipped"}),
        (THERMOMETER, [np.inf], 30, 25, {"t": "non-finite"}),
    ],
)
def test_stuck_and_absurd_gauges_are_left_out(gauge, values, every_s, noise, expected):
    window = run(with_gauge(gauge.name, values, every_s), (ACCELEROMETER, gauge), noise)[-1]
    assert faults(window) == expected
    assert bool(window.gauges) != bool(expected)
