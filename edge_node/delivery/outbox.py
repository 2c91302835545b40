"""Decisions on disk, from when they are made until the hub has acknowledged them.

Each decision costs the SD card one append. Acknowledgements are noted along with the next append, since
forgetting one only means a repeat, which the hub ignores. A segment is deleted once nothing in it waits.
"""

import errno
import logging
import os
import re
import secrets
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgpack

from edge_node import clock
from edge_node.delivery.journal import Journal
from shared.protocol.decision import Decision
from shared.protocol.messages import Delivery, decode, encode

log = logging.getLogger(__name__)

SUFFIX = ".v1"  # the format's version
SEGMENT_NAME = re.compile(rf"(\d+)-(\w+)-(\d+){re.escape(SUFFIX)}")  # serial, epoch, first seq
SEGMENT_DECISIONS = 256
RESERVE_BYTES = 4 * 2**20  # held back on the disk, and given up bit by bit when it is full
MEMORY_BYTES = 8 * 2**20  # held in memory when even that is gone
REPORT_S = 86400.0  # for how long a past loss is reported in words

Key = tuple[str, int]  # epoch and seq


class Record(NamedTuple):
    """The segment's state at the time of writing, and its newest decision unless this is just a note."""

    made: int
    waiting: bytes
    dropped: int
    decision: bytes = b""
    boot: str = ""
    born_s: float = 0.0  # clock.uptime_s() at age 0
    replay: bool = False


class Segment:
    """A run of consecutive decisions in one file."""

    def __init__(self, path: Path) -> None:
        serial, self.epoch, first = path.stem.split("-")
        self.serial, self.first = int(serial), int(first)
        self.journal = Journal(path)
        self.offsets = array("q")  # of each decision's record; -1 if it is lost
        self.waiting = 0  # one bit for each decision
        self.changed = False  # since its last record

    def write(self, dropped: int, *decision: bytes | str | float | bool) -> int:
        self.changed = False
        waiting = self.waiting.to_bytes((self.waiting.bit_length() + 7) // 8)
        made = len(self.offsets)
        return self.journal.append(msgpack.packb((made, waiting, dropped, *decision)))

    def settle(self, bits: int) -> int:
        """Stop waiting for these. Returns how many were waiting."""
        bits &= self.waiting
        self.waiting ^= bits
        self.changed |= bool(bits)
        return bits.bit_count()

    def load(self) -> tuple[int, int]:
        """Read what is sound. Returns the drops that it had noted, and how many decisions it has lost."""
        dropped = end = 0
        for start, end, body in self.journal.scan():  # noqa: B007 (the last `end` is used below)
            record = Record(*msgpack.unpackb(body))
            self.offsets.extend([-1] * (record.made - len(self.offsets)))
            if record.decision:
                self.offsets[record.made - 1] = start
            self.waiting, dropped = int.from_bytes(record.waiting), record.dropped
        lost = self.settle(sum(1 << index for index, offset in enumerate(self.offsets) if offset < 0))
        if unreadable := self.journal.size - end:  # at the end, where no later record says what it held
            lost += max(1, round(unreadable * len(self.offsets) / end) if end else 1)
            self.changed = True
        return dropped, lost


class Outbox:
    """Holds up to `limit` decisions, and drops the oldest past that. Only one may use a folder at a time."""

    def __init__(self, folder: Path, limit: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._limit = folder, limit
        self._segments: list[Segment] = []  # oldest first
        self._current: Segment | None = None
        self._problems: dict[str, tuple[str, float]] = {}  # by subject: the words, and until when
        self._past_limit: tuple[int, float] | None = None  # how many, and since which window
        self.dropped = 0
        # With a new epoch at each start, no damage, reinstall or restored SD card can reuse an identity.
        self.epoch, self.made = secrets.token_hex(6), 0
        self._load()
        self.backlog = sum(segment.waiting.bit_count() for segment in self._segments)
        self._reserve = folder / "reserve"
        self._hold_reserve()

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(words for words, until_s in self._problems.values() if clock.uptime_s() < until_s)

    def resume(self, epoch: str) -> None:
        """Number the decisions in this epoch, going on from the `made` that it already has."""
        self.epoch, self._current = epoch, None
        self.made = max((s.first + len(s.offsets) for s in self._segments if s.epoch == epoch), default=0)

    def add(self, decision: Decision, age_s: float = 0.0, replay: bool = False) -> None:
        segment = self._current
        if segment is None or len(segment.offsets) == SEGMENT_DECISIONS:
            serial = self._segments[-1].serial + 1 if self._segments else 0
            segment = self._current = Segment(self._folder / f"{serial:06}-{self.epoch}-{self.made}{SUFFIX}")
            self._segments.append(segment)
        segment.waiting |= 1 << len(segment.offsets)
        segment.offsets.append(-1)
        self.made += 1
        self.backlog += 1
        while self.backlog > self._limit:
            self._drop_oldest()
        born_s = clock.uptime_s() - age_s
        segment.offsets[-1] = segment.write(self.dropped, encode(decision), clock.BOOT, born_s, replay)
        self.flush()

    def newest_first(self) -> Iterator[Key]:
        for segment in reversed(self._segments):
            waiting = segment.waiting
            while waiting:
                index = waiting.bit_length() - 1
                waiting ^= 1 << index
                yield segment.epoch, segment.first + index

    def delivery(self, key: Key) -> Delivery | None:
        """The decision, with its present age. None if the disk has lost it, which counts as a drop."""
        epoch, seq = key
        segment = next(
            s for s in reversed(self._segments) if s.epoch == epoch and 0 <= seq - s.first < len(s.offsets)
        )
        body = segment.journal.read(segment.offsets[seq - segment.first])
        if body is None:
            self._drop(segment, 1 << (seq - segment.first))
            self._report("damage", f"decisions were lost in the damaged file {segment.journal.path}")
            return None
        record = Record(*msgpack.unpackb(body))
        age_s = max(0.0, clock.uptime_s() - record.born_s) if record.boot == clock.BOOT else None
        decision = decode(Decision, record.decision)
        return Delivery(epoch=epoch, seq=seq, decision=decision, age_s=age_s, replay=record.replay)

    def acknowledge(self, epoch: str, ranges: Iterable[tuple[int, int]]) -> None:
        segments = [segment for segment in self._segments if segment.epoch == epoch]
        for first, last in ranges:
            for segment in segments:
                low, high = max(first - segment.first, 0), min(last - segment.first + 1, len(segment.offsets))
                if low < high:
                    self.backlog -= segment.settle((1 << high) - (1 << low))
        self._prune()

    def flush(self) -> None:
        """Bring the disk up to date. If it refuses, decisions wait in memory and are sent all the same."""
        try:
            for segment in reversed(self._segments):
                if segment.changed and not segment.journal.unwritten:
                    segment.write(self.dropped)
                self._write(segment.journal)
        except OSError as error:
            self._report(
                "disk", f"cannot write to {self._folder} ({error.strerror}): decisions wait in memory"
            )
            unwritten = [segment for segment in self._segments if segment.journal.unwritten]
            if len(unwritten) > 1 and sum(len(s.journal.unwritten) for s in unwritten) > MEMORY_BYTES:
                self._drop(unwritten[0], unwritten[0].waiting)
                self._report("memory", "dropped the oldest decisions that the disk would not take")
        else:
            self._problems.pop("disk", None)
            if "reserve" in self._problems:
                self._hold_reserve()
        self._prune()

    def forget(self) -> None:
        """Forget how far a finished replay got, so that it can be played again, to another hub perhaps."""
        self._current = None
        self._prune(keep_newest=False)
        with suppress(OSError):
            self._reserve.unlink()

    def _load(self) -> None:
        lost = 0
        for path in sorted(self._folder.glob("*.v*")):
            try:
                if not SEGMENT_NAME.fullmatch(path.name):
                    raise ValueError("another version of Lamella wrote it")
                segment = Segment(path)
                noted, missing = segment.load()
            except (OSError, ValueError, TypeError) as error:
                self._report("unreadable", f"left {path} alone: {error}")
                continue
            self._segments.append(segment)
            self.dropped, lost = max(self.dropped, noted), lost + missing
        self._segments.sort(key=lambda segment: segment.serial)
        if lost:
            self.dropped += lost
            self._segments[-1].changed = True
            self._report(
                "damage", f"the outbox was damaged: about {lost} decisions were lost, the rest saved"
            )

    def _drop(self, segment: Segment, bits: int) -> None:
        count = segment.settle(bits)
        self.backlog -= count
        self.dropped += count
        self._segments[-1].changed = True

    def _drop_oldest(self) -> None:
        segment = next(segment for segment in self._segments if segment.waiting)
        bit = segment.waiting & -segment.waiting
        if delivery := self.delivery((segment.epoch, segment.first + bit.bit_length() - 1)):
            self._drop(segment, bit)
            count, since_s = self._past_limit or (0, delivery.decision.time_s)
            self._past_limit = count + 1, since_s
            span = f"from {clock.date(since_s)} to {clock.date(delivery.decision.time_s)}"
            self._report("limit", f"the outbox was full: dropped its {count + 1} oldest decisions, {span}")

    def _prune(self, keep_newest: bool = True) -> None:
        """The newest segment on the disk stays, as it remembers the drops and how far a replay has got."""
        on_disk = [segment for segment in self._segments if not segment.journal.unwritten]
        keep = [self._current, *(on_disk[-1:] if keep_newest else ())]
        for segment in [s for s in self._segments if not s.waiting and s not in keep]:
            self._segments.remove(segment)
            with suppress(OSError):
                segment.journal.path.unlink()

    def _write(self, journal: Journal) -> None:
        while True:
            try:
                return journal.flush()
            except OSError as error:
                left = self._reserve.stat().st_size if self._reserve.exists() else 0
                if error.errno != errno.ENOSPC or not left:
                    raise
            # A page at a time, since whatever filled the disk would take any more.
            os.truncate(self._reserve, max(0, left - 4096))
            self._report("reserve", f"the disk of {self._folder} is full: the outbox is using up its reserve")

    def _hold_reserve(self) -> None:
        with suppress(OSError, AttributeError):  # macOS cannot allocate without writing
            disk = os.statvfs(self._folder)
            if disk.f_bavail * disk.f_frsize > 2 * RESERVE_BYTES:
                with self._reserve.open("ab") as file:
                    os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
                self._problems.pop("reserve", None)

    def _report(self, subject: str, problem: str) -> None:
        if subject not in self._problems:
            log.warning("%s", problem)
        self._problems[subject] = problem, clock.uptime_s() + REPORT_S
