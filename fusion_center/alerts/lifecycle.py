"""Turns a structure's present concerns into alerts: one of each kind at a time, and slow to end."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fusion_center.alerts.concerns import RULES, Concern
from fusion_center.alerts.sightings import WHOLE
from fusion_center.store import Alert, Session
from fusion_center.store.alerts import Kind, What


class News(NamedTuple):
    what: What
    alert: Alert


class AlertLifecycle:
    def __init__(self, structure: str, active: Iterable[Alert], window_s: float) -> None:
        self._structure, self._window_s = structure, window_s
        self._alerts = {alert.kind: alert for alert in active if alert.kind in RULES}
        self._now = 0.0  # in windows since this began
        # When each subject of each kind was first and last seen.
        self._seen: dict[Kind, dict[str, tuple[float, float]]] = {
            kind: dict.fromkeys(alert.subjects or (WHOLE,), (-math.inf, 0.0))
            for kind, alert in self._alerts.items()
        }

    def update(self, db: Session, found: Mapping[Kind, Concern | None], passed_s: float) -> list[News]:
        """Writes what has become of the alerts, and returns what people should be told."""
        self._now += passed_s / self._window_s
        news = []
        for kind in RULES:
            if kind not in found and kind in self._alerts:  # not knowing is no recovery
                self._seen[kind] = {name: (first, self._now) for name, (first, _) in self._seen[kind].items()}
            elif (found.get(kind) or self._seen.get(kind)) and (
                item := self._follow(db, kind, found.get(kind))
            ):
                news.append(item)
        return news

    def _follow(self, db: Session, kind: Kind, concern: Concern | None) -> News | None:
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
            return News("ended", db.alerts.end(alert.id))
        if concern and not alert and fresh:
            self._alerts[kind] = db.alerts.begin(self._structure, kind, "warning", *concern)
            return News("raised", self._alerts[kind])
        if concern and alert:
            if fresh:
                subjects = tuple(dict.fromkeys(alert.subjects + concern.subjects))
                self._alerts[kind] = db.alerts.escalate(alert.id, alert.level, subjects, concern.text)
                return News("escalated", self._alerts[kind])
            remaining = tuple(name for name in alert.subjects if name in seen)
            if remaining != alert.subjects:  # so that a relapse is news again
                self._alerts[kind] = db.alerts.amend(alert.id, "narrowed", concern.text, subjects=remaining)
            elif concern.text != alert.text and set(concern.subjects) == set(alert.subjects):
                self._alerts[kind] = db.alerts.amend(alert.id, None, concern.text)
        return None
