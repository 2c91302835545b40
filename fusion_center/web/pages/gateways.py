"""A structure's gateways, and their raw windows."""

import math

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from fusion_center.web import charts, lookup, parameters
from fusion_center.web.formatting import troubles
from fusion_center.web.pages.common import (
    PERIODS,
    POINTS,
    PeriodName,
    rendered,
)
from fusion_center.web.parameters import Slug, TheStore, Time, WindowTime
from shared.model.baseline import enough_windows

router = APIRouter()

WINDOWS = 20  # on one page of the list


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
        return rendered(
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
        return rendered(request, db, "window", state=state, gateway=name, raw=raw, figures=charts.raw(raw))
