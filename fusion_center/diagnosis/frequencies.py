"""Which natural frequencies the last hour has checked, and how finely. With no frame that is the coverage."""

import math
from dataclasses import dataclass

import numpy as np

from fusion_center.diagnosis.sequential import HOUR, Test
from shared.arrays import Flags, Floats

COARSEST_SHIFT = 0.05  # with no frame, `intact` needs a shift of frequency this small to have been visible
# One mode's reading falls behind its true shift: to this share at worst, up to the coarsest that is promised.
READ_SHARE, COARSEST_APART = 0.75, 0.025
SAME_MODE = 0.02  # two gateways' frequencies this close may be of one mode


@dataclass(frozen=True)
class Heard:
    finest: float = math.inf  # the smallest shift of any kind that would have shown
    shift: float | None = None  # this one would have shown in all frequencies together,
    frequencies_hz: tuple[float, ...] = ()  # and in any one of these
    lost_hz: float | None = None  # a mode of the baseline that no gateway finds

    def lacking(self) -> str | None:
        """Why this is not enough for `intact`."""
        if self.finest > 1:
            return "no natural frequency can be followed, so a change might not show: record for longer"
        if self.finest > COARSEST_SHIFT:
            return (
                f"these windows would show no shift of frequency under {self.finest:.0%}: record for longer"
            )
        if self.lost_hz:
            return (
                f"the mode of {self.lost_hz:.3g} Hz is not heard: it has moved far, or nothing shakes it now"
            )
        return None


def frequencies_heard(test: Test, working: Flags) -> Heard:
    residuals = test.residuals
    hz = np.where(working[:, None] & np.isfinite(residuals.reading_lasting), residuals.reading_hz, np.nan)
    limits = test.alarm * test.errors[:, HOUR] / np.where(residuals.apart, READ_SHARE, 1)
    finest = float(limits[hz >= 0].min(initial=np.inf))
    if finest > 1:
        return Heard(finest)
    coarsest = np.where(residuals.apart, COARSEST_APART, max(COARSEST_SHIFT, finest))
    single = (hz > 0) & (limits <= coarsest)
    # A peak shows a shift of all frequencies too, but a mode that is held against the others does not.
    together = limits[(hz >= 0) & ~residuals.apart].min(initial=np.inf)
    whole = np.array([not faults for faults in test.evidence.faults])
    return Heard(
        finest if together <= 1 else math.inf,
        round(float(limits[single].max(initial=min(together, 1))), 4),
        tuple(sorted({float(f"{each:.3g}") for each in hz[single].tolist()})),
        _lost_hz(
            hz[whole], np.isfinite(test.evidence.readings[whole, : test.lengths[HOUR]]).sum(axis=1) == 0
        ),
    )


def _lost_hz(hz: Floats, unread: Flags) -> float | None:
    """A mode that moves far is read no more. But one gateway may lose a faint mode that another hears."""
    for lost_hz in hz[unread & (hz > 0)].tolist():
        alike = np.abs(hz - lost_hz) < SAME_MODE * lost_hz
        if (alike.any(axis=1) == (alike & unread).any(axis=1)).all():
            return float(lost_hz)
    return None
