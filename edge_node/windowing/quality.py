"""Faults that show in one window of an accelerometer's raw samples.

Each check looks for something that a structure cannot do, never for mere size: an impact is huge, but it
rings on, dies away gradually and never returns to exactly the same peak. A cheap screen over all channels
comes first, so that a healthy window pays for little else.
"""

from typing import NamedTuple

import numpy as np

from shared.arrays import Flags, Floats, Integers
from shared.protocol.decision import FaultKind

LARGEST = 1e15  # no unit or count comes near, and its square still fits a float32
BATCH_SAMPLES = 2**17  # screened at once: this bounds the temporaries at high rates

RAIL_SAMPLES = (
    5  # a hard impact may touch the end of the range, fewer times than this, without spoiling the window
)
FROZEN_SAMPLES = 32
COARSE_FROZEN_SAMPLES = 256

STRETCH = 64  # samples around a spike that say how hard the structure was moving
LONE_SPIKE = 10.0  # in local standard deviations: a peak this high is a spike
SMALL_SPIKE = 6.0  # and so are lower ones, where there are three
MANY_SPIKES = 4  # in one window, are a fault of the channel


class ChannelChecks(NamedTuple):
    faults: dict[int, FaultKind]  # by row
    spikes: dict[int, Integers]  # where the rows that have no fault have a lone spike


def check_channels(raw: Floats) -> ChannelChecks:
    """Looks at each row of (channels, samples)."""
    checked, step = ChannelChecks({}, {}), max(1, BATCH_SAMPLES // raw.shape[1])
    for first in range(0, len(raw), step):
        faults, spikes = _check_batch(raw[first : first + step])
        checked.faults.update({first + row: kind for row, kind in faults.items()})
        checked.spikes.update({first + row: places for row, places in spikes.items()})
    return checked


def _check_batch(raw: Floats) -> ChannelChecks:
    low, high = raw.min(axis=1), raw.max(axis=1)
    finite = (low > -LARGEST) & (high < LARGEST)
    at_rail = (raw == low[:, None]) | (raw == high[:, None])
    sparse = raw[:, :: FROZEN_SAMPLES // 2]
    repeats = (sparse[:, 1:] == sparse[:, :-1]).any(axis=1)
    peaks, outstanding = _outstanding(raw)

    faults, spikes = checked = ChannelChecks({}, {})
    for row, samples in enumerate(raw):
        if not finite[row]:
            faults[row] = "non-finite"
        elif low[row] == high[row]:
            faults[row] = "stuck" if high[row] else "dead"
        elif np.count_nonzero(at_rail[row]) > RAIL_SAMPLES and _clipped(samples):
            faults[row] = "clipped"
        elif repeats[row] and _stuck(samples):
            faults[row] = "stuck"
        elif outstanding[row].any() and len(found := _spikes(samples, peaks[row, outstanding[row]])):
            if len(found) < MANY_SPIKES:
                spikes[row] = found
            else:
                faults[row] = "spiking"
    return checked


def _clipped(samples: Floats) -> bool:
    """Samples pile up on an extreme value. Coarse counts repeat it too, but less than lower ones."""
    low, high = samples.min(), samples.max()
    # Rounding merges the values of a periodic signal that differ in their last bits alone.
    counts = np.unique(np.rint((samples - low) / (high - low) * 1e6), return_counts=True)[1]
    if len(counts) < 8:
        return False
    for rail, count, beside in ((low, counts[0], counts[1:4].max()), (high, counts[-1], counts[-4:-1].max())):
        visits = np.count_nonzero(np.diff(samples == rail, prepend=False, append=False)) // 2
        if count >= (RAIL_SAMPLES if beside == 1 else 3 * beside + RAIL_SAMPLES) and visits >= 3:
            return True
    return False


def _stuck(samples: Floats) -> bool:
    """A lively signal freezes. Coarse counts stand still too, but they slow down first."""
    moves = samples[1:] != samples[:-1]
    if moves.mean() < 0.002:
        return True
    edges = np.flatnonzero(np.concatenate(([True], moves, [True])))
    lengths = np.diff(edges)
    frozen = lengths >= max(FROZEN_SAMPLES, len(samples) // 100)
    if lengths[~frozen].sum() < 1.05 * np.count_nonzero(~frozen):  # elsewhere, values hardly ever repeat
        return bool(frozen.any())
    starts = edges[:-1][frozen & (lengths >= COARSE_FROZEN_SAMPLES)]
    before = (moves[max(0, start - COARSE_FROZEN_SAMPLES) : start] for start in starts)
    return any(np.count_nonzero(each) > max(0.6 * len(each), FROZEN_SAMPLES) for each in before)


def _outstanding(raw: Floats) -> tuple[Integers, Flags]:
    """Where each stretch of each channel peaks, and whether that peak is far above the rest of it."""
    if spare := -raw.shape[1] % STRETCH:
        raw = np.pad(raw, ((0, 0), (0, spare)), mode="symmetric")
    stretches = raw.reshape(-1, STRETCH)
    average = np.full(STRETCH, 1 / STRETCH, raw.dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        size = stretches - (stretches @ average)[:, None]
        np.abs(size, out=size)
        peaks = size.argmax(axis=1)
        outstanding = size[np.arange(len(size)), peaks] > 6 * (size @ average)
    peaks = peaks.reshape(len(raw), -1) + np.arange(0, raw.shape[1], STRETCH)
    return peaks, outstanding.reshape(peaks.shape)


def _spikes(samples: Floats, peaks: Integers) -> Integers:
    """Peaks up to three samples wide, after which the signal carries on as before."""
    last = len(samples) - 1
    peaks = peaks[peaks <= last - 8]  # any later, and the ringing of an impact would not show
    if not len(peaks):
        return peaks
    reach = np.arange(3, STRETCH // 2 + 3)
    around = np.abs(peaks[:, None, None] + np.stack((-reach, reach)))
    sides = samples[last - np.abs(last - around)]  # (peaks, before and after, reach)
    centre = np.median(sides, axis=(1, 2))
    # A blow, however sharp, leaves the structure moving. Steps show that at any phase of a slow swing.
    paces = np.median(np.abs(np.diff(sides)), axis=2)
    sides = np.abs(sides - centre[:, None, None])
    before, after = np.median(sides, axis=2).T / 0.6745
    ringing = sides[:, 1, :6].mean(axis=1)
    steps = np.abs(np.diff(samples))
    count = steps[steps > 0].min()  # nothing under one count of the converter can be called quiet
    before = np.maximum(before, count)
    swings = samples[np.abs(peaks[:, None] + np.arange(-2, 3))] - centre[:, None]
    heights = np.abs(swings[:, 2]) / np.maximum(before, np.maximum(after, ringing))
    heights[(after > 4 * before) & (paces[:, 1] > 4 * paces[:, 0])] = 0
    one_sided = (swings * swings[:, [2]]).min(axis=1) > -0.3 * swings[:, 2] ** 2  # a knock rebounds
    small = heights > SMALL_SPIKE
    spikes: Integers = peaks[small if np.count_nonzero(small) >= 3 else one_sided & (heights > LONE_SPIKE)]
    return spikes
