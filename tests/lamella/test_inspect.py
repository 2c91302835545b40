import json
import subprocess
import sys

import numpy as np
import pytest

from lamella.workflows.inspect import inspect
from shared.errors import InputError
from shared.recordings import ReadOptions, open_recording
from shared.recordings.sketch import Sketch


@pytest.mark.parametrize(
    ("file", "rate", "samples", "channels", "unit", "std"),
    [
        ("phyphox.csv", 100.01, 3602, 4, "m/s^2", 0.09142),
        ("sensorconnect.csv", 10, 600, 3, None, 0.04725),
        ("mpu6050.csv", 19.056, 269, 6, None, 54.76),
        ("catman.txt", 5, 10398, 13, "µm/m", 17.52),  # its header says MAXLINES 10398: 0 s to 2079.4 s
        ("toa5.dat", 1 / 3600, 3, 5, "Volts", 0.05354),
        ("labview.lvm", 1 / 0.000977, 16384, 3, "g", 0.2032),
        ("labview.tdms", 50_000, 2000, 7, "Volts", 0.17795),
        ("binary.uff", 65536, 79292, 1, "Pa", 0.014344),
        ("text.uff", 20_000, 13, 1, "m/s²", 0.72495),
        ("shake.mseed", 100, 11001, 4, "counts", 10002.7),
        ("shake-udp.txt", 100, 11000, 4, "counts", 10003),
    ],
)
def test_real_loggers_files_need_no_options(real_data, file, rate, samples, channels, unit, std):
    found = inspect(real_data / "formats" / file)
    assert (found.samples, len(found.channels), found.channels[0].unit) == (samples, channels, unit)
    assert (found.rate, found.channels[0].std) == pytest.approx((rate, std), rel=1e-4)
    assert found.gaps == []


def test_a_file_with_no_rate_is_shown_with_the_option_that_it_needs(real_data):
    path = real_data / "frame" / "healthy" / "carga_0_1.mat"
    found = inspect(path)
    assert (found.rate, found.samples, len(found.channels)) == (None, 4096, 4)
    assert "--rate" in found.notes[0]
    assert inspect(path, ReadOptions(rate_hz=500)).duration_s == 8.192


@pytest.fixture
def tone(tmp_path):
    """7 Hz on top of gravity, with a gap of 10 s and a dead channel."""
    times = np.r_[0:10_000, 11_000:20_000] / 100
    rows = np.c_[times, 1 + 1e-4 * np.sin(2 * np.pi * 7 * times), np.full(len(times), -1e6)]
    path = tmp_path / "tone.csv"
    np.savetxt(path, rows, "%.10g", ",", header="time (s),</script><b>z (g),dead", comments="")
    return path


def run(*arguments):
    command = [sys.executable, "-m", "lamella", "inspect", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_json_is_in_the_files_own_unit_and_the_plot_stands_alone(tone, tmp_path):
    found = json.loads(run(tone, "--json", "--plot", page := tmp_path / "tone.html").stdout)
    assert (found["rate"], found["samples"]) == (100, 19_000)
    assert found["gaps"] == [{"after_sample": 10_000, "at_s": 100, "duration_s": 10}]
    assert [(c["unit"], c["std"]) for c in found["channels"]] == [
        ("g", pytest.approx(1e-4 / 2**0.5, 1e-5)),
        (None, None),
    ]
    html = page.read_text()
    assert "<script src" not in html
    assert "<b>z" not in html.replace("\\u003c", "<").replace("\\u003e", ">")


def test_the_table_shows_channels_and_gaps(tone):
    shown = run(tone).stdout
    assert all(part in shown for part in ("19000 samples at 100 Hz over 200 s", "dead", "10 s missing"))


def test_bad_input_exits_2_with_the_remedy(tone):
    result = run(tone, "--rate", "50", "--json")
    assert (result.returncode, result.stdout) == (2, "")
    assert "leave out --rate" in result.stderr


def sketched(path):
    recording = open_recording(path)
    sketch = Sketch(recording)
    for block in recording.blocks():
        sketch.add(block)
    return sketch.figure().data[:2]


def test_the_plot_shows_the_tone_its_extremes_and_the_gap(tone):
    signal, spectrum = sketched(tone)
    assert spectrum.x[np.argmax(spectrum.y)] == pytest.approx(7, abs=0.05)
    assert np.nanmax(signal.y) == pytest.approx(1.0001)
    assert np.isnan(signal.y).sum() == 2
    assert len(signal.y) < 10_000


@pytest.mark.parametrize("seed", range(3))
def test_the_plot_keeps_gaps_open_and_close_peaks_apart_among_missing_samples(seed, tmp_path):
    rng = np.random.default_rng(seed)
    before, after = rng.integers(20_000, 21_000), rng.integers(40_000, 41_000)
    times = np.r_[0:before, after:60_000] / 200
    levels = np.sin(2 * np.pi * 2 * times) + np.sin(2 * np.pi * 2.08 * times) + rng.normal(0, 0.1, len(times))
    levels[rng.random(len(times)) < 0.01] = levels[5000:6000] = np.nan
    levels[before] = 5
    np.savetxt(
        path := tmp_path / "a.csv", np.c_[times, levels], "%.8g", ",", header="time (s),z", comments=""
    )
    signal, spectrum = sketched(path)
    steps = np.diff(signal.x)[~np.isnan(np.diff(signal.y))]
    assert steps.max() < 0.5  # no line crosses the gap, or the 5 s without a value
    assert signal.x[np.nanargmax(signal.y)] == pytest.approx(after / 200)
    low, between, high = np.interp([2, 2.04, 2.08], spectrum.x, spectrum.y)
    assert between < min(low, high) / 2
    assert np.trapezoid(spectrum.y**2, spectrum.x) == pytest.approx(1, rel=0.1)  # the variance


def test_the_plot_never_overwrites_a_recording(tone):
    with pytest.raises(InputError, match=r"tone\.html"):
        inspect(tone, plot=tone)
