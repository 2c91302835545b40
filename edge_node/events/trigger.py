"""Tells an event from the weather. Time is counted in beats of about a second.

Size alone cannot: a gale moves a roof more than a small earthquake does. But wind, traffic and machines rise
and stay, whereas an event rises and dies away. An earthquake shows in the octaves that wind leaves quiet, on
all channels together; a blow shows in the swing of the channel nearest to it. Shaking that is violent is an
event at once, whatever comes after it.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edge_node.events.levels import Levels
from shared.arrays import Flags, Floats

USUAL, FEWEST_USUAL = 20, 3  # beats whose mean is the usual level
LEAD = 2  # beats between those and the one that is held against them
CALM = 5  # beats that show a burst to have died away

# Each is a ratio of powers.
RISE = 12.0  # over the usual, at which a burst begins
BACK = 3.0  # over the usual, at which it has ended,
FALL = 400.0  # as it has when it is this far under its peak
BRIEF = 28  # beats. A longer burst may be a spell of wind between two lulls, and must stand out more
BRIEF_CONTRAST, LONG_CONTRAST = 36.0, 1000.0  # of its peak, over both what came before and what came after

VIOLENT = 10.0  # a swing, over the largest that is ordinary
ORDINARY_AFTER = 300  # beats, for which a swing must have been no event
ORDINARY_HALF_LIFE = 86400


class Burst(NamedTuple):
    first: int
    last: int
    passed: bool  # it stood out, and has died away. If not, it was violent or was cut short
    over: bool


@dataclass
class _Rising:
    first: int
    risen: int  # the last beat that stood out from those just before it
    usual: Floats
    peaks: Floats | float = 0.0  # of each excess
    recent: deque[Floats] = field(default_factory=lambda: deque(maxlen=CALM))
    raged: int | None = None  # the last beat that was violent

    @property
    def violent(self) -> bool:
        return self.raged is not None

    @property
    def is_large(self) -> bool:
        return self.violent or bool(np.max(self.peaks) >= LONG_CONTRAST)

    def goes_on(self, beat: int) -> bool:
        """Whether a rise at this beat is more of the same, or whether what came before was the weather."""
        return beat - self.risen <= 2 * CALM or self.is_large


class Trigger:
    def __init__(self) -> None:
        self._beats = 0
        self._before: Floats | None = None
        self._swings: Floats = np.empty(0)  # of the beats that are not yet ordinary
        self._ordinary = 0.0
        self._rising: _Rising | None = None

    @property
    def needed(self) -> int:
        """The first beat that may yet be part of a burst."""
        return self._rising.first if self._rising else self._beats

    def add(self, levels: Levels, longest: int) -> Iterator[Burst]:
        """Each burst that these beats end, and last a violent one that goes on. None outlasts `longest`."""
        powers, first = np.dstack([levels.power, levels.swing**2]), self._beats
        usual, violent = self._usual(powers), self._violent(levels.swing.max(axis=1))
        risen = _excess(powers, usual).max(axis=1) >= RISE
        self._beats += len(powers)
        for at in range(len(powers)) if self._rising or risen.any() or violent.any() else ():
            if (risen[at] or violent[at]) and not (self._rising and self._rising.goes_on(first + at)):
                self._rising = _Rising(first + at, first + at, usual[at])
            if rising := self._rising:
                rising.risen = first + at if risen[at] else rising.risen
                rising.raged = first + at if violent[at] else rising.raged
                yield from self._follow(rising, first + at, powers[at], longest)
        if self._rising and self._rising.violent:
            yield Burst(self._rising.first, self._beats - 1, passed=False, over=False)

    def interrupt(self) -> Iterator[Burst]:
        """The samples have stopped. Any that come later begin at beat 0."""
        self._before = None
        if (rising := self._rising) and rising.is_large:
            self._before = np.stack([rising.usual] * (USUAL + LEAD))  # they may come back in the midst of it
            yield Burst(rising.first, self._beats - 1, passed=False, over=True)
        self._rising, self._beats = None, 0

    def excuse(self, burst: Burst) -> None:
        """It was an event, so its swings must not make the next one seem ordinary."""
        since = len(self._swings) - self._beats
        self._swings[max(since + burst.first, 0) : max(since + burst.last + CALM + 1, 0)] = 0

    def _follow(self, rising: _Rising, beat: int, powers: Floats, longest: int) -> Iterator[Burst]:
        excess, octaves = _excess(powers, rising.usual), powers.shape[1] - 1
        if excess.any():  # missing samples are no calm
            rising.recent.append(excess)
        lasting, after = np.zeros(octaves), np.full(len(excess), np.inf)
        if len(rising.recent) == CALM:
            recent = np.sort(rising.recent, axis=0)
            lasting, after = recent[CALM // 2, :octaves], recent.mean(axis=0)
        rising.peaks = peaks = np.maximum(rising.peaks, np.concatenate([lasting, excess[octaves:]]))
        peak, left = peaks.max(), after[peaks.argmax()]
        last, quiet = beat - CALM, beat - rising.risen - CALM
        rings = peaks.argmax() >= octaves and left <= BACK  # what is left of a blow is its own
        passed = bool(
            peak >= (1 if rings else max(left, 1)) * (BRIEF_CONTRAST if quiet <= BRIEF else LONG_CONTRAST)
        )
        ended = left <= max(BACK, peak / FALL) and (passed or left <= BACK) and last >= rising.first
        ended &= rising.raged is None or last >= rising.raged
        given_up = quiet >= BRIEF and not rising.is_large
        if ended or given_up or beat - rising.first >= longest:
            self._rising = _Rising(beat + 1, beat + 1, rising.usual) if rising.raged == beat else None
            if passed or rising.violent:
                yield Burst(rising.first, last if ended else beat, passed, over=True)

    def _usual(self, powers: Floats) -> Floats:
        if self._before is None or self._before.shape[1:] != powers.shape[1:]:
            self._before = np.full((USUAL + LEAD, *powers.shape[1:]), np.nan)
        history = np.concatenate([self._before, powers])
        self._before = history[len(powers) :].copy()
        known = history > 0
        sums, counts = (_sums(each)[: len(powers)] for each in (np.where(known, history, 0), 1.0 * known))
        usual: Floats = np.where(counts >= FEWEST_USUAL, sums / np.maximum(counts, 1), np.nan)
        return usual

    def _violent(self, swings: Floats) -> Flags:
        held = np.concatenate([self._swings, swings])
        places = np.arange(len(self._swings), len(held))
        # At the very start, the first half of all that has been heard stands for the ordinary.
        aged = np.maximum(places - ORDINARY_AFTER, 0 if self._ordinary else places // 2)
        largest = np.maximum(np.maximum.accumulate(held), self._ordinary)
        self._swings = held
        if len(held) > 2 * ORDINARY_AFTER:
            self._ordinary = largest[-ORDINARY_AFTER - 1] * 0.5 ** (
                len(held[ORDINARY_AFTER:]) / ORDINARY_HALF_LIFE
            )
            self._swings = held[-ORDINARY_AFTER:]
        return (swings > VIOLENT * largest[aged]) & (largest[aged] > 0) & (places > FEWEST_USUAL)


def _sums(values: Floats) -> Floats:
    """Of each `USUAL` in a row. A running total would lose the calm after an earthquake in its rounding."""
    sums: Floats = sum(values[at : len(values) - USUAL + at] for at in range(1, USUAL)) + values[:-USUAL]
    return sums


def _excess(powers: Floats, usual: Floats) -> Floats:
    """Over the usual: each octave's power on the mean channel, and then each channel's swing."""
    ratios = powers / usual
    known = np.isfinite(ratios)
    ratios[~known] = 0
    octaves = ratios[..., :-1].sum(axis=-2) / np.maximum(known[..., :-1].sum(axis=-2), 1)
    return np.concatenate([octaves, ratios[..., -1]], axis=-1)
