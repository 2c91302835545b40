"""A replay that is started again goes on where it stopped, and no window of it is counted twice.

A decision's identity comes from what was played, so it survives even a lost outbox. A list of files is one
epoch. In a followed folder each file has its own, since files come and go there.
"""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from edge_node.delivery.journal import sync
from edge_node.delivery.outbox import Outbox
from edge_node.sources.folder import Bookmark
from edge_node.sources.replay import Replay
from shared.signals.blocks import Window

log = logging.getLogger(__name__)


class _Saved(BaseModel):
    version: Literal[1] = 1
    recording: str
    windows: int  # before the bookmark
    bookmark: Bookmark


class Resumption:
    """`recording` names what the replay plays, and `model` what decides it."""

    def __init__(self, replay: Replay, recording: str, model: str, outbox: Outbox, file: Path) -> None:
        self._replay, self._recording, self._model = replay, recording, model
        self._outbox, self._file = outbox, file
        self._begun = False
        self._to_skip = 0
        self.windows = 0  # with those from before a restart
        with suppress(OSError, ValidationError):  # then all is played again, and the hub knows the repeats
            saved = _Saved.model_validate_json(file.read_bytes())
            if saved.recording == recording:
                self.windows = saved.windows
                replay.resume(saved.bookmark)

    def was_decided(self, window: Window) -> bool:
        """Ask it of every window, in turn."""
        if bookmark := self._replay.folder and self._replay.folder.bookmark(window.start_s):
            self._save(bookmark)
            self._begin(ascii((self._model, bookmark.identity)).encode())
        elif not self._begun:
            name = ascii((self._recording + self._model, window.start_s))
            self._begin(name.encode() + window.samples.tobytes())
        self.windows += 1
        decided = self._to_skip > 0
        self._to_skip -= decided
        self._replay.hurry = self._to_skip > 0
        return decided

    def forget(self) -> None:
        with suppress(OSError):
            self._file.unlink()

    def _begin(self, identity: bytes) -> None:
        self._outbox.resume(hashlib.sha256(identity).hexdigest()[:16])
        self._begun, self._to_skip = True, self._outbox.made

    def _save(self, bookmark: Bookmark) -> None:
        saved = _Saved(recording=self._recording, windows=self.windows, bookmark=bookmark)
        draft = self._file.with_suffix(".part")
        try:
            draft.write_text(saved.model_dump_json())
            sync(draft)
            draft.replace(self._file)
        except (OSError, ValueError) as error:
            log.warning("cannot note how far the replay has got in %s: %s", self._file, error)
