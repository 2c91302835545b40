"""The pages. Each is rendered whole; `static/live.js` fetches it again and patches in what has changed."""

import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from fusion_center.alerts.concerns import LEVELS
from fusion_center.store import Alert, Session
from fusion_center.store.assessments import severity
from fusion_center.web import charts, lookup, parameters, picture
from fusion_center.web.formatting import broken, troubles
from fusion_center.web.parameters import Slug, TheStore, WindowTime
from fusion_center.web.rendering import render
from shared.model.baseline import enough_windows

router = APIRouter(include_in_schema=False)

ROWS = 50
ALERTS = 10
PICTURES = 4
POINTS = 200
PERIODS = {"day": 1, "week": 7, "month": 31, "year": 366}
PeriodName = Literal["day", "week", "month", "year"]
Colouring = Literal["grade", "region"]


@router.get("/")
def overview(
    request: Request, store: TheStore, find: str = "", page: Annotated[int, Query(ge=1)] = 1
) -> Response:
    with store.read() as db:
        alerts = _most_urgent_first(db.alerts.page(only_open=True, limit=None))
        open_counts = Counter(alert.structure for alert in alerts)
        states = db.structures.all()
        states.sort(
            key=lambda s: (-severity(s.assessment), -open_counts[s.name], not s.assessment.sensor_faults)
        )
        found = [state for state in states if find.strip().casefold() in state.name.casefold()]
        rows = found[(page - 1) * ROWS : page * ROWS]
        drawn = [s for s in rows if len(states) <= PICTURES or picture.labels(s.assessment)][:PICTURES]
        return _page(
            request,
            db,
            "overview",
            states=states,
            counts=Counter(state.assessment.state for state in states),
            silent=sum(len(state.silent or ()) for state in states if not state.stale),
            faults=sum(len(broken(state.assessment)) for state in states),
            rows=rows,
            pictures={s.name: picture.flat(lookup.site_of(s), s.assessment) for s in drawn},
            open_counts=open_counts,
            alerts=alerts[:ALERTS],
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
        events = {alert.id: db.alerts.events(alert.id) for alert in found[:ROWS]}
        shown = {"alerts": found[:ROWS], "events": events, "more": len(found) > ROWS}
        return _page(request, db, "alerts", only_open=only_open, **shown)


@router.get("/structures/{structure}")
def structure(
    request: Request, store: TheStore, structure: Slug, last: PeriodName = "week", by: Colouring = "grade"
) -> Response:
    with store.read() as db:
        state = parameters.structure_named(db, structure)
        site, period = lookup.site_of(state), lookup.recent(db, state, PERIODS[last])
        gateways = db.gateways.of(structure)
        graded = state.assessment.grades(site.member_names) if site else {}
        trends = {
            gateway.name: db.decisions.trend(structure, gateway.name, *period, POINTS // 2)
            for gateway in gateways[: charts.MOST_SERIES]
        }
        moments = db.assessments.thinned(structure, *period, POINTS)
        return _page(
            request,
            db,
            "structure",
            state=state,
            site=site,
            counts=Counter(graded.values()),
            unvouched=[member for member, grade in graded.items() if grade == "unknown"],
            # The drawing is large, so it is fetched apart, and only when this changes.
            drawing=zlib.crc32(repr((state.model, graded, picture.labels(state.assessment))).encode()),
            flat=picture.flat(site, state.assessment),
            gateways=gateways,
            alerts=_most_urgent_first(db.alerts.page(structure, only_open=True)),
            history=charts.states(moments, period) if moments else None,
            novelty=charts.novelty(trends, period),
            baselines=db.structures.baselines(structure),
            last=last,
            by=by,
        )


@router.get("/structures/{structure}/drawing")
def drawing(store: TheStore, structure: Slug, by: Colouring = "grade") -> Response:
    with store.read() as db:
        state = parameters.structure_named(db, structure)
    if not (site := lookup.site_of(state)) or not site.members:
        raise HTTPException(404, f"{structure} has no geometry")
    return JSONResponse(picture.solid(site, state.assessment, by == "region"))


@router.get("/structures/{structure}/member")
def member(
    request: Request, store: TheStore, structure: Slug, name: str, last: PeriodName = "week"
) -> Response:
    with store.read() as db:
        state = parameters.structure_named(db, structure)
        detail, site = parameters.member_named(db, state, name), lookup.site_of(state)
        period = lookup.recent(db, state, PERIODS[last])
        watched = site and any(each.name == detail.member for each in site.watched)
        moments = db.assessments.thinned(structure, *period, POINTS) if watched else []
        return _page(
            request,
            db,
            "member",
            state=state,
            site=site,
            detail=detail,
            watched=watched,
            flat=picture.flat(site, state.assessment, detail.member),
            history=charts.member(detail.member, moments, period) if moments else None,
            alerts=[a for a in db.alerts.page(structure, only_open=True) if _is_about(a, detail.member)],
            last=last,
        )


@router.get("/structures/{structure}/gateways")
def gateways(store: TheStore, structure: Slug) -> Response:
    """On to the first that is in trouble."""
    with store.read() as db:
        state, found = parameters.structure_named(db, structure), db.gateways.of(structure)
    if not found:
        raise HTTPException(404, f"{structure} has no gateway")
    first = min(found, key=lambda gateway: not troubles(gateway, state.model))
    return RedirectResponse(f"/structures/{structure}/gateways/{first.name}")


@router.get("/structures/{structure}/gateways/{name}")
def gateway(
    request: Request, store: TheStore, structure: Slug, name: Slug, last: PeriodName = "week"
) -> Response:
    with store.read() as db:
        state, chosen = (
            parameters.structure_named(db, structure),
            parameters.gateway_named(db, structure, name),
        )
        site, period = lookup.site_of(state), lookup.recent(db, state, PERIODS[last])
        trend = db.decisions.trend(structure, name, *period, POINTS)
        offered = [*(chosen.status.saved_windows if chosen.status else ())]
        offered += [chosen.decision.time_s] if chosen.decision else []
        asked = {each.time_s: each.state for each in db.windows.of(structure) if each.gateway == name}
        return _page(
            request,
            db,
            "gateways",
            state=state,
            gateways=db.gateways.of(structure),
            chosen=chosen,
            wanted=enough_windows(state.window_s),
            bands=charts.bands(chosen.decision, site.sampling.rate_hz if site else None),
            by_temperature=charts.frequencies(trend, period, by_temperature=True),
            by_time=charts.frequencies(trend, period),
            windows=sorted(
                ({round(t, 3): "" for t in offered} | {round(t, 3): s for t, s in asked.items()}).items(),
                reverse=True,
            ),
            set_aside=db.set_aside.all(structure),
            last=last,
        )


@router.get("/structures/{structure}/gateways/{name}/window")
def window(request: Request, store: TheStore, structure: Slug, name: Slug, time_s: WindowTime) -> Response:
    with store.read() as db:
        state, raw = (
            parameters.structure_named(db, structure),
            parameters.window_at(db, structure, name, time_s),
        )
        return _page(request, db, "window", state=state, gateway=name, raw=raw, figures=charts.raw(raw))


def _page(request: Request, db: Session, template: str, /, **values: object) -> Response:
    panel = request.app.state.panel
    common = {"now_s": db.now_s, "health": lookup.health(db), "panel": panel.html(template) if panel else ""}
    return HTMLResponse(render(template, user=request.user, **common, **values))


def _most_urgent_first(alerts: Sequence[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: (alert.acknowledged_s is not None, -LEVELS.index(alert.level)))


def _is_about(alert: Alert, member: str) -> bool:
    return alert.kind == "damage" and member in alert.subjects
