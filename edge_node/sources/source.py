"""What every source of samples offers, and what every source's settings hold."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from shared.signals.blocks import Block
from shared.site import Part

WAIT_S = 0.2


class Source(ABC):
    replay = False  # its times are a recording's, and not `timing.steady_time`
    ended = False  # it has delivered all that it ever will
    hurry = False  # set by the reader while a replay covers old ground: it then keeps no pace
    bad_packets = 0  # counted and skipped

    @abstractmethod
    def read(self, wait_s: float = WAIT_S) -> list[Block]:
        """What has come since the last call. If nothing has, it waits for up to `wait_s`."""

    @property
    def problems(self) -> tuple[str, ...]:
        """What is wrong at present, in words."""
        return ()

    def close(self) -> None:  # noqa: B027 (not every source holds something)
        """Let go of the device."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AnySourceSettings(Part):
    @abstractmethod
    def open(self) -> Source: ...

    @property
    def feeds(self) -> tuple[str, ...]:
        """The site's channels that it delivers, as far as the settings say."""
        return ()


def read_all(sources: Sequence[Source], wait_s: float = WAIT_S) -> list[Block]:
    """Read several sources, waiting only if none has anything."""
    running = [source for source in sources if not source.ended]
    blocks = [block for source in running for block in source.read(0.0)]
    return blocks or (running[0].read(wait_s) if running else [])
