"""Turns a structure's concerns into alerts: one of each kind at a time, slow to end, and quick to worsen."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from fusion_center.alerts.concerns import LEVELS, Concern
from fusion_center.store import Alert, Session
from fusion_center.store.alerts import Kind, What

WHOLE = ""  # stands for the subject of a concern that names none
Doubt = Callable[[Alert], str]  # why an alert's cause may still be there, though it is not seen; or nothing


class Rule(NamedTuple):
    """In windows."""

    begin: float  # how long it must last first
    end: float  # how long it must be seen to be absent


RULES: dict[Kind, Rule] = {
    "damage": Rule(0, 18),  # the monitor has weighed the evidence already
    "sensor": Rule(1.5, 6),
    "silence": Rule(1.5, 6),
    "certificate": Rule(0, 0),
    "unknown": Rule(36, 6),  # a new monitor may need half of that to vouch for every member
}


class News(NamedTuple):
    what: What
    alert: Alert


class AlertLifecycle:
    def __init__(self, structure: str, active: Iterable[Alert], window_s: float) -> None:
        self._structure, self._window_s = structure, window_s
        self._alerts = {alert.kind: alert for alert in active}
        self._now = 0.0  # in windows since this began
        # When each subject of each kind was first and last seen.
        self._seen: dict[Kind, dict[str, tuple[float, float]]] = {
            kind: dict.fromkeys(alert.subjects or (WHOLE,), (-math.inf, 0.0))
            for kind, alert in self._alerts.items()
        }

    def update(
        self, db: Session, found: Mapping[Kind, Concern | None], passed_s: float, doubt: Doubt
    ) -> list[News]:
        """Writes what has become of the alerts, and returns what people should be told."""
        self._now += passed_s / self._window_s
        news = []
        for kind in RULES:
            if kind not in found and kind in self._alerts:  # not knowing is no recovery
                self._seen[kind] = {name: (first, self._now) for name, (first, _) in self._seen[kind].items()}
            elif (found.get(kind) or self._seen.get(kind)) and (
                item := self._follow(db, kind, found.get(kind), doubt)
            ):
                news.append(item)
        return news

    def _follow(self, db: Session, kind: Kind, concern: Concern | None, doubt: Doubt) -> News | None:
        rule, alert, seen = RULES[kind], self._alerts.get(kind), self._seen.setdefault(kind, {})
        named = {WHOLE, *alert.subjects} if alert else set()
        present = (concern.subjects or (WHOLE,)) if concern else ()
        for name in present:
            seen[name] = seen.get(name, (self._now,))[0], self._now
        for name in seen.keys() - present:
            # Even one that has no alert yet is remembered for a while, so that a flickering fault gets one.
            if self._now - seen[name][1] >= (rule.end if name in named else min(rule.begin, 2)):
                del seen[name]
        fresh = any(self._now - seen[name][0] >= rule.begin for name in present if name not in named)

        if alert and not seen:
            del self._alerts[kind]
            return News("ended", db.alerts.end(alert.id, doubt(alert)))
        if concern and not alert and fresh:
            self._alerts[kind] = db.alerts.begin(self._structure, kind, *concern)
            return News("raised", self._alerts[kind])
        if concern and alert:
            level = max(concern.level, alert.level, key=LEVELS.index)
            if fresh or level != alert.level:
                subjects = tuple(dict.fromkeys(alert.subjects + concern.subjects))
                self._alerts[kind] = db.alerts.escalate(alert.id, level, subjects, concern.text)
                return News("escalated", self._alerts[kind])
            remaining = tuple(name for name in alert.subjects if name in seen)
            if kind != "damage" and remaining != alert.subjects:  # so that a relapse is news again
                self._alerts[kind] = db.alerts.amend(alert.id, "narrowed", concern.text, subjects=remaining)
            elif concern.text != alert.text and concern[:2] == (alert.level, alert.subjects):
                self._alerts[kind] = db.alerts.amend(alert.id, None, concern.text)
        return None
