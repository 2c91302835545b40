"""Plotly figures in two dimensions, as plain dictionaries. Series differ in symbol as well as in colour."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from html import escape
from itertools import cycle
from operator import itemgetter
from typing import Any

import numpy as np

from fusion_center.store import Moment, TrendPoint
from fusion_center.store.assessments import STATES
from fusion_center.store.periods import Period
from fusion_center.web.formatting import DATED_S, LAST_S, headline, tone
from fusion_center.web.picture import COLOURS
from fusion_center.web.unpacking import band_db, raw_samples
from shared.protocol.decision import Decision
from shared.protocol.messages import RawWindow
from shared.protocol.verdict import Candidate

Figure = dict[str, Any]
Series = tuple[str, Sequence[object], Sequence[float | None]]  # name, x, y
MOST_SERIES = 8
ENVELOPE = 500  # stretches of a raw window, each drawn by its lowest and highest sample
_LOOKS = (
    ("#0072b2", "circle"),
    ("#e69f00", "square"),
    ("#009e73", "diamond"),
    ("#cc79a7", "triangle-up"),
    ("#56b4e9", "triangle-down"),
    ("#d55e00", "x"),
    ("#555555", "cross"),
    ("#b8a800", "star"),
)


def states(moments: Sequence[Moment], period: Period) -> Figure:
    trace = {
        "x": times((moment.time_s for moment in moments), period),
        "y": [moment.assessment.state for moment in moments],
        "text": [_plain(headline(moment.assessment)) for moment in moments],
        "mode": "markers",
        "marker": {"color": [COLOURS[tone(m.assessment)] for m in moments], "symbol": "square", "size": 8},
        "hoverinfo": "x+text",
    }
    levels = {"type": "category", "categoryorder": "array", "categoryarray": STATES, "range": [-0.5, 3.5]}
    return figure([trace], time_axis(period), levels, height=170)


def member(
    name: str, moments: Iterable[Moment], peaks: Iterable[tuple[float, Candidate]], period: Period
) -> Figure:
    """Its peaks of loss, and zero wherever it was intact. Where it was unknown there is a gap."""
    intact_s = (time_s for time_s, said in moments if said.grade(name) == "intact")
    points: list[tuple[float, float, float | None]] = [(time_s, 0.0, None) for time_s in intact_s]
    ordered = sorted([*points, *((time_s, f.loss, f.confidence) for time_s, f in peaks)], key=itemgetter(0))
    x = times((time_s for time_s, _, _ in ordered), period)
    series: list[Series] = [
        ("stiffness lost", x, [each[1] for each in ordered]),
        ("confidence", x, [each[2] for each in ordered]),
    ]
    return figure(markers(series), time_axis(period), {"tickformat": ".0%", "range": [-0.06, 1.06]})


def novelty(trends: Mapping[str, Sequence[TrendPoint]], period: Period) -> Figure | None:
    series = [
        (name, times((each.time_s for each in own), period), [each.novelty for each in own])
        for name, own in trends.items()
    ]
    return _novelty(series, time_axis(period))


def novelty_by_recording(highest: Sequence[float | None]) -> Figure | None:
    across = titled("recording") | {
        "range": [0.5, len(highest) + 0.5],
        "dtick": math.ceil(len(highest) / 10),
    }
    return _novelty([("its highest", [*range(1, len(highest) + 1)], highest)], across)


def bands(decision: Decision | None, rate_hz: float | None) -> Figure | None:
    if not decision or not (levels := band_db(decision)):
        return None
    width = rate_hz / 2 / len(levels) if rate_hz else 1
    trace = {"type": "bar", "x0": width / 2, "dx": width, "y": levels, "marker": {"color": _LOOKS[0][0]}}
    x = titled("frequency, Hz" if rate_hz else "band")
    reach = 1.1 * max(3, *(abs(level or 0) for level in levels))
    return figure([trace], x, titled("dB over the baseline") | {"range": [-reach, reach]})


def frequencies(trend: Sequence[TrendPoint], period: Period, by_temperature: bool = False) -> Figure | None:
    """Each mode as a share of its median, since modes lie much further apart than they move."""
    x: Sequence[object] = times((each.time_s for each in trend), period)
    if by_temperature:
        x = [each.decision.temperature_c for each in trend]
    series = []
    for mode in range(
        min(max((len(each.decision.frequencies_hz) for each in trend), default=0), MOST_SERIES)
    ):
        found = [(*each.decision.frequencies_hz[mode:], None)[0] for each in trend]
        if known := sorted(hz for hz in found if hz and hz > 1e-6):
            usual = known[len(known) // 2]
            series.append(
                (f"{usual:.3g} Hz", x, [hz and round(min(max(hz / usual - 1, -1), 1), 5) for hz in found])
            )
    if not series or all(value is None for value in x):
        return None
    across = titled("temperature, °C") if by_temperature else time_axis(period)
    return figure(markers(series), across, titled("off its median") | {"tickformat": "+.1%"})


def raw(window: RawWindow) -> list[Figure]:
    figures = []
    for channel, row in zip(window.channels, raw_samples(window), strict=False):
        starts = np.arange(0, len(row), max(len(row) // ENVELOPE, 1))
        ends = np.column_stack([np.fmin.reduceat(row, starts), np.fmax.reduceat(row, starts)]).ravel()
        trace = {
            "x": (starts.repeat(2) / max(window.rate_hz, 1e-6)).round(4).tolist(),
            "y": [float(f"{value:.6g}") if np.isfinite(value) else None for value in ends],
            "mode": "lines",
            "line": {"color": _LOOKS[0][0], "width": 1},
        }
        figures.append(figure([trace], {"ticksuffix": " s"}, titled(_plain(channel)), height=150))
    return figures


def _novelty(series: Sequence[Series], x: Figure) -> Figure | None:
    series = [(name, at, [level and max(level, 0.1) for level in levels]) for name, at, levels in series]
    if not (known := [level for _, _, levels in series for level in levels if level]):
        return None
    low, high = math.log10(min(*known, 0.6)) - 0.1, math.log10(max(*known, 1.6)) + 0.1
    y = {"type": "log", "range": [low, high], "tickformat": "~g"} | ({"dtick": "D2"} if high < 2 else {})
    edge = {"x": x["range"], "y": [1, 1], "name": "edge of healthy", "mode": "lines"}
    return figure([*markers(series), edge | {"line": {"color": "#444444", "dash": "dash", "width": 1}}], x, y)


def markers(series: Iterable[Series]) -> list[Figure]:
    return [
        {
            "name": _plain(name),
            "x": x,
            "y": y,
            "mode": "markers",
            "marker": {"color": colour, "symbol": symbol, "size": 5},
            "showlegend": True,
        }
        for (name, x, y), (colour, symbol) in zip(series, cycle(_LOOKS))
    ]


def figure(traces: list[Figure], x: Figure, y: Figure, height: int = 250) -> Figure:
    axis = {"automargin": True, "gridcolor": "#e6e9ed", "zerolinecolor": "#c5cbd3", "fixedrange": True}
    layout = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "font": {"family": "system-ui, sans-serif", "color": "#39424e"},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
        "uirevision": True,
        "xaxis": axis | x,
        "yaxis": axis | y,
    }
    return {"data": traces, "layout": layout}


def titled(text: str) -> Figure:
    return {"title": {"text": text, "standoff": 6, "font": {"size": 12}}}


def _is_dated(period: Period) -> bool:
    return period.since_s >= DATED_S and period.until_s < LAST_S


def times(times_s: Iterable[float], period: Period) -> list[object]:
    """Dates as text, since Plotly would move a number into the browser's time zone."""
    if _is_dated(period):
        return [f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S.%f}"[:-4] for time_s in times_s]
    return [round(time_s, 2) for time_s in times_s]


def time_axis(period: Period) -> Figure:
    kind = {"type": "date"} if _is_dated(period) else titled("seconds into the recording")
    margin_s = (period.until_s - period.since_s) / 100
    return {**kind, "range": times((period.since_s - margin_s, period.until_s + margin_s), period)}


def _plain(text: str) -> str:
    return escape(text, quote=False)
