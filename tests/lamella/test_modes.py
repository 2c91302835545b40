import csv

import numpy as np
import pytest
from pyuff import UFF

import lamella as api
from shared.errors import InputError
from shared.modal.shapes import mac
from simulator.dome import dome
from tests.support.commands import lamella, lamella_json
from tests.support.linear import shaken

HZ, SHAPES = [2.0, 6.0], np.array([[1, 0.8, 0.5, 0.3], [-0.4, 1, 0.6, -0.7]])


@pytest.fixture(scope="module")
def samples():
    return shaken(np.random.default_rng(0), HZ, SHAPES, samples=8000)


def table(path, samples, names, start_s=1.8e9, rate_hz=20):
    times_s = start_s + np.arange(len(samples)) / rate_hz
    np.savetxt(path, np.column_stack([times_s, samples]), "%.5f", ",", header=f"time,{names}", comments="")
    return path


def frequencies(found):
    return [mode["frequency_hz"] for mode in found["modes"]]


def test_a_real_building_needs_nothing_but_its_rate(real_data):
    found = lamella_json("modes", real_data / "ambient" / "palisaden.npy", "--rate", 100)
    low = [mode for mode in found["modes"] if mode["frequency_hz"] < 3]
    assert [mode["frequency_hz"] for mode in low] == pytest.approx([1.882, 2.421, 2.689], rel=0.005)
    assert [mode["damping"] for mode in low] == pytest.approx([0.0159, 0.0149, 0.0153], abs=0.005)
    assert any(19.4 < hz < 19.7 for hz in found["tones_hz"])


@pytest.mark.parametrize("records", [1, 20])
def test_real_impacts_give_the_frames_peaks(real_data, records):
    files = sorted((real_data / "frame" / "healthy").glob("*.mat"))[:records]
    found = np.array(frequencies(lamella_json("modes", *files, "--rate", 500)))
    assert np.abs(found[:, None] / [4.5, 15.0, 41.6, 60.5] - 1).min(axis=0).max() < 0.01


def test_the_table_the_page_and_both_exports_hold_the_modes(samples, tmp_path):
    path = table(tmp_path / "roof.csv", samples, "=a,<b>,c,d")
    page, sheet, uff = (tmp_path / name for name in ("modes.html", "modes.csv", "modes.uff"))
    assert "2 modes" in lamella("modes", path, "--export", sheet, "--export", uff).stdout
    found = lamella_json("modes", path, "--plot", page, "--export", sheet, "--export", uff)
    assert frequencies(found) == pytest.approx(HZ, rel=0.01)
    shapes = np.array([mode["shape"] for mode in found["modes"]])
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert [float(row["'=a"]) for row in rows] == shapes[:, 0].tolist()
    sets = [each for each in UFF(str(uff)).read_sets() if each["type"] == 55]
    assert [each["freq"] for each in sets] == pytest.approx(frequencies(found), rel=1e-5)
    assert np.array([each["r3"] for each in sets]) == pytest.approx(shapes, abs=1e-5)
    assert "Stabilisation diagram" in page.read_text("utf-8")


def test_files_follow_by_date_and_columns_by_name_and_gauges_are_left_out(samples, tmp_path):
    whole = lamella_json("modes", table(tmp_path / "whole.csv", samples[:, :2], "a,b"))
    first = table(tmp_path / "1.csv", samples[:3000, :3], "a (m/s2),b (m/s2),heat (C)")
    second = table(tmp_path / "2.csv", samples[3000:, 1::-1], "b,a", 1.8e9 + 150)
    found = lamella_json("modes", second, first, second)
    assert found["channels"] == ["a", "b"]
    assert frequencies(found) == pytest.approx(frequencies(whole), rel=1e-5)


def test_gateways_on_their_own_clocks_give_each_mode_once(samples, tmp_path):
    one = table(tmp_path / "g1.csv", samples[:, :2], "a,b")
    other = table(tmp_path / "g2.csv", samples[7:, 2:], "c,d", rate_hz=20.002)
    found = lamella_json("modes", one, other)
    assert frequencies(found) == pytest.approx(HZ, rel=0.01)
    assert [clock["channels"] for clock in found["clocks"]] == [["a", "b"], ["c", "d"]]
    assert np.abs([mode["shape"] for mode in found["modes"]]) == pytest.approx(np.abs(SHAPES), abs=0.08)


def test_a_site_pairs_modes_with_predicted_ones_and_signs_the_gateways(tmp_path):
    site = dome("field")
    files = api.simulate(site, tmp_path / "gateways", hours=0.1)[:2]
    found = api.modes(files, site=site, plot=tmp_path / "modes.html", export=tmp_path / "modes.uff")
    mode, match = found.modes[0], found.comparison.matches[0]
    assert match.frequency_hz == pytest.approx(mode.frequency_hz, rel=0.05)
    felt = found.comparison.frame.sensed @ np.pad(match.movements, ((0, 0), (0, 3))).ravel()
    assert mac(np.array(mode.shape), felt[found.comparison.rows]) > 0.9
    assert "Shapes on the frame" in (tmp_path / "modes.html").read_text("utf-8")


def test_no_modes_is_an_answer(tmp_path):
    path = table(tmp_path / "noise.csv", np.random.default_rng(0).standard_normal((2000, 1)), "a")
    outputs = ("--plot", tmp_path / "a.html", "--export", tmp_path / "a.uff", "--export", tmp_path / "a.csv")
    assert lamella("modes", path, *outputs).stdout.startswith("No mode")


def test_bad_input_is_refused_with_its_cause(samples, tmp_path):
    good, other = (table(tmp_path / name, samples[:1000, :2], "a,b") for name in ("good.csv", "other.csv"))
    for arguments, cause in [
        ([table(tmp_path / "short.csv", samples[:100, :1], "a")], "has 100 samples"),
        ([table(tmp_path / "flat.csv", np.ones((1000, 1)), "a")], "varies"),
        ([good, table(tmp_path / "fast.csv", samples[:1000, :2], "a,b", 1.9e9, 25)], "25 Hz"),
        ([good, other], "the same time"),
        ([good, "--export", other], "not an earlier export"),
        ([good, "--export", "modes.txt"], "CSV or UFF"),
        ([good, "--plot", "modes.png"], "web page"),
        ([good, "--plot", tmp_path / "nowhere" / "modes.html"], "folder that exists"),
    ]:
        with pytest.raises(InputError, match=cause):
            lamella("modes", *arguments)
