"""Sorts a batch of messages by sender. Who sent one is known from its topic alone."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgpack

from fusion_center.intake.inbox import Letter
from fusion_center.store import SetAside
from fusion_center.store.decisions import runs
from fusion_center.store.set_aside import Reason
from fusion_center.store.unread import Unread
from shared.protocol import topics
from shared.protocol.bulletins import BULLETINS, Bulletin, Receipt
from shared.protocol.decision import Message
from shared.protocol.messages import (
    MAX_OTHER_BYTES,
    VERSION,
    Ack,
    BadMessage,
    Delivery,
    RawWindow,
    Status,
    decode,
    encode,
)

KINDS: dict[str, type[Message]] = {"decision": Delivery, "status": Status, "window": RawWindow}
KINDS.update(BULLETINS.items())
NEWER = "the hub cannot read them, so upgrade it if the gateway is newer"


class Outgoing(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False


class Received(NamedTuple):
    gateway: str
    message: Message
    received_s: float
    payload: bytes


class Intake:
    """`knows(structure, gateway)` says who may speak. A stranger is not acknowledged, so loses nothing."""

    def __init__(self, letters: Sequence[Letter], knows: Callable[[str, str], bool], now_s: float) -> None:
        self.by_structure: dict[str, list[Received]] = defaultdict(list)
        self.rejects: dict[tuple[str, str, Reason], tuple[SetAside, bytes]] = {}
        self.unreadable: dict[tuple[str, str], str] = {}  # why a gateway's decisions cannot be read
        self.unread: dict[tuple[str, str, str, int], Unread] = {}  # those that are to be kept all the same
        self._handled: dict[tuple[str, str, str], set[int]] = defaultdict(set)
        self._tickets: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._now_s = now_s
        for topic, payload, waited_s in letters:
            structure, gateway, kind = (topic.split("/", 4) + [""] * 4)[2:5]
            if not knows(structure, gateway):
                self.set_aside("", "", "stranger", f"no bundle has the sender of {topic}", payload)
            elif kind not in KINDS:
                self.set_aside(structure, gateway, "malformed", f"unknown topic {topic}", payload)
            else:
                self._read(structure, gateway, KINDS[kind], payload, now_s - waited_s)

    def set_aside(self, structure: str, gateway: str, reason: Reason, detail: str, payload: bytes) -> None:
        before = self.rejects.get((structure, gateway, reason))
        entry = SetAside(
            structure, gateway, reason, 1 + (before[0].messages if before else 0), self._now_s, detail
        )
        self.rejects[structure, gateway, reason] = entry, payload

    def acknowledgements(self) -> Iterator[Outgoing]:
        """To be sent once the batch is committed. They cover repeats, and what was set aside."""
        for (structure, gateway, epoch), seqs in self._handled.items():
            ack = Ack(epoch=epoch, ranges=tuple(runs(seqs)))
            yield Outgoing(topics.down(structure, gateway, "ack"), encode(ack))
        for (structure, gateway), tickets in self._tickets.items():
            yield Outgoing(
                topics.down(structure, gateway, "receipt"), encode(Receipt(tickets=tuple(tickets)))
            )

    def _read(self, structure: str, gateway: str, kind: type[Message], payload: bytes, at_s: float) -> None:
        try:
            message = decode(kind, payload)
        except BadMessage as error:
            self.set_aside(structure, gateway, "malformed", str(error), payload)
            if kind is Delivery and (ack := _identity(payload)):
                # Unacknowledged, it would come again for ever, in a place that good ones need.
                key = structure, gateway, ack.epoch, ack.ranges[0][0]
                self._handled[key[:3]].add(key[3])
                self.unread[key] = Unread(*key, at_s, payload[: MAX_OTHER_BYTES + 1])
                self.unreadable[structure, gateway] = f"{NEWER} ({error})"
            elif kind is Delivery and _is_newer(payload):  # its gateway keeps it
                self.unreadable[structure, gateway] = NEWER
            return
        self.by_structure[structure].append(Received(gateway, message, at_s, payload))
        if isinstance(message, Delivery):
            self._handled[structure, gateway, message.epoch].add(message.seq)
        elif isinstance(message, Bulletin):
            self._tickets[structure, gateway].append(message.ticket)


def _start(payload: bytes) -> dict[Any, Any]:
    """The fields with which a bad message begins."""
    fields = {}
    unpacker = msgpack.Unpacker(max_buffer_size=4096)
    unpacker.feed(payload[:4096])
    with suppress(ValueError, TypeError, msgpack.UnpackException):
        for _ in range(unpacker.read_map_header()):
            key = unpacker.unpack()
            fields[key] = unpacker.unpack()
    return fields


def _is_newer(payload: bytes) -> bool:
    version = _start(payload).get("v")
    return isinstance(version, int) and version > VERSION


def _identity(payload: bytes) -> Ack | None:
    """A bad delivery's epoch and number, if its start holds them."""
    fields = _start(payload)
    with suppress(ValueError, KeyError):
        if type(fields["seq"]) is int:
            return Ack(epoch=fields["epoch"], ranges=((fields["seq"], fields["seq"]),))
    return None
