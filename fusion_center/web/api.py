"""The HTTP API. Times are seconds since 1970, UTC; those of a replay are its recording's."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from fusion_center.diagnosis.detail import MemberDetail
from fusion_center.publishing import states
from fusion_center.store import Session, StructureState, Worst
from fusion_center.web import parameters
from fusion_center.web.parameters import Slug, TheStore, Time
from fusion_center.web.unpacking import band_db
from shared.protocol.decision import Message, SensorFault
from shared.protocol.messages import Status
from shared.protocol.verdict import Assessment, Coverage

VERSION = "1"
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


class WantedWindow(Message):
    time_s: float = Field(description="Its start, as in the gateway's `saved_windows`.")


@router.get("/structures")
def structures(
    request: Request, store: TheStore, offset: Annotated[int, Query(ge=0)] = 0, limit: Limit = 100
) -> Page[StructureView]:
    """Worst first."""
    with store.read() as db:
        found = [_structure(db, state) for state in db.structures.all()[offset : offset + limit + 1]]
    return paged(request, found, limit, lambda _: {"offset": offset + limit})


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
    return paged(request, found, limit, lambda last: {"until_s": last.time_s})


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
    return paged(request, found, limit, lambda last: {"until_s": last.time_s})


@router.post("/structures/{structure}/gateways/{gateway}/windows", status_code=202)
def ask_for_window(store: TheStore, structure: Slug, gateway: Slug, wanted: WantedWindow) -> None:
    """Has the hub fetch a raw window from the gateway, for `window.csv`."""
    with store.write() as db:
        db.windows.ask(structure, parameters.gateway_named(db, structure, gateway).name, wanted.time_s)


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


def paged(
    request: Request, found: Sequence[T], limit: int, after: Callable[[T], dict[str, float]]
) -> Page[T]:
    """`found` holds one more than `limit` if there is a next page."""
    url = request.url.include_query_params(**after(found[limit - 1])) if len(found) > limit else None
    return Page(items=list(found[:limit]), next=f"{url.path}?{url.query}" if url else None)
