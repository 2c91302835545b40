"""Large messages between a gateway and the hub, sent in pieces.

MQTT's keep-alive cannot overtake a message, so one that takes minutes gets its link dropped, at every
attempt. Here one piece is on its way at a time, and the receiver's answer says where to go on. That leaves
room for other messages, and lets a transfer continue after a lost connection.
"""

import hashlib
import logging
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from shared.protocol import topics
from shared.protocol.messages import MAX_BYTES, BadMessage, Piece, decode, encode

log = logging.getLogger(__name__)

WHOLE_BYTES = 2**15  # a message up to this size goes in one: 5 s at 50 kbit/s
LEAST_BYTES, MOST_BYTES = 2**11, 2**16  # of one piece
PROMPT_S = 1.0  # pieces grow while they are answered within this, and shrink otherwise
ASK_S = 3.0  # an unanswered sender asks this often where to go on
OFFERS = 5  # a peer that answers none of so many is taken not to know pieces, and gets the message whole
PATIENCE = 100  # unanswered questions, after which a transfer that had begun is given up
MAX_HELD_BYTES = 2**27  # in each direction
LONGEST = max(MAX_BYTES.values())


def _digest(payload: bytes | bytearray) -> bytes:
    return hashlib.sha256(payload).digest()[:12]


@dataclass
class _Transfer:
    """The messages that wait on one topic, and how far the first has got."""

    waiting: deque[tuple[bytes, bytes]] = field(default_factory=deque)  # digest and payload
    piece_bytes: int = LEAST_BYTES
    turn: int = 0  # counts what is sent
    awaited: int = 0  # the turn of the last piece: answers to earlier turns are out of date
    sent_s: float = 0.0  # when that piece left
    ask_s: float = 0.0
    unanswered: int = 0
    begun: bool = False


class Pieces:
    """Both ends of a link's transfers. It has no clock and no socket: `publish` says whether it sent."""

    def __init__(self, publish: Callable[[str, bytes], bool]) -> None:
        self._publish = publish
        self._lock = threading.Lock()
        self._outgoing: dict[str, _Transfer] = {}
        self._incoming: dict[str, tuple[bytes, bytearray]] = {}  # the one heard of longest ago comes first

    def is_busy(self, topic: str) -> bool:
        return topic in self._outgoing

    def send(self, topic: str, payload: bytes, now_s: float) -> bool:
        """False if there is no room for it. A message that is already on its way is not sent twice."""
        digest = _digest(payload)
        with self._lock:
            transfer = self._outgoing.get(topic, _Transfer())
            if any(digest == other for other, _ in transfer.waiting):
                return True
            held = sum(len(other) for each in self._outgoing.values() for _, other in each.waiting)
            if held + len(payload) > MAX_HELD_BYTES or len(payload) > LONGEST:
                return False
            transfer.waiting.append((digest, payload))
            if topic not in self._outgoing:
                self._outgoing[topic] = transfer
                self._ask(topic, transfer, now_s)
        return True

    def remind(self, now_s: float) -> None:
        """Call it every second or so, while connected."""
        with self._lock:
            for topic, transfer in list(self._outgoing.items()):
                if now_s < transfer.ask_s:
                    continue
                if transfer.unanswered < (PATIENCE if transfer.begun else OFFERS):
                    self._ask(topic, transfer, now_s)
                    continue
                del self._outgoing[topic]
                for _, payload in () if transfer.begun else transfer.waiting:
                    self._publish(topic, payload)

    def hear(self, topic: str, payload: bytes, now_s: float) -> tuple[str, bytes] | None:
        """Takes what came on a `piece` topic. Gives the topic and payload of a message that it completes."""
        try:
            piece = decode(Piece, payload)
        except BadMessage as error:
            log.debug("skipped a bad piece on %s: %s", topic, error)
            return None
        with self._lock:
            if piece.size is not None:
                return self._receive(topics.beside(topic, piece.kind), piece, piece.size)
            self._go_on(topics.beside(topics.opposite(topic), piece.kind), piece, now_s)
        return None

    def _receive(self, topic: str, piece: Piece, size: int) -> tuple[str, bytes] | None:
        digest, held = self._incoming.pop(topic, (b"", bytearray()))
        if digest != piece.digest:
            held = bytearray()
        if piece.offset == len(held):
            held += piece.data
        answer = Piece(kind=piece.kind, digest=piece.digest, turn=piece.turn, offset=len(held))
        self._publish(topics.beside(topics.opposite(topic), "piece"), encode(answer))
        if len(held) >= size:
            return (topic, bytes(held)) if _digest(held) == piece.digest else None
        self._incoming[topic] = piece.digest, held
        while sum(len(each) + LEAST_BYTES for _, each in self._incoming.values()) > MAX_HELD_BYTES:
            del self._incoming[next(iter(self._incoming))]
        return None

    def _go_on(self, topic: str, answer: Piece, now_s: float) -> None:
        transfer = self._outgoing.get(topic)
        if transfer is None or answer.turn < transfer.awaited or answer.digest != transfer.waiting[0][0]:
            return
        factor = 2 if transfer.begun and now_s - transfer.sent_s < PROMPT_S else 0.5
        transfer.piece_bytes = min(max(int(factor * transfer.piece_bytes), LEAST_BYTES), MOST_BYTES)
        transfer.begun, transfer.unanswered, offset = True, 0, answer.offset
        if offset >= len(transfer.waiting[0][1]):
            transfer.waiting.popleft()
            offset = 0
        if transfer.waiting:
            self._say(topic, transfer, offset, transfer.piece_bytes, now_s)
            transfer.awaited, transfer.sent_s = transfer.turn, now_s
        else:
            del self._outgoing[topic]

    def _ask(self, topic: str, transfer: _Transfer, now_s: float) -> None:
        transfer.unanswered += 1
        self._say(topic, transfer, 0, 0, now_s)

    def _say(self, topic: str, transfer: _Transfer, offset: int, count: int, now_s: float) -> None:
        digest, payload = transfer.waiting[0]
        transfer.turn, transfer.ask_s = transfer.turn + 1, now_s + ASK_S
        piece = Piece(
            kind=topic.rpartition("/")[2],
            digest=digest,
            turn=transfer.turn,
            offset=offset,
            size=len(payload),
            data=payload[offset : offset + count],
        )
        self._publish(topics.beside(topic, "piece"), encode(piece))
