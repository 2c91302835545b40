"""From the gateways' healthy windows to all the files of a commissioned model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from fusion_center.diagnosis.coverage import COARSEST_SHIFT
from fusion_center.diagnosis.residuals import RESIDUALS, Residuals, reading_names
from fusion_center.diagnosis.sequential import alarm_level
from fusion_center.training.baseline import learn_pattern, learn_trend
from fusion_center.training.calibration import LASTING_S, Scatter, lasting_windows, scatter_of
from fusion_center.training.fitness import Fitness, fitness_of
from fusion_center.training.frame import train_on_frame
from fusion_center.training.labelled import Labelled, train_on_labels
from fusion_center.training.observed import APART_NOISE, Observed
from fusion_center.training.physics.fitting import fit_frame
from fusion_center.training.physics.gateways import Gateways
from fusion_center.training.physics.weather import Weather
from fusion_center.training.scored import Scored
from shared.arrays import Floats
from shared.model.baseline import Baseline, Norms, baseline_file
from shared.model.bundle import Commissioning, npz
from shared.model.trend import Trend
from shared.progress import Progress, quiet
from shared.site import Site
from shared.units import DAY_S

STATES, UNSEEN_STATES, MIXTURES = 16, 4, 60  # of the drawn weather: to learn from, and to calibrate on
# For frequencies and each kind of gauge: how far a degree may move one, and its least lasting scatter.
PER_C = {"shift": 0.001, "strain": 12e-6, "deflection": 0.2}
LEAST_LASTING = {"shift": 0.0015, "strain": 3e-6, "deflection": 0.03}
WIDEST = 3.0  # standard deviations within which every healthy reading must lie
STEEL_C = 1.0  # the standard deviation of the structure's temperature about its thermometers', at the least
ONE_DAY = 1.5  # a day shows only some of the weather: its readings' lasting variance counts so many times


@dataclass(frozen=True)
class Trained:
    files: dict[str, bytes]
    residuals: Residuals
    fitness: Fitness | None  # of the frame, where there is one
    windows: int
    window_s: float

    def commissioning(self, notes: Iterable[str] = ()) -> Commissioning:
        lows_c, highs_c = self.residuals.ranges_c.T
        known = np.isfinite(lows_c)
        return Commissioning(
            windows=self.windows,
            temperatures_c=(round(lows_c[known].max(), 1), round(highs_c[known].min(), 1))
            if known.any()
            else None,
            notes=(*notes, *(self.fitness.notes if self.fitness else ()), *self._resolution()),
            frame=self.fitness.record if self.fitness else None,
        )

    def _resolution(self) -> tuple[str, ...]:
        """How finely the frequencies see, where they alone must show that the structure is intact."""
        residuals = self.residuals
        if len(residuals.names):
            return ()
        scatter = Scatter(
            residuals.reading_noise[residuals.is_shift], residuals.reading_lasting[residuals.is_shift]
        )
        alarm = alarm_level(residuals.tests, self.window_s)
        one, hour = (alarm * np.sqrt(scatter.over(n).min()) for n in (1, max(LASTING_S / self.window_s, 1)))
        if hour > COARSEST_SHIFT:
            return (
                "no natural frequency can be followed closely, so the answer will never be intact: "
                "give longer recordings, and only the vibration's channels",
            )
        return (f"a frequency shift of {one:.1%} shows in one window, and one of {hour:.1%} in an hour",)


def train(
    site: Site,
    observed: Sequence[Observed],
    labelled: Labelled | None = None,
    known: Sequence[Floats | None] | None = None,
    progress: Progress = quiet,
) -> Trained:
    """`known` holds, for each gateway, log ratios that the healthy structure is known to show besides."""
    with threadpool_limits(1):
        run = lasting_windows(site)
        trends, scatters = zip(
            *(_readings(site, index, observed, run) for index in range(len(observed))), strict=True
        )
        drawn, fitness, scored = list(known or [None] * len(observed)), None, Scored.none(len(observed))
        if site.members:
            fit = fit_frame(site, [each.mean_covariances() for each in observed], progress)
            fitness, gateways = fitness_of(site, fit, observed), Gateways(fit, observed[0].floor)
            weather = Weather(fit, gateways)
            progress("Trying other winds and loads", 0)
            drawn = list(weather.draw(STATES, MIXTURES))
        learned = []
        for gateway, own, draws in zip(site.gateways, observed, drawn, strict=True):
            learned.append(learn_pattern(site, gateway.name, own, draws, 1 if labelled else run))
            progress("Learning the baselines", len(learned) / len(observed))
        if fitness and fitness.locates:
            unseen = weather.draw(UNSEEN_STATES, MIXTURES)
            scored = train_on_frame(site, fit, gateways, observed, learned, unseen, progress)
        elif labelled:
            scored = train_on_labels(site.gateways[0].name, observed[0], learned[0], trends[0], labelled, run)
    residuals = _residuals(site, observed, scored, trends, scatters)
    files = scored.files | {RESIDUALS: npz(vars(residuals))}
    for index, (gateway, own, each) in enumerate(zip(site.gateways, observed, learned, strict=True)):
        variances = np.append(
            scored.scatter.over(1)[index, scored.sees[index]], scatters[index].over(1)[: own.shift_count]
        )
        limits = alarm_level(residuals.tests, site.sampling.window_s) * np.sqrt(variances)
        limits[: scored.sees[index].sum()][scored.answers[index, scored.sees[index]] == 0] = np.inf
        scores = scored.clarity[index], scored.offsets[index], scored.scales[index], scored.spans[index]
        norms = Norms(own.outline, each.misfit, each.remount, *scores, limits)
        files[baseline_file(gateway.name)] = Baseline(
            each.pattern, norms, trends[index], own.modes, own.poles
        ).to_bytes()
    return Trained(
        files, residuals, fitness, min(len(each.times_s) for each in observed), site.sampling.window_s
    )


def _readings(site: Site, index: int, observed: Sequence[Observed], run: int) -> tuple[Trend, Scatter]:
    own, gateway = observed[index], site.gateways[index].name
    kinds = ["shift"] * own.shift_count + [s.kind for s in site.gauges(gateway) if s.kind != "temperature"]
    temperatures_c = own.temperatures_c
    for other in observed:
        if not np.isfinite(temperatures_c).any():  # another gateway's thermometer stands in
            temperatures_c = np.interp(own.times_s, other.times_s, other.temperatures_c)
    names = reading_names(site, gateway, own.modes.frequencies_hz, own.poles.frequencies_hz)[: len(kinds)]
    trend = learn_trend(temperatures_c, own.readings, names, np.array([PER_C[kind] for kind in kinds]))
    changes = own.readings - trend.at(temperatures_c)
    scatter = scatter_of(changes, run)
    # A tracker now and then slips to a neighbouring peak, far more often than Gaussian noise would.
    widest = np.nan_to_num(np.abs(changes)).max(axis=0) / WIDEST
    scatter = replace(scatter, noise=np.maximum(scatter.noise, widest**2 - scatter.lasting))
    scatter = replace(scatter, noise=scatter.noise * np.where(own.apart, APART_NOISE, 1))
    days = max(1.0, float(np.ptp(own.times_s)) / DAY_S)
    least = np.where(own.apart, own.least_apart(scatter.noise), [LEAST_LASTING[kind] for kind in kinds])
    least = np.maximum(least, STEEL_C * np.abs(trend.slopes))
    lasting = np.maximum(scatter.lasting * ONE_DAY ** (1 / days), least**2)
    # A frequency that healthy windows often lose, or a machine's hum, is no evidence.
    lost = np.isnan(own.readings).mean(axis=0) > 0.2
    lasting[: own.shift_count][lost[: own.shift_count] | np.pad(own.tones, (1, own.poles.count))] = np.inf
    return trend, replace(scatter, lasting=lasting)


def _residuals(
    site: Site,
    observed: Sequence[Observed],
    scored: Scored,
    trends: Sequence[Trend],
    scatters: Sequence[Scatter],
) -> Residuals:
    names = [
        reading_names(site, g.name, o.modes.frequencies_hz, o.poles.frequencies_hz)
        for g, o in zip(site.gateways, observed, strict=True)
    ]
    width = max(map(len, names))

    def padded(rows: Sequence[Floats], fill: float) -> Floats:
        return np.array([np.pad(row, (0, width - len(row)), constant_values=fill) for row in rows])

    lasting = padded([each.lasting for each in scatters], np.inf)
    if "part" in scored.kinds:  # the scores see every mode's shift, and tell frost and sun from damage
        for row, own in zip(lasting, observed, strict=True):
            row[1 : own.shift_count] = np.inf
    noise = [
        np.append(s.noise, o.modes.curvature_scatter**2) for s, o in zip(scatters, observed, strict=True)
    ]
    return Residuals(
        names=scored.names,
        kinds=scored.kinds,
        watched=scored.watched,
        members=np.isin(scored.names, site.member_names) & (scored.kinds == "part"),
        homes=scored.homes,
        least=scored.least,
        sees=scored.sees,
        answers=scored.answers.astype(np.float32),
        noise=scored.scatter.noise.astype(np.float32),
        lasting=scored.scatter.lasting.astype(np.float32),
        moderate=site.grading.losses[1],
        member_count=len(site.members),
        readings=np.array([[*own, *[""] * (width - len(own))] for own in names]),
        shifts=np.array([own.shift_count for own in observed]),
        reading_noise=padded(noise, 1.0),
        reading_lasting=lasting,
        ranges_c=np.array([(trend.low_c, trend.high_c) for trend in trends]),
        slopes=padded([trend.slopes for trend in trends], 0.0),
        slope_errors=padded([trend.slope_errors for trend in trends], 0.0),
    )
