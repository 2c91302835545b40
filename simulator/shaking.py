"""The accelerations that a structure's loads cause, as one record that runs on from window to window."""

import math
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft

from shared.arrays import Floats
from shared.frame.response import Response, anti_alias
from simulator.conditions import Conditions
from simulator.draws import Draws
from simulator.loads import GROUND_IN_WIND, SOIL_HZ, Fan, Forcing, Wind, Yardstick, own_response, soil
from simulator.scenario import Scenario
from simulator.solved import Solved
from simulator.weather import stiffening

# The sensors' filter rings before its input as well as after. A tone joins up only if there is room.
DELAY_SAMPLES = 32


class Shaking:
    def __init__(
        self, healthy: Solved, conditions: Conditions, draws: Draws, rate_hz: float, rng: np.random.Generator
    ) -> None:
        self._healthy, self._conditions, self._draws, self._rng = healthy, conditions, draws, rng
        self._site, self._rate_hz = healthy.structure.frame.site, rate_hz
        self.samples = round(self._site.sampling.window_s * rate_hz)
        self._own = lru_cache(2)(own_response)
        own = self._own(healthy)
        decay_s = 7 / (self._site.ambient.damping * math.sqrt(own.squares[0]))
        ringing = min(int(decay_s * rate_hz), self.samples) + 2 * DELAY_SAMPLES
        self._padded = fft.next_fast_len(self.samples + ringing, True)
        self._hz = fft.rfftfreq(self._padded, 1 / rate_hz)
        self._filter = anti_alias(self._hz, rate_hz).astype(np.float32)
        self._delay = np.exp(-2j * np.pi * self._hz * DELAY_SAMPLES / rate_hz)
        self._ringing: Floats = np.zeros((len(own.outputs), self._padded - self.samples), np.float32)

    @cached_property
    def wind(self) -> Wind:
        return Wind(self._healthy, self._yardstick, self._draws)

    @cached_property
    def fan(self) -> Fan:
        return Fan(self._healthy, self._yardstick, self._draws)

    def soil_hz(self, time_s: float) -> float:
        return self._draws.hourly("soil", time_s).uniform(*SOIL_HZ)

    def window(
        self, solved: Solved, scenario: Scenario, time_s: float, steel_c: float, sun_c: Floats
    ) -> Floats:
        """Fresh shaking, and what still rings of the last window's, as (channels, samples)."""
        loads = self._loads(solved, scenario, time_s)
        spread = self._conditions.damping_spread
        damping = self._site.ambient.damping * (1 + spread * self._rng.uniform(-1, 1))
        spectra = np.vstack(
            [
                fft.rfft(load.forces, self._padded) * (self._filter * load.colour).astype(np.complex64)
                for load in loads
            ]
        )
        response = solved.warmed(_together([load.response for load in loads]), sun_c)
        rows: Floats = fft.irfft(
            response.answer(spectra, self._hz, damping, stiffening(steel_c)), self._padded
        )
        rows[:, : self._ringing.shape[1]] += self._ringing
        rows, self._ringing = rows[:, : self.samples], rows[:, self.samples :]
        return rows

    def _loads(self, solved: Solved, scenario: Scenario, time_s: float) -> list[Forcing]:
        rng, conditions, own = self._rng, self._conditions, self._own(solved)
        windy = conditions.wind or scenario.wind
        level = conditions.level_factor ** rng.uniform(-1, 1)
        level *= math.sqrt(
            self._rate_hz / self._site.sampling.rate_hz
        )  # the same spectral density at any rate
        levels = np.resize(1 + conditions.direction_spread * rng.uniform(-1, 1, 3), own.inputs.shape[1])
        levels *= level * (GROUND_IN_WIND if windy else 1)
        forces = rng.standard_normal((len(levels), self.samples), np.float32) * levels[:, None].astype(
            np.float32
        )
        loads = [Forcing(own, forces, soil(self._hz, self.soil_hz(time_s)) if conditions.traffic else 1.0)]
        if windy:
            loads.append(self.wind.load(solved, time_s, level, self.samples, self._hz, rng))
        if scenario.fan or (conditions.fan and Fan.at_work(time_s)):
            fan = self.fan.load(solved, time_s, self.samples, self._rate_hz, rng)
            loads.append(Forcing(fan.response, fan.forces, self._delay))
        return loads

    @cached_property
    def _yardstick(self) -> Yardstick:
        return Yardstick(self._healthy)


def _together(responses: list[Response]) -> Response:
    """One structure's responses to several loads, so that its modes are summed once."""
    return Response(
        responses[0].squares,
        responses[0].outputs,
        np.hstack([each.inputs for each in responses]),
        np.hstack([each.static for each in responses]),
        np.hstack([each.direct for each in responses]),
    )
