"""What a scenario does to the structure and to the samples."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.frame.structure import Structure
from shared.units import G_M_S2
from simulator.building import real_frame
from simulator.conditions import CONDITIONS
from simulator.dome import dome
from simulator.events import Earthquake
from simulator.hall import hall
from simulator.scenario import HEALTHY, Scenario
from simulator.simulation import Simulation
from tests.support.simulated import STILL, recorded, stiff_tower
from tests.support.structures import tower

WINDOW_S = 102.4


def simulated(scenario, site=None, conditions=STILL, **options):
    simulation = Simulation(site or tower(), conditions, **options)
    simulation.scenario = scenario
    return simulation


def strains(simulation, windows):
    blocks = [simulation.step()["ga"][0] for _ in range(windows)]
    return np.array([block.samples[0, block.channels.index("strain")] for block in blocks])


@pytest.mark.parametrize(("side_deg", "share"), [(None, 1), (0, 0.5)])
def test_snow_weighs_its_depth_times_the_roofs_plan(side_deg, share):
    built = Simulation(dome(), CONDITIONS["as-built"]).built
    snowy = Scenario(snow_kg_m2=40, snow_side_deg=side_deg).applied(built)
    added_kg = (snowy.masses_kg - built.masses_kg)[2::6]
    assert added_kg.sum() == pytest.approx(40 * share * np.pi * 15**2, rel=0.02)
    assert added_kg[built.frame.points_m[:, 0] < -0.1].any() == (side_deg is None)
    assert snowy.soft == built.soft


def test_damage_can_come_and_go_or_begin_later():
    def damaged(**when):
        own = strains(simulated(Scenario({"A1-A2": 0.5}, **when), start_s=1e6), 7)
        return np.flatnonzero(own != strains(simulated(HEALTHY), 1)).tolist()

    assert damaged(damage_every=3) == [2, 5]
    assert damaged(damage_at_s=3.5 * WINDOW_S) == [4, 5, 6]


def test_connections_and_bearings_are_damaged_by_name():
    built = Simulation(tower(), CONDITIONS["as-built"]).built

    def moved(scenario):
        return np.mean(scenario.applied(built).frequencies_hz[:3] / built.frequencies_hz[:3]) - 1

    assert moved(Scenario({"A0-A1": 0.9})) < moved(Scenario({"A0-A1@A1": 0.5})) < 0
    assert moved(Scenario({"A0": 0.5})) < -0.003
    assert 0.003 < moved(Scenario(seized=("A0",))) < moved(Scenario(seized=("A0", "B0", "C0"))) < 0.045


def test_the_real_hall_is_recorded_whichever_drawing_is_given():
    drawing = hall("bare")
    simulation = Simulation(drawing, CONDITIONS["wind"])
    assert simulation.site is drawing
    assert simulation.built.frame.site.panels
    assert recorded(simulation).shape == (36, 4096)
    assert real_frame(drawing, STILL).site is drawing  # training must learn nothing of the real one
    with pytest.raises(InputError, match="on springs already"):
        simulation.scenario = Scenario(soft={drawing.supports[0].joint: 0.1})


def test_a_scenario_that_is_refused_changes_nothing():
    simulation = simulated(before := Scenario({"A1-A2": 0.5}))
    for bad in (
        Scenario({"nowhere": 0.5}),
        Scenario(seized=("A3",)),
        Scenario(seized=("A0",)),
        Scenario(faults={"atA1.x": "swapped=atB1"}),
    ):
        with pytest.raises(InputError):
            simulation.scenario = bad
    assert simulation.scenario == before


@pytest.mark.parametrize(
    ("faults", "order"),
    [
        ({"atA1.x": "duplicated"}, [1, 1, 2, 3, 4, 5, 6]),
        ({"atA3.y": "swapped"}, [5, 1, 2, 3, 4, 0, 6]),
        ({"atA1": "swapped"}, [2, 3, 0, 1, 4, 5, 6]),
        ({"atA1.y": "Swapped=atB1.x"}, [0, 6, 2, 3, 4, 5, 1]),
    ],
)
def test_wiring_faults_move_whole_channels(faults, order):
    assert np.array_equal(
        recorded(simulated(Scenario(faults=faults)))[:7], recorded(simulated(HEALTHY))[order]
    )


def test_a_channel_of_noise_holds_nothing_of_the_structure():
    spoiled, sound = (recorded(simulated(each)) for each in (Scenario(faults={"atA3.x": "noise"}), HEALTHY))
    assert spoiled[4].std() == pytest.approx(25e-6 * G_M_S2 * 10**0.5, rel=0.05)
    assert abs(np.corrcoef(spoiled[4], sound[4])[0, 1]) < 0.1
    assert np.array_equal(spoiled[:4], sound[:4])


def quake(site, at_s, rate_hz=None):
    scenarios = Scenario(earthquake=Earthquake(0.3, at_s)), HEALTHY
    shaken, calm = (recorded(simulated(each, site, start_s=7200, rate_hz=rate_hz), 3) for each in scenarios)
    return shaken - calm


def test_an_earthquake_has_its_peak_and_its_time_and_runs_across_windows():
    early, across = quake(stiff_tower(), 10), quake(stiff_tower(), 95)
    assert np.abs(across[0]).max() == pytest.approx(0.3 * G_M_S2, rel=0.01)
    assert across[:, 1700:] == pytest.approx(early[:, :-1700], abs=1e-5)
    strong_s = np.flatnonzero(np.abs(across[0]) > 0.01 * G_M_S2) / 20
    assert 95 < strong_s[0] < 96 < 110 < strong_s[-1] < 125
    velocity_m_s = across[0].cumsum() / 20
    assert abs(velocity_m_s[-1]) < 0.01 * np.abs(velocity_m_s).max()


def test_an_earthquakes_response_is_that_of_stepping_through_time():
    frame, rate_hz = Frame(tower()), 200
    samples = slice(9 * rate_hz, 30 * rate_hz)
    ground, felt = (quake(site, 10, rate_hz)[:, samples] for site in (stiff_tower(), frame))
    squares, shapes = (structure := Structure(frame)).modes_below(8)
    # The tower's sensors are level, and its sway is all but blind to the vertical.
    forces = -shapes.T @ (structure.masses_kg[:, None] * frame.rigid[:, :2]) @ ground[:2]
    stepped = ground[4].copy()
    for square, output, force in zip(squares, (frame.sensed @ shapes)[4], forces, strict=True):
        mode = [1, 0, 0], [1, 0.04 * square**0.5, square]
        stepped += output * signal.lsim(mode, force, np.arange(len(force)) / rate_hz)[1]
    assert np.std(stepped - felt[4]) < 0.15 * felt[4].std()


def test_the_switches_are_the_conditions_of_their_names():
    switched = simulated(Scenario(wind=True, fan=True), start_s=8 * 3600)
    named = simulated(HEALTHY, conditions=replace(STILL, wind=True, fan=True), start_s=8 * 3600)
    assert recorded(switched, 10).std(axis=1) == pytest.approx(recorded(named, 10).std(axis=1), rel=0.2)
