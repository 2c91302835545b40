"""History as CSV, streamed a page at a time so that a year of it costs no memory and holds no transaction."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, TypeVar

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from fusion_center.store import Alert, AlertEvent, Moment, Session, Store, Stored
from fusion_center.web import lookup, parameters
from fusion_center.web.alerts_api import AlertStory
from fusion_center.web.api import bounds
from fusion_center.web.formatting import DATED_S, LAST_S, fault_line, to_inspect
from fusion_center.web.parameters import Slug, TheStore, Time, WindowTime
from fusion_center.web.unpacking import raw_samples
from shared.tables import write_csv

PAGE = 1000
T = TypeVar("T")
Row = Sequence[object]


class Csv(StreamingResponse):
    media_type = "text/csv"


router = APIRouter(prefix="/api", default_response_class=Csv)


@router.get("/structures/{structure}/history.csv")
def history_csv(store: TheStore, structure: Slug, since_s: Time = None, until_s: Time = None) -> Csv:
    """Newest first: a row for each finding of a window, or one for the window."""
    with store.read() as db:
        parameters.structure_named(db, structure)
    first_s, last_s = bounds(since_s, until_s)

    def page(db: Session, last: Moment | None) -> list[Moment]:
        return db.assessments.page(structure, first_s, last.time_s if last else last_s, PAGE)

    def rows() -> Iterator[Row]:
        for time_s, said in _all(store, page):
            remarks = said.label, "; ".join(map(fault_line, said.sensor_faults)), "; ".join(said.reasons)
            more = [each.in_words() if each else "" for each in (said.coverage, said.added_load)]
            more += "; ".join(each.member for each in to_inspect(said)), "; ".join(said.near)
            found: list[Row] = [(f.member, f.grade, f.loss, f.confidence) for f in said.findings]
            yield from (
                (_date(time_s), time_s, said.state, *each, *remarks, *more) for each in found or [[None] * 4]
            )

    headings = "time time_s state member grade loss confidence label sensor_faults reasons"
    headings += " coverage added_load candidates near"
    return csv_of(f"{structure}-history", headings.split(), rows())


@router.get("/structures/{structure}/gateways/{gateway}/decisions.csv")
def decisions_csv(
    store: TheStore, structure: Slug, gateway: Slug, since_s: Time = None, until_s: Time = None
) -> Csv:
    """Newest first, with a column for each mode and for each gauge's change from the baseline."""
    first_s, last_s = bounds(since_s, until_s)
    with store.read() as db:
        parameters.gateway_named(db, structure, gateway)
        state = parameters.structure_named(db, structure)
        span = lookup.recent(db, state)
        seen = db.decisions.trend(structure, gateway, max(first_s, span.since_s), min(last_s, span.until_s))
        made = [each.decision for each in db.decisions.page(structure, gateway, first_s, last_s)]
    made += [each.decision for each in seen]
    modes = max((len(decision.frequencies_hz) for decision in made), default=0)
    gauges = list(dict.fromkeys(name for decision in made for name in decision.gauges))

    def page(db: Session, last: Stored | None) -> list[Stored]:
        return db.decisions.page(structure, gateway, first_s, last.time_s if last else last_s, PAGE)

    def rows() -> Iterator[Row]:
        for _, time_s, said in _all(store, page):
            faults = "; ".join(f"{fault.channel}: {fault.kind}" for fault in said.faults)
            readings = *(*said.frequencies_hz, *[None] * modes)[:modes], *map(said.gauges.get, gauges)
            yield _date(time_s), time_s, said.model, faults, said.novelty, said.temperature_c, *readings

    headings = ["time", "time_s", "model", "faults", "novelty", "temperature_c"]
    headings += [*(f"mode{mode + 1}_hz" for mode in range(modes)), *gauges]
    return csv_of(f"{structure}-{gateway}", headings, rows())


@router.get("/structures/{structure}/gateways/{gateway}/window.csv")
def window_csv(store: TheStore, structure: Slug, gateway: Slug, time_s: WindowTime) -> Csv:
    """A raw window that the hub has fetched, as `lamella inspect` and `lamella analyze` read it."""
    with store.read() as db:
        window = parameters.window_at(db, structure, gateway, time_s)
    rows = (
        (round(at / window.rate_hz, 9), *(value if math.isfinite(value) else None for value in row))
        for at, row in enumerate(raw_samples(window).T)
    )
    return csv_of(f"{structure}-{gateway}-{window.time_s:.0f}", ["time (s)", *window.channels], rows)


@router.get("/alerts.csv")
def alerts_csv(
    store: TheStore,
    structure: Annotated[str | None, Query(pattern=parameters.SLUG)] = None,
    since_s: Time = None,
    until_s: Time = None,
) -> Csv:
    def page(db: Session, last: AlertStory | None) -> list[AlertStory]:
        found = db.alerts.page(structure, False, since_s, until_s, last.alert.id if last else None, PAGE)
        return [AlertStory.of(db, alert) for alert in found]

    def row(a: Alert, events: list[AlertEvent]) -> Row:
        times = map(_date, (a.raised_s, a.ended_s, a.acknowledged_s))
        log = "\n".join(f"{_date(e.time_s)} {e.what} by {e.by or 'the hub'}: {e.text}" for e in events)
        return a.id, a.structure, a.kind, a.level, a.text, *times, a.note, _date(a.since_s), log

    headings = "id structure kind level text raised ended acknowledged note since log"
    return csv_of("alerts", headings.split(), (row(each.alert, each.events) for each in _all(store, page)))


def _all(store: Store, page: Callable[[Session, T | None], list[T]]) -> Iterator[T]:
    found: list[T] = []
    while True:
        with store.read() as db:
            found = page(db, found[-1] if found else None)
        yield from found
        if len(found) < PAGE:
            return


def csv_of(name: str, headings: Row, rows: Iterable[Row]) -> Csv:
    def chunks() -> Iterator[str]:
        yield "\N{BYTE ORDER MARK}"  # without it, Excel garbles ² and °
        left = iter(rows)
        batch = [headings, *islice(left, PAGE)]
        while batch:
            write_csv(text := io.StringIO(), batch[0], batch[1:])  # type: ignore[arg-type]
            yield text.getvalue()
            batch = list(islice(left, PAGE))

    return Csv(chunks(), headers={"Content-Disposition": f'attachment; filename="{name}.csv"'})


def _date(time_s: float | None) -> str | None:
    dated = time_s is not None and DATED_S <= time_s < LAST_S
    return datetime.fromtimestamp(time_s or 0, UTC).isoformat(timespec="seconds") if dated else None
