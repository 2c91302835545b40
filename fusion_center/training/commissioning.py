"""From the gateways' healthy windows to all the files of a commissioned model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from fusion_center.diagnosis.frequencies import COARSEST_SHIFT
from fusion_center.diagnosis.residuals import RESIDUALS, Residuals, reading_names
from fusion_center.diagnosis.seasons import Seasons
from fusion_center.diagnosis.sequential import alarm_level
from fusion_center.training.baseline import learn_pattern
from fusion_center.training.calibration import LASTING_S, Scatter, lasting_windows
from fusion_center.training.fitness import Fitness, fitness_of
from fusion_center.training.frame import train_on_frame
from fusion_center.training.labelled import Labelled, train_on_labels
from fusion_center.training.loadings import SIGNATURES, signatures_file
from fusion_center.training.observed import Observed
from fusion_center.training.physics.fitting import fit_frame
from fusion_center.training.physics.gateways import Gateways
from fusion_center.training.physics.weather import Weather
from fusion_center.training.readings import Followed, follow_readings
from fusion_center.training.scored import Scored
from fusion_center.training.steps import Change, part_step, reading_step
from shared.arrays import Floats
from shared.model.baseline import Baseline, Norms, baseline_file, ceiling_file
from shared.model.bundle import SEASONS, Kind, npz
from shared.model.record import Commissioning
from shared.progress import Progress, quiet
from shared.site import Site

STATES, MIXTURES = 16, 60  # of the drawn weather


@dataclass(frozen=True)
class Trained:
    files: dict[str, bytes]
    residuals: Residuals
    fitness: Fitness | None  # of the frame, where there is one
    windows: int
    window_s: float
    kind: Kind
    step: Change | None  # if the structure changed while the windows were recorded
    notes: tuple[str, ...] = ()

    def commissioning(self, notes: Iterable[str] = ()) -> Commissioning:
        lows_c, highs_c = self.residuals.ranges_c.T
        known = np.isfinite(lows_c)
        return Commissioning(
            windows=self.windows,
            temperatures_c=(round(lows_c[known].max(), 1), round(highs_c[known].min(), 1))
            if known.any()
            else None,
            notes=(*notes, *self.notes, *(self.fitness.notes if self.fitness else ()), *self._resolution()),
            frame=self.fitness.record if self.fitness else None,
        )

    def _resolution(self) -> tuple[str, ...]:
        """How finely the frequencies see, where they alone must show that the structure is intact."""
        residuals = self.residuals
        if len(residuals.names):
            return ()
        frequencies = residuals.reading_hz >= 0
        scatter = Scatter(residuals.reading_noise[frequencies], residuals.reading_lasting[frequencies])
        alarm = alarm_level(residuals.tests, self.window_s)
        one, hour = (alarm * np.sqrt(scatter.over(n).min()) for n in (1, max(LASTING_S / self.window_s, 1)))
        if hour > COARSEST_SHIFT:
            return (
                "no natural frequency can be followed closely, so the answer will never be intact: "
                "give longer recordings, and only the vibration's channels",
            )
        return (
            f"at best, a frequency shift of {one:.1%} shows in one window, and one of {hour:.1%} in an hour",
        )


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
        followed = [follow_readings(site, index, observed, run) for index in range(len(observed))]
        step = None
        drawn, fitness = [], None
        if site.members:
            fit = fit_frame(site, [each.mean_covariances() for each in observed], progress)
            fitness, gateways = fitness_of(site, fit, observed), Gateways(fit, observed[0].floor)
            weather = Weather(fit, gateways)
            progress("Trying other winds and loads", 0)
            drawn = weather.draw(STATES, MIXTURES)
        learned = []
        for gateway, own, draws in zip(
            site.gateways, observed, drawn or known or [None] * len(observed), strict=True
        ):
            learned.append(learn_pattern(site, gateway.name, own, draws, 1 if labelled else run))
            progress("Learning the baselines", len(learned) / len(observed))
        scored = Scored.none([len(each.pattern.mean) for each in learned])
        if fitness and fitness.locates:
            unseen = weather.unseen()
            scored = train_on_frame(site, fit, gateways, observed, learned, drawn, unseen, progress)
            step = part_step(observed, learned, scored, unseen, site.sampling.window_s)
        elif labelled:
            trend = followed[0].trend
            scored = train_on_labels(site.gateways[0].name, observed[0], learned[0], trend, labelled, run)
    residuals = _residuals(site, observed, scored, followed)
    files = scored.files | {RESIDUALS: npz(vars(residuals))}
    if scored.signatures:
        patterns, names = [each.pattern for each in learned], [each.name for each in site.gateways]
        files[SIGNATURES] = signatures_file(names, patterns, scored.signatures)
    if residuals.has_thermometer:
        files[SEASONS] = npz(vars(_seasons(residuals, followed)))
    for index, (gateway, own, each) in enumerate(zip(site.gateways, observed, learned, strict=True)):
        readings = followed[index]
        step = step or reading_step(own, readings, np.isfinite(residuals.reading_lasting[index]))
        variances = np.append(
            scored.scatter.over(1)[index, scored.sees[index]],
            (readings.scatter.over(1) + readings.unseen)[: own.shift_count],
        )
        limits = alarm_level(residuals.tests, site.sampling.window_s) * np.sqrt(variances)
        limits[: scored.sees[index].sum()][scored.answers[index, scored.sees[index]] == 0] = np.inf
        scores = scored.clarity[index], scored.scales[index], scored.causes[index].astype(np.float16)
        norms = Norms(own.outline, each.familiar, each.misfit, each.remount, *scores, limits)
        files[baseline_file(gateway.name)] = Baseline(
            each.pattern, norms, readings.trend, own.modes, own.poles
        ).to_bytes()
        if own.ceiling_db is not None:
            files[ceiling_file(gateway.name)] = npz({"db": own.ceiling_db})
    windows = min(len(each.times_s) for each in observed)
    kind: Kind = "labels" if labelled else "frame" if site.members else "baseline"
    return Trained(files, residuals, fitness, windows, site.sampling.window_s, kind, step)


def _padded(rows: Sequence[Floats], width: int, fill: float = 0.0) -> Floats:
    return np.array([np.pad(row, (0, width - len(row)), constant_values=fill) for row in rows])


def _seasons(residuals: Residuals, followed: Sequence[Followed]) -> Seasons:
    width, (_, lags_c, frost) = residuals.readings.shape[1], np.vstack([e.weather for e in followed]).T
    return replace(
        Seasons.plain(residuals),
        lags=_padded([each.lags for each in followed], width),
        usual_lag_c=float(lags_c.std()),
        frosts=_padded([each.frosts for each in followed], width),
        frost_errors=_padded([each.frost_errors for each in followed], width),
        first_frost=float(frost.mean()),
    )


def _residuals(
    site: Site, observed: Sequence[Observed], scored: Scored, followed: Sequence[Followed]
) -> Residuals:
    trends, scatters = [each.trend for each in followed], [each.scatter for each in followed]
    names = [
        reading_names(site, g.name, o.modes.frequencies_hz, o.poles)
        for g, o in zip(site.gateways, observed, strict=True)
    ]
    width = max(map(len, names))
    lasting = _padded([each.lasting for each in scatters], width, np.inf)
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
        reading_hz=_padded([own.reading_hz for own in observed], width, np.nan),
        reading_noise=_padded(noise, width, 1.0),
        reading_lasting=lasting,
        ranges_c=np.array([(trend.low_c, trend.high_c) for trend in trends]),
        slopes=_padded([trend.slopes for trend in trends], width),
        slope_errors=_padded([trend.slope_errors for trend in trends], width),
    )
