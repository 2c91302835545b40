"""What real sensors have in common: a thread that keeps up with the device, and reopens it when lost."""

import logging
import threading
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Self

from edge_node.sources.channels import MappedChannel, convert
from edge_node.sources.source import WAIT_S, Source
from edge_node.sources.timing import SampleClock
from shared.arrays import Floats
from shared.signals.blocks import Block

log = logging.getLogger(__name__)

Stream = Generator[list[Block], None, None]

MAX_UNREAD = 10_000  # blocks: several minutes. Past that the oldest go, which leaves a gap.


class LiveSource(Source):
    patience_s = 10.0  # a device that is silent for this long is opened again
    retry_s = 2.0

    def __init__(self, name: str) -> None:
        self.name = name
        self.ailing: dict[str, str] = {}  # what is wrong with parts of a device that otherwise works
        self._failure: str | None = None
        self._unread: deque[Block] = deque(maxlen=MAX_UNREAD)
        self._arrived, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    @abstractmethod
    def stream(self) -> Stream:
        """Open the device, and yield what it has, even nothing, every WAIT_S or so. OSError if it is lost."""

    def start(self) -> Self:
        self._thread.start()
        return self

    def read(self, wait_s: float = WAIT_S) -> list[Block]:
        self._arrived.wait(wait_s)
        self._arrived.clear()
        return [self._unread.popleft() for _ in range(len(self._unread))]

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: {text}" for text in (self._failure, *self.ailing.copy().values()) if text)

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(5)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(self.stream()) as stream:
                    self._keep_up(stream)
            except Exception as error:  # whatever it was, a dead thread would not mend it
                if str(error) != self._failure:
                    log.warning("%s: %s", self.name, error, exc_info=not isinstance(error, OSError))
                self._failure = str(error)
                self._closing.wait(self.retry_s)

    def _keep_up(self, stream: Stream) -> None:
        heard_s = time.monotonic()
        for blocks in stream:
            if self._closing.is_set():
                return
            if blocks:
                heard_s, self._failure = time.monotonic(), None
                self._unread.extend(blocks)
                self._arrived.set()
            elif time.monotonic() - heard_s > self.patience_s:
                raise TimeoutError(f"no samples for {self.patience_s:g} s: check its power and its cable")


def dated(
    clock: SampleClock, channels: Sequence[MappedChannel], values: Floats, arrived_s: float, skipped: int = 0
) -> Block:
    """The device's next values as a block."""
    start_s = clock.stamp(len(values), arrived_s, skipped)
    names = tuple(channel.name for channel in channels)
    return Block(names, convert(channels, values), clock.rate_hz, start_s, nominal_hz=clock.stated_hz)
