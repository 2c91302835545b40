"""Each named condition against its definition, measured on the samples wherever they can show it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from shared.frame.assembly import Frame
from shared.frame.structure import Structure, gauge_row
from shared.units import DAY_S
from simulator.conditions import CONDITIONS, PAPER
from simulator.dome import dome
from simulator.draws import HOUR_S
from simulator.scenario import Scenario
from simulator.simulation import Simulation
from simulator.solved import Solved
from tests.support.simulated import STILL, recorded, stiff_tower
from tests.support.structures import tower

NOON_S = 12 * HOUR_S
FIRST_DAY_S, LATER_S = HOUR_S * np.arange(24), HOUR_S * np.arange(24, 1024)


@pytest.fixture(scope="module")
def frame():
    return Frame(dome())


def spectrum(rows, samples=256):
    hz, density = signal.welch(rows, 20, nperseg=samples)
    return hz, density.mean(axis=0)


def within_the_hour(simulation, windows):
    start_s, parts = simulation.time_s, []
    for _ in range(windows):
        simulation.time_s = start_s
        parts.append(recorded(simulation))
    return np.hstack(parts)


def test_traffic_passes_through_soil_that_changes_by_the_hour():
    simulation = Simulation(stiff_tower(), replace(STILL, traffic=True))
    hz, density = spectrum(within_the_hour(simulation, 60), 64)
    soil = 2 * np.pi * simulation.shaking.soil_hz(0)
    _, gain = signal.freqs([1.2 * soil, soil**2], [1, 1.2 * soil, soil**2], 2 * np.pi * hz)
    assert density[2:28] == pytest.approx(np.abs(gain[2:28]) ** 2 * 2e-3**2 / 10, rel=0.08)
    drawn_hz = [simulation.shaking.soil_hz(time_s) for time_s in LATER_S]
    assert (min(drawn_hz), max(drawn_hz)) == pytest.approx((2, 7.5), abs=0.05)


def test_the_winds_amplitude_falls_with_five_sixths_of_the_frequency_and_the_ground_to_a_quarter():
    hz, density = spectrum(within_the_hour(Simulation(stiff_tower(), replace(STILL, wind=True)), 60))
    ground = 0.25**2 * 2e-3**2 / 10
    assert density[2:6].mean() == pytest.approx(ground, rel=0.15)
    # Far below its modes, a structure's displacement follows the force.
    band = (hz > 3) & (hz < 8.5)
    amplitude = np.sqrt(density[band] - ground) / hz[band] ** 2
    assert np.polyfit(np.log(hz[band]), np.log(amplitude), 1)[0] == pytest.approx(-5 / 6, abs=0.06)


def test_the_wind_is_stronger_to_windward_and_correlated_over_six_metres(frame):
    wind = Simulation(frame, CONDITIONS["wind"]).shaking.wind
    covariance = wind.pressures(np.pi / 2) @ wind.pressures(np.pi / 2).T
    sizes, north_m = np.sqrt(np.diag(covariance)), wind.points_m[:, 1]
    assert sizes[north_m.argmax()] / sizes[north_m.argmin()] == pytest.approx(10, rel=0.01)
    apart_m = np.linalg.norm(wind.points_m[:, None] - wind.points_m, axis=2)
    assert covariance / np.outer(sizes, sizes) == pytest.approx(np.exp(-apart_m / 6), abs=1e-6)


def test_the_wind_prevails_through_commissioning_and_then_blows_from_anywhere():
    wind, other = (Simulation(tower(), CONDITIONS["wind"], 4, weather).shaking.wind for weather in (1, 2))
    assert wind.prevailing == other.prevailing
    assert wind.hour(10) == wind.hour(3599) != other.hour(10)
    first, later = (np.array([wind.hour(time_s) for time_s in times_s]) for times_s in (FIRST_DAY_S, LATER_S))
    assert 20 < np.degrees(np.abs(first[:, 1] - wind.prevailing).max()) <= 30
    assert np.histogram(later[:, 1] % (2 * np.pi), 8, (0, 2 * np.pi))[0].min() > 90
    assert (later[:, 0].min(), later[:, 0].max()) == pytest.approx((0.5, 3), rel=0.02)


@pytest.mark.parametrize("rate_hz", [None, 60])
def test_wind_of_strength_one_shakes_a_structure_as_much_as_its_own_excitation(rate_hz):
    def in_band(simulation):
        hz, density = signal.welch(recorded(simulation, 2), simulation.rate_hz)
        return density[:, hz < 9].mean()

    usual = np.mean([in_band(Simulation(tower(), STILL, seed)) for seed in range(4)])
    simulation, powers = Simulation(tower(), STILL, rate_hz=rate_hz), []
    simulation.scenario = Scenario(wind=True)
    for simulation.time_s in LATER_S[:16]:
        strength = simulation.shaking.wind.hour(simulation.time_s)[0]
        powers.append((in_band(simulation) - usual / 16) / strength**2)
    assert np.sqrt(np.mean(powers) / usual) == pytest.approx(1, abs=0.2)


def test_the_fans_tone_stands_over_the_modes_and_wanders_one_percent():
    simulation = Simulation(tower(), replace(STILL, fan=True), 1, start_s=7.1 * HOUR_S)
    rows, fan_hz = recorded(simulation, 60), simulation.shaking.fan.first_hz
    hz, density = spectrum(rows, 1024)
    assert density.max() > 4 * density[np.abs(hz / fan_hz - 1) > 0.05].max()
    hz, _, densities = signal.spectrogram(rows, 20, "hann", 512, nfft=8192)
    peaks = hz[densities.mean(axis=0).argmax(axis=0)] / fan_hz
    assert (peaks.mean(), peaks.std()) == pytest.approx((1, 0.01), abs=0.0015)


def test_the_fans_tone_runs_on_from_window_to_window():
    simulation = Simulation(stiff_tower(), replace(STILL, fan=True), 1, start_s=NOON_S)
    rows, fan_hz = recorded(simulation, 8), simulation.shaking.fan.first_hz
    near = signal.butter(2, [0.96 * fan_hz, 1.04 * fan_hz], "band", fs=20, output="sos")
    tone = signal.hilbert(signal.sosfiltfilt(near, rows[rows.std(axis=1).argmax()]))[500:-500]
    assert np.abs(tone).min() > 0.6 * np.abs(tone).mean()  # a jump of phase would cancel it for a moment


def test_the_fan_keeps_working_hours_and_changes_speed_only_after_commissioning():
    def loud(hour, scenario):
        simulation = Simulation(tower(), replace(STILL, fan=True), start_s=hour * HOUR_S)
        simulation.scenario = scenario
        return recorded(simulation).std() > 1.6 * recorded(Simulation(tower(), STILL)).std()

    assert [loud(hour, Scenario()) for hour in (6.9, 7.1, 18.9, 19.1, 36)] == [False, True, True, False, True]
    assert loud(3, Scenario(fan=True))
    fan = Simulation(tower(), CONDITIONS["fan"]).shaking.fan
    assert {fan.speed_hz(time_s) for time_s in FIRST_DAY_S} == {fan.first_hz}
    others_hz = [hz for time_s in LATER_S if (hz := fan.speed_hz(time_s)) != fan.first_hz]
    assert len(others_hz) / len(LATER_S) == pytest.approx(0.4, abs=0.04)
    assert (min(others_hz), max(others_hz)) == pytest.approx((5, 9.5), abs=0.1)


def test_as_built_departs_from_the_drawing_as_stated(frame):
    building = Simulation(frame, CONDITIONS["as-built"], 2).building
    bare = Simulation(frame, replace(CONDITIONS["textbook"], model_error=0.1), 2).built
    assert (bare.stiffness.std(), bare.mass.std()) == pytest.approx((0.1, 0.1), rel=0.2)
    cladding = (building.thawed.stiffness / bare.stiffness).round(6)
    sections = np.array([member.section for member in frame.site.members])
    assert sorted([*set(cladding[sections == "rib"]), *set(cladding[sections == "ring"])]) == [1.05, 1.25]
    lighter = (building.thawed.mass / bare.mass).round(6)
    assert set(lighter) == {0.85, 1}
    assert np.mean(lighter < 1) == pytest.approx(2 / 3, abs=0.02)
    fixed = Structure(frame, building.thawed.stiffness, building.thawed.mass)
    assert min(building.thawed.frequencies_hz[:3] / fixed.frequencies_hz[:3]) == pytest.approx(
        0.96, abs=0.005
    )

    mounted, drawn = building.sensed.toarray(), frame.sensed.toarray()
    gains = np.linalg.norm(mounted, axis=1)
    assert gains.std() == pytest.approx(0.03, rel=0.3)
    traces = ((mounted * drawn).sum(axis=1) / gains).reshape(-1, 3).sum(axis=1)
    assert np.degrees(np.arccos((traces - 1) / 2)) == pytest.approx(3, abs=0.91)


def test_the_sunny_side_is_up_to_twelve_degrees_warmer_and_the_steel_lags(frame):
    weather, points_m = Simulation(frame, CONDITIONS["sun"]).weather, frame.points_m
    noons_c = np.array([weather.sun_c(day * DAY_S + 13.5 * HOUR_S, points_m) for day in range(100)])
    assert (noons_c.max(axis=1).min(), noons_c.max()) == pytest.approx((0, 12), abs=0.5)
    assert noons_c[:, points_m[:, 1] > 0].max() == pytest.approx(0)
    assert points_m[weather.sun_c(8 * HOUR_S, points_m).argmax(), 0] > 14
    assert not weather.sun_c(2 * HOUR_S, points_m).any()
    assert weather.steel_c(NOON_S) == weather.air_c(NOON_S - 1.5 * HOUR_S) != weather.air_c(NOON_S)


def test_uneven_heat_is_the_frame_solved_again(frame):
    built, gauges = Simulation(frame).built, [s for s in frame.site.sensors if s.member]
    warmer_c = 12 * (frame.points_m[frame.ends].mean(axis=1)[:, 0] / 15).clip(0)
    warm = Structure(frame, built.stiffness * (1 - 0.002 * warmer_c), built.mass)
    quick, exact = (Solved(structure, frame.sensed, gauges, 10) for structure in (built, warm))
    pushes, hz = built.masses_kg[:, None] * frame.rigid, np.linspace(1, 9, 200)
    responses = quick.response(pushes), quick.warmed(quick.response(pushes), warmer_c), exact.response(pushes)
    before, mixed, solved = (response.transfer(hz, 0.02) for response in responses)
    assert np.linalg.norm(mixed - solved) < 0.05 * np.linalg.norm(before - solved)
    moved = np.array([gauge_row(frame, gauge) for gauge in gauges]) @ (warm.sag_m + warm.swelled_m(warmer_c))
    shaded = quick.gauges(15, 0 * warmer_c)
    assert quick.gauges(15, warmer_c) - shaded == pytest.approx(moved - shaded, rel=0.05, abs=2e-7)


def test_the_sun_moves_the_gauges_and_not_the_thermometers():
    def readings(conditions, temperature_c=None):
        simulation = Simulation(tower(), conditions, start_s=10 * HOUR_S)
        simulation.scenario = Scenario(temperature_c=temperature_c)
        (block,) = simulation.step()["ga"]
        return dict(zip(block.channels, block.samples[0], strict=True))

    sunny, shaded = readings(replace(PAPER, sun=True), 20), readings(PAPER, 20)
    assert sunny["tga"] == shaded["tga"] == 20
    assert sunny["sag"] != pytest.approx(shaded["sag"], abs=1e-3)


@pytest.mark.parametrize("name", ["seasons", "all"])
def test_frost_raises_the_lowest_frequencies_by_one_to_three_percent(frame, name):
    building = Simulation(frame, CONDITIONS[name], 3).building
    rises = building.frozen(1).frequencies_hz[:2] / building.thawed.frequencies_hz[:2] - 1
    assert rises == pytest.approx(0.02, abs=0.01)


def test_frost_shows_in_the_samples_as_a_kink():
    def centre_hz(temperature_c):
        simulation = Simulation(tower(), replace(STILL, climate=CONDITIONS["seasons"].climate))
        simulation.scenario = Scenario(temperature_c=temperature_c)
        hz, density = spectrum(recorded(simulation, 10), 2048)
        return np.average(hz[hz < 3], weights=density[hz < 3])

    assert centre_hz(0) / centre_hz(5) == pytest.approx(1.005, abs=0.003)
    assert 1.015 < centre_hz(-5) / centre_hz(0) < 1.035


def test_the_worlds_hours_do_not_depend_on_the_way_there():
    walked, jumped = (Simulation(tower(), CONDITIONS["all"], 1, 2, start_s) for start_s in (0, 5 * DAY_S))
    recorded(walked, 3)

    def hour(simulation, time_s=9.5 * DAY_S):
        shaking, weather = simulation.shaking, simulation.weather
        sun_c = weather.sun_c(time_s, np.eye(3)).tolist()
        return shaking.wind.hour(time_s), shaking.fan.speed_hz(time_s), weather.air_c(time_s), sun_c

    assert hour(walked) == hour(jumped)
