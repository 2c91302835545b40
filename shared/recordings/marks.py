"""What loggers write in place of a reading."""

import numpy as np

from shared.arrays import Floats

CAMPBELL = (-7999.0, 7999.0)  # the ends of its two-byte numbers: no value, or out of range
_LEAST_INTEGER = (-2147483648.0, -2147484000.0)  # of 32 bits, and that in seven digits
_USUAL = (-1e6, -999999.0, -99999.0, -9999.9, -9999.0, -6999.0, -999.9, -999.0, 6999.0, 9999.0, 99999.0)
_MARKS = (*_USUAL, *CAMPBELL, 2147483647.0)


def blank_marks(samples: Floats, certain: tuple[float, ...]) -> None:
    """Makes them NaN. `certain` are those that this kind of file never uses for a reading."""
    peaks = np.fmax(np.fmax.reduce(samples), -np.fmin.reduce(samples))
    for at in np.flatnonzero(peaks >= min(map(abs, _MARKS))):
        values = samples[:, at]
        values[np.abs(values) > 1e30] = np.nan  # infinity, or an instrument's 9.9e37 for "over range"
        values[np.isin(values, (*certain, *_LEAST_INTEGER))] = np.nan
        marked = np.isin(values, _MARKS)
        if marked.any():
            # Among raw counts of that size, -9999 is a reading like any other.
            largest = np.fmax.reduce(np.abs(values[~marked]), initial=0.0)
            values[marked & (np.abs(values) > 2 * largest)] = np.nan
