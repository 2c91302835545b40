"""What a site's sensors would record, window after window."""

import math
from dataclasses import replace

import numpy as np

from shared.arrays import Floats
from shared.frame.assembly import Frame
from shared.signals.blocks import Block
from shared.site import Ambient, Site
from shared.units import G_M_S2
from simulator import events, faults
from simulator.building import Building, real_frame
from simulator.conditions import FIELD, Conditions
from simulator.draws import Draws
from simulator.scenario import HEALTHY, Scenario
from simulator.shaking import Shaking
from simulator.solved import Solved
from simulator.weather import MEAN_C, Outdoors, stiffening

FROST_STEPS = 20  # the frame is solved again for each, a tenth of a percent apart in frequency
KEPT = 6  # solved states


class Simulation:
    """One real structure, drawn by `seed`, in weather drawn by `weather_seed` (by `seed` too, if None).

    Each window's shaking is fresh, and what still rings at its end carries into the next, so the record is
    continuous. Set `scenario` and `time_s` at any time. Time 0 is midnight, and the 24 hours after it are the
    commissioning day.
    """

    def __init__(
        self,
        site: Site | Frame,
        conditions: Conditions = FIELD,
        seed: int = 0,
        weather_seed: int | None = None,
        start_s: float = 0.0,
        rate_hz: float | None = None,
    ) -> None:
        frame = real_frame(site, conditions)
        self.site = site.site if isinstance(site, Frame) else site
        self.conditions, self.time_s, self._start_s = conditions, start_s, start_s
        self.rate_hz = rate_hz or self.site.sampling.rate_hz
        self._draws = Draws(seed, weather_seed)
        self._rng = np.random.default_rng([seed, 1, 0 if weather_seed is None else 1 + weather_seed])
        self.weather = Outdoors(conditions, self._draws, self._rng.uniform(0, 2 * math.pi))
        self.building = Building(frame, conditions, self._draws)
        self.built = self.building.thawed
        self._middles_m = frame.points_m[frame.ends].mean(axis=1)
        self._channels = {gateway.name: self.site.channels(gateway.name) for gateway in self.site.gateways}
        self._gauges = [gauge for gateway in self._channels for gauge in self.site.gauges(gateway)]
        self._solved: dict[object, Solved] = {}
        healthy = self._solve(HEALTHY, 0.0)
        self.shaking = Shaking(healthy, conditions, self._draws, self.rate_hz, self._rng)
        self.samples = self.shaking.samples
        self.scenario = HEALTHY
        # So that the record does not start from rest.
        before_s = start_s - self.site.sampling.window_s
        self._noisy(self.shaking.window(healthy, HEALTHY, before_s, MEAN_C, np.zeros(1)))

    @property
    def scenario(self) -> Scenario:
        return self._scenario

    @scenario.setter
    def scenario(self, scenario: Scenario) -> None:
        gateways = list(self._channels.values())
        spoiled = [faults.Fault.named(name, kind, gateways) for name, kind in scenario.faults.items()]
        self._solve(scenario, self._frost(scenario))  # refuses what cannot be simulated
        self._scenario, self._faults, self._windows = scenario, spoiled, 0
        self._quake: Floats | None = None

    def step(self) -> dict[str, list[Block]]:
        """The next window of every gateway: its accelerometers' channels, then its gauges'."""
        scenario, time_s, weather = self.scenario, self.time_s, self.weather
        self._windows += 1
        if self._windows % scenario.damage_every or 0 < scenario.damage_at_s > time_s - self._start_s:
            scenario = replace(scenario, damage={}, soft={}, seized=())
        solved = self._solve(scenario, self._frost(scenario))
        air_c, steel_c = weather.air_c(time_s), weather.steel_c(time_s)
        if scenario.temperature_c is not None:
            air_c = steel_c = scenario.temperature_c
        sun_c = weather.sun_c(time_s, self._middles_m)
        rows = self._noisy(self.shaking.window(solved, scenario, time_s, steel_c, sun_c))
        self._add_events(rows, solved, steel_c)
        for fault in self._faults:
            # A sensor that has come loose shows its own noise, even where the site pretends to have none.
            fault.spoil(
                rows, self._noise_m_s2(self.site.ambient.noise_ug_rthz or Ambient().noise_ug_rthz), self._rng
            )
        blocks = self._blocks(rows, self._read_gauges(solved.gauges(steel_c, sun_c), air_c))
        self.time_s += self.samples / self.rate_hz
        return blocks

    def _frost(self, scenario: Scenario) -> float:
        return round(FROST_STEPS * self.weather.frost(self.time_s, scenario.temperature_c)) / FROST_STEPS

    def _solve(self, scenario: Scenario, frost: float) -> Solved:
        snow = scenario.snow, scenario.snow_kg_m2, scenario.snow_side_deg
        state = repr((scenario.damage, scenario.soft, scenario.seized, snow, frost))
        solved = self._solved.pop(state, None) or Solved(
            scenario.applied(self.building.frozen(frost)),
            self.building.sensed,
            self._gauges,
            self.rate_hz / 2,
        )
        self._solved[state] = solved
        if len(self._solved) > KEPT:
            del self._solved[next(iter(self._solved))]
        return solved

    def _noise_m_s2(self, density_ug_rthz: float) -> float:
        return density_ug_rthz * 1e-6 * G_M_S2 * math.sqrt(self.rate_hz / 2)

    def _noisy(self, rows: Floats) -> Floats:
        density = self.conditions.noise_ug_rthz
        noise_m_s2 = self._noise_m_s2(self.site.ambient.noise_ug_rthz if density is None else density)
        return rows + noise_m_s2 * self._rng.standard_normal(rows.shape, np.float32)

    def _add_events(self, rows: Floats, solved: Solved, steel_c: float) -> None:
        scenario = self.scenario
        if scenario.impact:
            rows += events.impact(solved, scenario.impact, rows, stiffening(steel_c), self.rate_hz, self._rng)
        if scenario.gust:
            rows += events.gust(solved, scenario.gust, rows, stiffening(steel_c), self.rate_hz, self._rng)
        if quake := scenario.earthquake:
            since = round((self.time_s - self._start_s - quake.at_s) * self.rate_hz) + events.QUAKE_LEAD
            if since + self.samples <= 0:
                return
            if self._quake is None:
                rng = self._draws.hourly("earthquake", self._start_s + quake.at_s)
                self._quake = quake.felt(solved, stiffening(steel_c), self.rate_hz, rng)
            felt = self._quake[:, max(since, 0) : since + self.samples]
            rows[:, max(-since, 0) :][:, : felt.shape[1]] += felt

    def _read_gauges(self, values: Floats, air_c: float) -> dict[str, float]:
        conditions = self.conditions
        noise = {
            "strain": conditions.strain_noise,
            "deflection": conditions.deflection_noise_mm,
            "temperature": conditions.thermometer_noise_c,
        }
        return {
            gauge.name: (air_c if gauge.kind == "temperature" else float(value))
            + noise[gauge.kind] * self._rng.standard_normal()
            for gauge, value in zip(self._gauges, values, strict=True)
        }

    def _blocks(self, rows: Floats, readings: dict[str, float]) -> dict[str, list[Block]]:
        blocks, first = {}, 0
        for gateway, channels in self._channels.items():
            gauges, end = [gauge.name for gauge in self.site.gauges(gateway)], first + len(channels)
            samples = np.empty((len(channels) + len(gauges), self.samples))
            samples[: len(channels)] = rows[first:end]
            samples[len(channels) :] = np.reshape([readings[gauge] for gauge in gauges], (-1, 1))
            block = Block((*channels, *gauges), samples.T, self.rate_hz, self.time_s)
            kinds = {fault.kind for fault in self._faults if first <= fault.rows.start < end}
            blocks[gateway], first = faults.delivered(block, kinds), end
        return blocks
