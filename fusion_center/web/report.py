"""One printable HTML file that needs nothing else, of a period in a store or of analysed recordings."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Protocol

from markupsafe import Markup

from fusion_center.intake.timeline import SHORTEST_STEP_S
from fusion_center.store import Moment, Session, StructureState, Trend
from fusion_center.store.assessments import severity
from fusion_center.web import charts, lookup, picture
from fusion_center.web.lookup import Period
from fusion_center.web.rendering import PLOTLY, STATIC, render
from shared.model.bundle import Bundle
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment
from shared.site import Site

POINTS = 300
STRETCHES = 80  # of the period, in the strips that show coverage
CURRENT_WINDOWS = 3  # an assessment this near the end of a period speaks for its end
MOST_ALERTS = 200
MOST_CHAPTERS = 6  # recordings that are shown in full, worst first; the table has them all
MOST_MEMBERS = 4


class Analysed(Protocol):
    file: str
    assessment: Assessment
    history: list[Assessment]
    decisions: dict[str, list[Decision]]
    notes: tuple[str, ...]
    error: str | None


@dataclass(frozen=True)
class Chapter:
    """A verdict, its picture, and the trends that led to it."""

    assessment: Assessment
    views: list[picture.Flat]
    figures: list[tuple[str, charts.Figure]]

    @classmethod
    def of(
        cls,
        site: Site | None,
        assessment: Assessment,
        moments: Sequence[Moment],
        trends: Mapping[str, Sequence[Trend]],
        period: Period,
    ) -> "Chapter":
        trends = dict([*trends.items()][: charts.MOST_SERIES])
        figures: dict[str, charts.Figure | None] = {}
        if len(moments) > 1:
            figures["The worst state of each stretch of time"] = charts.states(moments, period)
            for finding in assessment.findings[:MOST_MEMBERS]:
                figures[f"Member {finding.member}"] = charts.member(finding.member, moments, period)
            figures["How far the vibration is from the baseline"] = charts.novelty(trends, period)
            for name, trend in trends.items():  # every gateway sees the same modes, so one is enough
                if figure := charts.frequencies(trend, period):
                    figures[f"Natural frequencies, at gateway {name}"] = figure
                    break
        drawn = [(title, figure) for title, figure in figures.items() if figure]
        return cls(assessment, picture.flat(site, assessment), drawn)


def of_period(db: Session, state: StructureState, period: Period) -> str:
    name, bundle, site = state.name, lookup.bundle_of(state), lookup.site_of(state)
    moments = db.assessments.thinned(name, *period, POINTS)
    last = next(iter(db.assessments.page(name, *period, limit=1)), None)
    replay, end = lookup.is_replay(db, name), _unknown("nothing was assessed at the end of the period")
    if not replay and period.until_s >= db.now_s:
        end = state.assessment
    elif last and period.until_s - last.time_s <= CURRENT_WINDOWS * max(state.window_s, SHORTEST_STEP_S):
        end = last.assessment
    # Damage is not undone by a period that ends well, or in silence.
    seen = [moment.assessment for moment in (*moments, *filter(None, [last]))]
    verdict = max([end, *(a for a in reversed(seen) if a.state in ("changed", "damaged"))], key=severity)

    windows = (period.until_s - period.since_s) / state.window_s
    counts = db.assessments.counts(name, *period)
    expected = max(math.floor(windows), sum(counts.values()), 1)
    coverage = db.decisions.coverage(name, *period, min(STRETCHES, math.floor(windows / 2)))
    # A replay's alerts are dated by the hub's clock and its history is not, so there all are listed.
    since_s, until_s = (None, None) if replay else period
    alerts = db.alerts.page(name, False, since_s, until_s, limit=MOST_ALERTS + 1)
    trends = {gateway: db.decisions.trend(name, gateway, *period, POINTS) for gateway in coverage}
    return _render(
        "report_period",
        name,
        bundle,
        site,
        db.now_s,
        chapters=[Chapter.of(site, verdict, moments, trends, period)],
        period=period,
        end=end,
        last=last,
        replay=replay,
        counts=dict([*counts.items(), ("not assessed", expected - sum(counts.values()))]),
        expected=expected,
        window_s=state.window_s,
        coverage=coverage,
        alerts=alerts[:MOST_ALERTS],
        more_alerts=len(alerts) > MOST_ALERTS,
        events={alert.id: db.alerts.events(alert.id) for alert in alerts},
        baselines=db.structures.baselines(name),
    )


def of_files(bundle: Bundle, results: Sequence[Analysed], now_s: float) -> str:
    site, window_s = bundle.site, bundle.manifest.sampling.window_s
    folder = os.path.commonpath([Path(result.file).absolute().parent for result in results])
    ranked = sorted(enumerate(results, 1), key=lambda each: -severity(each[1].assessment))
    shown = [result for _, result in ranked if not result.error][:MOST_CHAPTERS]
    highest = [_highest(d for own in result.decisions.values() for d in own) for result in results]
    return _render(
        "report_files",
        site.name,
        bundle,
        site,
        now_s,
        results=results,
        ranked=ranked,
        folder=f"{folder}/" if all(result.file.startswith(f"{folder}/") for result in results) else "",
        across=charts.novelty_by_recording(highest) if len(results) > 1 else None,
        counts=Counter("unread" if result.error else result.assessment.state for _, result in ranked),
        shown=shown,
        chapters=[_chapter(site, result, window_s) for result in shown],
        window_s=window_s,
    )


def _chapter(site: Site, result: Analysed, window_s: float) -> Chapter:
    moments = [Moment(assessment.time_s, assessment) for assessment in result.history]
    times_s = [decision.time_s for own in result.decisions.values() for decision in own]
    times_s += [moment.time_s for moment in moments]
    period = Period(min(times_s), max(times_s) + window_s)

    def stretch(each: Moment | Decision) -> int:
        return int(POINTS * (each.time_s - period.since_s) / (period.until_s - period.since_s))

    def trend(own: list[Decision]) -> Trend:
        return Trend(own[0].time_s, own[0], _highest(own))

    worst = [max(own, key=lambda moment: severity(moment.assessment)) for _, own in groupby(moments, stretch)]
    trends = {
        gateway: [trend([*own]) for _, own in groupby(decisions, stretch)]
        for gateway, decisions in result.decisions.items()
    }
    return Chapter.of(site, result.assessment, worst, trends, period)


def _highest(decisions: Iterable[Decision]) -> float | None:
    return max((decision.novelty for decision in decisions if decision.novelty), default=None)


def _unknown(reason: str) -> Assessment:
    return Assessment(time_s=0, state="unknown", reasons=(reason,), unknown="all")


def _render(
    template: str, name: str, bundle: Bundle | None, site: Site | None, now_s: float, **values: object
) -> str:
    own = {"plotly": PLOTLY, "plots": STATIC / "plots.js", "style": STATIC / "style.css"}
    inline = {key: Markup(path.read_text(encoding="utf-8")) for key, path in own.items()}
    return render(template, name=name, bundle=bundle, site=site, now_s=now_s, inline=inline, **values)
