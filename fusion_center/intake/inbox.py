"""Messages between the network thread and the hub's loop.

Dropping one is always safe: a gateway repeats whatever has not been acknowledged.
"""

import threading
import time
from collections import deque
from typing import NamedTuple

from shared.protocol.messages import MAX_BYTES

MAX_MESSAGES = 20_000
MAX_HELD_BYTES = 2**27
LONGEST = max(MAX_BYTES.values())
PAUSE_S = 60.0


class Letter(NamedTuple):
    topic: str
    payload: bytes
    waited_s: float = 0.0  # in the inbox


class Inbox:
    def __init__(self) -> None:
        self._letters: deque[tuple[str, bytes, float]] = deque()
        self._bytes_in = self._bytes_out = 0  # each has one writer, so neither needs a lock
        self._filled = threading.Event()
        self._taken_s = time.time()
        self._deaf_until_s = 0.0

    def put(self, topic: str, payload: bytes) -> None:
        payload = payload[: LONGEST + 1]  # enough to be refused for its size
        size = len(topic) + len(payload)
        if len(self._letters) < MAX_MESSAGES and self._bytes_in - self._bytes_out + size <= MAX_HELD_BYTES:
            self._bytes_in += size
            self._letters.append((topic, payload, time.monotonic()))
            if not self._filled.is_set():
                self._filled.set()

    def take(self, limit: int, wait_s: float) -> list[Letter]:
        self._filled.clear()
        if not self._letters:
            self._filled.wait(wait_s)
        taken = [self._letters.popleft() for _ in range(min(limit, len(self._letters)))]
        self._bytes_out += sum(len(topic) + len(payload) for topic, payload, _ in taken)
        steady_s, before_s, self._taken_s = time.monotonic(), self._taken_s, time.time()
        if self._taken_s - before_s > PAUSE_S:
            # This process was suspended. What lay in its socket meanwhile is older than it says.
            self._deaf_until_s = steady_s + 1
        return [
            Letter(t, payload, steady_s - at_s) for t, payload, at_s in taken if at_s > self._deaf_until_s
        ]
