"""Recordings played as if they were sensors."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, model_validator

from edge_node.sources.folder import SETTLE_S, Bookmark, Folder
from edge_node.sources.source import WAIT_S, AnySourceSettings, Source
from shared.errors import InputError
from shared.protocol.link import LocalPath
from shared.signals.blocks import Block

DATED_S = 1e8  # times before 1973 count from the start of a recording


class ReplaySettings(AnySourceSettings):
    kind: Literal["replay"] = "replay"
    files: tuple[LocalPath, ...] = ()
    folder: LocalPath | None = None  # followed, after the files: whatever is dropped there, in name order
    speed: NonNegativeFloat = 1.0  # times real time; 0 is as fast as it can be read
    rate_hz: PositiveFloat | None = None
    default_rate_hz: PositiveFloat | None = None  # for files that state none
    default_channels: tuple[str, ...] = ()  # for files with as many columns, but no names for them

    @model_validator(mode="after")
    def _has_something(self) -> Self:
        if not self.files and not self.folder:
            raise ValueError("a replay needs `files` or a `folder`")
        return self

    def open(self) -> "Replay":
        return Replay(self)


class Replay(Source):
    replay = True

    def __init__(self, settings: ReplaySettings) -> None:
        for path in (*settings.files, *filter(None, [settings.folder])):
            if not path.exists():
                raise InputError(f"cannot replay {path}, which does not exist: check the name")
        self._settings = settings
        self._problems: tuple[str, ...] = ()
        self._end_s = -math.inf  # of all that has been played
        self._due_s = time.monotonic()
        self._next: Block | None = None
        self.folder = Folder(settings.folder) if settings.folder else None
        self._bookmark: Bookmark | None = None
        self._pieces = self._play()

    def resume(self, bookmark: Bookmark) -> None:
        """Before the first read: begin there, and not at the start."""
        self._bookmark, self._end_s = bookmark, bookmark.start_s

    @property
    def problems(self) -> tuple[str, ...]:
        return self._problems

    def read(self, wait_s: float = WAIT_S) -> list[Block]:
        if self._next is None:
            try:
                self._next = next(self._pieces)
            except StopIteration:
                self.ended = True
                return []
        if self.hurry:
            self._due_s = time.monotonic()
        early_s = self._due_s - time.monotonic() if self._next else SETTLE_S
        time.sleep(max(0.0, min(early_s, wait_s)))
        if self._next is None or early_s > wait_s:
            return []
        block, self._next = self._next, None
        return [block]

    def _play(self) -> Iterator[Block | None]:
        """Blocks, and None whenever the folder has nothing new."""
        for path in () if self._bookmark else self._settings.files:
            yield from self._paced(self._blocks(path))
        if self.folder:
            yield from self._follow(self.folder)

    def _follow(self, folder: Folder) -> Iterator[Block | None]:
        bookmark = self._bookmark
        begun = folder.resume(bookmark) if bookmark else None
        for dropped in folder.follow():
            if dropped is None:
                yield None
                self._due_s = time.monotonic()
                continue
            skipped = bookmark.skipped if bookmark and dropped == begun else 0
            begun = None
            try:
                yield from self._paced(_noted(self._blocks(dropped), folder, skipped))
            except (InputError, OSError) as error:
                self.bad_packets += 1
                self._problems = (f"skipped {dropped.name}: {error}",)

    def _blocks(self, path: Path) -> Iterator[Block]:
        from shared.recordings import open_recording  # a gateway with real sensors has no use for it

        recording = open_recording(path, self._settings.rate_hz, self._settings.default_rate_hz)
        names = self._settings.default_channels
        rename = not recording.named and len(names) == len(recording.names)
        shift_s = None
        for block in recording.blocks():
            if shift_s is None:
                shift_s = max(0.0, self._end_s - block.start_s) if block.start_s < DATED_S else 0.0
            self._end_s = max(self._end_s, block.end_s + shift_s)
            yield replace(
                block, channels=names if rename else block.channels, start_s=block.start_s + shift_s
            )

    def _paced(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Cut into pieces that each take a moment to play. Gaps take none."""
        speed = self._settings.speed
        if not speed:
            yield from blocks
            return
        played_s = -math.inf
        for block in blocks:
            step = math.ceil(min(WAIT_S * speed * block.rate_hz, len(block.samples) + 1))
            for first in range(0, len(block.samples), step):
                start_s = block.start_s + first / block.rate_hz
                piece = replace(block, samples=block.samples[first : first + step], start_s=start_s)
                self._due_s += max(0.0, piece.end_s - max(start_s, played_s)) / speed
                played_s = max(played_s, piece.end_s)
                yield piece


def _noted(blocks: Iterator[Block], folder: Folder, skipped: int) -> Iterator[Block]:
    """A file's blocks, from `skipped` samples after its start."""
    origin_s = None
    for block in blocks:
        folder.note(block)
        origin_s = block.start_s if origin_s is None else origin_s
        first = skipped and max(0, skipped - round((block.start_s - origin_s) * block.rate_hz))
        if first < len(block.samples):
            skipped = 0
            yield replace(block, samples=block.samples[first:], start_s=block.start_s + first / block.rate_hz)
