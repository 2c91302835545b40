"""A structure, its drawing, and each of its members."""

import zlib
from collections import Counter
from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from fusion_center.store import Alert
from fusion_center.store.periods import Periods
from fusion_center.web import charts, lookup, parameters, picture
from fusion_center.web.formatting import gravity
from fusion_center.web.pages.common import (
    PERIODS,
    POINTS,
    PeriodName,
    brief_of,
    most_urgent_first,
    rendered,
    with_logs,
)
from fusion_center.web.parameters import Slug, TheStore

router = APIRouter()

Colouring = Literal["grade", "region"]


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
        return rendered(
            request,
            db,
            "structure",
            state=state,
            brief=brief_of(request, db, state),
            site=site,
            counts=Counter(graded.values()),
            unknown=[member for member, grade in graded.items() if grade == "unknown"],
            # The drawing is large, so it is fetched apart, and only when this changes.
            drawing=zlib.crc32(repr((state.model, graded, picture.marks(state.assessment))).encode()),
            flat=picture.flat(site, state.assessment),
            gateways=gateways,
            alerts=with_logs(db, most_urgent_first(db.alerts.page(structure, only_open=True))),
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
        return rendered(
            request,
            db,
            "member",
            state=state,
            site=site,
            detail=detail,
            brief=brief_of(request, db, state),
            watched=watched,
            flat=picture.flat(site, state.assessment, detail.member),
            history=charts.member(detail.member, moments, peaks, period)
            if moments and (watched or peaks)
            else None,
            graded=min(peaks, key=lambda peak: gravity(peak[1])[0], default=None),
            peak=max(peaks, key=lambda peak: peak[1].loss, default=None),
            alerts=with_logs(db, alerts),
            last=last,
        )


def _is_about(alert: Alert, member: str) -> bool:
    return alert.kind == "damage" and member in alert.subjects
