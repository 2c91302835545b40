"""What an engineer reads from the accelerations of an event."""

from functools import cache, partial

import numpy as np

from shared.arrays import Floats

LOWEST_HZ = 0.1  # below this, a velocity would be mostly the sensor's drift
RAIL_SAMPLES = 3
SPECTRUM_DAMPING = 0.05  # as in the building codes


def from_rest(row: Floats, lead: int) -> Floats:
    """One channel, less its level in the first `lead` samples, which holds gravity. NaN stays."""
    known = np.flatnonzero(np.isfinite(row))
    before = known[known < lead] if len(known) and known[0] < lead else known
    moved: Floats = np.where(np.isfinite(row), row, np.nan).astype(float)
    return moved - np.median(moved[before]) if len(before) else moved


def velocity(m_s2: Floats, rate_hz: float) -> Floats:
    """Integrated behind a high pass of no phase. Missing samples count as rest."""
    size = 2 ** int(len(m_s2) + rate_hz / LOWEST_HZ).bit_length()
    hz = np.fft.rfftfreq(size, 1 / rate_hz)
    gain = hz**7 / (hz**8 + LOWEST_HZ**8) / (2j * np.pi)
    return np.fft.irfft(np.fft.rfft(np.nan_to_num(m_s2), size) * gain, size)[: len(m_s2)]


def is_clipped(row: Floats) -> bool:
    """Samples pile up on the highest or the lowest value. A round crest has nearly as many on the next."""
    counts = np.unique(row[np.isfinite(row)], return_counts=True)[1]
    ends = (counts, counts[::-1]) if len(counts) >= 8 else ()
    return any(end[0] >= RAIL_SAMPLES * end[1:4].max() for end in ends)


def response_spectrum(m_s2: Floats, rate_hz: float, frequencies_hz: Floats) -> Floats:
    """The peak pseudo-acceleration of an oscillator of each frequency that stood where the sensor does."""
    spectra = cache(partial(np.fft.rfft, np.nan_to_num(m_s2).astype(np.float32)))
    peaks = []
    for own_hz in frequencies_hz.tolist():
        size = 2 ** int(len(m_s2) + rate_hz / (SPECTRUM_DAMPING * own_hz)).bit_length()  # room to ring out
        # Its answer is drawn with 32 points to its own period, so that no crest falls between two.
        points = min(2 ** int(32 * own_hz * size / rate_hz).bit_length(), 16 * size)
        spectrum = spectra(size)[: points // 2 + 1]
        ratio = np.arange(len(spectrum), dtype=np.float32) * (rate_hz / size / own_hz)
        answer = spectrum / (1 - ratio**2 + 2j * SPECTRUM_DAMPING * ratio)
        peaks.append(float(np.abs(np.fft.irfft(answer, points)).max()) * points / size)
    return np.array(peaks)
