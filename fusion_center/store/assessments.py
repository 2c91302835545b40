"""A structure's history: one assessment for each window's length of time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, select

from fusion_center.store.schema import Queries, assessments
from fusion_center.store.spans import Spans
from shared.protocol.verdict import Assessment, State

STATES: tuple[State, ...] = ("intact", "unknown", "changed", "damaged")
_WORSE = {"moderate": 1, "severe": 2}
_ = assessments.c


def severity(assessment: Assessment) -> int:
    """Intact is 0, unknown 1, changed 2, and damaged 3 to 5 by the worst grade."""
    worse = max((_WORSE.get(finding.grade, 0) for finding in assessment.findings), default=0)
    return STATES.index(assessment.state) + (worse if assessment.state == "damaged" else 0)


class Moment(NamedTuple):
    time_s: float  # on the structure's time scale: the hub's clock, or a replayed recording's
    assessment: Assessment


class Assessments(Queries):
    """Periods include `since_s` and exclude `until_s`."""

    def extent(self, structure: str) -> tuple[float, float] | None:
        """The times of the first and the last."""
        ends = (select(end(_.time_s)).where(_.structure == structure) for end in (func.min, func.max))
        first_s, last_s = self._run(select(*(end.scalar_subquery() for end in ends))).one()
        return None if first_s is None else (first_s, last_s)

    def page(
        self, structure: str, since_s: float = -math.inf, until_s: float = math.inf, limit: int = 100
    ) -> list[Moment]:
        """Newest first. The last one's time is the `until_s` of the next page."""
        query = select(_.time_s, _.assessment).order_by(_.time_s.desc()).limit(limit)
        query = query.where(_.structure == structure, _.time_s >= since_s, _.time_s < until_s)
        return [Moment(*row) for row in self._run(query)]

    def thinned(self, structure: str, since_s: float, until_s: float, points: int = 400) -> list[Moment]:
        """The worst of each of `points` equal spans, oldest first. An empty span is left out."""
        span = Spans(since_s, until_s, points)
        worst = select(_.time_s).where(_.structure == structure, span.hold(_.time_s))
        worst = worst.order_by(_.severity.desc(), _.time_s).limit(1)
        times = [time_s for _start_s, time_s in self._run(select(span.start_s, worst.scalar_subquery()))]
        query = select(_.time_s, _.assessment).where(_.structure == structure, _.time_s.in_(times))
        return [Moment(*row) for row in self._run(query.order_by(_.time_s))]

    def counts(self, structure: str, since_s: float, until_s: float) -> dict[State, int]:
        """How many windows were spent in each state. Time without a running hub is in none."""
        query = select(*(func.count().filter(_.severity >= rank) for rank in range(len(STATES))))
        query = query.where(_.structure == structure, _.time_s >= since_s, _.time_s < until_s)
        at_least = [*self._run(query).one(), 0]
        return {state: at_least[rank] - at_least[rank + 1] for rank, state in enumerate(STATES)}

    def add(self, moments: Sequence[tuple[str, Moment]]) -> None:
        """For structures by name. One at the same time is replaced."""
        rows = [
            {"structure": structure, "severity": severity(moment.assessment), **moment._asdict()}
            for structure, moment in moments
        ]
        self._upsert(assessments, rows)
