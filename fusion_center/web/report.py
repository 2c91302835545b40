"""One printable HTML file that needs nothing else, of a period in a store or of analysed recordings."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Protocol

from markupsafe import Markup

from fusion_center.events.joining import Event
from fusion_center.intake.timeline import SHORTEST_STEP_S
from fusion_center.store import Moment, Session, StructureState, TrendPoint
from fusion_center.store.assessments import severity
from fusion_center.store.periods import Period, Periods
from fusion_center.web import charts, lookup, past_events, picture
from fusion_center.web.formatting import capital, named, worst_first
from fusion_center.web.past_alerts import past_alerts
from fusion_center.web.record import POINTS, PeriodRecord
from fusion_center.web.rendering import PLOTLY, STATIC, render
from fusion_center.web.years import years_of
from shared.model.bundle import Bundle, Manifest
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment
from shared.site import Site

CURRENT_WINDOWS = 2  # a verdict this near the end of a period speaks for its end
MOST_CHAPTERS = 6  # recordings that are shown in full, worst first; the table has them all
MOST_MEMBERS = 4  # with a chart of their own; the table has them all
NEARLY_ALWAYS = 0.95
UNJUDGED = Assessment(
    time_s=0, state="unknown", reasons=("nothing was assessed at the end of the period",), unknown="all"
)


class Analysed(Protocol):
    file: str
    assessment: Assessment
    history: list[Assessment]
    decisions: dict[str, list[Decision]]
    notes: tuple[str, ...]
    error: str | None
    events: list[Event]


@dataclass(frozen=True)
class Chapter:
    """A period's record, its verdict and picture, and the trends that led to it."""

    record: PeriodRecord
    assessment: Assessment  # with every part at its worst
    end: Assessment
    others: list[tuple[str, list[str]]]  # the members that were never a finding, in groups
    views: list[picture.Flat]
    figures: list[tuple[str, charts.Figure]]

    @classmethod
    def of(
        cls,
        site: Site | None,
        record: PeriodRecord,
        verdict: Assessment,
        end: Assessment,
        trends: Mapping[str, Sequence[TrendPoint]],
    ) -> "Chapter":
        trends, period = dict([*trends.items()][: charts.MOST_SERIES]), record.period
        figures: dict[str, charts.Figure | None] = {}
        if len(record.states) > 1:
            figures["The worst state of each stretch of time"] = charts.states(record.states, period)
            for finding in [f for f in worst_first(verdict) if f.member in record.parts][:MOST_MEMBERS]:
                peaks = record.parts[finding.member].peaks.values()
                figure = charts.member(finding.member, record.states, peaks, period)
                figures[f"{capital(named(finding.member, site))}: the highest loss of each stretch"] = figure
            figures["How far the vibration is from the baseline"] = charts.novelty(trends, period)
            for name, trend in trends.items():  # every gateway sees the same modes, so one is enough
                if modes := charts.frequencies(trend, period):
                    figures[f"Natural frequencies, at gateway {name}"] = modes
                    break
        drawn = [(title, figure) for title, figure in figures.items() if figure]
        return cls(record, verdict, end, _others(record, site), picture.flat(site, verdict), drawn)


def of_period(db: Session, state: StructureState, period: Period) -> str:
    name, site, replay = state.name, lookup.site_of(state), lookup.is_replay(db, state.name)
    gateways, history = [track.name for track in db.gateways.tracks(name)], Periods(db.connection, db.now_s)
    # A window that began just before the period reaches into it.
    reach = Period(period.since_s - state.window_s, period.until_s)
    delivered_s = {gateway: history.delivered_s(name, gateway, reach) for gateway in gateways}
    record = PeriodRecord.of(history.moments(name, reach), delivered_s, period, state.window_s)

    live = not replay and period.until_s >= db.now_s
    end = state.assessment if live else _at_the_end(record)
    trends = {gateway: db.decisions.trend(name, gateway, *period, POINTS) for gateway in gateways}
    models = {each.decision.model for trend in trends.values() for each in trend}
    events = past_events.events_in(db, name, *period)
    drawn = ((each, past_events.mode_figures(db, name, each, period)) for each in gateways)
    return _render(
        "period",
        name,
        lookup.bundle_of(state),
        site,
        db.now_s,
        chapters=[Chapter.of(site, record, record.verdict(end), end, trends)],
        replay=replay,
        events=events,
        told_events=past_events.told(db, name, events),
        modes=next((each for each in drawn if each[1]), None),
        years=years_of(db, state, period.until_s),
        alerts=past_alerts(db, name, period, replay),
        baselines=list(_baselines(db, name, None if replay else period, models)),
    )


def of_files(bundle: Bundle, results: Sequence[Analysed], now_s: float) -> str:
    site, window_s = bundle.site, bundle.manifest.sampling.window_s
    folder = os.path.commonpath([Path(result.file).absolute().parent for result in results])
    records = {number: _record(each, window_s) for number, each in enumerate(results, 1) if not each.error}
    ranked = [
        (number, each, records[number].verdict(each.assessment) if number in records else each.assessment)
        for number, each in enumerate(results, 1)
    ]
    ranked.sort(key=lambda row: -severity(row[2]))
    shown = [row for row in ranked if row[0] in records][:MOST_CHAPTERS]
    highest = [_highest(d for own in result.decisions.values() for d in own) for result in results]
    return _render(
        "files",
        site.name,
        bundle,
        site,
        now_s,
        results=results,
        ranked=ranked,
        folder=f"{folder}/" if all(result.file.startswith(f"{folder}/") for result in results) else "",
        across=charts.novelty_by_recording(highest) if len(results) > 1 else None,
        counts=Counter("unread" if result.error else verdict.state for _, result, verdict in ranked),
        shown=[result for _, result, _ in shown],
        chapters=[_chapter(site, records[number], result, verdict) for number, result, verdict in shown],
        baselines=[(bundle.version, None, bundle.manifest)],
        window_s=window_s,
    )


def _baselines(
    db: Session, structure: str, period: Period | None, seen: set[str]
) -> Iterator[tuple[str, float, Manifest | None]]:
    """Those in use in the period, oldest first. A replay's periods are not by the hub's clock: give None."""
    uses = db.structures.baselines(structure)[::-1]
    for use, until_s in zip(uses, [*(each.first_used_s for each in uses[1:]), math.inf], strict=False):
        if use.model in seen or (period and use.first_used_s < period.until_s and until_s > period.since_s):
            bundle = lookup.bundle_at(Path(use.bundle_path), use.model)
            yield use.model, use.first_used_s, bundle.manifest if bundle else None


def _others(record: PeriodRecord, site: Site | None) -> list[tuple[str, list[str]]]:
    groups: dict[str, list[str]] = {
        "never checked, and so unknown": [],
        "intact when checked, but unchecked for part of the time in which the state was known": [],
        "intact, and checked nearly whenever the state was known": [],
    }
    never, partly, always = groups.values()
    for member, share in record.checked(site.member_names if site else ()).items():
        (always if share >= NEARLY_ALWAYS else partly if share else never).append(member)
    return [(about, members) for about, members in groups.items() if members]


def _record(result: Analysed, window_s: float) -> PeriodRecord:
    moments = sorted((Moment(each.time_s, each) for each in result.history), key=lambda each: each.time_s)
    delivered_s = {name: sorted(each.time_s for each in own) for name, own in result.decisions.items()}
    times_s = [*(time_s for own in delivered_s.values() for time_s in own), *(m.time_s for m in moments)]
    return PeriodRecord.of(moments, delivered_s, Period(min(times_s), max(times_s) + window_s), window_s)


def _chapter(site: Site, record: PeriodRecord, result: Analysed, verdict: Assessment) -> Chapter:
    def trend(own: list[Decision]) -> TrendPoint:
        return TrendPoint(own[0].time_s, own[0], _highest(own))

    trends = {
        gateway: [trend([*own]) for _, own in groupby(decisions, lambda each: record.stretch(each.time_s))]
        for gateway, decisions in result.decisions.items()
    }
    return Chapter.of(site, record, verdict, result.history[-1], trends)


def _highest(decisions: Iterable[Decision]) -> float | None:
    return max((decision.novelty for decision in decisions if decision.novelty), default=None)


def _at_the_end(record: PeriodRecord) -> Assessment:
    lately_s = record.period.until_s - CURRENT_WINDOWS * max(record.window_s, SHORTEST_STEP_S)
    lately = [span.assessment for span in record.spans if span.assessment and span.period.until_s > lately_s]
    return lately[-1] if lately else UNJUDGED


def _render(
    template: str, name: str, bundle: Bundle | None, site: Site | None, now_s: float, **values: object
) -> str:
    own = {"plotly": PLOTLY, "plots": STATIC / "plots.js", "style": STATIC / "style.css"}
    own["print"] = STATIC / "report.css"
    inline = {key: Markup(path.read_text(encoding="utf-8")) for key, path in own.items()}
    common = {"name": name, "bundle": bundle, "site": site, "now_s": now_s, "inline": inline}
    return render(f"report/{template}", **common, **values)
