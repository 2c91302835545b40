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
    new_hz: float | None = None  # a resonance that the baseline lacks
    new_all_hour: bool = False

    def moved_far(self) -> str | None:
        """A load may bring a resonance of its own, or leave a mode unshaken; both at once are a change."""
        if not (self.lost_hz and self.new_all_hour):
            return None
        return f"the mode of {self.lost_hz:.3g} Hz has gone, and there is a new one at {self.new_hz:.3g} Hz"

    def doubt(self) -> str | None:
        if not self.new_hz:
            return None
        return (
            f"there is a new resonance at {self.new_hz:.3g} Hz: "
            "a member may have broken, unless a new machine or load shakes the structure there"
        )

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
    new = [_new_hz(test, span) for span in range(HOUR, -1, -1)]  # the longest span first
    new_hz = next(filter(None, new), None)
    if finest > 1:
        return Heard(finest, new_hz=new_hz)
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
        new_hz,
        bool(new[0]),
    )


def _new_hz(test: Test, span: int) -> float | None:
    """A resonance that some gateway has heard in most of a span's windows."""
    hz = test.evidence.resonances_hz[:, : test.lengths[span]]
    heard = np.isfinite(hz)
    heard &= (2 * heard.sum(axis=1) > test.counts[:, span])[:, None]
    return float(np.quantile(hz[heard], 0.5, method="lower")) if heard.any() else None


def _lost_hz(hz: Floats, unread: Flags) -> float | None:
    """A mode that moves far is read no more. But one gateway may lose a faint mode that another hears."""
    for lost_hz in hz[unread & (hz > 0)].tolist():
        alike = np.abs(hz - lost_hz) < SAME_MODE * lost_hz
        if (alike.any(axis=1) == (alike & unread).any(axis=1)).all():
            return float(lost_hz)
    return None
