"""Bulletins of one kind on disk, a file each, from when they are made until the hub's receipt."""

import logging
import re
import secrets
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgpack

from edge_node import clock
from edge_node.delivery.journal import Journal
from shared.protocol.bulletins import Bulletin
from shared.protocol.messages import decode, encode

log = logging.getLogger(__name__)

NAME = re.compile(r"(\d+)_(-?[\d.]+)_([\d.]+)_\w+\.v1")  # serial, start, worth, and the format's version
PAGE_BYTES = 4096  # the least that a file takes of the disk
SPARE_BYTES = 16 * 2**20  # left free for the outbox
MEMORY_BYTES = 8 * 2**20  # held in memory while the disk refuses
FIRST_WAIT_S, LONGEST_WAIT_S = 2.0, 60.0


@dataclass(frozen=True)
class _Spooled:
    serial: int
    start_s: float
    worth: float
    journal: Journal

    @property
    def ticket(self) -> str:
        return self.journal.path.name


class Spool:
    """It sends one at a time: the worthiest, and of equals the oldest. Past its budget the least go."""

    def __init__(self, folder: Path, kind: type[Bulletin], budget_bytes: float) -> None:
        self._folder, self._kind, self._budget_bytes = folder, kind, budget_bytes
        self.waiting = [
            _Spooled(int(match[1]), float(match[2]), float(match[3]), Journal(path))
            for path in folder.glob("*.v1")
            if (match := NAME.fullmatch(path.name))
        ]
        self.problem: str | None = None
        self.hurry()

    def hurry(self) -> None:
        """Whatever was on its way is gone, or no longer matters most."""
        self._due_s, self._wait_s = 0.0, FIRST_WAIT_S

    def add(self, bulletin: Bulletin, worth: float = 0.0) -> None:
        """It takes the place of an earlier one with the same start, once it is safe itself."""
        serial = max((each.serial for each in self.waiting), default=0) + 1
        name = f"{serial:06}_{bulletin.start_s:.3f}_{worth:.4f}_{secrets.token_hex(4)}.v1"
        new = _Spooled(serial, round(bulletin.start_s, 3), worth, Journal(self._folder / name))
        born_s = clock.uptime_s() - (bulletin.age_s or 0)
        new.journal.append(msgpack.packb((clock.BOOT, born_s, encode(bulletin))))
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if (
                new.journal.size > PAGE_BYTES
                and shutil.disk_usage(self._folder).free < SPARE_BYTES + new.journal.size
            ):
                raise OSError("the disk is nearly full")
            new.journal.flush()
            self.problem = None
        except OSError as error:
            self._report(f"cannot write to {self._folder} ({error}): what it should hold waits in memory")
        self.remove([each.ticket for each in self.waiting if each.start_s == new.start_s])
        self.waiting.append(new)
        self._keep_to_budget()
        if self._next() is new:
            self.hurry()

    def send(self, now_s: float, publish: Callable[[bytes], bool]) -> None:
        """`now_s` is `clock.uptime_s()`. The next goes once this has its receipt."""
        if now_s < self._due_s or not (spooled := self._next()):
            return
        try:
            boot, born_s, payload = msgpack.unpackb(spooled.journal.read(0) or b"")
            bulletin = decode(self._kind, payload)
        except (ValueError, TypeError):
            self._report(f"{spooled.journal.path} was damaged, and is lost")
            self.remove([spooled.ticket])
            return
        age_s = max(now_s - born_s, 0.0) if boot == clock.BOOT and bulletin.age_s is not None else None
        if publish(encode(bulletin.model_copy(update={"ticket": spooled.ticket, "age_s": age_s}))):
            self._due_s, self._wait_s = now_s + self._wait_s, min(2 * self._wait_s, LONGEST_WAIT_S)

    def remove(self, tickets: Collection[str]) -> None:
        for spooled in [each for each in self.waiting if each.ticket in tickets]:
            self.waiting.remove(spooled)
            self.hurry()
            with suppress(OSError):  # then it is sent again after a restart, and the hub knows the repeat
                spooled.journal.path.unlink()

    def _next(self) -> _Spooled | None:
        return max(self.waiting, key=lambda each: (each.worth, -each.serial), default=None)

    def _keep_to_budget(self) -> None:
        for spooled in sorted(self.waiting, key=lambda each: (each.worth, each.serial)):
            if sum(max(each.journal.size, PAGE_BYTES) for each in self.waiting) <= self._budget_bytes and (
                sum(len(each.journal.unwritten) for each in self.waiting) <= MEMORY_BYTES
            ):
                return
            self._report(f"{self._folder} is full: dropped the least of what the hub has yet to get")
            self.remove([spooled.ticket])

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
