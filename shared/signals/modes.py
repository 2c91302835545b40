"""A gateway's natural frequencies and mode shapes: learned from healthy windows, then tracked."""

from dataclasses import dataclass

import numpy as np

from shared.arrays import Flags, Floats
from shared.signals.curvature import curvature_rate, curvatures
from shared.signals.peaks import Matcher, feet, find_peaks
from shared.signals.summary import Summariser

MOST_MODES = 8
LEAST_WINDOWS = 4
LEAST_FOUND = 0.95  # the share of healthy windows in which a mode must be found
LEAST_SCATTER = 5e-4
MOST_SCATTER = 0.02
SHARPEST_MODE, STEADIEST_MODE = 0.008, 0.0004  # relative half-width and scatter, under random shaking
HUM_ROUNDS = 4  # the loudest tones hide fainter ones
LEAST_SWING_C = 0.5  # standard deviation of temperature, below which its effect cannot be learned


@dataclass(frozen=True)
class Modes:
    """What commissioning learns. Plain arrays: `np.savez(file, **vars(modes))` and `Modes(**arrays)`."""

    frequencies_hz: Floats  # (modes,) rising, at the reference temperature
    half_widths: Floats  # (modes,) relative, at half power
    slopes_per_c: Floats  # (modes,) relative change of frequency
    scatter: Floats  # (modes,) standard deviation of one healthy window's relative shift
    offsets: Floats  # (modes,) what matching a healthy window to `level` reads on average
    reference_c: Floats  # ()
    level: Floats  # (cells,) the mean log spectrum
    shapes: Floats  # (modes, triples, 3) along each line and axis, of unit length
    curvatures: Floats  # (modes, triples)
    curvature_scatter: Floats  # (lines,) root mean square of one healthy window's curvature rate


@dataclass(frozen=True)
class Reading:
    """One window against the baseline. NaN where a mode was not found."""

    frequencies_hz: Floats  # (modes,) as measured
    shifts: Floats  # (modes,) relative to what the temperature leads one to expect
    curvature: Floats  # (lines,) modal curvature rate


def find_modes(summariser: Summariser, summaries: Floats) -> tuple[Floats, Floats, Floats]:
    """Frequencies, relative half-widths and shapes of the clear modes in (windows, summary), rising.

    This is frequency domain decomposition, with peaks picked from the sum of the singular values, which needs
    no decomposition, and singular vectors worked out at the peaks alone.
    """
    levels = _levels(summariser, summaries)
    noise = np.sqrt(levels.var(axis=0).mean() / (len(levels) - 1)) if len(levels) > 1 else 0.0
    hz, half_widths = find_peaks(summariser.hz, levels.mean(axis=0), noise)
    order = hz[: 2 * MOST_MODES].argsort()
    hz, half_widths = hz[order], half_widths[order]
    covariances = np.mean([summariser.covariances(each, hz, half_widths) for each in summaries], axis=0)
    return hz, half_widths, np.linalg.eigh(covariances)[1][..., -1]


def without_hum(summariser: Summariser, summaries: Floats) -> Floats:
    """Summaries of random shaking, with a bridge across each peak that is too sharp and steady for a mode.

    Those are tones that were too low or too faint to be taken out of their windows, and what is left of
    loud ones. They stay put whatever the structure does, so nothing may be learned from them.
    """
    for _ in range(HUM_ROUNDS):
        levels = _levels(summariser, summaries)
        level, (hz, half_widths, _) = levels.mean(axis=0), find_modes(summariser, summaries)
        sharp = half_widths < np.maximum(2 * summariser.bin_hz / hz, SHARPEST_MODE)
        if not sharp.any():
            break
        matcher = Matcher(summariser.hz, level, hz[sharp], half_widths[sharp])
        shifts = np.nan_to_num([matcher.shifts(each) for each in levels])
        if not len(hum_hz := hz[sharp][shifts.std(axis=0) < STEADIEST_MODE]):
            break
        for each in hum_hz:
            summaries = summariser.bridged(summaries, *feet(summariser.hz, level, each))
    return summaries


def unmoved(summariser: Summariser, summaries: Floats) -> Flags:
    """The windows in which most modes lie where they do in most windows."""
    hz, half_widths, _ = find_modes(summariser, summaries)
    levels = _levels(summariser, summaries)
    matcher = Matcher(summariser.hz, np.median(levels, axis=0), hz, half_widths)
    shifts = np.nan_to_num([matcher.shifts(each) for each in levels], nan=1.0)
    away = np.abs(shifts - np.median(shifts, axis=0))
    moved = away > np.maximum(10 * np.median(away, axis=0), 0.015)
    flags: Flags = moved.sum(axis=1) <= len(hz) / 2
    return flags


def learn(summariser: Summariser, summaries: Floats, temperatures_c: Floats | None = None) -> Modes:
    """Keeps the modes that can be followed from one healthy window to the next. There may be none."""
    hz, half_widths, shapes = find_modes(summariser, summaries)
    levels = _levels(summariser, summaries)
    level = levels.mean(axis=0)
    # Each window is matched against the others alone, or it would partly recognise itself.
    others = (levels.sum(axis=0) - levels) / max(len(levels) - 1, 1)
    shifts = np.full((len(levels), len(hz)), np.nan)
    if len(levels) >= LEAST_WINDOWS:
        for row, (own, rest) in enumerate(zip(levels, others, strict=True)):
            shifts[row] = Matcher(summariser.hz, rest, hz, half_widths).shifts(own)

    measured_c = np.full(len(levels), np.nan) if temperatures_c is None else np.asarray(temperatures_c, float)
    reference_c = np.nanmean(measured_c) if np.isfinite(measured_c).any() else np.nan
    fits = np.reshape([_fit(each, np.nan_to_num(measured_c - reference_c)) for each in shifts.T], (-1, 3))
    kept = np.sort([mode for mode in fits[:, 2].argsort()[:MOST_MODES] if fits[mode, 2] <= MOST_SCATTER])
    kept = kept.astype(int)
    offsets, slopes, scatter = fits[kept].T
    hz, half_widths = hz[kept], half_widths[kept]

    tracked_hz = hz * np.exp(np.nan_to_num(shifts[:, kept] - offsets))
    bends = np.array(
        [_curvatures(summariser, *each, half_widths) for each in zip(summaries, tracked_hz, strict=True)]
    )
    rates = curvature_rate(bends, bends.mean(axis=0), summariser.owners)
    return Modes(
        frequencies_hz=hz,
        half_widths=half_widths,
        slopes_per_c=slopes,
        scatter=scatter,
        offsets=offsets,
        reference_c=np.array(reference_c),
        level=level,
        shapes=shapes[kept],
        curvatures=bends.mean(axis=0),
        curvature_scatter=np.sqrt((rates**2).mean(axis=0)),
    )


def expected_curvature(
    summariser: Summariser, healthy: Floats, changed: Floats, hz: Floats, half_widths: Floats
) -> Floats:
    """The curvature rates (cases, lines) that a model's summaries predict, for the modes that are tracked."""
    matcher = Matcher(summariser.hz, _levels(summariser, healthy), hz, half_widths)
    bends = []
    for summary in (healthy, *changed):
        moved = np.nan_to_num(matcher.shifts(_levels(summariser, summary)))
        bends.append(_curvatures(summariser, summary, hz * np.exp(moved), half_widths))
    return curvature_rate(np.array(bends)[1:], bends[0], summariser.owners)


class Tracker:
    def __init__(self, summariser: Summariser, modes: Modes) -> None:
        self.summariser, self.modes = summariser, modes
        self._matcher = Matcher(summariser.hz, modes.level, modes.frequencies_hz, modes.half_widths)

    def measure(self, summary: Floats, temperature_c: float | None = None) -> Reading:
        summariser, modes = self.summariser, self.modes
        moved = self._matcher.shifts(_levels(summariser, summary)) - modes.offsets
        frequencies_hz = modes.frequencies_hz * np.exp(moved)
        warmer_c = 0.0 if temperature_c is None else np.nan_to_num(temperature_c - modes.reference_c)
        shifts = np.expm1(moved - modes.slopes_per_c * warmer_c)
        curvature = np.full(len(modes.curvature_scatter), np.nan)
        if len(curvature) and (found := ~np.isnan(moved)).any():
            bends = _curvatures(summariser, summary, frequencies_hz[found], modes.half_widths[found])
            curvature = curvature_rate(bends, modes.curvatures[found], summariser.owners)
        return Reading(frequencies_hz, shifts, curvature)


def _levels(summariser: Summariser, summaries: Floats) -> Floats:
    """Log spectra, lightly smoothed, each about its own mean so that a gale counts no more than a breeze."""
    power = summariser.power(summaries)
    power[..., 1:-1] = (power[..., :-2] + 2 * power[..., 1:-1] + power[..., 2:]) / 4
    levels = np.log(power)
    centred: Floats = levels - levels.mean(axis=-1, keepdims=True)
    return centred


def _curvatures(summariser: Summariser, summary: Floats, hz: Floats, half_widths: Floats) -> Floats:
    return curvatures(summariser.covariances(summary, hz, half_widths), summariser.weights, summariser.owners)


def _fit(shifts: Floats, warmer_c: Floats) -> tuple[float, float, float]:
    """One mode's offset, slope and scatter. The scatter is infinite if the mode is lost too often."""
    found = ~np.isnan(shifts)
    if found.mean() < LEAST_FOUND:
        return 0.0, 0.0, np.inf
    shifts, warmer_c = shifts[found], warmer_c[found] - warmer_c[found].mean()
    slope = 0.0
    if len(shifts) >= 8 and warmer_c.std() >= LEAST_SWING_C:
        slope = float(shifts @ warmer_c / (warmer_c @ warmer_c))
    scatter = (shifts - slope * warmer_c).std() * np.sqrt(len(shifts) / max(len(shifts) - 2, 1))
    return float(shifts.mean()), slope, max(float(scatter), LEAST_SCATTER)
