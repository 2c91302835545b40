"""From one window to one decision. Live sensors, replay, analysis and evaluation all pass through here."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from edge_node.scoring.faults import FaultFinder
from edge_node.scoring.hours import SPARING, Hours, Rota
from edge_node.scoring.inference import Svms
from shared.arrays import Floats
from shared.model.baseline import Baseline, ceiling_file
from shared.model.bundle import Bundle
from shared.model.loadings import Loadings
from shared.model.pattern import Departure, explained, leak, powers, usable, usable_bands
from shared.protocol.decision import Decision
from shared.signals.blocks import Window
from shared.signals.modes import Tracker
from shared.signals.resonance import new_resonance_hz
from shared.signals.sample import Sample, Sampler
from shared.signals.stretch import stretch_of

PARTIAL = 1.5  # the scores' variance is this much greater with a channel left out or put right
FILLING = 3.0  # and greater by this many times the share of samples that were filled in
HALF_MAX = float(np.finfo(np.float16).max)


class Pipeline:
    """It keeps nothing from one window to the next, but the sum for `Decision.hour`."""

    def __init__(self, bundle: Bundle, gateway: str, rota: Rota = SPARING) -> None:
        self._version = bundle.version
        self._sampler = Sampler(bundle.site, gateway)
        self._judge = _Judge(bundle, gateway, self._sampler, rota) if bundle.judges else None

    def decide(self, window: Window, commissioning: bool = False) -> Decision:
        sampler, judge = self._sampler, self._judge
        said: dict[str, Any] = {"temperature_c": _finite(sampler.temperature_c(window))}
        sample = None
        if len(sampler.missing(window)) < len(sampler.channels):
            sample = sampler.of(window, judge.outline if judge else None)
            if (commissioning or not judge) and not sampler.missing(window):
                said["sample"] = sample.to_bytes()
        said |= judge.judge(window, sample) if judge else {"faults": window.faults}
        return Decision(model=self._version, time_s=window.start_s, **said)


class _Judge:
    """Holds a window against the baseline, and gives the fields of its decision."""

    def __init__(self, bundle: Bundle, gateway: str, sampler: Sampler, rota: Rota) -> None:
        self._sampler = sampler
        baseline = self._baseline = Baseline.load(bundle, gateway)
        self._svms = Svms(bundle, gateway)
        self._loadings, self._hours = Loadings.load(bundle, gateway), None
        if bundle.manifest.kind == "frame" and baseline.norms.causes.size:
            self._hours = Hours(rota, bundle.manifest.sampling.window_s)
        self._tracker = Tracker(sampler.summariser, baseline.modes)
        self._finder = FaultFinder(bundle.site, gateway, baseline)
        name = ceiling_file(gateway)
        self._ceiling_db = bundle.arrays(name)["db"] if name in bundle.manifest.files else None
        # A labelled state may differ from the healthy one by a common shift alone.
        self.outline = None if bundle.manifest.kind == "labels" else baseline.norms.outline

    def judge(self, window: Window, sample: Sample | None) -> dict[str, Any]:
        sampler, trend = self._sampler, self._baseline.trend
        temperature_c = sampler.temperature_c(window)
        expected = np.split(trend.at(temperature_c), [len(trend.middles) - len(sampler.gauges)])
        gauges = zip(sampler.gauges, (sampler.readings(window) - expected[1]).tolist(), strict=True)
        said: dict[str, Any] = {
            "faults": window.faults,
            "gauges": {name: change for name, change in gauges if math.isfinite(change)},
            "beyond_c": trend.beyond_c(temperature_c),
        }
        if not sample:
            return said
        covariances, missing = usable(sample.covariances), sampler.missing(window)
        departure = plain = self._baseline.pattern.departure(covariances, missing)
        if self._loadings and not missing:
            departure = self._loadings.taken_out(plain, self._baseline.pattern)
        scores, unexplained = self._scores(departure)
        if repair := self._finder.repair(covariances, departure, missing, unexplained):
            said["faults"] = (*window.faults, *repair.faults)
            if repair.mixing is None:
                window = replace(window, faults=(*window.faults, *repair.faults))
            else:
                window = replace(window, samples=repair.mixing @ window.samples)
            if len(missing := sampler.missing(window)) == len(sampler.channels):
                return said
            sample = sampler.of(window, self.outline)
            departure = self._baseline.pattern.departure(usable(sample.covariances), missing)
            scores, unexplained = self._scores(departure)
        elif self._hours and not missing:
            said["hour"] = self._hours.add(window.start_s, plain.deviation)
        # Samples that stand in for lost ones add to the scatter.
        filling = 1 + FILLING * window.filled
        strange = float(leak(unexplained / filling - self._baseline.norms.familiar, len(departure.deviation)))
        spread = filling * strange * (PARTIAL if missing or repair else 1)
        said["energy"] = float(np.mean(departure.deviation**2))
        return said | self._vibration(sample, missing, scores, spread, expected[0])

    def _scores(self, departure: Departure) -> tuple[Floats, float]:
        """The SVMs' scores, and the misfit that the likeliest of their causes leaves."""
        norms = self._baseline.norms
        scores = self._svms.scores(departure.deviation) / norms.scales
        return scores, departure.misfit - float(explained(departure.deviation, norms.causes))

    def _vibration(
        self, sample: Sample, missing: tuple[int, ...], scores: Floats, spread: float, expected: Floats
    ) -> dict[str, Any]:
        pattern, norms, covariances = self._baseline.pattern, self._baseline.norms, usable(sample.covariances)
        # A calm or a lost channel shrinks what damage shows. The scores are scaled back up, noise and all.
        kept = 1 - len(missing) / covariances.shape[1]
        clarity = norms.clarity_at(float(pattern.level(covariances, missing))) * kept**2
        scores, spread = scores / clarity, spread * (kept / clarity) ** 2

        modes, stretch = self._tracker.measure(sample.summary), sample.stretch
        if self.outline is None:
            stretch = stretch_of(self._sampler.outline(sample.summary), norms.outline)
        followed, spreads = self._baseline.poles.shifts(sample.lagged, sample.tones_hz, stretch)
        shifts = np.hstack([stretch, np.log1p(modes.shifts), followed]) - expected
        shown = np.append(scores / math.sqrt(spread), shifts)
        shown[len(shown) - len(spreads) :] /= np.sqrt(spreads)
        now, usual = (
            np.delete(powers(each), missing, 1) + 1e-300 for each in (covariances, pattern.reference)
        )
        band_db = np.full(len(sample.covariances), np.nan)
        band_db[usable_bands(len(band_db))] = 10 * np.log10(now / usual).mean(axis=1)
        return {
            "scores": _halves(scores),
            "spread": spread,
            "shifts": _halves(shifts),
            "spreads": _halves(spreads),
            "novelty": float(np.nan_to_num(np.abs(shown) / norms.limits).max()),
            "band_db": _halves(band_db),
            "frequencies_hz": tuple(map(_finite, modes.frequencies_hz)),
            "resonance_hz": self._resonance_hz(sample, stretch),
            "curvature": tuple(map(_finite, modes.curvature)),
        }

    def _resonance_hz(self, sample: Sample, stretch: float) -> float | None:
        if self._ceiling_db is None:
            return None
        summariser = self._sampler.summariser
        return new_resonance_hz(summariser.hz, summariser.power(sample.summary), stretch, self._ceiling_db)


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _halves(values: Floats) -> bytes:
    return values.clip(-HALF_MAX, HALF_MAX).astype("<f2").tobytes()
