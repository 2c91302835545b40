"""The frame's quick predictions against samples and the exact model, and its fit against the truth."""

from dataclasses import replace

import numpy as np
import pytest

from fusion_center.training.fitness import fitness_of
from fusion_center.training.observed import observe
from fusion_center.training.physics.causes import Causes
from fusion_center.training.physics.changes import Changes
from fusion_center.training.physics.dynamics import Dynamics
from fusion_center.training.physics.fitting import fit_frame
from fusion_center.training.physics.gateways import Gateways
from fusion_center.training.physics.slopes import slopes
from lamella.workflows.models import simulated_samples
from shared.frame.snow import snow_cover
from shared.model.pattern import FLOOR
from shared.site_files.regions import changed
from simulator.conditions import CONDITIONS
from simulator.simulation import Simulation
from tests.support.structures import tower


def fitted(site, real, conditions):
    simulation = Simulation(real, replace(conditions, swing_c=0), seed=2)
    observed = [observe(real, name, own) for name, own in simulated_samples(simulation, 60).items()]
    return simulation.built, observed, fit_frame(site, [each.mean_covariances() for each in observed])


@pytest.fixture(scope="module")
def windy():
    """Far softer and more damped than its drawing, as it was really built, in wind."""
    site = tower()
    softer = tuple(section.model_copy(update={"e_pa": 0.7 * section.e_pa}) for section in site.sections)
    damped = site.ambient.model_copy(update={"damping": 0.035})
    real = site.model_copy(update={"sections": softer, "ambient": damped})
    return fitted(site, real, replace(CONDITIONS["as-built"], wind=True))


def test_the_fit_finds_a_structure_that_is_far_from_its_drawing(windy):
    built, observed, fit = windy
    recorded = built.frequencies_hz < 9
    assert fit.dynamics.hz[: recorded.sum()] == pytest.approx(built.frequencies_hz[recorded], rel=0.015)
    assert fit.dynamics.damping == pytest.approx(0.035, rel=0.2)
    fitness = fitness_of(tower(), fit, observed)
    assert (fitness.locates, "fits the measurements well" in fitness.notes[0]) == (True, True)
    first = fitness.record.modes[0]
    assert abs(first.fitted_hz - first.measured_hz) < abs(first.drawn_hz - first.measured_hz) / 3


def test_a_frame_whose_sensors_are_listed_in_the_wrong_places_is_unfit():
    site = tower()
    moving = [sensor for sensor in site.sensors if sensor.kind == "accelerometer"]
    wrong = [
        sensor.model_copy(update={"joint": other.joint, "turn_deg": (100.0 * place, 0, 0)})
        for place, (sensor, other) in enumerate(zip(moving, moving[::-1], strict=True))
    ]
    drawn = site.model_copy(update={"sensors": (*wrong, *site.sensors[len(moving) :])})
    _, observed, fit = fitted(drawn, site, CONDITIONS["textbook"])
    fitness = fitness_of(drawn, fit, observed)
    assert not fitness.locates
    assert "will name sensors, not members" in fitness.notes[0]
    assert "(drawn " in fitness.notes[0]


def test_a_low_rank_change_is_the_model_solved_again(windy):
    fit = windy[2]
    values, changes = fit.values.copy(), Changes(fit)
    values[7] += np.log(0.5)
    exact = fit.unknowns.dynamics(values)
    own, solved = (
        np.hstack(Gateways(fit, FLOOR).ratios(density[None]))
        for density in (changes.weakened(7, [0.5])[0], fit.density(exact))
    )
    assert np.linalg.norm(own - solved) < 0.1 * np.linalg.norm(solved)  # damping follows the change otherwise
    sagged_m = exact.structure.sag_m - fit.dynamics.structure.sag_m
    assert changes.sags_m(7, [0.5])[0] == pytest.approx(sagged_m, abs=1e-9)


def test_a_sliding_bearing_is_tried_seized_as_the_model_solved_again_has_it(windy):
    site = tower()
    slider = site.supports[0].model_copy(update={"fixed": ("y", "z")})
    site = changed(site, supports=(slider, *site.supports[1:]))
    fit = fit_frame(site, [each.mean_covariances() for each in windy[1]], as_drawn=True)
    causes, healthy = Causes(site, fit), fit.dynamics
    (cause,) = (each for each in causes.every if each.kind == "seized")
    exact = Dynamics(healthy.structure.damaged({slider.joint: -9}), healthy.damping, healthy.mounting)
    densities = [causes.effect(cause, np.array([0.9])).densities[0], fit.density(exact)]
    own, solved = np.hstack(Gateways(fit, FLOOR).ratios(np.array(densities)))
    assert np.linalg.norm(own - solved) < 0.2 * np.linalg.norm(solved)


def test_added_load_is_the_model_solved_again(windy):
    fit = windy[2]
    shares, values = 0.1 * snow_cover(fit.dynamics.frame, 30), fit.values.copy()
    values[fit.unknowns.mass] += np.log1p(shares)
    (density,) = Changes(fit).laden(shares * fit.dynamics.structure.masses_kg[2::6], [1.0])
    ratios, stretches = Gateways(fit, FLOOR).measure(
        np.array([density, fit.density(fit.unknowns.dynamics(values))])
    )
    own, solved = np.hstack(ratios)
    assert (stretches < -0.01).all()
    assert np.linalg.norm(own - solved) < 0.1 * np.linalg.norm(solved)


@pytest.mark.parametrize("unknown", ["stiffness", "mass", "damping", "mounting"])
def test_the_slopes_are_the_models_own(windy, unknown):
    fit = windy[2]
    at = {"stiffness": 4, "mass": fit.unknowns.mass.start + 7, "damping": fit.unknowns.damping}
    index, values = at.get(unknown, fit.unknowns.mounting.start + 1), fit.values.copy()
    values[index] += 1e-4
    before, after = (
        fit.bands.covariances(fit.density(fit.unknowns.dynamics(v)))[0] for v in (fit.values, values)
    )
    slope = slopes(fit.unknowns, fit.dynamics, fit.loading, fit.bands)[0][index]
    assert np.linalg.norm(slope - (after - before) / 1e-4) < 0.15 * np.linalg.norm(slope)
