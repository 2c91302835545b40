"""Joins packets of one channel each into blocks, although they come late, twice, out of order or never."""

from collections import deque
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
EXACT = 0.5  # the slack of a sender that counts its samples


@dataclass(eq=False)
class _Row:
    position: float
    length: int
    arrived_s: float
    parts: dict[str, Floats] = field(default_factory=dict)  # until it is released
    digests: dict[str, int] = field(default_factory=dict)  # of the parts: enough to know a repeat by


class Assembler:
    """A packet's position is that of its first sample, counted in samples by the sender.

    Positions within `slack` of where the last packet ended follow it without a gap. A sender that counts
    by a clock, which may be set either way at any time, needs more than half a sample of it.
    """

    def __init__(self, channels: Mapping[str, MappedChannel], rate_hz: float, slack: float = EXACT) -> None:
        self.clock = SampleClock(rate_hz)
        self._channels, self.slack = channels, slack
        self._stale = STALE_S * rate_hz
        self._waiting: list[_Row] = []  # in order of arrival
        self._released: deque[_Row] = deque(maxlen=MAX_WAITING)
        self._ready: list[Block] = []
        self._expected: float | None = None

    def add(self, channel: str, position: float, values: Floats, arrived_s: float) -> None:
        """Raises ValueError for a packet that is too late, repeated, or of another length than its peers."""
        behind = 0.0 if self._expected is None else self._expected - position
        known = [*self._waiting, *(self._released if behind > self.slack else ())]
        digest = hash(values.tobytes())
        if any(self._contradicts(row, channel, position, len(values), digest) for row in known):
            self._begin_anew()
        elif self.slack < behind < self._stale:
            raise ValueError("late")
        row = next((row for row in self._waiting if abs(row.position - position) < self.slack), None)
        if row is None:
            self._waiting.append(row := _Row(position, len(values), arrived_s))
        if channel in row.parts or len(values) != row.length:
            raise ValueError("repeated, or unlike its peers")
        row.parts[channel], row.digests[channel] = values, digest

    def take(self, now_s: float) -> list[Block]:
        ready, self._ready = self._ready, []
        return ready + [self._release(row) for row in iter(lambda: self._next(now_s), None)]

    def _contradicts(self, row: _Row, channel: str, position: float, length: int, digest: int) -> bool:
        """Other samples for the same time are no repeat: the sender's clock or counter was set back."""
        shared = min(row.position + row.length, position + length) - max(row.position, position)
        return shared > self.slack and row.digests.get(channel, digest) != digest

    def _begin_anew(self) -> None:
        self._ready = self.take(np.inf)
        self._released.clear()
        self._expected = None
        self.clock.interrupt()

    def _next(self, now_s: float) -> _Row | None:
        for row in self._waiting:
            follows = self._expected is not None and abs(row.position - self._expected) <= self.slack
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
        self._released.append(row)
        # Only whole packets get lost, so any other leap of a sender's clock is the clock's own.
        uneven = self.slack > EXACT and abs(ahead - row.length * round(ahead / row.length)) > self.slack
        if ahead < -self.slack or uneven:
            self.clock.interrupt()
        self._expected = row.position + row.length
        missing = np.full(row.length, np.nan)
        values = np.column_stack([row.parts.get(name, missing) for name in self._channels])
        row.parts.clear()
        skipped = round(ahead) if ahead > self.slack and not uneven else 0
        if self.slack > EXACT:
            skipped = row.length * round(skipped / row.length)
        return dated(self.clock, list(self._channels.values()), values, row.arrived_s, skipped)
