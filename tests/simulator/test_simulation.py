"""The samples against the conditions, and the quick predictions against the samples and the exact model."""

from dataclasses import replace

import numpy as np
import pytest

from fusion_center.training.tuning import tune
from lamella.workflows.models import learn_baselines, simulated_samples
from shared.frame.assembly import Frame
from shared.frame.expected import Expectation
from shared.frame.snow import snow_cover
from shared.frame.structure import Structure
from shared.model.pattern import log_ratio, whitener
from simulator.dome import dome
from simulator.scenario import FIELD, PAPER, Scenario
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


def test_expected_covariances_are_the_samples_mean():
    simulation = Simulation(tower(), PAPER)
    measured = np.mean([sample.covariances for sample in simulated_samples(simulation, 60)["ga"]], axis=0)
    expected = Expectation(simulation.built).healthy().covariances[0][0]
    assert np.sqrt(np.mean(log_ratio(measured, whitener(expected)) ** 2)) < 0.06


@pytest.mark.parametrize("change", ["member", "support", "snow", "mass"])
def test_a_low_rank_change_is_the_model_solved_again(change):
    healthy = Structure(Frame(dome()))
    quick = Expectation(healthy)
    if change == "member":
        transfer, exact = quick.weakening.weakened("105", [0.5])[0], Scenario({"105": 0.5}).applied(healthy)
        assert quick.weakening.sags_m("105", [0.5])[0] == pytest.approx(exact.sag_m, abs=1e-12)
    elif change == "snow":
        transfer = quick.weakening.loaded(snow_cover(healthy.frame, 30), [0.1])[0]
        exact = Scenario(snow=0.1, snow_side_deg=30).applied(healthy)
    elif change == "support":
        transfer, exact = (
            quick.weakening.softened("J53", [0.05])[0],
            Scenario(soft={"J53": 0.05}).applied(healthy),
        )
    else:
        transfer, exact = (
            quick.weakening.heavier("J12", 0.1),
            Structure(healthy.frame, mass=1 + 0.1 * (np.arange(81) == 11)),
        )
    before, own, solved = (
        np.array(each.covariances)[:, 0]
        for each in (quick.healthy(), quick.outcome(transfer), Expectation(exact).healthy())
    )
    own, solved = (log_ratio(each, whitener(before)) for each in (own, solved))
    # They differ only in how damping follows the change.
    assert np.linalg.norm(own - solved) < 0.1 * np.linalg.norm(solved)


def test_tuning_finds_a_structure_that_is_far_from_its_model():
    site = tower()
    softer = tuple(section.model_copy(update={"e_pa": 0.8 * section.e_pa}) for section in site.sections)
    real = site.model_copy(
        update={"sections": softer, "ambient": site.ambient.model_copy(update={"damping": 0.035})}
    )
    simulation = Simulation(real, replace(FIELD, swing_c=0), seed=2)
    learned = learn_baselines(site, simulated_samples(simulation, 80))
    tuned = tune(site, [each.baseline.pattern for each in learned])
    assert tuned.structure.frequencies_hz[:6] == pytest.approx(simulation.built.frequencies_hz[:6], rel=0.01)
    assert tuned.structure.frame.site.ambient.damping == pytest.approx(0.035, rel=0.2)
