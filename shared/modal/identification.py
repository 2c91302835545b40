"""Modes and tones from a correlator, octave by octave."""

from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from shared.arrays import Flags, Floats
from shared.modal.clusters import LEAST_STRENGTH, stable_poles
from shared.modal.correlator import Correlator
from shared.modal.mode import Mode, modes_of, well_known
from shared.modal.octave import (
    ALIASING,
    EXCERPT_HOPS,
    FEWEST_BLOCK_ROWS,
    HOP,
    OVERLAP,
    PASSBAND,
    RAMP,
    STRETCH,
    Octave,
)
from shared.modal.subspace import SAMPLES_A_ROW, Pole, block_rows, poles_by_order
from shared.modal.tones import Tone, ToneTest, distinct
from shared.progress import Progress, quiet

# Frequencies as shares of an octave's sample rate.
HIGHEST = 0.465  # any nearer to half the rate, a pole cannot be told from its mirror image
HANDOVER = (0.14, PASSBAND / 2)  # where an octave and the next both see well
LOWEST = 0.01
BLENDING = 0.4  # half-widths by which a wholly complex shape puts its pole in doubt, as simulations show
WORTH_HALVING = 7 * HOP  # samples. With fewer batches than that, the octave above does better
LEAST_LIVE = 0.1  # a channel that has under this share of the best one's readings is left out


@dataclass(frozen=True)
class Band:
    """The frequencies that one octave answers for, and what a stabilisation diagram shows of them."""

    rate_hz: float
    low_hz: float
    high_hz: float
    block_rows: int
    orders: list[int]
    poles: list[Pole]  # of every order
    hz: Floats
    singular_values: Floats  # (frequencies, at most 4) of the spectral density


@dataclass(frozen=True)
class Identification:
    modes: list[Mode]  # rising
    tones_hz: list[float]
    live: Flags  # the channels that had readings
    bands: list[Band]  # falling; none if the stream was too short


def fewest_samples(channels: int) -> int:
    return max(EXCERPT_HOPS * HOP, SAMPLES_A_ROW * FEWEST_BLOCK_ROWS * channels) + OVERLAP


def identify(correlator: Correlator, rate_hz: float, progress: Progress = quiet) -> Identification:
    """Ends the correlator's present run of samples. More may be added afterwards."""
    correlator.interrupt()
    live = _live(correlator)
    usable = list(takewhile(lambda octave: _usable(octave, live), correlator.octaves))
    octaves = usable[:1] + [octave for octave in usable[1:] if octave.samples >= WORTH_HALVING]
    bands, poles, tones = [], [], []
    high_hz, loudest = HIGHEST * rate_hz, 0.0
    for level, octave in enumerate(octaves):
        own_hz, last = rate_hz / 2**level, octave is octaves[-1]
        low_hz = own_hz * (LOWEST if last else HANDOVER[0])
        by_order = poles_by_order(octave, live, own_hz, 0.95 * low_hz, 1.05 * high_hz)
        unfolded = [[pole for pole in each if pole.rms > ALIASING * loudest] for each in by_order.values()]
        found, heard = _sorted_out(unfolded, ToneTest(octave.excerpts[:, live], own_hz))
        if not last:
            taken_hz = [each.frequency_hz for each in found] + [each.frequency_hz for each in heard]
            low_hz = _widest_gap(taken_hz, low_hz, HANDOVER[1] * own_hz)
        poles += [_with_bias(pole, own_hz) for pole in found if low_hz <= pole.frequency_hz < high_hz]
        tones += [tone for tone in heard if low_hz <= tone.frequency_hz < high_hz]
        shown = [pole for each in by_order.values() for pole in each if low_hz <= pole.frequency_hz < high_hz]
        spectrum = _singular_values(octave, live, own_hz, low_hz, high_hz)
        rows = block_rows(octave, int(live.sum()))
        bands.append(Band(own_hz, low_hz, high_hz, rows, list(by_order), shown, *spectrum))
        high_hz = low_hz
        loudest = max([loudest, *(pole.rms for pole in shown if pole.strength > LEAST_STRENGTH)])
        progress("Identifying", (level + 1) / len(octaves))
    harmonics = [next(filter(None, (tone.harmonic(pole) for tone in tones)), None) for pole in poles]
    poles = [pole for pole, harmonic in zip(poles, harmonics, strict=True) if not harmonic]
    tones_hz = [tone.frequency_hz for tone in distinct([*tones, *filter(None, harmonics)])]
    return Identification(modes_of(poles, live), tones_hz, live, bands)


def _live(correlator: Correlator) -> Flags:
    if not correlator.octaves:
        return np.zeros(correlator.channels, bool)
    readings = np.diag(correlator.octaves[0].pairs[0])
    live: Flags = readings > max(LEAST_LIVE * readings.max(), 1)
    return live


def _usable(octave: Octave, live: Flags) -> bool:
    moving = live.any() and np.einsum("fcc->c", octave.spectrum).real[live].all()
    return bool(moving and len(octave.excerpts) and octave.samples + OVERLAP >= fewest_samples(live.sum()))


def _sorted_out(by_order: list[list[Pole]], test: ToneTest) -> tuple[list[Pole], list[Tone]]:
    """The stable poles that are modes, and the tones that the others stand for."""
    judged = [(pole, test.tone_of(pole)) for pole in stable_poles(by_order)]
    modes = [pole for pole, tone in judged if not tone and well_known(pole)]
    # The poles that make up a wandering tone shift from order to order, so it may have no stable one.
    shifting = [pole for poles in by_order[-1:] for pole in poles if pole.strength > LEAST_STRENGTH]
    tones = list(filter(None, [*(tone for _, tone in judged), *map(test.tone_of, shifting)]))
    for at, pole in enumerate(modes):
        apart = all(abs(tone.frequency_hz - pole.frequency_hz) > pole.place_hz.imag for tone in tones)
        if apart and (hidden := test.hidden_in(pole)):
            tones.append(hidden[0])
            modes[at] = hidden[1]
    return modes, tones


def _with_bias(pole: Pole, rate_hz: float) -> Pole:
    """Count the errors that are the same in every batch.

    A filter of unknown shape closes between the pole and half the rate, and its slope tilts the peak. And a
    shape that is not real has taken up some of a neighbour too weak to be found.
    """
    half_width_hz = pole.place_hz.imag
    tilt = half_width_hz / (rate_hz - 2 * pole.frequency_hz)
    bias_hz = half_width_hz * np.hypot(tilt, BLENDING * pole.complexity)
    return replace(
        pole,
        frequency_std_hz=float(np.hypot(pole.frequency_std_hz, bias_hz)),
        damping_std=float(np.hypot(pole.damping_std, bias_hz / pole.frequency_hz)),
    )


def _widest_gap(taken_hz: list[float], low_hz: float, high_hz: float) -> float:
    """Far from any mode, so that the two octaves' estimates of it fall on the same side."""
    choices_hz = np.linspace(low_hz, high_hz, 60)
    return float(choices_hz[np.abs(choices_hz[:, None] - [0, *taken_hz]).min(axis=1).argmax()])


def _singular_values(
    octave: Octave, live: Flags, rate_hz: float, low_hz: float, high_hz: float
) -> tuple[Floats, Floats]:
    hz = np.fft.rfftfreq(STRETCH, 1 / rate_hz)
    inside = (low_hz <= hz) & (hz < high_hz)
    scale = 2 / (octave.samples * rate_hz * (1 - RAMP / (4 * HOP)))  # the last is what the fading leaves
    return hz[inside], scale * np.linalg.eigvalsh(octave.spectrum[inside][:, live][:, :, live])[:, :-5:-1]
