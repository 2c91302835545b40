"""`lamella simulate`: which day it records, and what it refuses."""

from datetime import UTC, datetime

import numpy as np
import pytest

from lamella.workflows.simulate import usual_day
from shared.errors import InputError
from shared.site_files import site_texts
from simulator.scenario import HEALTHY, Scenario
from tests.support.commands import lamella
from tests.support.structures import tower


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tower")
    for name, text in site_texts(tower()).items():
        (folder / name).write_text(text, "utf-8")
    return folder


@pytest.fixture
def simulated(site, tmp_path):
    def run(*options):
        lamella("simulate", site, "--hours", 0.06, "--out", tmp_path / "a.npy", *options)
        return np.load(tmp_path / "a.npy")

    return run


def test_only_a_long_quiet_recording_is_of_the_commissioning_day():
    assert usual_day(24, HEALTHY) == usual_day(24, Scenario(temperature_c=15, wind=True)) == 0
    assert usual_day(1, HEALTHY) == usual_day(24, Scenario({"105": 0.4})) == 1


def test_the_default_is_the_textbook_and_starts_at_zero(simulated):
    assert np.array_equal(simulated(), simulated("--conditions", "Textbook"))
    assert simulated("--conditions", "all")["time (s)"][0] == 0


def test_the_seasons_stand_still_unless_a_day_is_named(simulated, tmp_path):
    (record := tmp_path / "air.csv").write_text(
        "date;temperature\n2027-01-01;3,5\n2027-01-02;-7\n2027-01-03;-12\n"
    )

    def noon_c(*options):
        return simulated("--weather", record, "--weather", 4, "--hour", 12, *options)["tga (°C)"][0] - 50**0.5

    days_c = [noon_c(), noon_c("--day", 0), noon_c("--day", 1), noon_c("--commissioned", "2027-01-03")]
    assert days_c == pytest.approx([3.5, 3.5, -7, -12], abs=0.4)


def test_a_date_sets_the_season_and_the_time_stamps(simulated):
    winter = simulated("--conditions", "all", "--commissioned", "2027-01-20", "--day", 2, "--hour", 6)
    assert winter["time (s)"][0] == datetime(2027, 1, 22, 6, tzinfo=UTC).timestamp()
    assert winter["tga (°C)"].max() < 0


def test_an_earthquake_comes_when_it_is_asked_for(simulated):
    recording = simulated("--earthquake", "0,2:120", "--wind", "--fan", "--snow-kg-m2", 30)
    strong_s = recording["time (s)"][np.abs(recording["atA3.x (m/s²)"]) > 0.3]
    assert 120 < strong_s[0] < 123


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--conditions", "storm"), "one of paper"),
        (("--earthquake", "0.2"), "such as 0.2:600"),
        (("--earthquake", "nan:5"), "up to 5 g"),
        (("--earthquake", "0.2:600"), "after the recording"),
        (("--damage", "A1-A2:0.5", "--damage-every", 3), "none of the 2 windows"),
        (("--damage", "A1-A2:0.5", "--damage-at", 150), "none of the 2 windows"),
        (("--day", -1), "--day must"),
        (("--hour", 24), "--hour from"),
        (("--weather", "absent.csv"), "does not exist"),
        (("--snow-side", "nan"), "finite"),
    ],
)
def test_what_cannot_be_simulated_is_refused(simulated, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        simulated(*options)
    assert not list(tmp_path.iterdir())
