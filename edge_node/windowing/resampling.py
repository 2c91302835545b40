"""One window of raw samples, brought to the site's rate."""

import numpy as np
import soxr

from shared.arrays import Floats

MARGIN = 64  # samples at the site's rate on each side of a window, over which the filter settles
# soxr's passband ends at 91% of Nyquist, where a structure may well have modes. So it only goes down to this
# multiple of the site's rate, and cutting the spectrum does the rest, flat up to Nyquist.
HEADROOM = 9 / 8


def margin_samples(ratio: float) -> int:
    """Raw samples wanted on each side of a window, from a source `ratio` times as fast as the site."""
    return round(MARGIN * ratio) if ratio > HEADROOM else 0


def resample(raw: Floats, window: slice, ratio: float, size: int) -> Floats:
    """`size` samples that span `raw[window]` of one channel. What lies around it feeds the filter."""
    inside = raw[window]
    offset = inside.mean(dtype=np.float64)  # gravity would ring at the ends
    if margin_samples(ratio):
        # The margins belong to other windows, whose faults must not reach into this one.
        bounded = np.clip(raw, inside.min(), inside.max()) - raw.dtype.type(offset)
        fine_size = round(size * HEADROOM)
        fine_ratio = ratio * size / fine_size
        first = round(window.start / fine_ratio)
        padded = np.pad(np.nan_to_num(bounded, copy=False), (0, 3 * int(ratio + 1)))
        fine = soxr.resample(padded, fine_ratio, 1)[first : first + fine_size].astype(np.float64)
    else:
        fine = inside - offset
    resampled: Floats = np.fft.irfft(np.fft.rfft(fine, norm="forward"), size, norm="forward") + offset
    return resampled
