"""Keeps a structure's history and its alerts true to all the evidence, in whatever order it came.

The history grows at its head, a slot at a time. Evidence of a slot that the head has passed is late, and
is left to a `Review`.
"""

import math
from collections.abc import Collection, Sequence
from operator import attrgetter

from fusion_center.alerts.ledger import AlertLedger
from fusion_center.intake.timeline import Timeline
from fusion_center.monitoring.judge import CannotJudge, Judge, Revisions
from fusion_center.monitoring.review import Review, Span, following
from fusion_center.store import Session, Stored
from fusion_center.store.assessments import Judged, severity
from fusion_center.store.structures import JudgingMark
from shared.model.bundle import Bundle
from shared.protocol.verdict import Assessment
from shared.site import Alerting

# A backlog comes newest first, in many batches. It is judged once it pauses, and meanwhile every so often.
PAUSE_S, LONGEST_WAIT_S = 1.0, 10.0
MOST_WAITING = 4000  # decisions beyond the head that are kept in memory; the store has them all
_TIME = attrgetter("time_s")


class Chronicle:
    def __init__(self, db: Session, bundle: Bundle, timeline: Timeline, settings: Alerting) -> None:
        self._name, self._timeline, self._slots = bundle.manifest.name, timeline, timeline.slots
        self.revisions = Revisions(bundle)
        judged_s, since_s, until_s = db.structures.bookmark(self._name)
        self._head = -math.inf if judged_s is None else self._slots.of(judged_s)
        self.ledger = AlertLedger(db, self._name, self._slots, settings, judged_s)
        self._judge: Judge | None = None  # built when first needed, as that takes a while
        self._newest: tuple[Judged, tuple[str, ...]] | None = None  # the head's verdict, and who was silent
        self._waiting: list[Stored] | None = None  # None where the store must be asked
        self._behind = self._went_back = False
        self._overtaken: list[Stored] = []  # late, and new in this batch
        self._late: Span | None = None
        if since_s is not None and until_s is not None:
            self._late = self._slots.of(since_s), self._slots.of(until_s)
        self._review: Review | None = None
        self._review_s = self._review_by_s = -math.inf  # by the steady clock
        self.rows: list[Judged] = []  # for the caller to store
        self.unjudged: list[tuple[Stored, str | None]] = []  # for the caller to report

    @property
    def bookmark(self) -> JudgingMark:
        late = _joined(self._late, self._review.span if self._review else None)
        head_s = self._slots.time_s(self._head) if self._head > -math.inf else None
        return JudgingMark(head_s, *map(self._slots.time_s, late or ()))

    @property
    def is_waiting(self) -> bool:
        """Whether decisions lie beyond the head."""
        return self._waiting != []

    def has_work(self, steady_s: float) -> bool:
        return self._behind or bool(self._review) or bool(self._late and steady_s >= self._review_s)

    def take(self, evidence: Sequence[Stored], went_back: bool, steady_s: float) -> None:
        """Decisions that are being stored. `went_back` says that they have put others out of the evidence."""
        end_s = self._slots.end_s(self._head)
        if late := [stored for stored in evidence if stored.time_s <= end_s]:
            if not self._late:
                self._review_by_s = steady_s + LONGEST_WAIT_S
            self._review_s = min(steady_s + PAUSE_S, self._review_by_s)
            times_s = [stored.time_s for stored in late]
            self._late = _joined(self._late, (self._slots.of(min(times_s)), self._slots.of(max(times_s))))
            self._overtaken += late
        if went_back:
            self._went_back = True
            self._forget()
        elif self._waiting is not None:
            self._waiting += [stored for stored in evidence if stored.time_s > end_s]
            if len(self._waiting) > MOST_WAITING:
                self._waiting = None

    def shaken(self, time_s: float, steady_s: float) -> None:
        """A strong event began then, so the windows since must be judged with that in mind."""
        self._forget()
        if (first := self._slots.of(time_s - self._slots.window_s)) <= self._head:
            self._late, self._review_s = _joined(self._late, (first, min(first + 1, self._head))), steady_s

    def advance(self, db: Session, steady_s: float) -> None:
        """Judges what is ready. Raises CannotJudge."""
        try:
            self._turn_back(db)
            self._look_back(db, steady_s)
            self._go_on(db)
        except CannotJudge:
            self._forget()
            self._review_s, self._behind = steady_s + LONGEST_WAIT_S, False
            raise
        finally:
            self._overtaken = []
            self.ledger.settle(db)

    def present(self, db: Session, current: Collection[str]) -> tuple[Assessment, tuple[str, ...]]:
        """The verdict and the silent gateways, given those that are current by the hub's own clock."""
        judge = self._judge or self._new_judge(db)
        # Evidence is old if the structure has moved on without it, even while its gateway sends other things.
        slots, front_s = self._slots, self._timeline.front_s() or 0
        old_s = max(slots.end_s(self._head - 1), front_s - slots.window_s) - slots.patience_s
        heard = {name for name, stored in judge.newest.items() if name in current and stored.time_s > old_s}
        silent = tuple(sorted({*judge.silent, *(self._timeline.tracks.keys() - heard)}))
        if not self._newest:
            self._newest = judge.assess(self._head, judge.silent), judge.silent
        row, silent_then = self._newest
        if silent == silent_then:
            return row.assessment, silent
        assessment = judge.assess(self._head, silent).assessment
        if _tells_more(assessment, row.assessment):  # nothing is shown that is not also recorded and told
            self._record(judge.conclude(self._head, silent), silent)
            self.ledger.settle(db)
        return assessment, silent

    def _turn_back(self, db: Session) -> None:
        """Follows the structure's time if it has gone back: a clock was set, or another replay began."""
        timeline, went_back, self._went_back = self._timeline, self._went_back, False
        if not timeline.current or (front := self._slots.of(timeline.front_s() or 0)) >= self._head:
            return
        # A replay's gateways may run apart, and those behind are merely late.
        if went_back or self._head - front > (
            self.revisions.memory if timeline.replay else timeline.slots.lead
        ):
            self._forget()
            self._head, self._overtaken = front - 1, []
            late = self._late
            self._late = (late[0], min(late[1], self._head)) if late and late[0] <= self._head else None
            self.ledger.seal(db, self._slots.end_s(self._head))

    def _look_back(self, db: Session, steady_s: float) -> None:
        if not self._review and self._late and steady_s >= self._review_s:
            self._review, self._late = Review(db, self.revisions, self._slots, self._late), None
        if review := self._review:
            done = review.step(db, self._head, self.ledger)
            first, last = review.span  # what lies beyond the late evidence has been reported before
            self.unjudged += [
                e for e in review.judge.unjudged if first <= self._slots.of(e[0].time_s) <= last
            ]
            review.judge.unjudged.clear()
            if done:
                fit = review.has_reached(self._head) and not self._late and not self._overtaken
                self._review, self._judge, self._newest = None, review.judge if fit else None, None

    def _go_on(self, db: Session) -> None:
        if self._judge is None and self._overtaken:  # as the store has them already
            judge = self._new_judge(db)
            if any(judge.newest.get(stored.gateway) == stored for stored in self._overtaken):
                self._record(judge.conclude(self._head, judge.silent), judge.silent)
        judge = self._judge or self._new_judge(db)
        if self._overtaken and (row := judge.amend(self._head, sorted(self._overtaken, key=_TIME))):
            self._record(row, judge.silent)
        judge.unjudged.clear()  # the review reports those
        ready = self._ready(db)
        for row, _ in judge.judge(ready):
            self._record(row, judge.silent)
        if ready:
            self._head = self._slots.of(ready[-1].time_s)
        self.unjudged += judge.unjudged
        judge.unjudged.clear()

    def _ready(self, db: Session) -> list[Stored]:
        """The decisions of the next slots for which nothing more is expected, in time order."""
        last = self._timeline.complete_slot(db.now_s, self.revisions.memory)
        end_s, self._behind = self._slots.end_s(last), False
        if self._waiting is None:
            found, through = following(db, self._name, self._slots, self._head, math.inf)
            if through < math.inf:
                self._behind = through < last
                return [stored for stored in found if stored.time_s <= end_s]
            self._waiting = found
        ready = sorted((stored for stored in self._waiting if stored.time_s <= end_s), key=_TIME)
        self._waiting = [stored for stored in self._waiting if stored.time_s > end_s]
        return ready

    def _record(self, row: Judged, silent: tuple[str, ...]) -> None:
        self._newest, self._head = (row, silent), self._slots.of(row.time_s)
        if self.rows and self.rows[-1].time_s == row.time_s:
            self.rows.pop()
        self.rows.append(row)
        self.ledger.see(row)

    def _new_judge(self, db: Session) -> Judge:
        self._judge, self._newest = Judge(db, self.revisions, self._slots, self._head), None
        return self._judge

    def _forget(self) -> None:
        """All that the store can give again."""
        self._late = _joined(self._late, self._review.span if self._review else None)
        self._judge = self._newest = self._waiting = self._review = None


def _joined(one: Span | None, other: Span | None) -> Span | None:
    return (min(one[0], other[0]), max(one[1], other[1])) if one and other else one or other


def _tells_more(new: Assessment, old: Assessment) -> bool:
    named = {(finding.member, finding.grade) for finding in old.findings}
    graver = new.state in ("changed", "damaged") and severity(new) > severity(old)
    return graver or any((finding.member, finding.grade) not in named for finding in new.findings)
