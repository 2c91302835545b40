"""Raw windows for an engineer to look at: the recent ones in memory, and those around a change on disk."""

import logging
import re
import shutil
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shared.protocol.decision import Decision
from shared.protocol.messages import BadMessage, RawWindow, decode, encode

log = logging.getLogger(__name__)

NAME = re.compile(r"(\d+)_(-?[\d.]+)\.window")  # serial and start time; the content carries the version
AROUND = 2  # windows saved on each side of a change
# A cause that was seen within this many windows is no news, so a flickering one cannot wear out the card.
QUIET_WINDOWS = 32
SPARE_BYTES = 50 * 10**6  # left free for the outbox and the system
MATCH_S = 0.5


class Saved(NamedTuple):
    serial: int  # the order of saving, which a wall clock cannot tell
    time_s: float
    size: int
    path: Path


class RawWindows:
    def __init__(self, folder: Path, recent_windows: int, budget_bytes: int) -> None:
        self._folder, self._budget_bytes = folder, budget_bytes
        self._recent: deque[RawWindow] = deque(maxlen=recent_windows)
        self._unsaved: deque[RawWindow] = deque(maxlen=AROUND + 1)
        self._causes: deque[set[object]] = deque(maxlen=QUIET_WINDOWS)
        self._still_to_save = 0
        self.problem: str | None = None
        self._saved = sorted(
            Saved(int(match[1]), float(match[2]), path.stat().st_size, path)
            for path in folder.glob("*.window")
            if (match := NAME.fullmatch(path.name))
        )

    def saved_times(self, newest: int) -> tuple[float, ...]:
        return tuple(saved.time_s for saved in self._saved[-newest:])

    def add(self, window: RawWindow, decision: Decision) -> None:
        self._recent.append(window)
        self._unsaved.append(window)
        causes: set[object] = {*decision.faults, *(["novel"] if (decision.novelty or 0) > 1 else [])}
        if causes.difference(*self._causes):
            self._still_to_save = AROUND + 1
        self._causes.append(causes)
        if self._still_to_save:
            self._still_to_save -= 1
            while self._unsaved:
                self._save(self._unsaved.popleft())

    def find(self, time_s: float) -> RawWindow | None:
        """The window that began nearest to this time, if it is near enough to be the one meant."""
        kept: list[RawWindow | Saved] = [*reversed(self._recent), *reversed(self._saved)]
        nearest = min(kept, key=lambda window: abs(window.time_s - time_s), default=None)
        if nearest is None or abs(nearest.time_s - time_s) > MATCH_S:
            return None
        with suppress(OSError, BadMessage):
            return nearest if isinstance(nearest, RawWindow) else decode(RawWindow, nearest.path.read_bytes())
        return None

    def _save(self, window: RawWindow) -> None:
        data = encode(window)
        if len(data) > self._budget_bytes:
            return
        serial = self._saved[-1].serial + 1 if self._saved else 0
        path = self._folder / f"{serial:06}_{window.time_s:f}.window"
        try:
            self._folder.mkdir(exist_ok=True)
            excess = sum(saved.size for saved in self._saved) + len(data) - self._budget_bytes
            while excess > 0:
                excess -= self._saved[0].size
                self._saved.pop(0).path.unlink(missing_ok=True)
            if shutil.disk_usage(self._folder).free < SPARE_BYTES + len(data):
                raise OSError("the disk is nearly full")
            path.with_name("unfinished").write_bytes(data)
            path.with_name("unfinished").replace(path)
        except OSError as error:
            if self.problem is None:
                self.problem = f"cannot save raw windows in {self._folder}: {error}"
                log.warning("%s", self.problem)
        else:
            self._saved.append(Saved(serial, window.time_s, len(data), path))
            self.problem = None
