"""Holds what people were told against the twin's history, and each interface against the rest."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

from fastapi.testclient import TestClient

from benchmarks.telling.stand_in import MEMBERS, WINDOW_S
from fusion_center.store import Alert, Moment, Session, Store
from fusion_center.web import lookup, report
from fusion_center.web.app import create_app
from fusion_center.web.settings import WebSettings
from lamella.workflows.status import status

GRADES = ("intact", "minor", "moderate", "severe")
COUNTS = ("damage alerts", "rises of a grade", "notes", "alerts on part of the evidence, later withdrawn")
FAULTS = (
    "histories unlike those with no outage",
    "alerts unlike those with no outage",
    "rises without a notice",
    "escalations silenced by an earlier screen",
    "notes lost",
    "page, API, MQTT state, status and report disagree",
)
Worsts = dict[str, tuple[str, int]]  # the grade, and the loss in per cent, by member


@dataclass
class Told:
    notices: list[tuple[float, str, str]] = field(default_factory=list)  # when, title, body
    state: dict[str, Any] = field(default_factory=dict)  # the last over MQTT
    notes: list[str] = field(default_factory=list)
    silenced: int = 0


class Auditor:
    def __init__(self, store: Store) -> None:
        self._store, self._client = store, TestClient(create_app(store, WebSettings()), "http://localhost")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def audit(self, name: str, twin: str, told: Told) -> dict[str, int]:
        with self._store.read() as db:
            history, true = (db.assessments.page(each, limit=10**6)[::-1] for each in (name, twin))
            (alerts, withdrawn), (true_alerts, _) = _damage_alerts(db, name), _damage_alerts(db, twin)
            logged = {
                event.text
                for alert in db.alerts.page(name, limit=None)
                for event in db.alerts.events(alert.id)
            }
        rises = [(member, *rise) for member in MEMBERS.values() for rise in _rises(true, member)]
        counts = len(alerts), len(rises), len(told.notes), withdrawn
        faults = (
            history != true,
            [*map(_substance, alerts)] != [*map(_substance, true_alerts)],
            sum(not _was_told(told, *rise) for rise in rises),
            told.silenced,
            len(set(told.notes) - logged),
            not self._agree(name, true, [alert for alert in alerts if alert.open], told),
        )
        return {"histories": 1, **dict(zip(COUNTS + FAULTS, counts + faults, strict=True))}

    def _agree(self, name: str, true: list[Moment], still_open: list[Alert], told: Told) -> bool:
        """Page, API and report give the worst of all time, and the others that of the open alerts."""
        with self._store.read() as db:
            state = db.structures.require(name)
            printed = report.of_period(db, state, lookup.recent(db, state))
        page, api = self._client.get(f"/structures/{name}").text, f"/api/structures/{name}"
        (listed,) = status(self._store, name)["structures"]
        lately = [
            moment
            for moment in true
            if any(a.since_s <= moment.time_s <= (a.until_s or moment.time_s) for a in still_open)
        ]
        present = [_listed(each["findings"]) for each in (listed, told.state, self._client.get(api).json())]
        return (
            _worst(true) == _tabled(page, 'id="worst"') == _tabled(printed, 'class="members')
            and _worst(true) == _listed(self._client.get(f"{api}/worst").json())
            and _worst(lately) == _listed(listed["worst"]) == _listed(told.state["worst"])
            and present[0] == present[1] == present[2]
        )


def _damage_alerts(db: Session, name: str) -> tuple[list[Alert], int]:
    """Those that stand, in the order of their causes, and how many were withdrawn."""
    alerts = [alert for alert in db.alerts.page(name, limit=None) if alert.kind == "damage"]
    standing = [a for a in alerts if all(event.what != "withdrawn" for event in db.alerts.events(a.id))]
    return sorted(standing, key=lambda alert: alert.since_s), len(alerts) - len(standing)


def _substance(alert: Alert) -> object:
    spells = [(each.name, each.since_s, each.last_s, each.level, each.amount) for each in alert.spells]
    return alert.since_s, alert.until_s, alert.level, alert.subjects, alert.text, spells


def _rises(history: list[Moment], member: str) -> list[tuple[float, int]]:
    """Above every grade of the hour before, or above three windows in a row that showed it intact."""
    grades = [(time_s, said.grade(member)) for time_s, said in history]
    known = [(time_s, GRADES.index(grade)) for time_s, grade in grades if grade != "unknown"]
    return [
        (time_s, grade)
        for at, (time_s, grade) in enumerate(known)
        if grade > max((before for _, before in known[max(at - 18, 0) : at]), default=0)
        or (grade and [before for at_s, before in known[:at] if at_s > time_s - 3.5 * WINDOW_S] == [0] * 3)
    ]


def _was_told(told: Told, member: str, time_s: float, grade: int) -> bool:
    """By a notice of something new, sent once that window had been made."""
    return any(
        sent_s > time_s and re.search(f"Member {member}: ({'|'.join(GRADES[grade:])})", body)
        for sent_s, title, body in told.notices
        if title.endswith(("damage", "(escalated)"))
    )


def _worst(history: list[Moment]) -> Worsts:
    findings = sorted((each for _, said in history for each in said.findings), key=lambda each: each.loss)
    return _listed([dict(each) for each in findings])


def _listed(found: list[dict[str, Any]]) -> Worsts:
    return {each["member"]: (each["grade"], round(100 * each["loss"])) for each in found}


def _tabled(page: str, mark: str) -> Worsts:
    table = page.partition(mark)[2].partition("</table>")[0]
    rows = (re.sub("<[^>]*>", " ", row) for row in table.split("<tr"))
    found = (re.search(r"(\d+)\s+(minor|moderate|severe)\b.*?(\d+)%", row, re.I | re.S) for row in rows)
    return {each[1]: (each[2].lower(), int(each[3])) for each in found if each}
