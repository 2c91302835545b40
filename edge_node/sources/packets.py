"""Joins packets of one channel each into blocks, although they come late, twice, out of order or never."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from edge_node.sources.channels import MappedChannel
from edge_node.sources.live import dated
from edge_node.sources.timing import SampleClock
from shared.arrays import Floats
from shared.signals.blocks import Block

PATIENCE_S = 1.0  # how long a missing packet is waited for
STALE_S = 10.0  # a packet from further back than this shows that its sender began to count anew
MAX_WAITING = 256


@dataclass(eq=False)
class _Row:
    position: float
    length: int
    arrived_s: float
    parts: dict[str, Floats] = field(default_factory=dict)


class Assembler:
    """A packet's position is that of its first sample, counted in samples by the sender.

    Positions within `slack` of where the last packet ended follow it without a gap.
    """

    def __init__(self, channels: Mapping[str, MappedChannel], rate_hz: float, slack: float = 0.5) -> None:
        self.clock = SampleClock(rate_hz)
        self._channels, self._slack = channels, slack
        self._stale = STALE_S * rate_hz
        self._waiting: list[_Row] = []  # in order of arrival
        self._expected: float | None = None

    def add(self, channel: str, position: float, values: Floats, arrived_s: float) -> None:
        """Raises ValueError for a packet that is too late, repeated, or of another length than its peers."""
        if self._expected is not None and self._slack < self._expected - position < self._stale:
            raise ValueError("late")
        row = next((row for row in self._waiting if abs(row.position - position) < 0.5), None)
        if row is None:
            self._waiting.append(row := _Row(position, len(values), arrived_s))
        if channel in row.parts or len(values) != row.length:
            raise ValueError("repeated, or unlike its peers")
        row.parts[channel] = values

    def take(self, now_s: float) -> list[Block]:
        return [self._release(row) for row in iter(lambda: self._next(now_s), None)]

    def _next(self, now_s: float) -> _Row | None:
        for row in self._waiting:
            follows = self._expected is not None and abs(row.position - self._expected) <= self._slack
            if follows and len(row.parts) == len(self._channels):
                return row
        if not self._waiting:
            return None
        oldest = self._waiting[0]
        if now_s - oldest.arrived_s < PATIENCE_S and len(self._waiting) < MAX_WAITING:
            return None
        near = (row for row in self._waiting if oldest.position - row.position < self._stale)
        return min(near, key=lambda row: row.position)

    def _release(self, row: _Row) -> Block:
        self._waiting.remove(row)
        ahead = 0.0 if self._expected is None else row.position - self._expected
        if ahead < -self._slack:
            self.clock.interrupt()
        self._expected = row.position + row.length
        missing = np.full(row.length, np.nan)
        values = np.column_stack([row.parts.get(name, missing) for name in self._channels])
        skipped = round(ahead) if ahead > self._slack else 0
        return dated(self.clock, list(self._channels.values()), values, row.arrived_s, skipped)
