"""Each gateway's report of each event, with its samples and the answer that was given."""

import math
from collections.abc import Iterable

from sqlalchemy import ColumnElement, and_, select, true, update

from fusion_center.events.joining import Felt
from fusion_center.store.schema import Queries, events
from shared.protocol.bulletins import EventSamples
from shared.protocol.verdict import Assessment

_ = events.c
_FELT = select(_.gateway, _.time_s, _.strong, _.report, _.samples.is_not(None), _.alert, _.answer)


def _one(structure: str, gateway: str, start_s: float) -> ColumnElement[bool]:
    return and_(_.structure == structure, _.gateway == gateway, _.start_s == start_s)


class EventReports(Queries):
    def between(
        self, structure: str, since_s: float = -math.inf, until_s: float = math.inf, limit: int | None = None
    ) -> list[Felt]:
        """Those that began in a period, or the last `limit` of them. Oldest first."""
        query = _FELT.where(_.structure == structure, _.time_s >= since_s, _.time_s < until_s)
        return [Felt(*row) for row in self._run(query.order_by(_.time_s.desc()).limit(limit))][::-1]

    def strong(self, structure: str) -> list[Felt]:
        """Oldest first."""
        query = _FELT.where(_.structure == structure, _.strong == true()).order_by(_.time_s)
        return [Felt(*row) for row in self._run(query)]

    def samples(self, structure: str, felt: Felt) -> EventSamples | None:
        return self._run(select(_.samples).where(_one(structure, felt.gateway, felt.report.start_s))).scalar()

    def add(self, structure: str, felt: Felt) -> bool:
        """False if the store has it already, or has a report of it that says more."""
        report = felt.report
        row = self._run(_FELT.where(_one(structure, felt.gateway, report.start_s))).first()
        old = Felt(*row) if row else None
        if old and (old.report.over, old.report.duration_s) >= (report.over, report.duration_s):
            if old.report.over == report.over and old.report.peaks != report.peaks and report.replay:
                old = None  # another recording, whose event began at the same time
            else:
                return False
        key = {"structure": structure, "gateway": felt.gateway, "start_s": report.start_s}
        kept = {"time_s": old.time_s} if old else {"time_s": felt.time_s, "alert": None, "answer": None}
        said = {
            "strong": felt.strong or bool(old and old.strong),
            "report": report,
            "received_s": self._now_s,
        }
        self._upsert(events, [key | kept | said])
        return True

    def add_samples(self, structure: str, gateway: str, samples: EventSamples) -> bool:
        """False, with nothing kept, if their event was never reported."""
        change = update(events).where(_one(structure, gateway, samples.start_s)).values(samples=samples)
        return bool(self._run(change).rowcount)

    def mark(self, structure: str, reports: Iterable[Felt], alert: int, answer: Assessment | None) -> None:
        """With the alert that tells of them, and at last with its answer."""
        for felt in reports:
            own = _one(structure, felt.gateway, felt.report.start_s)
            self._run(update(events).where(own).values(alert=alert, answer=answer))
