"""A structure's events and modes, as pages, API and reports take them from the store."""

import math
from typing import NamedTuple

from fastapi import HTTPException

from fusion_center.events.joining import Event, Felt, joined
from fusion_center.events.modes import ModeComparison, compared
from fusion_center.store import Session
from fusion_center.store.periods import Period
from fusion_center.web import charts, event_charts
from shared.protocol.bulletins import EventSamples

REACH_S = 3600.0  # no event's reports lie further apart
MOST_REPORTS = 2000  # that are read at once
MOST_TOLD = 5  # events that a report tells in full, the strongest first
HOURS = 400  # that are drawn


class ToldEvent(NamedTuple):
    event: Event
    modes: list[ModeComparison]
    figures: list[charts.Figure]  # the trace with the highest peak, and its gateway's response spectra


def events_in(
    db: Session, structure: str, since_s: float = -math.inf, until_s: float = math.inf
) -> list[Event]:
    """Newest first. Of very many, the newest and all the strong ones."""
    reports = db.events.between(structure, since_s - REACH_S, until_s + REACH_S, MOST_REPORTS)
    if len(reports) == MOST_REPORTS:
        reports += [felt for felt in db.events.strong(structure) if felt.time_s < reports[0].time_s]
    return [event for event in reversed(joined(reports)) if since_s <= event.start_s < until_s]


def event_at(db: Session, structure: str, time_s: float) -> Event:
    """Any time within it will do, as a report that comes late may move its start."""
    for event in events_in(db, structure, time_s - REACH_S, time_s + 1):
        if time_s <= event.start_s + event.duration_s + 1:
            return event
    raise HTTPException(404, f"{structure} had no event at that time")


def report_of(event: Event, gateway: str | None) -> Felt:
    """By default the one with the highest peak."""
    own = [felt for felt in event.reports if gateway in (None, felt.gateway)]
    if not own:
        raise HTTPException(404, f"gateway {gateway!r} did not report this event")
    return max(own, key=lambda felt: max(peak.m_s2 for peak in felt.report.peaks))


def told(db: Session, structure: str, events: list[Event]) -> list[ToldEvent]:
    strongest = sorted((event for event in events if event.strong), key=lambda event: -event.peak.m_s2)
    return [
        ToldEvent(
            event,
            compared(db, structure, event),
            _figures(event, db.events.samples(structure, report_of(event, None))),
        )
        for event in strongest[:MOST_TOLD]
    ]


def mode_figures(db: Session, structure: str, gateway: str, period: Period) -> dict[str, charts.Figure]:
    strong_s = [event.start_s for event in events_in(db, structure, *period) if event.strong]
    return event_charts.modes(db.modes.thinned(structure, gateway, *period, HOURS), period, strong_s)


def _figures(event: Event, samples: EventSamples | None) -> list[charts.Figure]:
    if not samples:
        return []
    traces = dict(zip(samples.channels, event_charts.traces(samples), strict=False))
    return [*filter(None, [traces.get(event.peak.channel)]), event_charts.spectra(samples)]
