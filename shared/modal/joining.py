"""One list of modes from gateways that each have their own clock.

Samples on different clocks are never multiplied together: 50 parts in a million put two clocks a whole cycle
of an 8 Hz mode apart within the hour, and one mode would split in two. So each gateway is analysed alone.
What the gateways share is a mode's frequency and, over the same hour, its size. Its sign is lost.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shared.modal.clusters import NARROWEST, closest_pairs
from shared.modal.mode import Mode

AGREEING = 3.0  # standard deviations
SAME_TONE = 0.005


def joined(by_clock: Sequence[Sequence[Mode]], widths: Sequence[int]) -> list[Mode]:
    """Shapes list the channels clock after clock, with 0 on a clock where the mode was not found."""
    groups: list[dict[int, Mode]] = []
    for clock, modes in enumerate(by_clock):
        distances = [[_distance(mode, _surest(group)) for group in groups] for mode in modes]
        pairs = dict(closest_pairs(np.reshape(distances, (len(modes), len(groups)))))
        for at, mode in enumerate(modes):
            if at in pairs:
                groups[pairs[at]][clock] = mode
            else:
                groups.append({clock: mode})
    return sorted((_whole(group, widths) for group in groups), key=lambda mode: mode.frequency_hz)


def joined_tones(by_clock: Sequence[Sequence[float]]) -> list[float]:
    tones_hz: list[float] = []
    for own_hz in by_clock:
        tones_hz += [hz for hz in own_hz if all(abs(hz / other - 1) > SAME_TONE for other in tones_hz)]
    return sorted(tones_hz)


def _surest(group: dict[int, Mode]) -> Mode:
    return min(group.values(), key=lambda mode: mode.frequency_std_hz)


def _distance(one: Mode, other: Mode) -> float:
    std_hz = np.hypot(one.frequency_std_hz, other.frequency_std_hz)
    return float(
        abs(one.frequency_hz - other.frequency_hz) / (AGREEING * std_hz + NARROWEST * one.frequency_hz)
    )


def _whole(group: dict[int, Mode], widths: Sequence[int]) -> Mode:
    """The gateways felt the same shaking and so err alike: the surest one's figures are not bettered."""
    surest, rms = _surest(group), max(mode.rms for mode in group.values())
    shape, shape_std = np.zeros((2, sum(widths)))
    for clock, mode in group.items():
        own = slice(sum(widths[:clock]), sum(widths[: clock + 1]))
        shape[own], shape_std[own] = np.multiply([mode.shape, mode.shape_std], mode.rms / rms)
    return replace(surest, shape=tuple(shape.tolist()), shape_std=tuple(shape_std.tolist()), rms=rms)
