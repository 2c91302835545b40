import numpy as np
import pytest

from shared.modal.following import ModeTracks, follow
from shared.modal.hourly import HourlyModes
from shared.modal.mode import Mode
from shared.units import DAY_S
from tests.support.linear import shaken

A, B, C = np.array([[1, 0.6, 0.2], [-0.5, 0.4, 1], [0.7, -1, 0.5]])


@pytest.fixture(scope="module")
def windows():
    return np.split(shaken(np.random.default_rng(0), [3.0], [A], samples=20000).T, 10, axis=1)


def test_each_period_gives_its_modes(windows):
    hourly = HourlyModes(3, 20, period_s=400)
    hours = [hour for at, rows in enumerate(windows) for hour in hourly.add(1e9 + 100 * at, rows, at)]
    assert [(hour.start_s - 1e9, hour.end_s - 1e9, hour.temperature_c) for hour in hours] == [
        (0, 400, 1.5),
        (400, 800, 5.5),
    ]
    assert [mode.frequency_hz for hour in hours for mode in hour.modes] == pytest.approx([3, 3], rel=0.01)
    assert [hour.recorded_s for hour in hourly.flush()] == [200]
    assert hourly.flush() == []


@pytest.mark.parametrize("next_s", [-5000, 9000])
def test_a_jump_of_the_clock_ends_the_hour(windows, next_s):
    hourly = HourlyModes(3, 20)
    assert hourly.add(0, windows[0]) + hourly.add(200, windows[2]) == []
    (hour,) = hourly.add(next_s, windows[3])
    assert (hour.start_s, hour.end_s, hour.recorded_s, len(hour.modes)) == (0, 300, 200, 1)


def test_dead_sensors_give_no_hour():
    assert HourlyModes(3, 20, period_s=100).add(0, np.full((3, 2000), np.nan)) == []


def numbers(hours, apart_s=3600):
    known, numbered = ModeTracks(), []
    for at, hour in enumerate(hours):
        modes = [Mode(hz, 0.001, 0.02, 0.001, tuple(shape), (0,) * len(shape), 1, 0) for hz, shape in hour]
        known, own = follow(known, at * apart_s, modes)
        numbered.append(own)
    return numbered


def test_shapes_carry_modes_through_a_crossing_whatever_their_sign():
    hours = [
        [(5 + shift, A * (-1) ** at), (5 - shift, B)] for at, shift in enumerate(np.linspace(-0.1, 0.1, 9))
    ]
    assert numbers(hours) == [[1, 2]] * 9


def test_an_absent_mode_is_known_again_after_all_have_moved():
    hours = [[(3, A), (5, B)], *([(3 * 1.02**step, A)] for step in range(1, 7)), [(5 * 1.02**6, B)]]
    assert numbers(hours)[-1] == [2]


def test_another_shape_at_the_same_frequency_is_another_mode():
    assert numbers([[(3, A)], [(3, C)], [(3, A)]]) == [[1], [2], [1]]


def test_one_channel_follows_close_modes_that_move_together():
    assert numbers([[(hz * scale, [1.0]) for hz in (5, 5.05, 5.1, 7)] for scale in (1, 1.012)])[1] == [
        1,
        2,
        3,
        4,
    ]


def test_a_repeated_mode_keeps_its_two_tracks_however_it_is_mixed():
    turns = np.random.default_rng(0).uniform(0, np.pi, 20)
    hours = [[(5, np.cos(t) * A + np.sin(t) * B), (5.01, np.cos(t) * B - np.sin(t) * A)] for t in turns]
    assert {frozenset(own) for own in numbers(hours)} == {frozenset({1, 2})}


def test_a_faulty_channel_does_not_end_a_track():
    assert numbers([[(3, A)], [(3, A * [0, 1, 1])], [(3, A)]]) == [[1]] * 3


def test_a_mode_seen_once_is_forgotten_and_its_number_is_not_used_again():
    assert numbers([[(3, A)], [], [], [(3, A)]], DAY_S) == [[1], [], [], [2]]
