"""The HTTP API. Times are seconds since 1970, UTC; those of a replay are its recording's."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field

from fusion_center.diagnosis.detail import MemberDetail
from fusion_center.publishing import states
from fusion_center.store import Alert, AlertEvent, Session, StructureState, Worst
from fusion_center.store.alerts import MAX_NOTE
from fusion_center.web import parameters
from fusion_center.web.parameters import Slug, TheStore, Time
from fusion_center.web.unpacking import band_db
from shared.protocol.decision import Message, SensorFault
from shared.protocol.messages import Status
from shared.protocol.verdict import Assessment, Coverage

VERSION = "1"
ANONYMOUS = "web page"  # who acts where there is no login
router = APIRouter(prefix="/api")

T = TypeVar("T")
Limit = Annotated[int, Query(ge=1, le=1000)]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The next page's path and query; null on the last.")


class StructureView(Assessment):
    """Once it is `stale`, its state is unknown, whatever was last known."""

    structure: str
    stale: bool
    valid_until_s: float | None
    silent: tuple[str, ...]
    model: str
    commissioned: bool
    open_alerts: list[int]
    worst: list[dict[str, object]] = Field(description="Of each member in its open alerts, as over MQTT.")


class MemberView(MemberDetail):
    coverage: Coverage | None
    silent: tuple[str, ...] = Field(description="Gateways that give no current evidence.")


class GatewayView(BaseModel):
    name: str
    silent: bool
    heard_s: float | None
    clock_offset_s: float | None
    model: str | None
    faults: tuple[SensorFault, ...]
    samples: int = Field(description="Windows gathered for a baseline.")
    status: Status | None


class DecisionView(BaseModel):
    time_s: float
    model: str
    faults: tuple[SensorFault, ...]
    novelty: float | None = Field(description="1 is the edge of what the healthy structure shows.")
    band_db: list[float | None]
    frequencies_hz: tuple[float | None, ...]
    temperature_c: float | None
    gauges: dict[str, float]
    curvature: tuple[float | None, ...]


class AlertStory(BaseModel):
    alert: Alert
    events: list[AlertEvent]

    @classmethod
    def of(cls, db: Session, alert: Alert) -> "AlertStory":
        return cls(alert=alert, events=db.alerts.events(alert.id))


class Note(Message):
    note: str = Field("", max_length=MAX_NOTE)


class Acknowledgement(Note):
    seen: int | None = Field(
        None, description="The `revision` that was read. Without it, whichever is newest."
    )


class WantedWindow(Message):
    time_s: float = Field(description="Its start, as in the gateway's `saved_windows`.")


@router.get("/structures")
def structures(
    request: Request, store: TheStore, offset: Annotated[int, Query(ge=0)] = 0, limit: Limit = 100
) -> Page[StructureView]:
    """Worst first."""
    with store.read() as db:
        found = [_structure(db, state) for state in db.structures.all()[offset : offset + limit + 1]]
    return _page(request, found, limit, lambda _: {"offset": offset + limit})


@router.get("/structures/{structure}")
def structure(store: TheStore, structure: Slug) -> StructureView:
    with store.read() as db:
        return _structure(db, parameters.structure_named(db, structure))


@router.get("/structures/{structure}/history")
def history(
    request: Request,
    store: TheStore,
    structure: Slug,
    since_s: Time = None,
    until_s: Time = None,
    limit: Limit = 100,
) -> Page[Assessment]:
    """One assessment a window, newest first."""
    with store.read() as db:
        parameters.structure_named(db, structure)
        moments = db.assessments.page(structure, *bounds(since_s, until_s), limit + 1)
    found = [assessment.model_copy(update={"time_s": time_s}) for time_s, assessment in moments]
    return _page(request, found, limit, lambda last: {"until_s": last.time_s})


@router.get("/structures/{structure}/worst")
def worst(store: TheStore, structure: Slug, since_s: Time = None, until_s: Time = None) -> list[Worst]:
    """The worst grade and the highest loss of each member that was a finding in the period, worst first."""
    with store.read() as db:
        return db.assessments.worst(parameters.structure_named(db, structure).name, *bounds(since_s, until_s))


@router.get("/structures/{structure}/member")
def member(store: TheStore, structure: Slug, name: str) -> MemberView:
    """Why the hub thinks what it does of a member."""
    with store.read() as db:
        state = parameters.structure_named(db, structure)
        detail = parameters.member_named(db, state, name)
    return MemberView(**dict(detail), coverage=state.assessment.coverage, silent=state.silent or ())


@router.get("/structures/{structure}/gateways")
def gateways(store: TheStore, structure: Slug) -> list[GatewayView]:
    with store.read() as db:
        found = db.gateways.of(parameters.structure_named(db, structure).name)
    return [GatewayView.model_validate(gateway, from_attributes=True) for gateway in found]


@router.get("/structures/{structure}/gateways/{gateway}/decisions")
def decisions(
    request: Request,
    store: TheStore,
    structure: Slug,
    gateway: Slug,
    since_s: Time = None,
    until_s: Time = None,
    limit: Limit = 100,
) -> Page[DecisionView]:
    """Newest first."""
    with store.read() as db:
        parameters.gateway_named(db, structure, gateway)
        stored = db.decisions.page(structure, gateway, *bounds(since_s, until_s), limit + 1)
    found = [
        DecisionView(**dict(each) | {"time_s": time_s, "band_db": band_db(each)})
        for _, time_s, each in stored
    ]
    return _page(request, found, limit, lambda last: {"until_s": last.time_s})


@router.post("/structures/{structure}/gateways/{gateway}/windows", status_code=202)
def ask_for_window(store: TheStore, structure: Slug, gateway: Slug, wanted: WantedWindow) -> None:
    """Has the hub fetch a raw window from the gateway, for `window.csv`."""
    with store.write() as db:
        db.windows.ask(structure, parameters.gateway_named(db, structure, gateway).name, wanted.time_s)


@router.get("/alerts")
def alerts(
    request: Request,
    store: TheStore,
    structure: Annotated[str | None, Query(pattern=parameters.SLUG)] = None,
    only_open: bool = False,
    since_s: Time = None,
    until_s: Time = None,
    before_id: int | None = None,
    limit: Limit = 100,
) -> Page[Alert]:
    """Newest first; with a period, those that lasted into it."""
    with store.read() as db:
        found = db.alerts.page(structure, only_open, since_s, until_s, before_id, limit + 1)
    return _page(request, found, limit, lambda last: {"before_id": last.id})


@router.get("/alerts/{id}")
def alert(store: TheStore, id: int) -> AlertStory:
    with store.read() as db:
        return AlertStory.of(db, parameters.alert_numbered(db, id))


@router.post("/alerts/{id}/notes")
def add_note(request: Request, store: TheStore, id: int, given: Note) -> Alert:
    """Adds to the log of any alert, open or not. It acknowledges nothing."""
    with store.write() as db:
        return db.alerts.add_note(parameters.alert_numbered(db, id).id, given.note, request.user or ANONYMOUS)


@router.post(
    "/alerts/{id}/acknowledge", responses={409: {"description": "The alert is no longer as `seen`."}}
)
def acknowledge(request: Request, store: TheStore, id: int, given: Acknowledgement) -> Alert:
    with store.write() as db:
        parameters.alert_numbered(db, id)
        alert = db.alerts.acknowledge(id, given.note, request.user or ANONYMOUS, given.seen)
    if given.seen not in (None, alert.revision):  # only now, so that the note is committed
        kept = " Your note is in its log." if given.note.strip() else ""
        raise HTTPException(
            409, f"The alert has changed since you saw it, and is not acknowledged: read it again.{kept}"
        )
    return alert


def bounds(since_s: float | None, until_s: float | None) -> tuple[float, float]:
    return -math.inf if since_s is None else since_s, math.inf if until_s is None else until_s


def _structure(db: Session, state: StructureState) -> StructureView:
    alerts = db.alerts.page(state.name, only_open=True, limit=None)[::-1]
    return StructureView(
        **dict(state.assessment),
        structure=state.name,
        stale=state.stale,
        valid_until_s=state.valid_until_s,
        silent=state.silent or (),
        model=state.model,
        commissioned=state.commissioned,
        open_alerts=[alert.id for alert in alerts],
        worst=states.worst(alerts),
    )


def _page(
    request: Request, found: Sequence[T], limit: int, after: Callable[[T], dict[str, float]]
) -> Page[T]:
    """`found` holds one more than `limit` if there is a next page."""
    url = request.url.include_query_params(**after(found[limit - 1])) if len(found) > limit else None
    return Page(items=list(found[:limit]), next=f"{url.path}?{url.query}" if url else None)
