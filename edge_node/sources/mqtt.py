"""What sources that subscribe to a broker have in common."""

import secrets
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Self

from pydantic import model_validator

from edge_node.sources.channels import MappedSettings
from edge_node.sources.live import MAX_UNREAD, LiveSource, Stream
from edge_node.sources.source import WAIT_S
from edge_node.sources.timing import steady_time
from shared.protocol.link import Broker, Link
from shared.signals.blocks import Block

MAX_PAYLOAD_BYTES = 2**20


class MqttSettings(MappedSettings):
    """Its channels are named by their topics."""

    broker: Broker = Broker()

    @property
    def topics(self) -> list[str]:
        return list(self.channels)

    @model_validator(mode="after")
    def _has_plain_topics(self) -> Self:
        for topic in self.topics:
            if set(topic) & set("+#\0"):
                raise ValueError(f"the topic {topic!r} has a wildcard: write out each channel's topic")
        return self


class MqttSource(LiveSource):
    retained = True  # whether what the broker kept from before is wanted

    def __init__(self, name: str, broker: Broker, topics: Sequence[str]) -> None:
        super().__init__(f"{name} at {broker.url}")
        self._broker, self._topics = broker, topics
        self._messages: Queue[tuple[str, bytes, float]] = Queue(MAX_UNREAD)
        if broker.tls:
            broker.tls_context()  # missing certificates are refused now, and not in the background

    @abstractmethod
    def accept(self, topic: str, payload: bytes, arrived_s: float) -> None:
        """Raises ValueError for a bad message."""

    @abstractmethod
    def take(self, now_s: float) -> list[Block]:
        """The blocks that are complete."""

    def stream(self) -> Stream:
        client_id = f"lamella-source-{secrets.token_hex(4)}"
        with Link(self._broker, client_id, self._topics, self._queue, retained=self.retained) as link:
            while True:
                now_s = steady_time()
                try:
                    topic, payload, now_s = self._messages.get(timeout=WAIT_S)
                    self.accept(topic, payload, now_s)
                except Empty:
                    pass
                except ValueError:
                    self.bad_packets += 1
                self.ailing["link"] = link.problem or ""
                yield self.take(now_s)

    def _queue(self, topic: str, payload: bytes) -> None:
        with suppress(Full):  # it is lost, as it could have been on the way
            # No parser accepts an empty payload, so an oversized one is counted without being kept.
            kept = payload if len(payload) <= MAX_PAYLOAD_BYTES else b""
            self._messages.put_nowait((topic, kept, steady_time()))
