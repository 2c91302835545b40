"""From one window to one decision. Live sensors, replay, analysis and evaluation all pass through here."""

import math
from typing import Any

import numpy as np

from edge_node.scoring.inference import Svms
from edge_node.scoring.novelty import Novelty
from edge_node.scoring.remounting import Remounting
from shared.arrays import Floats
from shared.model.baseline import Baseline
from shared.model.bundle import Bundle
from shared.model.pattern import band_ratios, log_level
from shared.protocol.decision import Decision
from shared.signals.blocks import Window
from shared.signals.modes import Tracker
from shared.signals.sample import Sample, Sampler

BEYOND_REACH = 1.5  # this far past the healthy spread of gains, levels and so on, the mounting is checked
SHIFT_PER_C = 0.001  # the least by which an unfamiliar temperature is expected to move a frequency
DOUBLING_C = 3.0  # this far outside the commissioned range, the pattern's limit is twice as wide
HALF_MAX = float(np.finfo(np.float16).max)


class Pipeline:
    def __init__(self, bundle: Bundle, gateway: str) -> None:
        site = bundle.site
        self._version = bundle.version
        self._sampler = Sampler(site, gateway)
        self._judge = _Judge(bundle, gateway, self._sampler) if bundle.commissioned else None

    def forget(self) -> None:
        """Start afresh, as for another recording."""
        if self._judge:
            self._judge.forget()

    def decide(self, window: Window, commissioning: bool = False) -> Decision:
        sampler, judge = self._sampler, self._judge
        temperature_c = sampler.temperature_c(window)
        said: dict[str, Any] = {"faults": window.faults, "temperature_c": _finite(temperature_c)}
        if judge:
            said |= judge.gauges(sampler.readings(window), temperature_c)
        if sampler.shaken(window):
            sample = sampler.of(window)
            if commissioning or not judge:
                said["sample"] = sample.to_bytes()
            if judge:
                said |= judge.vibration(sample, window)
        return Decision(model=self._version, time_s=window.start_s, **said)


class _Judge:
    """Holds a window against the baseline. Each method gives its fields of the decision."""

    def __init__(self, bundle: Bundle, gateway: str, sampler: Sampler) -> None:
        self._sampler = sampler
        self._baseline = Baseline.load(bundle, gateway)
        self._svms = Svms(bundle, gateway)
        self._tracker = Tracker(sampler.summariser, self._baseline.modes)
        self._remounting = Remounting(bundle.site, gateway, self._baseline)
        self.forget()

    def forget(self) -> None:
        self._novelty = Novelty(self._baseline)

    def gauges(self, readings: Floats, temperature_c: float) -> dict[str, Any]:
        if self._uncompensated(temperature_c):
            return {}
        climate = self._baseline.climate
        changes = readings - climate.terms(temperature_c) @ self._baseline.gauges.trend
        named = zip(self._sampler.gauges, changes.tolist(), strict=True)
        return {
            "gauges": {name: change for name, change in named if math.isfinite(change)},
            "beyond_c": climate.beyond_c(temperature_c),
        }

    def vibration(self, sample: Sample, window: Window) -> dict[str, Any]:
        pattern, limits = self._baseline.pattern, self._baseline.limits
        terms = self._baseline.climate.terms(sample.temperature_c)
        deviation, along = pattern.deviation(sample.covariances, terms)
        modes = self._tracker.measure(sample.summary, _finite(sample.temperature_c))
        shifts, (slack, leeway) = modes.shifts, self._allowances(sample.temperature_c)
        band_db = 10 / math.log(10) * band_ratios(sample.covariances, pattern.reference).mean(axis=1)
        said = {"band_db": _halves(band_db), "frequencies_hz": tuple(map(_finite, modes.frequencies_hz))}

        level = float(log_level(sample.covariances, pattern.reference))
        loudness, shifted = limits.loudness(deviation, level), self._novelty.of_frequencies(shifts, slack)
        # The baseline says nothing of an impact, nor of a gale or a calm that moves no frequency.
        unusual = not limits.low_level < level < limits.high_level and shifted <= 1
        if self._novelty.of_pattern(loudness, shifts) > 1 and (unusual or sample.burst > limits.burst):
            return said
        if loudness > 1 or (np.abs(along) > BEYOND_REACH * pattern.reach).any():
            faults, deviation = self._remounting.check(sample.covariances, terms, deviation)
            if faults:
                return said | {"faults": (*window.faults, *faults)}
            loudness = limits.loudness(deviation, level)
        novelty = max(shifted, self._novelty.of_pattern(loudness, shifts) / leeway)
        if leeway == 1:
            novelty = max(novelty, self._novelty.lasting(deviation, loudness, shifts, slack))
        return said | {
            "novelty": novelty,
            "resolution": _finite(self._novelty.resolution(shifts, slack)),
            "energy": float(np.mean(deviation**2)),
            "scores": _halves(self._svms.scores(deviation)),
            "curvature": tuple(map(_finite, modes.curvature)),
        }

    def _allowances(self, temperature_c: float) -> tuple[Floats, float]:
        """For a temperature that is unknown or unfamiliar: on each frequency, and a factor on the pattern."""
        climate, slopes = self._baseline.climate, np.abs(self._baseline.modes.slopes_per_c)
        if self._uncompensated(temperature_c):
            return slopes * (climate.high_c - climate.low_c) / 2, 1.0
        beyond_c = climate.beyond_c(temperature_c)
        return np.maximum(slopes, SHIFT_PER_C) * beyond_c, 1 + (beyond_c / DOUBLING_C) ** 2

    def _uncompensated(self, temperature_c: float) -> bool:
        """The baseline counts on a thermometer, and none is working."""
        return math.isnan(temperature_c) and not math.isnan(self._baseline.climate.low_c)


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _halves(values: Floats) -> bytes:
    return values.clip(-HALF_MAX, HALF_MAX).astype("<f2").tobytes()
