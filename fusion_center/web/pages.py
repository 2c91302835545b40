"""The pages. Each is rendered whole; `static/live.js` fetches it again and patches in what has changed."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from fusion_center.store import Alert, AlertEvent, Session, StructureState, hub_health
from fusion_center.store.alerts import LEVELS
from fusion_center.store.assessments import severity
from fusion_center.store.periods import Periods
from fusion_center.web import charts, lookup, parameters, picture
from fusion_center.web.brief import Brief
from fusion_center.web.formatting import broken, gravity, troubles, unseen
from fusion_center.web.parameters import Slug, TheStore, Time, WindowTime
from fusion_center.web.rendering import render
from shared.model.baseline import enough_windows

ROWS = 50
ALERTS = 10
WINDOWS = 20
PICTURES = 4
POINTS = 200
PERIODS = {"day": 1, "week": 7, "month": 31, "year": 366}
SECTIONED = ("structure", "member", "gateways")  # each has a folder of templates, one a section
PeriodName = Literal["day", "week", "month", "year"]
Colouring = Literal["grade", "region"]


class Logged(NamedTuple):
    alert: Alert
    events: list[AlertEvent]


def _check_hub(request: Request, store: TheStore) -> None:
    request.state.health = hub_health(store)


router = APIRouter(include_in_schema=False, dependencies=[Depends(_check_hub)])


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
        drawn = [s for s in rows if len(states) <= PICTURES or picture.marks(s.assessment)][:PICTURES]
        named = [s for s in (*states[:1], *rows) if picture.marks(s.last_known or s.assessment)]
        return _page(
            request,
            db,
            "overview",
            states=states,
            counts=Counter(state.assessment.state for state in states),
            silent=sum(len(state.silent or ()) for state in states if not state.stale),
            faults=sum(len(broken(state.assessment)) for state in states),
            unseen=sum(unseen(state.assessment) for state in states),
            brief=_brief(request, db, states[0]) if states else None,
            sites={state.name: lookup.site_of(state) for state in named},
            rows=rows,
            pictures={s.name: picture.flat(lookup.site_of(s), s.assessment) for s in drawn},
            open_counts=open_counts,
            alerts=_with_logs(db, alerts[:ALERTS]),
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
        shown = _with_logs(db, found[:ROWS])
        return _page(request, db, "alerts", only_open=only_open, alerts=shown, more=len(found) > ROWS)


@router.get("/alerts/{id}")
def alert(request: Request, store: TheStore, id: int) -> Response:
    with store.read() as db:
        return _page(request, db, "alert", alerts=_with_logs(db, [parameters.alert_numbered(db, id)]))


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
        worst_days = min(PERIODS[last], PERIODS["month"])  # every window of damage is read for it
        return _page(
            request,
            db,
            "structure",
            state=state,
            brief=_brief(request, db, state),
            site=site,
            counts=Counter(graded.values()),
            unknown=[member for member, grade in graded.items() if grade == "unknown"],
            # The drawing is large, so it is fetched apart, and only when this changes.
            drawing=zlib.crc32(repr((state.model, graded, picture.marks(state.assessment))).encode()),
            flat=picture.flat(site, state.assessment),
            gateways=gateways,
            alerts=_with_logs(db, _most_urgent_first(db.alerts.page(structure, only_open=True))),
            worst=db.assessments.worst(structure, *lookup.recent(db, state, worst_days)),
            worst_days=worst_days,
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
        watched = detail.finding or (site and (not site.watch or detail.member in site.watch))
        moments = db.assessments.thinned(structure, *period, POINTS)
        peaks = Periods(db.connection, db.now_s).peaks(structure, detail.member, period, POINTS)
        alerts = [a for a in db.alerts.page(structure, only_open=True) if _is_about(a, detail.member)]
        return _page(
            request,
            db,
            "member",
            state=state,
            site=site,
            detail=detail,
            brief=_brief(request, db, state),
            watched=watched,
            flat=picture.flat(site, state.assessment, detail.member),
            history=charts.member(detail.member, moments, peaks, period)
            if moments and (watched or peaks)
            else None,
            graded=min(peaks, key=lambda peak: gravity(peak[1])[0], default=None),
            peak=max(peaks, key=lambda peak: peak[1].loss, default=None),
            alerts=_with_logs(db, alerts),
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
    request: Request,
    store: TheStore,
    structure: Slug,
    name: Slug,
    last: PeriodName = "week",
    before_s: Time = None,
) -> Response:
    with store.read() as db:
        state, chosen = (
            parameters.structure_named(db, structure),
            parameters.gateway_named(db, structure, name),
        )
        site, period = lookup.site_of(state), lookup.recent(db, state, PERIODS[last])
        trend = db.decisions.trend(structure, name, *period, POINTS)
        saved = db.windows.saved(structure, name, math.inf if before_s is None else before_s, WINDOWS + 1)
        windows = {round(each.time_s, 3): each.state for each in saved[:WINDOWS]}
        if chosen.decision and before_s is None:
            windows.setdefault(round(chosen.decision.time_s, 3), "offered")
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
            windows=sorted(windows.items(), reverse=True),
            older_s=saved[WINDOWS - 1].time_s if len(saved) > WINDOWS else None,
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
    common = {"now_s": db.now_s, "health": request.state.health, "user": request.user}
    file = f"{template}/page" if template in SECTIONED else template
    return HTMLResponse(render(file, panel=panel.html(template) if panel else "", **common, **values))


def _brief(request: Request, db: Session, state: StructureState) -> Brief:
    return Brief.of(db, state, db.alerts.page(state.name, only_open=True), request.state.health.healthy)


def _with_logs(db: Session, alerts: Iterable[Alert]) -> list[Logged]:
    return [Logged(alert, db.alerts.events(alert.id)) for alert in alerts]


def _most_urgent_first(alerts: Sequence[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: (alert.acknowledged_s is not None, -LEVELS.index(alert.level)))


def _is_about(alert: Alert, member: str) -> bool:
    return alert.kind == "damage" and member in alert.subjects
