"""Raw windows asked of gateways. Their times are the gateway's own, as in `Status.saved_windows`."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, and_, delete, select, update

from fusion_center.store.schema import Queries, gateways, raw_windows
from shared.errors import InputError
from shared.protocol.messages import RawWindow

SAME_S = 0.5  # a gateway takes times this close for the same window
_ = raw_windows.c
_REQUESTS = select(_.structure, _.gateway, _.time_s, _.requested_s, _.state)


class Request(NamedTuple):
    structure: str
    gateway: str
    time_s: float
    requested_s: float  # or when it was offered
    state: Literal["offered", "asked", "received", "gone"]  # gone: the gateway no longer had it


def _at(structure: str, gateway: str, time_s: float) -> ColumnElement[bool]:
    near = _.time_s.between(time_s - SAME_S, time_s + SAME_S)
    return and_(_.structure == structure, _.gateway == gateway, near)


class WindowRequests(Queries):
    def ask(self, structure: str, gateway: str, time_s: float) -> None:
        """The hub asks the gateway, and again until it answers."""
        known = select(gateways.c.name).where(gateways.c.structure == structure, gateways.c.name == gateway)
        if not self._run(known).first() or not math.isfinite(time_s):
            raise InputError(f"{structure!r} has no such gateway or window: see `lamella status --json`")
        self._run(delete(raw_windows).where(_at(structure, gateway, time_s), _.state == "offered"))
        if not self._run(_REQUESTS.where(_at(structure, gateway, time_s))).first():
            self._upsert(raw_windows, [Request(structure, gateway, time_s, self._now_s, "asked")._asdict()])

    def offer(self, structure: str, gateway: str, times_s: Iterable[float]) -> None:
        """A gateway has saved these. Its status lists only the last few."""
        for time_s in times_s:
            if not self._run(_REQUESTS.where(_at(structure, gateway, time_s))).first():
                offered = Request(structure, gateway, time_s, self._now_s, "offered")
                self._upsert(raw_windows, [offered._asdict()])

    def saved(
        self, structure: str, gateway: str, before_s: float = math.inf, limit: int = 100
    ) -> list[Request]:
        """One gateway's, in any state, newest first. The last one's time is the next page's `before_s`."""
        query = _REQUESTS.where(_.structure == structure, _.gateway == gateway, _.time_s < before_s)
        return [Request(*row) for row in self._run(query.order_by(_.time_s.desc()).limit(limit))]

    def get(self, structure: str, gateway: str, time_s: float) -> RawWindow | None:
        return self._run(select(_.window).where(_at(structure, gateway, time_s))).scalar()

    def unanswered(self) -> list[Request]:
        return [Request(*row) for row in self._run(_REQUESTS.where(_.state == "asked"))]

    def receive(self, structure: str, gateway: str, window: RawWindow) -> bool:
        """False, with nothing kept, if nobody asked for it."""
        wanted = _at(structure, gateway, window.time_s) & (_.state != "offered")
        change = update(raw_windows).where(wanted)
        asked = self._run(_REQUESTS.where(wanted)).first() is not None
        answer = {"state": "received", "window": window} if window.samples else {"state": "gone"}
        self._run(change.where(_.state == "asked").values(**answer))
        return asked
