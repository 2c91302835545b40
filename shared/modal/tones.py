"""Telling a machine's tone from a mode.

A tone that wanders by 1% leaves the same covariances as a mode damped by 1%, so the samples must decide.
Random shaking changes a mode's amplitude as fast as its phase, and a free decay changes only the amplitude.
A machine keeps its amplitude, whatever its phase does.
"""

from dataclasses import dataclass, replace

import numpy as np

from shared.arrays import Complexes, Floats
from shared.modal.clusters import NARROWEST
from shared.modal.subspace import Pole

BAND = 0.05  # either side of a pole, as a share of its frequency: the most that a tone may wander
POINTS = 96  # of an excerpt's envelope
FADED = 0.3  # the coherence at whose lag amplitude and phase are compared
WANDERING = 0.7  # a tone's amplitude changes less than this share of what a mode's would
STEADY = 0.65  # of a tone's energy comes within 15% of one amplitude. Of a mode's or a decay's, 0.3 does
SPREADS = 3.0  # how far from a tone's centre its poles lie
LEAST_HIDDEN = 0.15  # of a peak's power: a steady tone under this hardly changes the damping
HARMONICS = 6
HARMONIC_DAMPING = 0.005


@dataclass(frozen=True)
class Tone:
    frequency_hz: float
    spread_hz: float  # the standard deviation of its wandering

    @property
    def reach_hz(self) -> float:
        return SPREADS * self.spread_hz + NARROWEST * self.frequency_hz

    def covers(self, pole: Pole) -> bool:
        """A mode that the tone drives has a wider peak than the tone's own poles have."""
        narrow = pole.place_hz.imag < 0.9 * self.spread_hz + NARROWEST * self.frequency_hz
        return narrow and abs(pole.frequency_hz - self.frequency_hz) < self.reach_hz

    def harmonic(self, pole: Pole) -> "Tone | None":
        """A weak harmonic is drowned in the excerpts, but is narrow and lies at a multiple of its tone."""
        number = round(pole.frequency_hz / self.frequency_hz)
        tone = Tone(number * self.frequency_hz, number * self.spread_hz)
        near = 2 <= number <= HARMONICS and abs(pole.frequency_hz - tone.frequency_hz) < tone.reach_hz / 2
        return tone if near and pole.damping < HARMONIC_DAMPING and tone.covers(pole) else None


class ToneTest:
    def __init__(self, excerpts: Floats, rate_hz: float) -> None:
        """`excerpts` is (excerpts, channels, samples)."""
        self._spectra = np.fft.rfft(excerpts)
        self._bin_hz = rate_hz / excerpts.shape[-1]

    def tone_of(self, pole: Pole) -> Tone | None:
        """The tone that this pole stands for, if it stands for one."""
        centre = round(pole.frequency_hz / self._bin_hz)
        heard = _machine(self._envelopes(centre, pole.shape))
        if heard:
            offset_hz, spread_hz = (cycles * POINTS * self._bin_hz for cycles in heard)
            if (tone := Tone(centre * self._bin_hz + offset_hz, spread_hz)).covers(pole):
                return tone
        # A tone too weak to show in the excerpts still shows as a pole that does not decay.
        undamped = abs(pole.damping) < 3 * pole.damping_std + NARROWEST / 10 < 2 * NARROWEST
        return Tone(float(pole.frequency_hz), float(pole.frequency_std_hz)) if undamped else None

    def hidden_in(self, pole: Pole) -> tuple[Tone, Pole] | None:
        """A steady tone that shares a mode's pole, and the pole without it.

        Such a tone is what stays coherent long after the mode has died away. The pole's damping is the mode's
        and the tone's, which is none, averaged by their power.
        """
        centre, lag = round(pole.frequency_hz / self._bin_hz), POINTS // 2
        envelopes = self._envelopes(centre, pole.shape)
        fading = 2 * np.pi * pole.place_hz.imag / (POINTS * self._bin_hz)  # for each point
        later, earlier = envelopes[:, lag:], envelopes[:, :-lag]
        share = abs(np.vdot(earlier, later)) / (
            np.sum(np.abs(later) ** 2 + np.abs(earlier) ** 2) / 2 + 1e-300
        )
        by_chance = 4 / np.sqrt(min(fading, 0.25) * _carrying(later))
        if fading * lag < 3 or not max(LEAST_HIDDEN, by_chance) < share < 0.9:
            return None
        spectrum = (np.abs(np.fft.fft(envelopes, 8 * POINTS)) ** 2).sum(axis=0)
        hz = float(self._bin_hz * (centre + np.fft.fftfreq(8 * POINTS, 1 / POINTS)[spectrum.argmax()]))
        if abs(hz - pole.frequency_hz) > pole.place_hz.imag:
            return None
        inside = 2 / np.pi * np.arctan(0.7 * BAND / pole.damping * (1 - share))  # of the mode's own power
        damping = float(pole.damping * (1 + inside * share / (1 - share)))
        damping_std = float(np.hypot(pole.damping_std, (damping - pole.damping) / 3))
        return Tone(hz, 0.0), replace(pole, damping=damping, damping_std=damping_std)

    def _envelopes(self, centre: int, shape: Complexes) -> Complexes:
        """Each excerpt's motion in this shape near this bin, with as little as can be of other shapes."""
        half = min(max(round(BAND * centre), 6), POINTS // 4)
        offsets = np.arange(max(-half, -centre), min(half + 1, self._spectra.shape[-1] - centre))
        band = self._spectra[..., centre + offsets].astype(complex) * (1 - (offsets / (half + 1)) ** 4)
        covariance = np.tensordot(band, band.conj(), ((0, 2), (0, 2)))
        # Without the ridge, a shape that is slightly wrong would cancel its own motion.
        ridge = 0.03 * np.vdot(shape, covariance @ shape).real + 1e-300
        weights = np.linalg.solve(covariance + ridge * np.eye(len(shape)), shape)
        shifted = np.zeros((len(band), POINTS), complex)
        shifted[:, offsets] = weights.conj() @ band
        return np.fft.ifft(shifted)[:, POINTS // 12 : -POINTS // 12]  # the ends wrap round


def _machine(envelopes: Complexes) -> tuple[float, float] | None:
    """If these are a machine's, its mean frequency and its spread, in cycles for each point."""
    powers, points = np.abs(envelopes) ** 2, _carrying(envelopes)
    if points < POINTS / 2:
        return None
    for lag in range(1, POINTS // 2):
        products = envelopes[:, lag:] * envelopes[:, :-lag].conj()
        power = np.sum(powers[:, lag:] + powers[:, :-lag]) / 2
        coherence, agreement = abs(products.sum()) / power, np.abs(products).sum() / power
        if coherence < FADED:
            break
    # Between two moments of Gaussian vibration, amplitudes disagree by very nearly this.
    gaussian = (1 - np.pi / 4) * (1 - coherence**2)
    by_chance = 1.2 * np.sqrt(lag / points)
    if 1 - agreement >= (WANDERING - by_chance) * gaussian and _steadiness(envelopes) < STEADY:
        return None
    turn = np.angle(np.vdot(envelopes[:, :-1], envelopes[:, 1:]))
    spread = np.sqrt(2 * abs(np.log(agreement / coherence))) / lag
    return float(turn / (2 * np.pi)), float(spread / (2 * np.pi))


def _carrying(envelopes: Complexes) -> float:
    """How many points carry the energy. After an impact, few do."""
    powers = np.abs(envelopes) ** 2
    return float((powers.sum() ** 2 + 1e-300) / (np.sum(powers**2) + 1e-300))


def _steadiness(envelopes: Complexes) -> float:
    """Counted by energy, so that the time when a machine is off does not count."""
    amplitudes = np.sort(np.abs(envelopes), axis=None)
    energy = np.cumsum(amplitudes**2)
    middle = amplitudes[np.searchsorted(energy, energy[-1] / 2)]
    return float(np.sum(amplitudes[np.abs(amplitudes - middle) < 0.15 * middle] ** 2) / energy[-1])


def distinct(tones: list[Tone]) -> list[Tone]:
    """One wandering tone leaves several poles, each of which finds it."""
    kept: list[Tone] = []
    for tone in sorted(tones, key=lambda tone: -tone.reach_hz):
        if all(abs(tone.frequency_hz - other.frequency_hz) > other.reach_hz for other in kept):
            kept.append(tone)
    return sorted(kept, key=lambda tone: tone.frequency_hz)
