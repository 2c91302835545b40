"""What training asks of a frame model, without knowing how one is solved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from shared.arrays import Complexes


@dataclass(frozen=True)
class Outcome:
    """What the sensors show on average while the structure is in one state."""

    covariances: list[Complexes]  # for each gateway: (levels of shaking, bands, channels, channels)
    gauges: dict[str, float]


class FrameModel(Protocol):
    rivals: list[str]  # changes that are no member's damage, in words

    def healthy(self) -> Outcome: ...

    def warmed(self) -> Outcome:
        """Healthy, with every frequency a little lower."""

    def weakened(self, member: str, losses: Sequence[float]) -> list[Outcome]: ...

    def rival(self, index: int, sizes: Sequence[float]) -> list[Outcome]:
        """Sizes run from 0 to 1, as losses do."""

    def spectra(self, member: str, losses: Sequence[float], gateway: int) -> Iterator[Complexes]:
        """For each loss: a gateway's transfer functions at a window's bins, as (inputs, channels, bins)."""
