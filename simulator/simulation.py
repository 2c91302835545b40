"""What a site's sensors would record, window after window."""

import math
from dataclasses import replace

import numpy as np
from scipy import fft

from shared.arrays import Floats
from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.frame.response import anti_alias, response
from shared.frame.structure import gauge_row
from shared.signals.blocks import Block
from shared.site import Site
from shared.units import DAY_S, G_M_S2
from simulator import events, faults
from simulator.scenario import FIELD, HEALTHY, MEAN_C, STIFFENING_PER_C, Conditions, Scenario, as_built


class Simulation:
    """One real structure, drawn by `seed`, in weather drawn by `weather_seed` (by `seed` too, if None).

    Each window's shaking is fresh, and what still rings at its end carries into the next, so the record is
    continuous. Set `scenario` at any time.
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
        frame = site if isinstance(site, Frame) else Frame(site)
        self.site, self.conditions, self.time_s = frame.site, conditions, start_s
        self.rate_hz = rate_hz or self.site.sampling.rate_hz
        self.samples = round(self.site.sampling.window_s * self.rate_hz)
        self.built = as_built(frame, conditions.model_error, np.random.default_rng([seed, 0]))
        self._rng = np.random.default_rng([seed, 1, 0 if weather_seed is None else 1 + weather_seed])
        self._phase = self._rng.uniform(0, 2 * math.pi)
        gateways = [gateway.name for gateway in self.site.gateways]
        self._channels = [channel for gateway in gateways for channel in self.site.channels(gateway)]
        self._gauges = [gauge for gateway in gateways for gauge in self.site.gauges(gateway)]
        self._gauge_rows = np.reshape([gauge_row(frame, g) for g in self._gauges], (-1, len(frame.free)))

        decay_s = 7 / (self.site.ambient.damping * math.sqrt(self.built.modes[0][0]))
        self._padded = fft.next_fast_len(
            self.samples + min(int(decay_s * self.rate_hz), self.samples) + 64, True
        )
        self._hz = fft.rfftfreq(self._padded, 1 / self.rate_hz)
        self._filter = anti_alias(self._hz, self.rate_hz).astype(np.float32)
        self._ringing: Floats = np.zeros((len(self._channels), self._padded - self.samples), np.float32)
        self.scenario = HEALTHY
        self._shake(MEAN_C)  # so that the record does not start from rest

    @property
    def scenario(self) -> Scenario:
        return self._scenario

    @scenario.setter
    def scenario(self, scenario: Scenario) -> None:
        self._spoiled = [(self._rows_of(name, kind), kind) for name, kind in scenario.faults.items()]
        structure = self._structure = scenario.applied(self.built)
        self._response = response(structure, self.rate_hz / 2)
        self._sag, self._swell = self._gauge_rows @ structure.sag_m, self._gauge_rows @ structure.swell_m
        self._scenario = scenario

    def step(self) -> dict[str, list[Block]]:
        """The next window of every gateway: its accelerometers' channels, then its gauges'."""
        temperature_c = self.scenario.temperature_c
        if temperature_c is None:
            turn = 2 * math.pi * self.time_s / DAY_S + self._phase
            temperature_c = MEAN_C + self.conditions.swing_c * math.sin(turn)
        rows = self._shake(temperature_c)
        if self.scenario.impact:
            rows += events.impact(self._structure, self.scenario.impact, rows, self.rate_hz, self._rng)
        if self.scenario.gust:
            rows += events.gust(self._structure, self.scenario.gust, rows, self.rate_hz, self._rng)
        for spoiled, kind in self._spoiled:
            if kind in faults.SPOILERS:
                faults.SPOILERS[kind](rows[spoiled], self._rng)
        readings = self._read_gauges(temperature_c)
        blocks = {gateway.name: self._blocks(gateway.name, rows, readings) for gateway in self.site.gateways}
        self.time_s += self.samples / self.rate_hz
        return blocks

    def _shake(self, temperature_c: float) -> Floats:
        rng, conditions, ambient = self._rng, self.conditions, self.site.ambient
        inputs = self._response.inputs.shape[1]
        level = conditions.level_factor ** rng.uniform(-1, 1)
        levels = level * np.resize(1 + conditions.direction_spread * rng.uniform(-1, 1, 3), inputs)
        levels *= math.sqrt(
            self.rate_hz / self.site.sampling.rate_hz
        )  # the same spectral density at any rate
        shaking = rng.standard_normal((inputs, self.samples), np.float32) * levels[:, None].astype(np.float32)
        damping = ambient.damping * (1 + conditions.damping_spread * rng.uniform(-1, 1))
        spectra = fft.rfft(shaking, self._padded) * self._filter
        rows: Floats = fft.irfft(
            self._response.answer(spectra, self._hz, damping, _stiffening(temperature_c)), self._padded
        )
        rows[:, : self._ringing.shape[1]] += self._ringing
        rows, self._ringing = rows[:, : self.samples], rows[:, self.samples :]
        density = ambient.noise_ug_rthz if conditions.noise_ug_rthz is None else conditions.noise_ug_rthz
        noise = density * 1e-6 * G_M_S2 * math.sqrt(self.rate_hz / 2)
        return rows + noise * rng.standard_normal(rows.shape, np.float32)

    def _read_gauges(self, temperature_c: float) -> dict[str, float]:
        conditions = self.conditions
        noise = {
            "strain": conditions.strain_noise,
            "deflection": conditions.deflection_noise_mm,
            "temperature": conditions.thermometer_noise_c,
        }
        values = self._sag / _stiffening(temperature_c) ** 2 + self._swell * (temperature_c - MEAN_C)
        return {
            gauge.name: (temperature_c if gauge.kind == "temperature" else float(value))
            + noise[gauge.kind] * self._rng.standard_normal()
            for gauge, value in zip(self._gauges, values, strict=True)
        }

    def _blocks(self, gateway: str, rows: Floats, readings: dict[str, float]) -> list[Block]:
        channels, gauges = self.site.channels(gateway), [gauge.name for gauge in self.site.gauges(gateway)]
        first = self._channels.index(channels[0])
        samples = np.empty((len(channels) + len(gauges), self.samples))
        samples[: len(channels)] = rows[first : first + len(channels)]
        samples[len(channels) :] = np.reshape([readings[gauge] for gauge in gauges], (-1, 1))
        block = Block((*channels, *gauges), samples.T, self.rate_hz, self.time_s)
        kinds = {kind for spoiled, kind in self._spoiled if self._channels[spoiled.start] in channels}
        if "wrong-rate" in kinds:
            # The clock shows the sensor to be delivering far fewer samples than it is set to.
            block = replace(
                block, samples=block.samples[::2], rate_hz=self.rate_hz / 2, nominal_hz=self.rate_hz
            )
        if "gapped" in kinds:
            cut, resume = len(block.samples) * 2 // 5, len(block.samples) // 2
            later = replace(
                block, samples=block.samples[resume:], start_s=self.time_s + resume / block.rate_hz
            )
            return [replace(block, samples=block.samples[:cut]), later]
        return [block]

    def _rows_of(self, name: str, kind: str) -> slice:
        rows = [row for row, channel in enumerate(self._channels) if name in (channel, channel[:-2])]
        if not rows or kind not in faults.KINDS:
            raise InputError(
                f"cannot simulate {name}:{kind}: name a sensor or channel such as {self._channels[0]}, "
                f"and one of {', '.join(faults.KINDS)}"
            )
        return slice(rows[0], rows[-1] + 1)


def _stiffening(temperature_c: float) -> float:
    return 1 + STIFFENING_PER_C * (temperature_c - MEAN_C)
