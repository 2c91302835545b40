"""Judges the past again when evidence of it comes late, a little at a time, and mends the alerts to match."""

import math

from fusion_center.alerts.episodes import Tracer
from fusion_center.alerts.ledger import AlertLedger
from fusion_center.intake.timeline import Slots
from fusion_center.monitoring.judge import Judge, Revisions
from fusion_center.store import Session, Stored
from fusion_center.store.assessments import Judged, severity

JUDGED_AT_ONCE = 64  # windows, so that new decisions never wait long
TRACED_AT_ONCE = 2000

Span = tuple[float, float]  # a first slot and a last


def following(
    db: Session, structure: str, slots: Slots, after: float, last: float
) -> tuple[list[Stored], float]:
    """The stored decisions of the next few slots, and the slot up to which that is all of them."""
    found, cut_s = db.decisions.following(structure, slots.end_s(after), slots.end_s(last), JUDGED_AT_ONCE)
    if cut_s is None:
        return found, last
    through = max(slots.of(cut_s) - 1, slots.of(found[0].time_s))
    return [stored for stored in found if slots.of(stored.time_s) <= through], through


class Review:
    """It judges the windows that the late evidence bears on, and then reads all since for alerts."""

    def __init__(self, db: Session, revisions: Revisions, slots: Slots, span: Span) -> None:
        self.span, self._slots, self._name = span, slots, revisions.bundle.manifest.name
        self.judge = Judge(db, revisions, slots, span[0] - 1)
        self._judged = span[0] - 1
        self._last = slots.of(db.decisions.forgotten_s(self._name, slots.end_s(span[1]), revisions.memory))
        self._tracers: list[Tracer] = []
        self._traced_s = -math.inf
        self._all_stored = True  # of its judge's verdicts

    def step(self, db: Session, head: float, ledger: AlertLedger) -> bool:
        """`head` is the newest slot in the history. True once all is done."""
        if self._judged < (last := min(self._last, head)):
            self._judge_more(db, last)
            if self._judged < last:
                return False
        if not self._tracers:
            self._tracers = ledger.tracers(db, self._slots.end_s(self.span[0] - 1))
            self._traced_s = min(tracer.since_s for tracer in self._tracers)
        rows = db.assessments.between(self._name, self._traced_s, self._slots.end_s(head), TRACED_AT_ONCE)
        for row in rows:
            for tracer in self._tracers:
                tracer.see(row)
            self._traced_s = math.nextafter(row.time_s, math.inf)
        if len(rows) == TRACED_AT_ONCE:
            return False
        ledger.correct(db, self._tracers)
        return True

    def has_reached(self, head: float) -> bool:
        """Whether its judge stands where the history does, and so can go on with the next window."""
        return self._judged == head and self._all_stored

    def _judge_more(self, db: Session, last: float) -> None:
        decisions, self._judged = following(db, self._name, self._slots, self._judged, last)
        judged = list(self.judge.judge(decisions))
        rows = [row for row, whole in judged if whole or not self._hides(db, row)]
        self._all_stored &= len(rows) == len(judged)
        db.assessments.add([(self._name, row) for row in rows])

    def _hides(self, db: Session, row: Judged) -> bool:
        """Whether it would replace a graver verdict, drawn from decisions that can no longer be judged."""
        old = db.assessments.before(self._name, math.nextafter(row.time_s, math.inf))
        return bool(old and old.time_s == row.time_s and severity(old.assessment) > severity(row.assessment))
