"""The daily means, from the made-up climate and from records, and the frost that follows them."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from shared.errors import InputError
from shared.units import DAY_S
from simulator.climate import Climate
from simulator.conditions import CONDITIONS, FIELD
from simulator.draws import Draws
from simulator.records import climate_of
from simulator.weather import Outdoors

HOURS_S = np.arange(0, DAY_S, 3600)


def weather(climate, swing_c=0.0, seed=0):
    return Outdoors(replace(FIELD, climate=climate, swing_c=swing_c), Draws(seed), 0)


def noons_c(climate, days, seed=0):
    own = weather(climate, seed=seed)
    return np.array([own.air_c((day + 0.5) * DAY_S) for day in range(days)])


def test_the_made_up_climate_is_like_the_real_record(real_data):
    real = climate_of(real_data / "weather" / "temperature.csv")
    assert (real.record_day, len(real.record_c)) == (213, 812)
    real_c, made_c = noons_c(real, 730), noons_c(Climate(213), 3650)
    for measure, within in (
        (np.mean, 1.5),
        (np.std, 1),
        (lambda means_c: np.mean(means_c < 0), 0.06),
        (lambda means_c: np.diff(means_c).std(), 0.3),
    ):
        assert measure(made_c) == pytest.approx(measure(real_c), abs=within)


def test_the_season_is_chosen_or_drawn_by_the_seed():
    assert noons_c(Climate(15), 30).mean() < -3 < 15 < noons_c(Climate(196), 30).mean()
    assert np.ptp([noons_c(Climate(), 1, seed)[0] for seed in range(12)]) > 20


def test_held_seasons_repeat_the_commissioning_day():
    held, running = (Outdoors(c, Draws(1), 0) for c in (CONDITIONS["all"].held(), CONDITIONS["all"]))
    first_c = [running.air_c(time_s) for time_s in HOURS_S]
    assert np.ptp(first_c) == pytest.approx(20)
    assert [held.air_c(100 * DAY_S + time_s) for time_s in HOURS_S] == pytest.approx(first_c)
    assert held.frost(100 * DAY_S) == pytest.approx(running.frost(DAY_S / 2))
    assert abs(running.air_c(100 * DAY_S) - first_c[0]) > 1
    assert FIELD.held() == FIELD


def test_bearings_freeze_over_a_few_degrees_and_thaw_a_day_late():
    snap = weather(climate_of([4, 4, -2, -8, 0, 4, 4]))
    assert [snap.frost(day * DAY_S) for day in (1.5, 2.5, 3.5, 4.5, 5.25, 5.5)] == [0, 0.5, 1, 1, 0.5, 0]
    assert weather(None).frost(0, -20) == 0


def test_a_file_gives_daily_means_across_its_gaps(tmp_path):
    rows = [
        f"2027-03-{day:02} {hour:02}:00,{50 + 9 * day + hour % 2}" for day in (1, 2, 5) for hour in range(24)
    ]
    (path := tmp_path / "air.csv").write_text("\n".join(["time,temperature (°F)", *rows]))
    means_c = (np.array([59.5, 68.5, 77.5, 86.5, 95.5]) - 32) / 1.8
    assert noons_c(climate_of(path), 7) == pytest.approx([*means_c, means_c[-1], means_c[-1]])
    for year in (2027, 2030, 2020):
        assert noons_c(climate_of(path, date(year, 3, 3)), 1) == pytest.approx(
            means_c[2], abs=5.1 * (year != 2027) + 1e-6
        )


@pytest.mark.parametrize("record", [[], [280.0, 281.0], [np.nan], [[1.0]]])
def test_what_cannot_be_the_air_is_refused(record):
    with pytest.raises(InputError, match="check its unit"):
        climate_of(record)
