"""A structure's history: one assessment for each window's length of time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgpack
from sqlalchemy import LargeBinary, bindparam, func, select, type_coerce

from fusion_center.store.schema import Queries, assessments
from fusion_center.store.spans import Spans
from shared.protocol.verdict import Assessment, Grade, State

STATES: tuple[State, ...] = ("intact", "unknown", "changed", "damaged")
_WORSE = {"moderate": 1, "severe": 2}
_GRADES = ("unknown", "minor", "moderate", "severe")  # of findings
_MOST_BRIEF_BYTES = 2000  # PostgreSQL refuses an entry of an index that is much longer
_ = assessments.c
_JUDGED = select(_.time_s, _.assessment, _.models, _.held)
_BEFORE = (
    _JUDGED.where(_.structure == bindparam("structure"), _.time_s < bindparam("until_s"))
    .order_by(_.time_s.desc())
    .limit(1)
)


def severity(assessment: Assessment) -> int:
    """Intact is 0, unknown 1, changed 2, and damaged 3 to 5 by the worst grade."""
    worse = max((_WORSE.get(finding.grade, 0) for finding in assessment.findings), default=0)
    return STATES.index(assessment.state) + (worse if assessment.state == "damaged" else 0)


def _brief(assessment: Assessment) -> bytes | None:
    """Laid out as the packed assessment is, with only what `findings` reads."""
    if not assessment.findings:
        return None
    found = [{"member": each.member, "grade": each.grade, "loss": each.loss} for each in assessment.findings]
    packed: bytes = msgpack.packb({"findings": found})
    return packed if len(packed) <= _MOST_BRIEF_BYTES else None


class Moment(NamedTuple):
    time_s: float  # on the structure's time scale: the hub's clock, or a replayed recording's
    assessment: Assessment


class Judged(NamedTuple):
    """A moment, with what the judging of the next one needs to know of it."""

    time_s: float
    assessment: Assessment
    models: tuple[str, ...] = ()  # the versions of the bundle that judged it
    held: tuple[str, ...] = ()  # members whose findings an earlier version made


@dataclass(slots=True)
class Worst:
    """The worst that a period showed of one member. Times are of windows."""

    member: str
    grade: Grade
    grade_s: float  # when it first had that grade
    loss: float
    loss_s: float
    first_s: float  # the first and the last window that named it
    last_s: float
    windows: int  # how many named it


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
        worst = worst.order_by(_.severity.desc(), _.loss.desc(), _.time_s).limit(1)
        times = [time_s for _start_s, time_s in self._run(select(span.start_s, worst.scalar_subquery()))]
        query = select(_.time_s, _.assessment).where(_.structure == structure, _.time_s.in_(times))
        return [Moment(*row) for row in self._run(query.order_by(_.time_s))]

    def last_change_s(self, structure: str, since_s: float, until_s: float) -> float:
        """When it was last changed or damaged; minus infinity if never."""
        query = select(func.max(_.time_s)).where(_.structure == structure, _.time_s >= since_s)
        query = query.where(_.time_s < until_s, _.severity >= STATES.index("changed"))
        time_s: float | None = self._run(query).scalar()
        return -math.inf if time_s is None else time_s

    def findings(
        self, structure: str, since_s: float = -math.inf, until_s: float = math.inf, member: str | None = None
    ) -> Iterator[tuple[float, str, Grade, float]]:
        """The time, member, grade and loss of every finding, or of every one of a `member`, oldest first."""
        stored = func.coalesce(_.brief, type_coerce(_.assessment, LargeBinary))
        query = select(_.time_s, stored).order_by(_.time_s)
        query = query.where(_.structure == structure, _.time_s >= since_s, _.time_s < until_s)
        query = query.where(_.severity >= STATES.index("changed")).execution_options(yield_per=1000)
        if member is not None:  # the database passes over rows that never name it, far faster than unpacking
            find = func.instr if self._connection.dialect.name == "sqlite" else func.pg_catalog.position
            query = query.where(find(stored, msgpack.packb("member") + msgpack.packb(member)) > 0)
        for time_s, packed in self._run(query):
            for finding in msgpack.unpackb(packed).get("findings", ()):  # unchecked, as there may be years
                if member in (None, finding["member"]):
                    yield time_s, finding["member"], finding["grade"], finding["loss"]

    def worst(self, structure: str, since_s: float = -math.inf, until_s: float = math.inf) -> list[Worst]:
        """Of each member that any window of the period named, worst first."""
        found: dict[str, Worst] = {}
        for time_s, name, grade, loss in self.findings(structure, since_s, until_s):
            worst = found.setdefault(name, Worst(name, grade, time_s, loss, time_s, time_s, time_s, 0))
            if _GRADES.index(grade) > _GRADES.index(worst.grade):
                worst.grade, worst.grade_s = grade, time_s
            if loss > worst.loss:
                worst.loss, worst.loss_s = loss, time_s
            worst.last_s, worst.windows = time_s, worst.windows + 1
        return sorted(found.values(), key=lambda worst: (-_GRADES.index(worst.grade), -worst.loss))

    def between(self, structure: str, since_s: float, until_s: float, limit: int) -> list[Judged]:
        """Oldest first."""
        query = _JUDGED.where(_.structure == structure, _.time_s >= since_s, _.time_s < until_s)
        return [Judged(*row) for row in self._run(query.order_by(_.time_s).limit(limit))]

    def before(self, structure: str, time_s: float) -> Judged | None:
        row = self._run(_BEFORE, {"structure": structure, "until_s": time_s}).first()
        return None if row is None else Judged(*row)

    def add(self, moments: Sequence[tuple[str, Moment | Judged]]) -> None:
        """For structures by name. One at the same time is replaced."""
        rows = [
            {
                "structure": structure,
                "severity": severity(moment.assessment),
                "loss": max((each.loss for each in moment.assessment.findings), default=0.0),
                "brief": _brief(moment.assessment),
                **Judged(*moment)._asdict(),
            }
            for structure, moment in moments
        ]
        self._upsert(assessments, rows)
