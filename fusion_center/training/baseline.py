"""Learning one gateway's baseline from healthy windows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy import linalg, signal, stats
from sklearn.utils.extmath import randomized_svd

from shared.arrays import Complexes, Flags, Floats
from shared.errors import InputError
from shared.model.baseline import DRIFT_WINDOWS, Baseline, Climate, Gauges, Limits
from shared.model.mounting import corrections, gain_and_turn, sensor_rows
from shared.model.pattern import Pattern, log_level, log_ratio, whitener
from shared.signals import modes
from shared.signals.sample import Sample, Sampler
from shared.site import Site

LEAST_WINDOWS = 12
FOLDS = 5
MOST_NUISANCES = 16
RARE = 1e-7  # the chance that a healthy window passes a limit, if its energy is log-normal
LEAST_ENERGY = 1.5  # times the usual, however steady the healthy windows were
LEAST_DRIFT = 0.2  # a lasting change counts from this share of one healthy window's energy
LEAST_REMOUNT = 0.15  # a smaller change of gain, or turn in radians, is ordinary drift
SHARPEST_MODE, STEADIEST_MODE = 0.008, 0.0004  # relative half-width and scatter, under random shaking
STEADY_BURST = 10.0  # a peak that sharp is a real mode where it rings down after a blow
LEVEL_MARGIN = math.log(2.0)  # of energy, beyond the levels of shaking that were seen


@dataclass(frozen=True)
class Learned:
    baseline: Baseline
    times_s: Floats
    deviations: Floats  # (windows, features), each from a fit that left its own window out
    levels: Floats  # (windows,) see `log_level`


@dataclass(frozen=True)
class _Windows:
    reference: Complexes
    gains: Floats  # see `_gain_directions`
    ratios: Floats  # from here on, a row for each window
    terms: Floats
    levels: Floats

    def only(self, rows: Flags) -> "_Windows":
        return replace(self, ratios=self.ratios[rows], terms=self.terms[rows], levels=self.levels[rows])


def learn_baseline(site: Site, gateway: str, samples: Sequence[Sample]) -> Learned:
    sampler, sensors = Sampler(site, gateway), sensor_rows(site, gateway)
    if sampler.thermometers:
        samples = [sample for sample in samples if math.isfinite(sample.temperature_c)]
    if len(samples) >= LEAST_WINDOWS:
        # Records of another state, listed as healthy by mistake, would teach the baseline to ignore it.
        samples = list(
            compress(samples, modes.unmoved(sampler.summariser, np.array([s.summary for s in samples])))
        )
    if len(samples) < LEAST_WINDOWS:
        raise InputError(
            f"gateway {gateway} has {len(samples)} healthy windows with every sensor working; a baseline "
            f"needs {LEAST_WINDOWS} of {site.sampling.window_s:.3g} s: record for longer, or mend the sensors"
        )
    temperatures_c = np.array([sample.temperature_c for sample in samples])
    climate = Climate(float(temperatures_c.min()), float(temperatures_c.max()))
    terms = np.array([climate.terms(each) for each in temperatures_c])
    covariances = np.array([sample.covariances for sample in samples])
    levels = log_level(covariances, covariances.mean(axis=0))
    evened = covariances / np.exp(levels - np.median(levels))[:, None, None, None]
    reference = evened[_ordinary(np.log(np.abs(evened).sum(axis=(1, 2, 3)) + 1e-300))].mean(axis=0)
    ratios = log_ratio(covariances, whitener(reference)).astype(np.float32)
    gains = _gain_directions(reference, sensors)

    # An impact or a visit during commissioning must not widen the limits.
    healthy = _Windows(reference, gains, ratios, terms, log_level(covariances, reference))
    deviations = _held_out(healthy)
    kept = _ordinary(_log_energies(deviations, healthy.levels)[1])
    if not kept.all():
        samples = list(compress(samples, kept))
        deviations = _held_out(healthy := healthy.only(kept))

    pattern = _fit_pattern(healthy)
    tracker = modes.Tracker(
        sampler.summariser,
        modes.learn(sampler.summariser, np.array([s.summary for s in samples]), temperatures_c[kept]),
    )
    baseline = Baseline(
        climate=climate,
        pattern=pattern,
        limits=_limits(healthy, deviations, samples, pattern, sensors, tracker),
        gauges=_fit_gauges(sampler, np.array([sample.gauges for sample in samples]), healthy.terms),
        modes=tracker.modes,
    )
    return Learned(baseline, np.array([sample.time_s for sample in samples]), deviations, healthy.levels)


def _ordinary(values: Floats) -> Flags:
    spread = max(stats.median_abs_deviation(values, scale="normal"), 0.1)
    ordinary: Flags = values <= np.median(values) + 5 * spread
    return ordinary


def _gain_directions(reference: Complexes, sensors: list[slice]) -> Floats:
    """How the log ratio moves with the level of shaking, and as any sensor's gains and axes drift."""
    eye = np.eye(reference.shape[-1])
    pairs = [
        (i, j) for rows in sensors for i in range(rows.start, rows.stop) for j in range(rows.start, rows.stop)
    ]
    mixings = eye + 1e-4 * np.array([eye, *(np.outer(eye[i], eye[j]) for i, j in pairs)])[:, None]
    return log_ratio(mixings @ reference @ mixings.swapaxes(-1, -2), whitener(reference))


def _fit_pattern(healthy: _Windows) -> Pattern:
    reference, gains, ratios, terms = healthy.reference, healthy.gains, healthy.ratios, healthy.terms
    windows, features = ratios.shape
    trend = np.linalg.pinv(terms) @ ratios
    changes = ratios - (terms @ trend).astype(np.float32)
    # A thermometer never reads the whole structure's temperature, so its direction is distrusted too.
    known = np.vstack([gains, trend[1:2]]) if terms[:, 2].any() else gains
    # Where the level hardly varied, it is taken to scale every band.
    by_level = (healthy.levels @ changes + gains[0] / gains[0].max()) / (healthy.levels @ healthy.levels + 1)
    # Wind and traffic tilt the shaking's spectrum, in all channels alike.
    place = (np.arange(len(reference)) + 0.5).repeat(features // len(reference)) / len(reference)
    if features >= 32 and len(reference) >= 8:
        known = np.vstack(
            [known, *(tilt * row for tilt in (place, np.log(place)) for row in (gains[0], by_level))]
        )
    pattern = Pattern(reference, trend, by_level, np.ones(features), np.zeros((0, features)), np.zeros(0))
    left = changes
    for _ in range(3):
        by_band = np.sqrt(np.mean(left.reshape(windows, len(reference), -1) ** 2, axis=(0, 2)))
        scatter = (pattern.scatter * by_band.repeat(features // len(reference))).clip(1e-6).astype(np.float32)
        rows = _orthonormal(known / scatter).astype(np.float32)
        rest = changes / scatter
        rest -= rest @ rows.T @ rows
        rows = np.vstack([rows, _strong_directions(rest, min(MOST_NUISANCES, windows // 6, features // 6))])
        pattern = replace(pattern, scatter=scatter, nuisance=rows)
        left, along = pattern.split(changes)
    return replace(pattern, reach=np.abs(along).max(axis=0))


def _orthonormal(rows: Floats) -> Floats:
    basis: Floats = linalg.orth((rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-30)).T, 1e-3).T
    return basis


def _strong_directions(rows: Floats, most: int) -> Floats:
    """Principal directions that stand above what noise alone would give (the Marchenko-Pastur edge)."""
    _, sizes, directions = randomized_svd(rows, max(most, 1), n_iter=2, random_state=0)
    noise = max(np.sum(rows**2) - np.sum(sizes[:2] ** 2), 0) / rows.size
    strong: Floats = directions[:most][sizes[:most] ** 2 > 1.5 * noise * np.sqrt(rows.shape).sum() ** 2]
    return strong


def _held_out(healthy: _Windows) -> Floats:
    """Deviations as new windows will show them. Folds are stretches of time, since neighbours are alike."""
    windows = len(healthy.ratios)
    folds = np.arange(windows) * min(4 * FOLDS, windows) // windows % FOLDS
    deviations = np.empty(healthy.ratios.shape, np.float32)
    for fold in range(FOLDS):
        pattern, out = _fit_pattern(healthy.only(folds != fold)), healthy.only(folds == fold)
        deviations[folds == fold] = pattern.split(out.ratios - out.terms @ pattern.trend)[0]
    return deviations


def _log_energies(deviations: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Their line on the level of shaking, and what is left about it."""
    logs, centred = np.log(np.mean(deviations**2, axis=1) + 1e-12), levels - levels.mean()
    slope = centred @ logs / (centred @ centred + 1)  # levels that hardly varied give no slope
    line = np.array([slope, logs.mean() - slope * levels.mean()])
    return line, logs - np.polyval(line, levels)


def _running_mean(rows: Floats) -> Floats:
    means: Floats = signal.lfilter([1 / DRIFT_WINDOWS], [1, 1 / DRIFT_WINDOWS - 1], rows, axis=0)
    return means


def _limits(
    healthy: _Windows,
    deviations: Floats,
    samples: Sequence[Sample],
    pattern: Pattern,
    sensors: list[slice],
    tracker: modes.Tracker,
) -> Limits:
    usual, left = _log_energies(deviations, healthy.levels)
    energy = max(
        np.exp(stats.t.isf(RARE, len(left) + 8) * left.std()), 1.25 * np.exp(left.max()), LEAST_ENERGY
    )
    drifts = _running_mean(deviations)
    by_chance = energy * (
        1 / (2 * DRIFT_WINDOWS - 1) + 4 / len(left)
    )  # a baseline's own error never averages out
    remounts = [
        gain_and_turn(mixing)
        for row in range(0, len(samples), math.ceil(len(samples) / 60))
        for mixing in corrections(
            samples[row].covariances, pattern.expected(healthy.terms[row], healthy.levels[row]), sensors
        )
    ]
    gain, turn = np.maximum(3 * np.quantile(remounts or [(0, 0)], 0.9, axis=0), LEAST_REMOUNT)
    burst, tracked = 1.5 * max(sample.burst for sample in samples), tracker.modes
    shifts = np.nan_to_num(
        [tracker.measure(sample.summary, sample.temperature_c).shifts for sample in samples]
    )
    slow = np.mean(_running_mean(shifts) ** 2, axis=0) - tracked.scatter**2 / (2 * DRIFT_WINDOWS - 1)
    sharpest = np.maximum(2 * tracker.summariser.bin_hz / tracked.frequencies_hz, SHARPEST_MODE)
    return Limits(
        usual=usual,
        energy=float(energy),
        drift=float(
            max(
                max(1.5 * by_chance, LEAST_DRIFT) * np.mean(deviations**2),
                2 * np.mean(drifts**2, axis=1).max(),
            )
        ),
        burst=burst,
        low_level=float(healthy.levels.min() - LEVEL_MARGIN),
        high_level=float(healthy.levels.max() + LEVEL_MARGIN),
        gain=float(gain),
        turn=float(turn),
        slow_shifts=np.sqrt(slow.clip(0) + 2 * tracked.scatter**2 / len(samples)),
        tones=(tracked.half_widths < sharpest)
        & (shifts.std(axis=0) < STEADIEST_MODE)
        & (burst < STEADY_BURST),
    )


def _fit_gauges(sampler: Sampler, readings: Floats, terms: Floats) -> Gauges:
    trend, scatter = np.zeros((3, len(sampler.gauges))), np.zeros(len(sampler.gauges))
    for index, (name, values) in enumerate(zip(sampler.gauges, readings.T, strict=True)):
        read = np.isfinite(values)
        if read.sum() < LEAST_WINDOWS:
            raise InputError(
                f"gauge {name} gave {read.sum()} usable readings, too few for a baseline: "
                "mend it, or take it out of the site's sensors and train again"
            )
        trend[:, index] = np.linalg.lstsq(terms[read], values[read])[0]
        scatter[index] = np.std(values[read] - terms[read] @ trend[:, index], ddof=3)
    return Gauges(trend, scatter)
