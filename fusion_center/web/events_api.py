"""Events and modes in the HTTP API."""

from collections.abc import Iterator

import numpy as np
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field

from fusion_center.web import parameters, past_events
from fusion_center.web.api import Limit, Page, bounds, paged
from fusion_center.web.exports import Csv, Row, csv_of
from fusion_center.web.parameters import EventTime, Slug, TheStore, Time
from shared.protocol.bulletins import ChannelPeak
from shared.protocol.verdict import Assessment

router = APIRouter(prefix="/api/structures/{structure}")


class EventView(BaseModel):
    start_s: float
    duration_s: float
    peak_m_s2: float
    peak_m_s: float
    clipped: bool
    strong: bool
    channels: list[ChannelPeak]
    alert: int | None
    answer: Assessment | None = Field(description="What was found after a strong one, once that is known.")


class ModeView(BaseModel):
    number: int = Field(description="The same mode keeps it from hour to hour, at one gateway.")
    frequency_hz: float
    frequency_std_hz: float
    damping: float
    shape: list[float]


class HourView(BaseModel):
    time_s: float
    duration_s: float
    temperature_c: float | None
    modes: list[ModeView]


@router.get("/events")
def events(
    request: Request,
    store: TheStore,
    structure: Slug,
    since_s: Time = None,
    until_s: Time = None,
    limit: Limit = 100,
) -> Page[EventView]:
    """Newest first."""
    with store.read() as db:
        parameters.structure_named(db, structure)
        found = past_events.events_in(db, structure, *bounds(since_s, until_s))[: limit + 1]
    views = [EventView(**e.to_json() | {"start_s": e.start_s}, alert=e.alert, answer=e.answer) for e in found]
    return paged(request, views, limit, lambda last: {"until_s": last.start_s})


@router.get("/gateways/{gateway}/modes")
def modes(
    request: Request,
    store: TheStore,
    structure: Slug,
    gateway: Slug,
    since_s: Time = None,
    until_s: Time = None,
    limit: Limit = 100,
) -> Page[HourView]:
    """About one entry an hour, newest first."""
    with store.read() as db:
        parameters.gateway_named(db, structure, gateway)
        hours = db.modes.between(structure, gateway, *bounds(since_s, until_s), limit + 1)
    views = [
        HourView(
            time_s=hour.time_s,
            duration_s=hour.report.duration_s,
            temperature_c=hour.report.temperature_c,
            modes=[
                ModeView(
                    number=number,
                    **mode.model_dump(exclude={"shape"}),
                    shape=mode.amplitudes.round(3).tolist(),
                )
                for number, mode in hour.modes.items()
            ],
        )
        for hour in reversed(hours)
    ]
    return paged(request, views, limit, lambda last: {"until_s": last.time_s})


@router.get("/gateways/{gateway}/event.csv", response_class=Csv)
def event_csv(store: TheStore, structure: Slug, gateway: Slug, time_s: EventTime) -> Csv:
    """The samples as the sensors gave them. A missing one is an empty cell."""
    with store.read() as db:
        felt = past_events.report_of(past_events.event_at(db, structure, time_s), gateway)
        samples = db.events.samples(structure, felt)
    if not samples:
        raise HTTPException(
            404, f"the hub does not hold those samples: {gateway} sends them when its link has room"
        )

    def rows() -> Iterator[Row]:
        for at, values in enumerate(samples.rows.T):
            time_s = felt.time_s - samples.lead_s + at / samples.rate_hz
            yield round(time_s, 6), *(float(str(value)) if np.isfinite(value) else None for value in values)

    headings = ["time_s", *(f"{channel} [m/s²]" for channel in samples.channels)]
    return csv_of(f"{structure}-{gateway}-event-{felt.time_s:.0f}", headings, rows())
