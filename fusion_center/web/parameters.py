"""What a request names, or the reason why it is not there."""

from typing import Annotated

from fastapi import Depends, HTTPException, Path, Query, Request

from fusion_center.diagnosis.detail import MemberDetail
from fusion_center.store import Alert, GatewayState, Session, Store, StructureState
from fusion_center.web import lookup
from shared.protocol.messages import RawWindow


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


TheStore = Annotated[Store, Depends(_store)]
SLUG = r"^[\w-]{1,31}$"
Slug = Annotated[str, Path(pattern=SLUG)]
Time = Annotated[float | None, Query(allow_inf_nan=False, description="Seconds since 1970, UTC.")]
WindowTime = Annotated[float, Query(allow_inf_nan=False, description="Its start, by the gateway's clock.")]
EventTime = Annotated[float, Query(allow_inf_nan=False, description="Any time within the event.")]


def structure_named(db: Session, name: str) -> StructureState:
    if state := db.structures.get(name):
        return state
    raise HTTPException(404, f"the hub has no structure {name!r}")


def gateway_named(db: Session, structure: str, name: str) -> GatewayState:
    for gateway in db.gateways.of(structure_named(db, structure).name):
        if gateway.name == name:
            return gateway
    raise HTTPException(404, f"{structure} has no gateway {name!r}")


def member_named(db: Session, state: StructureState, name: str) -> MemberDetail:
    if detail := lookup.explain(db, state, name) or lookup.explain(db, state, name.strip()):
        return detail
    raise HTTPException(404, f"the model of {state.name} has no member {name!r}")


def alert_numbered(db: Session, id: int) -> Alert:
    if alert := db.alerts.get(id):
        return alert
    raise HTTPException(404, f"there is no alert {id}")


def window_at(db: Session, structure: str, gateway: str, time_s: float) -> RawWindow:
    if window := db.windows.get(structure, gateway, time_s):
        return window
    raise HTTPException(404, "the hub does not hold that window: ask the gateway for it first")
