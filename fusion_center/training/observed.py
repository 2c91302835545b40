"""One gateway's healthy windows, checked and measured: all that its baseline is learned from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import stats

from fusion_center.training.poles import FREQUENCY, SHAPE, learn_poles
from shared.arrays import Complexes, Flags, Floats
from shared.errors import InputError
from shared.model.pattern import FLOOR, powers
from shared.signals import modes
from shared.signals.poles import Poles
from shared.signals.resonance import ceiling_db, prominence_db
from shared.signals.sample import Sample, Sampler
from shared.signals.stretch import stretch_of, usual_outline
from shared.site import Site
from shared.units import DAY_S

LEAST_WINDOWS = 12
FRAME_FLOOR = 0.002  # a frame predicts how its weak directions vary, so they can be trusted further
NEAR_STRETCH = 0.003  # windows whose bands were off by about this much, or less, make the mean covariances
STEADY_BURST = 5.0  # from here on, windows hold blows, after which a real mode is as steady as a hum
STEADIEST_STRETCH, CLOSE_PEAKS = 0.0006, 0.05  # see `_misleading`
BLOW = 4.0  # times the usual burst
SHORT_BASELINE = 3.0  # what a healthy mode may do counts up to this many times, after less than a day
TELLING_SPREAD = 4.0  # nothing is learned from a reading whose variance is more times the usual than this


@dataclass(frozen=True)
class Observed:
    floor: float  # see `FLOOR`
    outline: Floats
    modes: modes.Modes
    poles: Poles
    tones: Flags  # (modes,) those that are a machine's hum; only a baseline of format 1 has any
    times_s: Floats  # from here on, a row for each window
    temperatures_c: Floats
    covariances: Complexes
    slips: Floats  # how far the frequencies had moved, beyond how far the bands were moved with them
    readings: Floats  # see `Baseline`; NaN where there is none
    ceiling_db: Floats | None = None  # for new resonances, where they are looked for

    @property
    def shift_count(self) -> int:
        """How many of the first readings are shifts of frequency or shape."""
        return 1 + len(self.modes.frequencies_hz) + self.poles.count

    @property
    def apart(self) -> Flags:
        """(readings,) those of one mode against the others, which the weather hardly moves."""
        places = np.arange(self.readings.shape[1])
        flags: Flags = (places >= self.shift_count - len(self.poles.followed)) & (places < self.shift_count)
        return flags

    @property
    def reading_hz(self) -> Floats:
        """(shifts,) see `Residuals`."""
        modes, channels = self.poles.followed.T
        single = np.where(channels < 0, self.poles.frequencies_hz[modes], np.nan)
        return np.concatenate([[0], self.modes.frequencies_hz, [0] * bool(len(single)), single])

    def least_apart(self, noise: Floats) -> Floats:
        """The least lasting scatter of the readings that are `apart`, given the variance of one window's."""
        variances = self.poles.variances[1:]
        lasting = np.maximum(variances - noise / self.poles.windows, variances / 2)
        unseen = np.interp(np.ptp(self.times_s), [0, DAY_S], [SHORT_BASELINE**2 - 1, 0])
        scatter: Floats = np.sqrt(
            lasting + unseen * np.where(self.poles.followed[:, 1] < 0, FREQUENCY, SHAPE) ** 2
        )
        return scatter

    def mean_covariances(self) -> Complexes:
        """With every window as loud as the usual one."""
        loudness = powers(self.covariances).sum(axis=(1, 2))
        near = max(NEAR_STRETCH, float(np.quantile(np.abs(self.slips), 0.3)))
        weights = np.exp(-((self.slips / near) ** 2) / 2)
        return np.tensordot(weights / weights.sum() / loudness * stats.gmean(loudness), self.covariances, 1)


def observe(site: Site, gateway: str, samples: Sequence[Sample], stretching: bool = True) -> Observed:
    """Unless `stretching`, the gateway will leave its bands where they are."""
    sampler = Sampler(site, gateway)
    samples = _healthy(sampler, sorted(samples, key=lambda sample: sample.time_s))
    if len(samples) < LEAST_WINDOWS:
        raise InputError(
            f"gateway {gateway} has {len(samples)} healthy windows with every sensor working; a baseline "
            f"needs {LEAST_WINDOWS} of {site.sampling.window_s:.3g} s: record for longer, or mend the sensors"
        )
    summaries = _summaries(sampler, samples)
    temperatures_c = np.array([sample.temperature_c for sample in samples])
    outlines, stretches = sampler.outline(summaries), np.zeros(len(samples))
    applied = np.nan_to_num([sample.stretch for sample in samples])
    for _ in range(2):
        usual = usual_outline(outlines, stretches)
        stretches = np.array([stretch_of(each, usual) for each in outlines])
        if np.isfinite(stretches).any():
            stretches -= np.nanmedian(stretches - applied)
    usual = usual_outline(outlines, stretches)

    tracked = modes.learn(sampler.summariser, summaries, temperatures_c)
    poles = Poles.none()
    # Tones and filters have poles too, so a structure must first have shown itself by a peak.
    peaks_hz = modes.find_modes(sampler.summariser, summaries)[0]
    lagged = [sample.lagged for sample in samples]
    if stretching and len(peaks_hz) and _steady(samples) and all(map(len, lagged)):
        poles = learn_poles(
            np.array(lagged), [sample.tones_hz for sample in samples], stretches, site.sampling
        )
    readings = readings_of(sampler, usual, tracked, poles, samples)
    # Each window is held against the others alone, or mere noise would recognise itself.
    for row, sample in enumerate(samples):
        others = usual - usual_outline(outlines[[row]], stretches[[row]]) / len(samples)
        readings[row, 0] = stretch_of(sampler.outline(sample.summary), others)
    ceiling = None
    if not site.members and _steady(samples):
        ceiling = _ceiling_db(sampler, samples, stretches)
        misleading = _misleading(readings[:, 0], tracked.frequencies_hz, peaks_hz)
        # A peak may be a hump of several modes, which another wind moves. The poles do its work better.
        misleading[1:] |= bool(poles.count)
        readings[:, np.flatnonzero(misleading)] = np.nan
    return Observed(
        floor=FRAME_FLOOR if site.members else FLOOR,
        outline=usual,
        modes=tracked,
        poles=poles,
        tones=np.zeros(len(tracked.frequencies_hz), bool),
        times_s=np.array([sample.time_s for sample in samples]),
        temperatures_c=temperatures_c,
        covariances=np.array([sample.covariances for sample in samples]),
        slips=np.nan_to_num(stretches - applied) * stretching,
        readings=readings,
        ceiling_db=ceiling,
    )


def readings_of(
    sampler: Sampler, outline: Floats, tracked: modes.Modes, poles: Poles, samples: Sequence[Sample]
) -> Floats:
    """(windows, readings), against a baseline's outline and modes; see `Baseline`."""
    tracker = modes.Tracker(sampler.summariser, tracked)
    stretches = [stretch_of(sampler.outline(sample.summary), outline) for sample in samples]
    shifts = np.log1p([tracker.measure(sample.summary).shifts for sample in samples])
    followed, spreads = np.swapaxes(
        [poles.shifts(s.lagged, s.tones_hz, own) for s, own in zip(samples, stretches, strict=True)], 0, 1
    )
    followed[spreads > TELLING_SPREAD] = np.nan
    return np.column_stack([stretches, shifts, followed, [sample.gauges for sample in samples]])


def _ceiling_db(sampler: Sampler, samples: Sequence[Sample], stretches: Floats) -> Floats:
    hz, spectra = sampler.summariser.hz, sampler.summariser.power(np.array([s.summary for s in samples]))
    return ceiling_db(np.array([prominence_db(hz, *each) for each in zip(spectra, stretches, strict=True)]))


def _misleading(stretches: Floats, tracked_hz: Floats, peaks_hz: Floats) -> Flags:
    """Of the stretch and each tracked peak: those that are no evidence under random shaking.

    A stretch as steady as a machine follows machines. A peak is taken for a close neighbour whenever that
    one alone is excited.
    """
    steps = np.diff(stretches[np.isfinite(stretches)])
    humming = len(steps) > 0 and steps.std() / np.sqrt(2) < STEADIEST_STRETCH
    close = np.abs(np.log(tracked_hz[:, None] / peaks_hz)) < CLOSE_PEAKS
    return np.append(humming, close.sum(axis=1) > 1)


def _healthy(sampler: Sampler, samples: list[Sample]) -> list[Sample]:
    if sampler.thermometers:
        samples = [sample for sample in samples if math.isfinite(sample.temperature_c)]
    if len(samples) < LEAST_WINDOWS:
        return samples
    # Records of another state, listed as healthy by mistake, would teach the baseline to ignore it.
    unmoved = modes.unmoved(sampler.summariser, _summaries(sampler, samples))
    bursts = np.array([sample.burst for sample in samples])
    return list(compress(samples, unmoved & (bursts < BLOW * np.median(bursts))))


def _summaries(sampler: Sampler, samples: Sequence[Sample]) -> Floats:
    summaries = np.array([sample.summary for sample in samples])
    return modes.without_hum(sampler.summariser, summaries) if _steady(samples) else summaries


def _steady(samples: Sequence[Sample]) -> bool:
    return bool(np.median([sample.burst for sample in samples]) < STEADY_BURST)
