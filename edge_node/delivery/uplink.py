"""Empties the outbox: sends, waits for the hub's acknowledgement, and sends again if none comes."""

from collections import deque
from collections.abc import Callable

from edge_node.delivery.outbox import Key, Outbox
from shared.protocol.messages import Ack, encode

MAX_IN_FLIGHT = 128
MAX_BACKLOG_IN_FLIGHT = 120  # the other places are kept for new decisions
MIN_IN_FLIGHT = 4
PROMPT_S = 1.0  # slower answers mean a queue, in which a new decision would wait behind old ones
MIN_TIMEOUT_S, MAX_TIMEOUT_S = 2.0, 30.0


class Uplink:
    """Has no clock and no socket: `now_s` is any steady time, and `publish` says whether it sent."""

    def __init__(self, outbox: Outbox, publish: Callable[[bytes], bool]) -> None:
        self._outbox, self._publish = outbox, publish
        self._in_flight: dict[Key, float] = {}  # when each was sent, earliest first
        self._timed_out: deque[Key] = deque(maxlen=MAX_IN_FLIGHT)
        self.restart()

    def restart(self) -> None:
        """The link or the hub is new, so whatever was on its way is gone."""
        self._in_flight.clear()
        self._places, self._timeout_s = MIN_IN_FLIGHT, MIN_TIMEOUT_S

    def send(self, now_s: float, new: int = 0) -> None:
        """Fill the free places, newest first. The `new` decisions just made need not wait for one."""
        if now_s - next(iter(self._in_flight.values()), now_s) > self._timeout_s:
            self._timed_out.extend(self._in_flight)
            self._in_flight.clear()
            # To a hub that is down, one decision now and then is all that is worth paying for.
            self._places, self._timeout_s = 1, min(2 * self._timeout_s, MAX_TIMEOUT_S)
        places = min(max(self._places, len(self._in_flight) + new), MAX_IN_FLIGHT)
        for key in self._outbox.newest_first():
            if len(self._in_flight) >= places:
                return
            if key not in self._in_flight and (delivery := self._outbox.delivery(key)):
                if not self._publish(encode(delivery)):
                    return
                self._in_flight[key] = now_s

    def acknowledge(self, ack: Ack, now_s: float) -> None:
        self._outbox.acknowledge(ack.epoch, ack.ranges)
        waits_s = {
            (epoch, seq): now_s - self._in_flight.pop((epoch, seq))
            for epoch, seq in list(self._in_flight)
            if epoch == ack.epoch and any(first <= seq <= last for first, last in ack.ranges)
        }
        if not waits_s:
            return
        self._places += sum(1 if wait_s < PROMPT_S else -1 for wait_s in waits_s.values())
        self._places = min(max(self._places, MIN_IN_FLIGHT), MAX_BACKLOG_IN_FLIGHT)
        # For one that was sent twice, nobody knows which sending this answers.
        if sent_once := waits_s.keys() - self._timed_out:
            longest_s = max(waits_s[key] for key in sent_once)
            self._timeout_s = min(max(3 * longest_s, MIN_TIMEOUT_S), MAX_TIMEOUT_S)
