"""What pages and reports ask about a stretch of time."""

import math
from bisect import bisect
from collections.abc import Collection, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import func, select, true

from fusion_center.store.assessments import Assessments, Moment
from fusion_center.store.schema import Queries, assessments, decisions
from fusion_center.store.spans import Spans
from shared.protocol.verdict import Assessment, Finding


class Period(NamedTuple):
    """On a structure's time scale, which in a replay is the recording's. It excludes `until_s`."""

    since_s: float
    until_s: float

    @property
    def seconds(self) -> float:
        return self.until_s - self.since_s


class Periods(Queries):
    def moments(self, structure: str, period: Period) -> Iterator[Moment]:
        """Every one, oldest first. They are streamed, so that years of them cost no memory."""
        _ = assessments.c
        query = select(_.time_s, _.assessment).where(_.structure == structure).order_by(_.time_s)
        query = query.where(_.time_s >= period.since_s, _.time_s < period.until_s)
        return (Moment(*row) for row in self._run(query.execution_options(yield_per=1000)))

    def delivered_s(self, structure: str, gateway: str, period: Period) -> list[float]:
        """The start of each window of which the gateway gave evidence, oldest first."""
        _ = decisions.c
        query = select(_.time_s).where(_.structure == structure, _.gateway == gateway, _.evidence == true())
        query = query.where(_.time_s >= period.since_s, _.time_s < period.until_s)
        return list(self._run(query.order_by(_.time_s)).scalars())

    def received_s(self, structure: str, time_s: float) -> float:
        """When, by the hub's clock, the first window from this time on came. Infinite if none has."""
        _ = decisions.c
        later = select(func.min(_.received_s)).where(_.structure == structure, _.evidence == true())
        received_s: float | None = self._run(later.where(_.time_s >= time_s)).scalar()
        return math.inf if received_s is None else received_s

    def peaks(self, structure: str, member: str, period: Period, points: int) -> list[tuple[float, Finding]]:
        """Of each of `points` equal spans, its findings with the highest loss and the worst grade, in order.

        Where the member is the worst of a span in both, the index finds them. Other spans are read through.
        """
        _, span = assessments.c, Spans(*period, points)
        damaged = select(_.time_s).where(_.structure == structure, span.hold(_.time_s), _.loss > 0)
        tops = (
            damaged.order_by(key.desc(), _.time_s).limit(1).scalar_subquery() for key in (_.loss, _.severity)
        )
        spans = [row for row in self._run(select(span.start_s, *tops)) if row[1] is not None]
        said = self._at(structure, [time_s for row in spans for time_s in row[1:]])
        history, times_s = Assessments(self._connection, self._now_s), []
        for leads, run in groupby(spans, lambda row: all(_leads(member, said[time_s]) for time_s in row[1:])):
            rows = list(run)
            if leads:
                times_s += [time_s for row in rows for time_s in row[1:]]
                continue
            starts_s = [row[0] for row in rows]
            found = history.findings(
                structure, starts_s[0], min(starts_s[-1] + span.width_s, period.until_s), member
            )
            for _span, each_span in groupby(found, lambda each: bisect(starts_s, each[0])):  # noqa: B023 (used at once)
                own = list(each_span)
                times_s += max(own, key=itemgetter(3))[0], max(own, key=lambda each: _rank(each[2]))[0]
        said |= self._at(structure, set(times_s) - said.keys())
        return [(at_s, f) for at_s in sorted(set(times_s)) for f in said[at_s].findings if f.member == member]

    def since_s(self, structure: str, lowest: int, highest: int) -> float | None:
        """Since when the history's severity has stayed in this range. None if it does not end there."""
        _ = assessments.c
        other = select(_.time_s).where(_.structure == structure, ~_.severity.between(lowest, highest))
        other_s = self._run(other.order_by(_.time_s.desc()).limit(1)).scalar()
        first = select(func.min(_.time_s)).where(_.structure == structure)
        return self._run(first if other_s is None else first.where(_.time_s > other_s)).scalar()

    def _at(self, structure: str, times_s: Collection[float]) -> dict[float, Assessment]:
        _ = assessments.c
        query = select(_.time_s, _.assessment).where(_.structure == structure, _.time_s.in_(times_s))
        return {row.time_s: row.assessment for row in self._run(query)}


def _rank(grade: str) -> int:
    return ("unknown", "minor", "moderate", "severe").index(grade)


def _leads(member: str, assessment: Assessment) -> bool:
    """Whether no other finding has a higher loss or a worse grade."""
    own = next((each for each in assessment.findings if each.member == member), None)
    return own is not None and all(
        each.loss <= own.loss and _rank(each.grade) <= _rank(own.grade) for each in assessment.findings
    )
