"""A structure's events, each of them in full, and its modes over time."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from fusion_center.events.modes import compared
from fusion_center.web import event_charts, lookup, parameters, past_events
from fusion_center.web.pages.common import PERIODS, PeriodName, rendered
from fusion_center.web.parameters import SLUG, EventTime, Slug, TheStore, Time

router = APIRouter()

EVENTS = 50  # on one page of the list
Chosen = Annotated[str | None, Query(pattern=SLUG)]


@router.get("/structures/{structure}/events")
def events(request: Request, store: TheStore, structure: Slug, before_s: Time = None) -> Response:
    with store.read() as db:
        state = parameters.structure_named(db, structure)
        found = past_events.events_in(db, structure, until_s=float("inf") if before_s is None else before_s)
        older_s = found[EVENTS - 1].start_s if len(found) > EVENTS else None
        return rendered(request, db, "events/list", state=state, events=found[:EVENTS], older_s=older_s)


@router.get("/structures/{structure}/event")
def event(
    request: Request, store: TheStore, structure: Slug, time_s: EventTime, gateway: Chosen = None
) -> Response:
    with store.read() as db:
        state, found = parameters.structure_named(db, structure), past_events.event_at(db, structure, time_s)
        chosen = past_events.report_of(found, gateway)
        samples = db.events.samples(structure, chosen)
        return rendered(
            request,
            db,
            "events/page",
            state=state,
            site=lookup.site_of(state),
            event=found,
            chosen=chosen,
            modes=compared(db, structure, found) if found.strong else [],
            traces=event_charts.traces(samples, chosen.time_s - found.start_s) if samples else [],
            spectra=event_charts.spectra(samples) if samples else None,
        )


@router.get("/structures/{structure}/modes")
def modes(
    request: Request, store: TheStore, structure: Slug, gateway: Chosen = None, last: PeriodName = "week"
) -> Response:
    with store.read() as db:
        state = parameters.structure_named(db, structure)
        names = sorted(track.name for track in db.gateways.tracks(structure))
        chosen = parameters.gateway_named(db, structure, gateway or next(iter(names), "")).name
        figures = past_events.mode_figures(db, structure, chosen, lookup.recent(db, state, PERIODS[last]))
        return rendered(
            request, db, "modes", state=state, gateways=names, chosen=chosen, figures=figures, last=last
        )
