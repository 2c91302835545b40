"""What shakes a structure all the time: its site's own excitation, the wind, and a fan."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

from shared.arrays import Complexes, Floats
from shared.frame.response import Response, anti_alias, excitation
from shared.units import DAY_S
from simulator.draws import HOUR_S, Draws
from simulator.solved import Solved
from simulator.weather import commissioning, towards

SOIL_HZ, SOIL_DAMPING = (2.0, 7.5), 0.6

GROUND_IN_WIND = 0.25
WINDWARD = 10.0  # pressure at the windward edge, over that at the leeward one
CORRELATION_M = 6.0
TURBULENCE_HZ, TURBULENCE_SLOPE = 0.1, -5 / 6  # the amplitude is flat below that frequency
STRENGTHS = (0.5, 3.0)
PREVAILING_DEG = 30.0

FAN_HOURS = (7, 19)
FIRST_SPEEDS, OTHER_SPEEDS = (0.3, 0.9), (0.5, 0.95)  # shares of the band
OTHER_SPEED_SHARE = 0.4
WANDER, WANDER_PERIODS_S = 0.01, (430.0, 1900.0)  # its standard deviation, and two swings that make it up
TONE, RUMBLE = 2.0, 0.3  # the RMS response to the fan's tone and to its broad-band force, over the usual


@dataclass(frozen=True)
class Forcing:
    """One window of forces, and how the structure answers them."""

    response: Response
    forces: Floats  # (inputs, samples)
    colour: Complexes | float = 1.0  # the causal filter that they pass through


def soil(hz: Floats, soil_hz: float) -> Complexes:
    """Kanai and Tajimi's filter: the motion of the surface, over that of the rock under it."""
    damped = 1 + 2j * SOIL_DAMPING * hz / soil_hz
    gain: Complexes = damped / (damped - (hz / soil_hz) ** 2)
    return gain


def turbulence(hz: Floats) -> Complexes:
    gain: Complexes = (1 + 1j * hz / TURBULENCE_HZ) ** TURBULENCE_SLOPE
    return gain


def own_response(solved: Solved) -> Response:
    """To the site's own excitation: its supports' shaking, or the forces on its loaded joints."""
    forces, ground = excitation(solved.structure)
    return solved.response(-forces, ground)


class Yardstick:
    """Sizes loads against the site's own excitation, so that they suit any structure."""

    def __init__(self, healthy: Solved) -> None:
        site = healthy.structure.frame.site
        self.hz = fft.rfftfreq(2048, 1 / site.sampling.rate_hz)
        self._filter, self._damping = anti_alias(self.hz, site.sampling.rate_hz), site.ambient.damping
        self._usual = self._power(own_response(healthy), 1.0)

    def scale(self, responses: list[Response], colour: Complexes | float = 1.0) -> float:
        """The RMS of inputs that, averaged over these responses, shakes the sensors as much as usual."""
        return math.sqrt(self._usual / (np.mean([self._power(each, colour) for each in responses]) + 1e-300))

    def amplitude(self, response: Response, hz: float, phases: Complexes) -> float:
        """The amplitude of a tone that does so."""
        felt = response.answer(phases[:, None], np.array([hz]), self._damping)
        return math.sqrt(2 * self._usual / (np.mean(np.abs(felt) ** 2) + 1e-300))

    def _power(self, response: Response, colour: Complexes | float) -> float:
        turns = np.random.default_rng(0).random((response.inputs.shape[1], len(self.hz)), np.float32)
        felt = response.answer(np.exp(2j * np.pi * turns), self.hz, self._damping)
        return float(np.mean(np.abs(felt * self._filter * colour) ** 2))


class Wind:
    """Turbulent pressure normal to the skin."""

    def __init__(self, healthy: Solved, yardstick: Yardstick, draws: Draws) -> None:
        frame, self._draws = healthy.structure.frame, draws
        nodes = np.flatnonzero(np.abs(frame.skin).sum(axis=1))
        self.points_m = frame.points_m[nodes]
        pushes = np.zeros((len(frame.points_m), 6, len(nodes)))
        pushes[nodes, :3, np.arange(len(nodes))] = -frame.skin[nodes]
        correlation = np.exp(-cdist(self.points_m, self.points_m) / CORRELATION_M)
        self._field = np.linalg.cholesky(correlation + 1e-9 * np.eye(len(nodes)))
        self._on_nodes = lru_cache(2)(lambda solved: solved.response(pushes.reshape(-1, len(nodes))))
        self._blowing = lru_cache(2)(self._response)
        around = [self._response(healthy, quarter * math.pi / 2) for quarter in range(4)]
        self._scale = yardstick.scale(around, turbulence(yardstick.hz))
        self.prevailing = draws.lasting("wind").uniform(0, 2 * math.pi)

    def hour(self, time_s: float) -> tuple[float, float]:
        """The strength, and the bearing that it blows from."""
        rng = self._draws.hourly("wind", time_s)
        spread = math.radians(PREVAILING_DEG) if commissioning(time_s) else math.pi
        return math.exp(rng.uniform(*np.log(STRENGTHS))), self.prevailing + rng.uniform(-spread, spread)

    def pressures(self, bearing: float) -> Floats:
        """Each node's pressure, as a mixture of independent gusts."""
        mixtures: Floats = WINDWARD ** (towards(self.points_m, bearing)[:, None] / 2) * self._field
        return mixtures

    def load(
        self, solved: Solved, time_s: float, level: float, samples: int, hz: Floats, rng: np.random.Generator
    ) -> Forcing:
        strength, bearing = self.hour(time_s)
        # Uniform numbers cost a quarter of what normal ones do, and the sums of many are normal anyway.
        gusts = rng.random((len(self.points_m), samples), np.float32) - np.float32(0.5)
        colour = math.sqrt(12) * level * strength * self._scale * turbulence(hz)
        return Forcing(self._blowing(solved, bearing), gusts, colour)

    def _response(self, solved: Solved, bearing: float) -> Response:
        each: Response = self._on_nodes(solved)
        mixtures = self.pressures(bearing)
        return replace(each, inputs=each.inputs @ mixtures, static=each.static @ mixtures)


class Fan:
    """An unbalanced rotor on a level shaft, at one joint of the structure's upper half."""

    def __init__(self, healthy: Solved, yardstick: Yardstick, draws: Draws) -> None:
        frame, rng = healthy.structure.frame, draws.lasting("fan")
        self._healthy, self._yardstick, self._draws = healthy, yardstick, draws
        self._top_hz = frame.site.sampling.rate_hz / 2
        heights_m = frame.points_m[: len(frame.joints), 2]
        moving = frame.free.reshape(-1, 6)[: len(frame.joints), :3].any(axis=1)
        joint = rng.choice(np.flatnonzero(moving & (heights_m >= np.median(heights_m[moving]))))
        bearing = rng.uniform(0, 2 * math.pi)
        pushes = np.zeros((len(frame.free), 2))
        pushes[6 * joint : 6 * joint + 3] = np.array([[math.cos(bearing), 0], [math.sin(bearing), 0], [0, 1]])
        self._response = lru_cache(2)(lambda solved: solved.response(pushes))
        self.first_hz = self._top_hz * rng.uniform(*FIRST_SPEEDS)
        self._wander_phases = rng.uniform(0, 2 * math.pi, (2, 1))

    @staticmethod
    def at_work(time_s: float) -> bool:
        return FAN_HOURS[0] <= time_s % DAY_S / HOUR_S < FAN_HOURS[1]

    def speed_hz(self, time_s: float) -> float:
        rng = self._draws.hourly("fan", time_s)
        if commissioning(time_s) or rng.uniform() >= OTHER_SPEED_SHARE:
            return self.first_hz
        return self._top_hz * rng.uniform(*OTHER_SPEEDS)

    def load(
        self, solved: Solved, time_s: float, samples: int, rate_hz: float, rng: np.random.Generator
    ) -> Forcing:
        hz, times_s = self.speed_hz(time_s), time_s + np.arange(samples) / rate_hz
        swings = 2 * np.pi / np.array(WANDER_PERIODS_S)[:, None]
        ahead_s = WANDER * (np.sin(swings * times_s + self._wander_phases) / swings).sum(axis=0)
        turned = 2 * np.pi * (hz * (times_s + ahead_s) % 1)
        amplitude_n = TONE * self._yardstick.amplitude(self._response(self._healthy), hz, np.array([1, -1j]))
        rumble_n = self._rumble_n * math.sqrt(rate_hz / 2 / self._top_hz) * rng.standard_normal((2, samples))
        forces = amplitude_n * np.array([np.cos(turned), np.sin(turned)]) + rumble_n
        return Forcing(self._response(solved), forces.astype(np.float32))

    @cached_property
    def _rumble_n(self) -> float:
        return RUMBLE * self._yardstick.scale([self._response(self._healthy)])
