"""Passing events that leave a structure as it was: a blow, a gust of wind, and an earthquake."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from shared.arrays import Floats
from shared.errors import InputError
from shared.frame.response import anti_alias
from shared.units import G_M_S2
from simulator.loads import soil
from simulator.solved import Solved

BLOW = 30.0  # an impact's peak acceleration, over the ambient RMS
QUAKE_S, QUAKE_RISE_S, QUAKE_STRONG_UNTIL_S, QUAKE_DECAY_S = 30.0, 2.0, 10.0, 4.0
QUAKE_SOIL_HZ, QUAKE_LOWEST_HZ = 2.5, 0.25
QUAKE_PEAKS = (1.0, 0.85, 2 / 3)  # along x, y and z
QUAKE_LEAD = 64  # samples of rest before it, in which the sensors' filter rings


@dataclass(frozen=True)
class Earthquake:
    peak_g: float  # of the ground, along x
    at_s: float  # after the simulation's start

    def __post_init__(self) -> None:
        if not (0 < self.peak_g <= 5 and 0 <= self.at_s < np.inf):
            raise InputError("an earthquake needs a peak above 0 and up to 5 g, and a time of 0 s or later")

    def ground(self, samples: int, rate_hz: float, rng: np.random.Generator) -> Floats:
        """Acceleration (3, samples): noise that rises, holds and dies away, through firm soil."""
        times_s, hz = (np.arange(samples) - QUAKE_LEAD) / rate_hz, fft.rfftfreq(samples, 1 / rate_hz)
        dying = np.exp((QUAKE_STRONG_UNTIL_S - times_s.clip(QUAKE_STRONG_UNTIL_S)) / QUAKE_DECAY_S)
        envelope = (times_s / QUAKE_RISE_S).clip(0, 1) ** 2 * dying * (times_s < QUAKE_S)
        # Clough and Penzien's high pass brings the ground back to rest.
        ratio = hz / QUAKE_LOWEST_HZ
        colour = soil(hz, QUAKE_SOIL_HZ) * ratio**2 / (ratio**2 - 1 - 1.2j * ratio) * anti_alias(hz, rate_hz)
        motion = fft.irfft(fft.rfft(envelope * rng.standard_normal((3, samples))) * colour, samples)
        peaks_m_s2 = self.peak_g * G_M_S2 * np.array(QUAKE_PEAKS)
        ground: Floats = motion * (peaks_m_s2 / np.abs(motion).max(axis=1))[:, None]
        return ground

    def felt(self, solved: Solved, stiffening: float, rate_hz: float, rng: np.random.Generator) -> Floats:
        """All that it adds to the channels, from `QUAKE_LEAD` samples before it until the ringing is over."""
        structure = solved.structure
        rigid, damping = structure.frame.rigid, structure.frame.site.ambient.damping
        response = solved.response(-structure.masses_kg[:, None] * rigid, rigid)
        ringing_s = min(12 / (damping * np.sqrt(response.squares[0])), 20 * QUAKE_S)
        samples = fft.next_fast_len(QUAKE_LEAD + round((2 * QUAKE_S + ringing_s) * rate_hz), True)
        spectra, hz = fft.rfft(self.ground(samples, rate_hz, rng)), fft.rfftfreq(samples, 1 / rate_hz)
        felt: Floats = fft.irfft(response.answer(spectra, hz, damping, stiffening), samples)
        return felt


def impact(
    solved: Solved, joint: str, ambient: Floats, stiffening: float, rate_hz: float, rng: np.random.Generator
) -> Floats:
    """What a downward blow adds to the ambient (channels, samples)."""
    if joint not in solved.structure.frame.joints:
        raise InputError(f"cannot strike {joint!r}: name a joint")
    pushes, force = np.zeros((len(solved.structure.free), 1)), np.zeros((1, ambient.shape[1]))
    pushes[solved.structure.frame.freedom(joint, "z")] = -1
    force[0, int(rng.uniform(0.05, 0.8) * force.shape[1])] = 1
    added = _answer(solved, pushes, force, stiffening, rate_hz)
    return added * (BLOW * float(ambient.std()) / (float(np.abs(added).max()) + 1e-300))


def gust(
    solved: Solved,
    strength: float,
    ambient: Floats,
    stiffening: float,
    rate_hz: float,
    rng: np.random.Generator,
) -> Floats:
    """Turbulent pressure on the windward joints, for a tenth of the window or up to all of it."""
    points_m, samples = solved.structure.frame.points_m, ambient.shape[1]
    wind = np.append(rng.standard_normal(2), 0)
    windward = (points_m - points_m.mean(axis=0)) @ wind <= 0
    patterns = windward * rng.uniform(0, 1, (3, len(points_m)))
    pushes = np.kron(patterns, [*wind[:2], 0.5, 0, 0, 0]).T
    turbulence = fft.rfft(rng.standard_normal((3, samples))) / (0.1 + fft.rfftfreq(samples, 1 / rate_hz)) ** (
        5 / 6
    )
    length = int(rng.uniform(0.1, 1) * samples)
    envelope = np.pad(np.hanning(length), (0, samples - length))
    added = _answer(solved, pushes, fft.irfft(turbulence, samples) * envelope, stiffening, rate_hz)
    return added * (strength * float(ambient.std()) / (float(added[:, :length].std()) + 1e-300))


def _answer(solved: Solved, pushes: Floats, forces: Floats, stiffening: float, rate_hz: float) -> Floats:
    samples = forces.shape[1]
    hz = fft.rfftfreq(2 * samples, 1 / rate_hz)
    spectra = fft.rfft(forces, 2 * samples) * anti_alias(hz, rate_hz)
    answer = solved.response(pushes).answer(
        spectra, hz, solved.structure.frame.site.ambient.damping, stiffening
    )
    added: Floats = fft.irfft(answer)[:, :samples]
    return added
