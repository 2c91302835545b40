"""The HTTP API of alerts and their logs."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, Field

from fusion_center.store import Alert, AlertEvent, Session
from fusion_center.store.alerts import MAX_NOTE
from fusion_center.web import parameters
from fusion_center.web.api import Limit, Page, paged
from fusion_center.web.parameters import TheStore, Time
from shared.protocol.decision import Message

ANONYMOUS = "web page"  # who acts where there is no login
router = APIRouter(prefix="/api")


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
    return paged(request, found, limit, lambda last: {"before_id": last.id})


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
