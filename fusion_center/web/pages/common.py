"""What every page has: the hub's health, the user, and alerts with their logs."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from fusion_center.store import Alert, AlertEvent, Session, StructureState
from fusion_center.store.alerts import LEVELS
from fusion_center.web.brief import Brief
from fusion_center.web.rendering import render

POINTS = 200
PERIODS = {"day": 1, "week": 7, "month": 31, "year": 366}
SECTIONED = ("structure", "member", "gateways")  # each has a folder of templates, one a section
PeriodName = Literal["day", "week", "month", "year"]


class Logged(NamedTuple):
    alert: Alert
    events: list[AlertEvent]


def rendered(request: Request, db: Session, template: str, /, **values: object) -> Response:
    panel = request.app.state.panel
    common = {"now_s": db.now_s, "health": request.state.health, "user": request.user}
    file = f"{template}/page" if template in SECTIONED else template
    return HTMLResponse(render(file, panel=panel.html(template) if panel else "", **common, **values))


def brief_of(request: Request, db: Session, state: StructureState) -> Brief:
    return Brief.of(db, state, db.alerts.page(state.name, only_open=True), request.state.health.healthy)


def with_logs(db: Session, alerts: Iterable[Alert]) -> list[Logged]:
    return [Logged(alert, db.alerts.events(alert.id)) for alert in alerts]


def most_urgent_first(alerts: Sequence[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: (alert.acknowledged_s is not None, -LEVELS.index(alert.level)))
