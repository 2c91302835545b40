"""The overview of all structures, and the alerts."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from fusion_center.store.assessments import severity
from fusion_center.web import lookup, parameters, picture
from fusion_center.web.formatting import broken, unseen
from fusion_center.web.pages.common import brief_of, most_urgent_first, rendered, with_logs
from fusion_center.web.parameters import TheStore

router = APIRouter()

ROWS = 50
ALERTS = 10
PICTURES = 4


@router.get("/")
def overview(
    request: Request, store: TheStore, find: str = "", page: Annotated[int, Query(ge=1)] = 1
) -> Response:
    with store.read() as db:
        alerts = most_urgent_first(db.alerts.page(only_open=True, limit=None))
        open_counts = Counter(alert.structure for alert in alerts)
        states = db.structures.all()
        states.sort(
            key=lambda s: (-severity(s.assessment), -open_counts[s.name], not s.assessment.sensor_faults)
        )
        found = [state for state in states if find.strip().casefold() in state.name.casefold()]
        rows = found[(page - 1) * ROWS : page * ROWS]
        drawn = [s for s in rows if len(states) <= PICTURES or picture.marks(s.assessment)][:PICTURES]
        named = [s for s in (*states[:1], *rows) if picture.marks(s.last_known or s.assessment)]
        return rendered(
            request,
            db,
            "overview",
            states=states,
            counts=Counter(state.assessment.state for state in states),
            silent=sum(len(state.silent or ()) for state in states if not state.stale),
            faults=sum(len(broken(state.assessment)) for state in states),
            unseen=sum(unseen(state.assessment) for state in states),
            brief=brief_of(request, db, states[0]) if states else None,
            sites={state.name: lookup.site_of(state) for state in named},
            rows=rows,
            pictures={s.name: picture.flat(lookup.site_of(s), s.assessment) for s in drawn},
            open_counts=open_counts,
            alerts=with_logs(db, alerts[:ALERTS]),
            open_alerts=len(alerts),
            find=find,
            page=page,
            more=len(found) > page * ROWS,
        )


@router.get("/alerts")
def alerts(
    request: Request, store: TheStore, only_open: bool = False, before_id: int | None = None
) -> Response:
    with store.read() as db:
        found = db.alerts.page(only_open=only_open, before_id=before_id, limit=ROWS + 1)
        shown = with_logs(db, found[:ROWS])
        return rendered(request, db, "alerts", only_open=only_open, alerts=shown, more=len(found) > ROWS)


@router.get("/alerts/{id}")
def alert(request: Request, store: TheStore, id: int) -> Response:
    with store.read() as db:
        return rendered(request, db, "alert", alerts=with_logs(db, [parameters.alert_numbered(db, id)]))
