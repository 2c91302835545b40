"""How a change has gone over time: when it began, how large it is now, and whether it comes and goes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shared.arrays import Flags, Floats, Integers

SWITCH = 16.0  # the cost of a step from one level to another: twice the log odds against it
LEVEL_RATIO = 1.2  # between neighbouring levels
WAVER = 0.25  # the share by which a steady change's size varies with the loading
ALIKE = 1.3  # levels within this factor are one plateau
OVER_S = 1800.0  # a change that has not shown for so long is over; a shorter pause is part of it


@dataclass(frozen=True)
class Course:
    levels: Floats  # by age, newest first; 0 where it did not show, and before it began
    heard: Flags  # by age
    over_windows: int

    @cached_property
    def shown(self) -> Flags:
        flags: Flags = self.heard & (self.levels > 0)
        return flags

    @cached_property
    def calm(self) -> int:
        """How many windows have been heard since it last showed."""
        return int(self.heard[: self.shown.argmax()].sum())

    @property
    def over(self) -> bool:
        return self.calm >= self.over_windows

    @cached_property
    def _spells(self) -> list[np.ndarray]:
        """The ages of each spell in which it showed, newest first, back to the last long pause."""
        ages = np.flatnonzero(self.shown)
        pauses = np.diff(np.cumsum(self.heard)[ages]) - 1
        kept = 1 + int(np.argmax(np.append(pauses >= self.over_windows, True)))
        return np.split(ages[:kept], np.flatnonzero(pauses[: kept - 1]) + 1)

    @property
    def windows(self) -> int:
        return sum(map(len, self._spells))

    @property
    def spells(self) -> int:
        return len(self._spells)

    @property
    def onset(self) -> int:
        return int(self._spells[-1][-1])

    @cached_property
    def plateau(self) -> Flags:
        """The windows that give its size: those like the newest, or like the worst if it comes and goes."""
        recent = self.shown & (np.arange(len(self.levels)) <= self.onset)
        level = self.levels[recent].max() if self.spells > 1 else self.levels[recent][0]
        flags: Flags = recent & (self.levels <= level * ALIKE) & (self.levels >= level / ALIKE)
        return flags


def over_windows(window_s: float, memory: int) -> int:
    return max(3, min(round(OVER_S / window_s), memory // 4))


def follow(series: Floats, variances: Floats, least: float, span: Flags, window_s: float) -> Course:
    """The likeliest run of levels, none under `least`, through a series by age.

    `variances` are infinite where there is no window. A change too faint to be followed is taken to have
    been steady over the ages in `span`.
    """
    heard = np.isfinite(variances)
    values, least = series[heard].astype(float), max(least, 1e-4 * float(series[heard].max()), 1e-12)
    steps = np.arange(np.log(max(values.max(), least) / least) / np.log(LEVEL_RATIO) + 1)
    levels = np.append(0, least * LEVEL_RATIO**steps)
    spreads = variances[heard][:, None] + (WAVER * levels) ** 2
    costs = (values[:, None] - levels) ** 2 / spreads + np.log(spreads)
    by_age = np.zeros(len(series))
    by_age[heard] = levels[cheapest_path(costs)]
    if not by_age.any():
        by_age[span if (span & heard).any() else heard] = least
    return Course(by_age, heard, over_windows(window_s, len(series)))


def cheapest_path(costs: Floats) -> Integers:
    """A level for each of (ages, levels), newest first, where a step between levels costs SWITCH.

    It is Viterbi's path. Each round below allows one step more, so a steady change takes two or three
    rounds, where his algorithm takes one for each window.
    """
    # Beyond this a path would step aside and back, and larger costs would only blunt the sums.
    costs = np.minimum(costs - costs.min(axis=1, keepdims=True), 3 * SWITCH)
    totals = steady = costs[::-1].T.cumsum(axis=1)  # (levels, windows), oldest first, ending at that level
    lowest, stepped = totals.min(axis=0), np.zeros(totals.shape)
    for _ in costs:
        stepped[:, 1:] = lowest[:-1] + SWITCH - steady[:, :-1]
        totals = steady + np.minimum.accumulate(stepped, axis=1)
        before, lowest = lowest, totals.min(axis=0)
        if (lowest == before).all():
            break
    path, end = np.zeros(len(costs), int), len(costs)
    while end:
        level = totals[:, end - 1].argmin()
        start = stepped[level, :end].argmin()
        path[start:end], end = level, int(start)
    return path[::-1]
