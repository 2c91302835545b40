"""The figures that set a structure's years side by side."""

from collections.abc import Mapping, Sequence

from fusion_center.diagnosis.drift import Drift
from fusion_center.store.periods import Period
from fusion_center.web.charts import MOST_SERIES, Figure, figure, markers, time_axis, times, titled


def conditions(points: Sequence[tuple[float, float]], covered_c: tuple[float, float]) -> Figure:
    """Windows by their temperature and their shaking, over the temperatures that the baseline covers."""
    series = "windows; the covered range is shaded", [c for c, _ in points], [db for _, db in points]
    drawn = figure(markers([series]), titled("temperature, °C"), titled("shaking, dB over the usual"))
    band = {"type": "rect", "x0": covered_c[0], "x1": covered_c[1], "yref": "paper", "y0": 0, "y1": 1}
    drawn["layout"]["shapes"] = [band | {"fillcolor": "#d9efe6", "line": {"width": 0}, "layer": "below"}]
    return drawn


def by_year(years: Mapping[str, Sequence[tuple[float, float | None]]]) -> Figure:
    series = [(year, [c for c, _ in own], [hz for _, hz in own]) for year, own in years.items()]
    traces = [each | {"opacity": 0.55} for each in markers(series[-MOST_SERIES:])]  # the years overlap
    return figure(traces, titled("temperature, °C"), titled("frequency, Hz"))


def losses(members: Sequence[Drift], period: Period) -> Figure | None:
    series = [(each.member, times(each.times_s, period), each.losses.round(4).tolist()) for each in members]
    y = titled("stiffness lost") | {"tickformat": ".1%"}
    return figure(markers(series), time_axis(period), y) if members else None
