"""A folder into which recordings are dropped, and how far it has been played."""

import hashlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from shared.signals.blocks import Block

END = "END"  # a file of this name says that no more recordings will come
UNFINISHED = (".part", ".tmp")
SETTLE_S = 0.1

Stamp = tuple[int, int]  # a file's size and when it was changed, by which another of the same name shows


class Bookmark(BaseModel):
    """Where the first window that begins in a file does so."""

    done: dict[str, Stamp]  # the files that were played before it
    opened: dict[str, Stamp]  # that file, and those that had followed it by then
    start_s: float  # the file's first sample
    skipped: int  # its samples that belong to earlier windows
    content: str

    @property
    def identity(self) -> str:
        """The same wherever the same file is cut into the same windows."""
        return ascii((next(iter(self.opened)), self.content, self.skipped))


@dataclass
class _Opened:
    path: Path
    stamp: Stamp
    content: str = ""
    first: Block | None = None
    end_s: float = 0.0
    marked: bool = False

    def holds(self, time_s: float) -> bool:
        return self.first is not None and self.first.start_s <= time_s + 0.5 / self.first.rate_hz < self.end_s


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._done: dict[str, Stamp] = {}
        self._opened: list[_Opened] = []  # those that a window may yet begin in
        self._first: list[str] = []  # to be played before any other

    def resume(self, bookmark: Bookmark) -> Path | None:
        """Leave out what was played. Returns the bookmark's own file, unless that has gone or changed."""
        self._done = {name: stamp for name, stamp in bookmark.done.items() if self._stamp(name) == stamp}
        self._first = [name for name, stamp in bookmark.opened.items() if self._stamp(name) == stamp]
        own = next(iter(bookmark.opened))
        return self._path / own if own in self._first else None

    def follow(self) -> Iterator[Path | None]:
        """Each new file once it has stopped growing, and None while there is none."""
        played = set(self._done)
        while True:
            ending = (self._path / END).exists()  # asked first, so that whatever came before it is listed
            present = {path.name for path in self._path.iterdir() if _is_recording(path)}
            played &= present
            self._done = {name: stamp for name, stamp in self._done.items() if name in present}
            if ending and played == present:
                return
            ready = list(dict.fromkeys([*self._first, *sorted(present - played, key=_counting_order)]))
            self._first = []
            for name in ready:
                while 0 <= time.time() - self._stamp(name)[1] / 1e9 < SETTLE_S:
                    yield None
                played.add(name)
                self._opened.append(_Opened(self._path / name, self._stamp(name)))
                yield self._path / name
            if not ready:
                yield None

    def note(self, block: Block) -> None:
        """A block of the latest file, as it is dated in the replay."""
        file = self._opened[-1]
        if file.first is None:
            with file.path.open("rb") as content:
                file.content = hashlib.file_digest(content, "sha256").hexdigest()
            file.first = Block((), block.samples[:0].copy(), block.rate_hz, block.start_s)
        file.end_s = max(file.end_s, block.end_s)

    def bookmark(self, start_s: float) -> Bookmark | None:
        """For a window that begins then, if it is the first to begin in its file."""
        at = max((at for at, file in enumerate(self._opened) if file.holds(start_s)), default=None)
        if at is None or (file := self._opened[at]).marked or file.first is None:
            return None
        file.marked = True
        self._done |= {earlier.path.name: earlier.stamp for earlier in self._opened[:at]}
        del self._opened[:at]
        return Bookmark(
            done=self._done,
            opened={each.path.name: each.stamp for each in self._opened},
            start_s=file.first.start_s,
            skipped=round((start_s - file.first.start_s) * file.first.rate_hz),
            content=file.content,
        )

    def _stamp(self, name: str) -> Stamp:
        try:
            status = (self._path / name).stat()
        except OSError:
            return 0, 0
        return status.st_size, status.st_mtime_ns


def _is_recording(path: Path) -> bool:
    return path.name != END and not path.name.startswith(".") and path.suffix not in UNFINISHED


def _counting_order(name: str) -> list[str | int]:
    """run9 comes before run10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
