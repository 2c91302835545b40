"""Figures of an event's samples, and of the modes over time."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from statistics import median

import numpy as np

from fusion_center.store.modes import FollowedHour
from fusion_center.store.periods import Period
from fusion_center.web import charts
from fusion_center.web.charts import Figure, Series
from shared.protocol.bulletins import EventSamples
from shared.protocol.messages import RawWindow
from shared.signals.shaking import from_rest, response_spectrum

MOST_TRACES = 24
SPECTRUM_HZ = 0.2, 50.0
SPECTRUM_POINTS = 48
SELDOM = 0.1  # a mode that was found in a smaller share of the hours is not drawn


def traces(samples: EventSamples, offset_s: float = 0.0) -> list[Figure]:
    """Time counts from the event's start, which this gateway felt `offset_s` late."""
    rows = _moved(samples)[:MOST_TRACES]
    window = RawWindow(
        time_s=0, rate_hz=samples.rate_hz, channels=samples.channels, samples=rows.astype("<f4").tobytes()
    )
    figures = charts.raw(window)
    for trace in (each["data"][0] for each in figures):
        trace["x"] = [round(time_s + offset_s - samples.lead_s, 3) for time_s in trace["x"]]
    return figures


def spectra(samples: EventSamples) -> Figure:
    """Of the channels that moved most."""
    rows, highest_hz = np.nan_to_num(_moved(samples)), min(SPECTRUM_HZ[1], 0.45 * samples.rate_hz)
    hz = np.geomspace(
        max(min(SPECTRUM_HZ[0], highest_hz / 10), samples.rate_hz * 1e-5), highest_hz, SPECTRUM_POINTS
    )
    loudest = sorted(np.argsort(-np.abs(rows).max(axis=1))[: charts.MOST_SERIES])
    series = [
        (
            samples.channels[row],
            hz.round(4).tolist(),
            _short(response_spectrum(rows[row], samples.rate_hz, hz)),
        )
        for row in loudest
    ]
    lines = [trace | {"mode": "lines+markers"} for trace in charts.markers(series)]
    across = charts.titled("frequency, Hz") | {"type": "log", "dtick": "D2", "tickformat": "~g"}
    return charts.figure(lines, across, charts.titled("pseudo-acceleration, m/s²"), height=320)


def steadiest(hours: Sequence[FollowedHour]) -> dict[int, float]:
    """The number and the median frequency of each mode that is drawn, in rising frequency."""
    counts = Counter(number for hour in hours for number in hour.numbers)
    usual_hz = {
        number: median(hour.modes[number].frequency_hz for hour in hours if number in hour.numbers)
        for number, count in counts.most_common(3 * charts.MOST_SERIES)
        if count >= SELDOM * len(hours)
    }
    return dict(sorted(usual_hz.items(), key=lambda each: each[1]))


def modes(hours: Sequence[FollowedHour], period: Period, events_s: Sequence[float] = ()) -> dict[str, Figure]:
    """By title. The first has every mode, and the others those that were found most often."""
    if not (usual_hz := steadiest(hours)):
        return {}
    found = [hour.modes for hour in hours]
    often = sorted(usual_hz, key=lambda number: -sum(number in each for each in found))[: charts.MOST_SERIES]
    times, temperatures = (
        charts.times((hour.time_s for hour in hours), period),
        [hour.report.temperature_c for hour in hours],
    )

    def series(x: Sequence[object], what: str, numbers: Sequence[int]) -> list[Figure]:
        drawn: list[Series] = []
        for number in (each for each in usual_hz if each in numbers):
            scale = usual_hz[number] if what == "shift" else 1.0
            values = [
                (mode.damping if what == "damping" else mode.frequency_hz / scale - (what == "shift"))
                if (mode := each.get(number))
                else None
                for each in found
            ]
            drawn.append((escape(f"{usual_hz[number]:.4g} Hz"), x, [v and round(v, 5) for v in values]))
        return charts.markers(drawn)

    off, axis = charts.titled("off its median") | {"tickformat": "+.1%"}, charts.time_axis(period)
    every = [trace | {"showlegend": False} for trace in series(times, "frequency", list(usual_hz))]
    damping = charts.titled("of critical") | {"tickformat": ".1%", "rangemode": "tozero"}
    figures = {
        "Every mode over time": charts.figure(every, axis, charts.titled("frequency, Hz"), 320),
        "Frequencies over time": charts.figure(series(times, "shift", often), axis, off, 320),
        "Damping over time": charts.figure(series(times, "damping", often), axis, damping, 320),
    }
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dash", "width": 1}}
    for figure in figures.values():
        figure["layout"]["shapes"] = [line | {"x0": at, "x1": at} for at in charts.times(events_s, period)]
    if any(each is not None for each in temperatures):
        warmth = charts.titled("temperature, °C")
        figures["Frequencies against temperature"] = charts.figure(
            series(temperatures, "shift", often), warmth, off, 320
        )
    return figures


def _moved(samples: EventSamples) -> np.ndarray:
    return np.array([from_rest(row, round(samples.lead_s * samples.rate_hz)) for row in samples.rows])


def _short(values: np.ndarray) -> list[float]:
    return [float(f"{value:.4g}") for value in values]
