"""What is wrong with the hub itself, and when that deserves an alert."""

import math
import threading
from collections.abc import Sequence

from fusion_center.alerts.concerns import RULES
from fusion_center.alerts.notices import deliver_unstored
from fusion_center.alerts.targets import Target

UNLINKED_S = 3.0  # a broker that restarts is back sooner
WELL_S = 10.0  # a store that has worked for this long has recovered: on a full disk some writes succeed


class Ailments:
    """Times are by the steady clock."""

    def __init__(self, worker: str, targets: Sequence[Target], done: threading.Event) -> None:
        self._worker, self._targets, self._done = worker, targets, done
        self._unlinked_s = math.inf
        self._failure: str | None = None
        self._working_s = math.inf

    def store_failed(self, failure: str) -> None:
        """The store cannot take the alert, so people are told without it."""
        if self._failure is None:
            title = f"Lamella: {RULES['hub'].topic}"
            body = f"The hub {self._worker} judges nothing: {failure}. Gateways keep their decisions."
            for target in self._targets:
                told = target, title, body, self._done
                threading.Thread(target=deliver_unstored, args=told, daemon=True).start()
        self._failure, self._working_s = failure, math.inf

    def of(self, failure: str | None, unlinked: str | None, steady_s: float) -> dict[str, str]:
        """By part. The store's is given for a while after it has passed, so that it gets into the log."""
        self._unlinked_s = min(self._unlinked_s, steady_s) if unlinked else math.inf
        if not failure:
            self._working_s = min(self._working_s, steady_s)
        if steady_s - self._working_s > WELL_S:
            self._failure = None
        found = {"store": f"it has been without its store ({self._failure})"} if self._failure else {}
        if unlinked and steady_s - self._unlinked_s >= UNLINKED_S:
            found["broker"] = unlinked
        return found
