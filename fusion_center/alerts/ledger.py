"""Keeps one alert for each episode in a structure's history, and tells of whatever has not been told."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fusion_center.alerts.episodes import Episode, Tracer, rank
from fusion_center.alerts.lifecycle import News
from fusion_center.alerts.sightings import TRAILS, WHOLE
from fusion_center.intake.timeline import Slots
from fusion_center.store import Alert, Session, Spell
from fusion_center.store.alerts import Kind, What
from fusion_center.store.assessments import Judged
from shared.site import Alerting

WITHDRAWN = "Evidence that came later does not bear this out."
WENT_BACK = "The structure's time has gone back, so later windows are judged afresh. It may still be there."


class AlertLedger:
    def __init__(
        self, db: Session, structure: str, slots: Slots, settings: Alerting, judged_s: float | None
    ) -> None:
        self._structure, self._slots, self._settings = structure, slots, settings
        self.news: list[News] = []  # for the caller to send
        self._tracers = {kind: Tracer(kind, slots, settings) for kind in TRAILS}
        self._running = {each.kind: each for each in db.alerts.active(structure) if each.kind in TRAILS}
        self._unsettled = False
        for kind, alert in self._running.items():
            spells = [replace(spell) for spell in alert.spells] or [
                Spell(WHOLE, alert.since_s, alert.since_s, alert.level, 0, alert.text, alert.level)
            ]  # an alert from a store of version 1 has none, if its history was gone
            sighted = db.assessments.before(structure, math.nextafter(_last_s(alert), math.inf))
            self._tracers[kind].episodes = [Episode(spells, None, sighted)]
            self._tracers[kind].seen_s = -math.inf if judged_s is None else judged_s

    def see(self, row: Judged) -> None:
        """The newest window."""
        self._unsettled = True
        for tracer in self._tracers.values():
            tracer.see(row)

    def settle(self, db: Session) -> None:
        """Writes what the newest windows have made of the alerts."""
        for kind, tracer in self._tracers.items() if self._unsettled else ():
            for episode in tracer.episodes:
                self._write(db, tracer, episode, self._running.pop(kind, None))
            tracer.episodes = [tracer.running] if tracer.running else []
        self._unsettled = False

    def tracers(self, db: Session, since_s: float) -> list[Tracer]:
        """To read a history that has changed from this time on. Each starts outside any episode."""
        alerts = db.alerts.unsealed(self._structure, TRAILS, since_s)
        return [
            Tracer(
                kind,
                self._slots,
                self._settings,
                min([since_s, *(a.since_s for a in alerts if a.kind == kind)]),
            )
            for kind in TRAILS
        ]

    def correct(self, db: Session, tracers: Sequence[Tracer]) -> None:
        """Makes the alerts match what these have found, up to the newest window."""
        for tracer in tracers:
            self._running.pop(tracer.kind, None)
            unmatched = db.alerts.unsealed(self._structure, [tracer.kind], tracer.since_s)
            for episode in tracer.episodes:
                until_s = math.inf if episode.until_s is None else episode.until_s
                own = [a for a in unmatched if a.since_s <= until_s and episode.since_s <= _last_s(a)]
                unmatched = [alert for alert in unmatched if alert not in own]
                if not own and episode.until_s is not None and episode.sighted and not episode.sighted.models:
                    continue  # a store of version 1 holds its alert, sealed
                _recall_what_was_told(episode, own)
                for other in own[1:]:
                    self._withdraw(db, other, f"Evidence that came later makes it part of alert {own[0].id}.")
                self._write(db, tracer, episode, own[0] if own else None, corrected=True)
            for alert in unmatched:
                self._withdraw(db, alert, WITHDRAWN)
            tracer.episodes = [tracer.running] if tracer.running else []
            self._tracers[tracer.kind] = tracer

    def seal(self, db: Session, since_s: float) -> None:
        """The history is to be written anew from this time, of other events: their alerts must stand."""
        for alert in db.alerts.unsealed(self._structure, TRAILS, since_s):
            if alert.ended_s is None:
                ended = db.alerts.end(alert.id, WENT_BACK, sealed=True, until_s=_last_s(alert))
                self.news.append(News("ended", ended))
            else:
                db.alerts.amend(alert.id, None, alert.text, sealed=True)
        self._running.clear()
        self._tracers = {kind: Tracer(kind, self._slots, self._settings) for kind in TRAILS}

    def _write(
        self, db: Session, tracer: Tracer, episode: Episode, alert: Alert | None, corrected: bool = False
    ) -> None:
        kind: Kind = tracer.kind
        if risen := _has_risen(episode, tracer.step):
            for spell in episode.spells:
                spell.told_level, spell.told_amount = spell.level, spell.amount
        text, level, subjects = tracer.text(episode), episode.level, episode.subjects
        more: dict[str, Any] = {"since_s": episode.since_s, "spells": tuple(map(replace, episode.spells))}
        what: What | None = None
        if alert is None:
            what, alert = "raised", db.alerts.begin(self._structure, kind, level, subjects, text, **more)
        else:
            reopened = alert.ended_s is not None and episode.until_s is None
            if reopened:
                more |= {"ended_s": None, "until_s": None, "open": True}
            elif alert.ended_s is not None:
                more["until_s"], text = episode.until_s, f"{text} {episode.doubt}".strip()
            if risen:
                what, alert = "escalated", db.alerts.escalate(alert.id, level, subjects, text, **more)
            else:
                what = (
                    "corrected"
                    if reopened or episode.since_s < alert.since_s - self._slots.patience_s
                    else None
                )
                logged: What | None = "corrected" if what or (corrected and text != alert.text) else None
                alert = db.alerts.amend(alert.id, logged, text, level=level, subjects=subjects, **more)
        if episode.until_s is None:
            self._running[kind] = alert
        elif alert.ended_s is None:
            what, alert = what or "ended", db.alerts.end(alert.id, episode.doubt, until_s=episode.until_s)
        if what:
            self.news.append(News(what, alert))

    def _withdraw(self, db: Session, alert: Alert, why: str) -> None:
        last = {"text": f"{alert.text} {why}", "until_s": _last_s(alert), "sealed": True, "spells": ()}
        self.news.append(News("withdrawn", db.alerts.end(alert.id, "", "withdrawn", **last)))


def _last_s(alert: Alert) -> float:
    return max((spell.last_s for spell in alert.spells), default=alert.since_s)


def _has_risen(episode: Episode, step: float) -> bool:
    return any(
        rank(spell.level) > rank(spell.told_level) or spell.amount >= spell.told_amount + step
        for spell in episode.spells
    )


def _recall_what_was_told(episode: Episode, alerts: Sequence[Alert]) -> None:
    """A spell that was told covers the first that overlaps it. If it has come apart, the rest are news."""
    told = [spell for alert in alerts for spell in alert.spells]
    for spell in episode.spells:
        for old in [each for each in told if each.name == spell.name]:
            if old.since_s <= spell.last_s and spell.since_s <= old.last_s:
                told.remove(old)
                spell.told_level = max(spell.told_level, old.told_level, key=rank)
                spell.told_amount = max(spell.told_amount, old.told_amount)
