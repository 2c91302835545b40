"""The samples against the conditions."""

from dataclasses import replace

import numpy as np
import pytest

from simulator.dome import dome
from simulator.scenario import FIELD, PAPER
from simulator.simulation import Simulation
from tests.support.structures import tower


def column(simulation, gateway, name, windows):
    blocks = [simulation.step()[gateway][0] for _ in range(windows)]
    return np.array([block.samples[:, block.channels.index(name)] for block in blocks])


def test_a_seed_repeats_and_other_weather_keeps_the_structure():
    first, again, other = (Simulation(tower(), seed=3, weather_seed=weather) for weather in (1, 1, 2))
    rows = [column(each, "ga", "atA1.x", 1) for each in (first, again, other)]
    assert np.array_equal(rows[0], rows[1])
    assert abs(np.corrcoef(rows[0], rows[2])[0, 1]) < 0.5
    assert np.array_equal(first.built.stiffness, other.built.stiffness)


def test_the_field_conditions_are_as_stated():
    simulation = Simulation(dome(), FIELD, seed=1)
    assert simulation.built.stiffness.std() == pytest.approx(0.03, rel=0.15)
    assert simulation.built.mass.std() == pytest.approx(0.03, rel=0.25)
    simulation = Simulation(tower(), FIELD)
    temperatures = []
    for _ in range(24):
        temperatures.append(column(simulation, "ga", "tga", 1)[0, 0])
        simulation.time_s += 3500
    assert (min(temperatures), max(temperatures)) == pytest.approx((5, 25), abs=0.4)


def test_shaking_and_noise_have_their_stated_densities():
    def density(conditions, site):
        rows = column(Simulation(site, conditions), "ga", "atA1.x", 40)
        return np.sqrt(
            np.mean(np.abs(np.fft.rfft(rows * np.hanning(2048))[:, 3:20]) ** 2) / 0.375 / 2048 / 10
        )

    still = tower().model_copy(update={"ambient": tower().ambient.model_copy(update={"shaking_m_s2": 1e-12})})
    # Far below the first mode the structure rides with the ground.
    assert density(replace(PAPER, noise_ug_rthz=0), tower()) == pytest.approx(2e-3 / 10**0.5, rel=0.08)
    assert density(PAPER, still) == pytest.approx(25e-6 * 9.80665, rel=0.08)


def test_the_record_runs_on_from_window_to_window():
    rows = column(Simulation(tower(), replace(PAPER, noise_ug_rthz=0), rate_hz=400), "ga", "atA3.x", 6)
    assert np.abs(rows[1:, 0] - rows[:-1, -1]).max() < 4 * np.diff(rows).std()
