"""The messages between gateways and the hub, in msgpack. `topics` says where each one goes."""

from collections.abc import Callable, Sized
from typing import Annotated, TypeVar

import msgpack
from pydantic import Field, ValidationError

from shared.protocol.bulletins import EventSamples
from shared.protocol.decision import Decision, Label, Message

VERSION = 1
HEARTBEAT_S = 120.0  # a connected gateway sends its Status at least this often
MAX_ITEMS = 4096  # in one list or map, and four times this in a whole message
MAX_PROBLEM = 500  # characters

Epoch = Annotated[str, Field(pattern=r"^[!-~]{1,200}$")]
Count = Annotated[int, Field(ge=0, lt=2**63)]


class Delivery(Message):
    """A decision on its way up. (gateway, epoch, seq) identifies it, however often it is sent."""

    epoch: Epoch  # drawn anew at each start of a gateway; for a replay, a digest of what is replayed
    seq: Count  # from 0 in each epoch
    decision: Decision
    # Seconds from the window's start to this sending, by a clock that cannot jump; None if the gateway has
    # rebooted since. For a replay, seconds since the decision was made.
    age_s: float | None = Field(ge=0)
    replay: bool = False  # decision.time_s is a recording's time, and says nothing of the gateway's clock


class Ack(Message):
    """The hub has committed these decisions, or set them aside for good."""

    epoch: Epoch
    ranges: tuple[tuple[Count, Count], ...]  # first and last seq, both included


class Status(Message):
    """A gateway's heartbeat."""

    clock_s: float  # its wall clock
    model: Label  # Bundle.version in use
    edition: Label | None = None  # Bundle.edition in use, if that is not the version
    backlog: Count = 0  # decisions not yet acknowledged
    dropped: Count = 0  # decisions that the outbox gave up, in all
    commissioning: bool = False
    problems: tuple[str, ...] = ()  # in words: a full disk, a lost device, what was dropped
    refused_model: Label | None = None  # the last bundle that failed its checks or its trial
    saved_windows: tuple[float, ...] = ()  # start times of the newest raw windows that can be asked for
    certificate_expires_s: float | None = None


class Command(Message):
    """The hub's orders. They state what should hold, so repeating one does no harm.

    One with no order at all asks for a Status.
    """

    commissioning: bool | None = None  # whether decisions should carry their `sample`
    bundle: bytes | None = None  # Bundle.pack(gateway): verify it, try it, and switch to it
    model: Label | None = None  # that bundle's edition, by which a refusal names it even if it is unreadable
    send_window: float | None = None  # send the raw window that began at this time


class RawWindow(Message):
    """The answer to `Command.send_window`. `samples` is empty if the gateway no longer has it."""

    time_s: float
    rate_hz: float = Field(gt=0)
    channels: tuple[Label, ...]
    samples: bytes  # (channels, samples), little-endian float32


class Piece(Message):
    """A part of a large message, or with no `size` the receiver's answer. Only the link sees these."""

    kind: str = Field(pattern=r"^[a-z]{1,30}$")  # the last level of the message's own topic
    digest: bytes = Field(max_length=32)  # of the whole message
    turn: Count  # the sender's count, which the answer repeats
    offset: Count = 0  # where `data` belongs; in an answer, how many bytes the receiver has
    size: int | None = Field(None, gt=0, le=2**26)  # of the whole message
    data: bytes = b""  # none, to ask where to go on


class BadMessage(ValueError):
    """A payload that is malformed, oversized, non-finite or of an unknown version."""


M = TypeVar("M", bound=Message)
S = TypeVar("S", bound=Sized)

MAX_BYTES: dict[type[Message], int] = {
    Status: 2**16,
    Ack: 2**17,
    Command: 2**26,
    RawWindow: 2**26,
    EventSamples: 2**25,
}
MAX_OTHER_BYTES = 2**22  # a decision is under 1 kB, but may carry a sample of many channels


def encode(message: Message) -> bytes:
    payload: bytes = msgpack.packb({"v": VERSION, **message.model_dump(exclude_defaults=True)})
    return payload


def decode(kind: type[M], payload: bytes) -> M:
    limit = MAX_BYTES.get(kind, MAX_OTHER_BYTES)
    try:
        if len(payload) > limit:
            raise ValueError(f"{len(payload)} bytes, where the limit is {limit}")
        count = _item_counter() if len(payload) > 4 * MAX_ITEMS else None  # an item takes a byte at least
        fields = msgpack.unpackb(
            payload,
            use_list=False,
            max_array_len=MAX_ITEMS,
            max_map_len=MAX_ITEMS,
            max_ext_len=0,
            list_hook=count,
            object_hook=count,
        )
        if not isinstance(fields, dict) or fields.pop("v", None) != VERSION:
            raise ValueError("unknown version")
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise BadMessage(f"{first['loc']!r:.100}: {first['msg']}") from None
    except (ValueError, TypeError) as error:
        raise BadMessage(str(error)[:200] or "not msgpack, or nested too deeply") from None


def _item_counter() -> Callable[[S], S]:
    """Stops a payload of countless tiny lists before it has swollen to 60 times its size in memory."""
    items = 0

    def count(container: S) -> S:
        nonlocal items
        items += 1 + len(container)
        if items > 4 * MAX_ITEMS:
            raise ValueError("too many items")
        return container

    return count
