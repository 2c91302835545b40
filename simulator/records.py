"""A user's record of temperatures, as a climate."""

from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.recordings import open_recording
from shared.units import DAY_S
from simulator.climate import Climate

Record = Path | str | Sequence[float] | Floats  # a file of dated temperatures, or daily means in °C
EPOCH = date(1970, 1, 1)
MOST_DAYS = 36525
AIR_C = (-90, 60)


def climate_of(record: Record, commissioned: date | None = None) -> Climate:
    """Commissioning is on that date (moved by whole years into the record), or else on its first day."""
    if isinstance(record, Path | str):
        begins, means_c = _daily_means(Path(record))
    else:
        begins, means_c = commissioned or EPOCH, np.asarray(record, float)
    if means_c.ndim != 1 or not len(means_c) or not np.all((AIR_C[0] <= means_c) & (means_c <= AIR_C[1])):
        raise InputError(
            f"a temperature record's daily means must be from {AIR_C[0]} to {AIR_C[1]} °C: check its unit"
        )
    later = ((commissioned or begins) - begins).days
    if not 0 <= later < len(means_c):
        later = int(later % 365.25)
    record_day = begins.timetuple().tm_yday
    return Climate(record_day + later, tuple(means_c.tolist()), record_day)


def _daily_means(path: Path) -> tuple[date, Floats]:
    """The first date, and each day's mean from then on. Missing days are interpolated."""
    recording = open_recording(path, default_rate_hz=1 / DAY_S)  # so that one without dates is refused below
    thermometers = [at for at, channel in enumerate(recording.channels) if channel.working_unit == "°C"]
    if not recording.dated or len(thermometers or recording.channels) > 1:
        raise InputError(
            f"{path} is no temperature record: give it a column of dates, and one headed temperature (°C)"
        )
    blocks = list(recording.blocks())
    values_c = np.concatenate([block.samples[:, max(thermometers, default=0)] for block in blocks])
    # The half step keeps a reading at midnight in its own day, however the rate was rounded.
    times_s = np.concatenate([b.start_s + (np.arange(len(b.samples)) + 0.5) / b.rate_hz for b in blocks])
    days, values_c = (times_s // DAY_S).astype(int)[np.isfinite(values_c)], values_c[np.isfinite(values_c)]
    if not len(days) or np.ptp(days) > MOST_DAYS:
        raise InputError(f"{path} must hold temperatures, of a century at most: check its dates and values")
    known, which = np.unique(days, return_inverse=True)
    means_c = np.interp(
        np.arange(known[0], known[-1] + 1), known, np.bincount(which, values_c) / np.bincount(which)
    )
    return EPOCH + timedelta(int(known[0])), means_c
