"""What a model's manifest records of its commissioning, and of each growth since."""

from typing import Literal

from shared.protocol.verdict import Finding
from shared.site import Part


class PairedMode(Part):
    """A measured frequency beside the frame's, as drawn and as fitted. A MAC of 1 means the same shape."""

    measured_hz: float
    drawn_hz: float
    drawn_mac: float
    fitted_hz: float
    fitted_mac: float


class FrameFit(Part):
    """The frame against the measurements."""

    unexplained: float  # the share of the measured pattern that the fitted frame does not explain
    modes: tuple[PairedMode, ...]
    changes: tuple[str, ...]  # what fitting changed, in words


class Growth(Part):
    """What one revision added to the baseline of the revision before."""

    by: Literal["hub", "user"]
    parent: int  # the revision that it extends
    since_s: float  # the windows that it learned from
    until_s: float
    added: str  # in words
    learns: bool = True  # False if it only records a slow loss, or that one has gone


class SlowLoss(Part):
    """A loss that only weeks of evidence show. The model remembers it, since a monitor keeps hours."""

    found_s: float
    finding: Finding


class Commissioning(Part):
    """What the baseline was learned from."""

    windows: int
    temperatures_c: tuple[float, float] | None = None
    notes: tuple[str, ...] = ()
    frame: FrameFit | None = None
    despite_damage: str | None = None  # what had been found, if the user had the baseline learned anyway
    growth: Growth | None = None
    loadings: int = 0  # patterns that growths have added, at all gateways together
    slow_loss: SlowLoss | None = None
