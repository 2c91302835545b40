"""Stamped rows put back as they were sampled: counters that wrap are unwound, and swapped rows sorted."""

from collections.abc import Iterable, Iterator

import numpy as np

from shared.arrays import Floats, Integers
from shared.recordings.clock import GAP_STEPS
from shared.units import DAY_S

REACH = 512  # rows by which one may be out of place
# Where counters of 16 to 32 bits wrap, as they are or divided down to a larger unit.
_WRAPS = np.outer([2.0**16, 2.0**24, 2.0**31, 2.0**32], [1, 1e-3, 1e-6]).ravel()

Stamped = tuple[Floats, Floats]  # times, and a row of values for each


def in_order(chunks: Iterable[Stamped], time_of_day: bool, notes: dict[str, None]) -> Iterator[Stamped]:
    """The last rows of each chunk wait for the next, which may hold some that belong before them."""
    held: Stamped | None = None
    offset = 0.0  # what the wraps so far add up to
    for stamps, values in chunks:
        times = stamps + offset
        if held:
            times, values = np.concatenate([held[0], times]), np.concatenate([held[1], values])
        steps = np.diff(times)
        if (steps < 0).any() and (steps > 0).any():
            tick = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
            wraps = np.cumsum(_wraps(steps, tick, time_of_day))
            times[1:] += wraps
            offset += wraps[-1]
            if (order := _sorting(times, tick)) is not None:
                times, values = times[order], values[order]
                notes["Some rows were out of order, and were sorted by their time"] = None
        if len(times) > REACH:
            yield times[:-REACH], values[:-REACH]
        held = times[-REACH:], values[-REACH:]
    if held:
        yield held


def _wraps(steps: Floats, tick: float, time_of_day: bool) -> Floats:
    """What each step lacks. A step back is a wrap if a counter's range turns it into an ordinary step."""
    if time_of_day:
        return DAY_S * (steps < -0.9 * DAY_S)
    wraps, back = np.zeros(len(steps)), np.flatnonzero(steps < 0)
    for size in _WRAPS[8 * tick < _WRAPS]:
        unwound = steps[back] + size
        wraps[back[(unwound > 0) & (unwound <= GAP_STEPS * tick)]] = size
    return wraps


def _sorting(times: Floats, tick: float) -> Integers | None:
    """Sorts each short stretch whose rows fill each other's places. After a clock's reset they overlap."""
    steps = np.diff(times)
    back = np.flatnonzero(steps < -tick / 2)  # any less is jitter
    if not len(back) or len(back) > 0.1 * len(times):
        return None
    order, done = np.arange(len(times)), 0
    step = tick * np.count_nonzero(steps) / len(steps)  # a coarse clock gives several rows one stamp
    for at in back.tolist():
        if at < done:
            continue
        first = max(at - REACH, 0)
        near = times[first : at + REACH]
        # Between two rows there is a cut if none before it is later than any after it.
        cuts = np.maximum.accumulate(near)[:-1] <= np.minimum.accumulate(near[::-1])[::-1][1:]
        edges = first + np.flatnonzero(np.concatenate([[True], cuts, [True]]))
        place = edges.searchsorted(at, "right")
        start, done = edges[place - 1], edges[place]
        stretch = times[start:done]
        crowded = np.count_nonzero(np.diff(np.sort(stretch)) < tick / 4) if step > 0.9 * tick else 0
        if len(stretch) <= REACH and not crowded and np.ptp(stretch) > 0.8 * step * (len(stretch) - 1):
            order[start:done] = start + np.argsort(stretch, kind="stable")
    return order if (np.diff(order) < 0).any() else None
