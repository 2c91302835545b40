"""Alerts as they stood at the end of a period. What happened to them later is no part of its report."""

import math
from dataclasses import dataclass, replace

from fusion_center.store import Alert, AlertEvent, Session
from fusion_center.store.alerts import MUST_BE_SEEN
from fusion_center.store.periods import Period, Periods

_WORDING = ("raised", "escalated", "narrowed", "corrected")  # steps that hold the alert's text
_TOLD_LATE = "Its cause began in this period, but the hub learned of it only afterwards."


@dataclass(frozen=True)
class PastAlert:
    id: int
    level: str | None  # None if it rose later, as the log does not keep earlier levels
    text: str
    events: list[AlertEvent]
    reminders: int
    unacknowledged: bool
    later: int  # steps after the period


def past_alerts(db: Session, structure: str, period: Period, replay: bool) -> list[PastAlert]:
    """Those whose cause lasted into the period, oldest first."""
    found = db.alerts.page(structure, False, *period, limit=None)
    until_s = math.inf if period.until_s >= db.now_s else period.until_s
    if replay:  # logs, and all but damage and loads, are dated by the hub's clock
        since_s, until_s = (Periods(db.connection, db.now_s).received_s(structure, at_s) for at_s in period)
        found += db.alerts.page(structure, False, since_s, until_s, limit=None)
    once = {alert.id: alert for alert in found}
    return [_as_of(once[id], db.alerts.events(id), until_s) for id in sorted(once)]


def _as_of(alert: Alert, log: list[AlertEvent], until_s: float) -> PastAlert:
    past, later = [e for e in log if e.time_s < until_s], [e for e in log if e.time_s >= until_s]
    settled = (alert.ended_s or math.inf) <= until_s and not any(e.what in _WORDING for e in later)
    text = alert.text if settled else next((e.text for e in reversed(past) if e.what in _WORDING), _TOLD_LATE)
    rose = any(event.what in ("raised", "escalated", "corrected") for event in later)
    answers = [event.what for event in past if event.what in ("raised", "escalated", "acknowledged")]
    unanswered = bool(answers) and answers[-1] != "acknowledged" if later else not alert.acknowledged_s
    return PastAlert(
        alert.id,
        None if rose else alert.level,
        text,
        [replace(e, text="") if e.text == text else e for e in past if e.what != "reminded"],
        sum(event.what == "reminded" for event in past),
        unanswered and alert.kind in MUST_BE_SEEN,
        len(later),
    )
