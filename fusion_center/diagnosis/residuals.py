"""Every source of evidence as residuals: numbers that are zero when healthy, with a known scatter.

*Scores* are the SVMs': one for each cause of change, or each label, at every gateway. *Readings* are each
gateway's own: the shifts of its frequencies and mode shapes, its gauges and its curvature rates.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shared.arrays import Flags, Floats, Integers
from shared.signals.curvature import lines
from shared.signals.poles import Poles
from shared.site import Site

RESIDUALS = "hub/residuals.npz"
APART = ", against the others,"
MEMORY_S = 6.5 * 3600  # older evidence would add little, since a baseline's own error never averages out
FEWEST_WINDOWS, MOST_WINDOWS = 32, 256


def memory(window_s: float) -> int:
    """How many of each gateway's newest windows are evidence."""
    return min(max(math.ceil(MEMORY_S / window_s), FEWEST_WINDOWS), MOST_WINDOWS)


def gauge_name(sensor: str) -> str:
    return f"gauge {sensor}"


def line_name(gateway: str, number: int) -> str:
    return f"{gateway} line {number + 1}"


def motion_name(channel: str) -> str:
    """How the readings of the modes' shapes at this channel begin."""
    return f"the motion of {channel} in "


def reading_names(site: Site, gateway: str, frequencies_hz: Floats, poles: Poles) -> list[str]:
    channels, modes = site.channels(gateway), [f"the mode of {hz:.3g} Hz" for hz in poles.frequencies_hz]
    return [
        f"the frequencies at {gateway}",
        *(f"the frequency of {hz:.3g} Hz at {gateway}" for hz in frequencies_hz),
        *[f"the modes at {gateway}"] * bool(poles.count),
        *(
            f"{modes[mode]} at {gateway}{APART}"
            if row < 0
            else motion_name(channels[row]) + modes[mode] + APART
            for mode, row in poles.followed.tolist()
        ),
        *(gauge_name(sensor.name) for sensor in site.gauges(gateway) if sensor.kind != "temperature"),
        *(line_name(gateway, number) for number in range(len(lines(site, gateway)))),
    ]


@dataclass(frozen=True)
class Residuals:
    """The variance of a residual's mean over n windows is `noise / n + lasting`."""

    names: np.ndarray  # (scores,)
    kinds: np.ndarray  # see `CauseKind`; or "label"
    watched: Flags  # those that `intact` speaks for
    members: Flags  # and those that are members
    homes: Integers  # the gateway of each one's region, or -1
    least: Floats  # the share of its answer from which a change matters
    sees: Flags  # from here on, (gateways, scores)
    answers: Floats  # to a loss at the moderate edge, or to the labelled state
    noise: Floats
    lasting: Floats
    moderate: float  # that loss
    member_count: int
    readings: np.ndarray  # (gateways, readings) names, padded with empty ones
    shifts: Integers  # (gateways,) how many of the first readings are shifts of frequency or shape
    reading_hz: Floats  # the one frequency that each follows; 0 for all together, and NaN for none
    reading_noise: Floats
    reading_lasting: Floats  # infinite for one that is never tested
    ranges_c: Floats  # (gateways, 2); these three are of each gateway's `Trend`
    slopes: Floats
    slope_errors: Floats

    @cached_property
    def tests(self) -> int:
        return int(self.answers.any(axis=0).sum() + np.isfinite(self.reading_lasting).sum())

    @cached_property
    def locates(self) -> bool:
        return bool(self.is_part.any())

    @cached_property
    def is_part(self) -> Flags:
        flags: Flags = self.kinds == "part"
        return flags

    @cached_property
    def has_thermometer(self) -> bool:
        return bool(np.isfinite(self.ranges_c).any())

    @cached_property
    def is_footing(self) -> Flags:
        """The scores of supports and bearings."""
        return np.isin(self.names, self.names[np.isin(self.kinds, ("support", "seized"))])

    @cached_property
    def is_shift(self) -> Flags:
        flags: Flags = np.arange(self.readings.shape[1]) < self.shifts[:, None]
        return flags

    @cached_property
    def apart(self) -> Flags:
        """The shifts that are of one mode's frequency or shape, against the others."""
        flags: Flags = np.char.endswith(self.readings, APART) & self.is_shift
        return flags

    @cached_property
    def is_gauge(self) -> Flags:
        flags: Flags = np.char.startswith(self.readings, gauge_name(""))
        return flags

    @cached_property
    def gauges(self) -> list[list[str]]:
        """Each gateway's, by their sensors' names."""
        named = zip(self.readings, self.is_gauge, strict=True)
        return [[name.removeprefix(gauge_name("")) for name in own[flags].tolist()] for own, flags in named]
