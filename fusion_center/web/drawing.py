"""A site in three dimensions: its members, supports and sensors."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle

import numpy as np
from plotly import graph_objects as go

from shared.arrays import Floats
from shared.site import Member, Sensor, Site

GREY = "#9aa3ad"
# Okabe and Ito's colours, which readers with a colour deficiency can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a800", "#555555")


def figure(
    site: Site,
    colours: Mapping[str, str] | None = None,
    legend: Mapping[str, str] | None = None,
    notes: Mapping[str, str] | None = None,
) -> go.Figure:
    """Members are coloured by region, or by `colours` (member: CSS colour; grey for those left out).

    `legend` (colour: label) names and orders the colours, and `notes` adds a line to a member's hover text.
    Every point of a member carries its name as `customdata`; no other point has any.
    """
    by_region = dict(zip(site.regions, cycle(_COLOURS)))
    groups: dict[tuple[str, str], list[Member]] = {(c, label): [] for c, label in (legend or {}).items()}
    for member in site.members:
        if colours is None:
            key = by_region[member.region], f"region {member.region}"
        else:
            colour = colours.get(member.name, GREY)
            key = colour, (legend or {}).get(colour, "")
        groups.setdefault(key, []).append(member)

    points = {joint.name: np.array([joint.x_m, joint.y_m, joint.z_m]) for joint in site.joints}
    traces = [_members(members, points, *key, notes or {}) for key, members in groups.items() if members]
    supports = [(points[s.joint], f"{s.joint}: fixed in {' '.join(s.fixed)}") for s in site.supports]
    traces.append(_marks("supports", supports, symbol="square", size=4, color="#333333"))
    places = _places(site, points)
    for gateway, spare in zip(site.gateways, cycle(_COLOURS)):
        sensors = [(places[s.name], _about(s)) for s in site.accelerometers(gateway.name) if s.name in places]
        colour = by_region.get(gateway.region or "", spare) if colours is None else "#222222"
        traces.append(_marks(f"gateway {gateway.name}", sensors, symbol="diamond", size=7, color=colour))
    gauges = [(places[s.name], _about(s)) for s in site.sensors if s.name in places and not s.axes]
    traces.append(_marks("gauges", gauges, symbol="circle-open", size=7, color="#222222"))
    return go.Figure(
        [trace for trace in traces if trace.x], true_layout(np.reshape([*points.values()], (-1, 3)))
    )


def _members(
    members: list[Member], points: Mapping[str, Floats], colour: str, label: str, notes: Mapping[str, str]
) -> go.Scatter3d:
    # Plotly picks a line only at its vertices. Those inside a member, unlike its ends, belong to it alone.
    shares = np.array([0.01, 0.3, 0.5, 0.7, 0.99])[:, None]
    path: list[Sequence[float | None]] = []
    names, texts = [], []
    for member in members:
        start, end = points[member.start], points[member.end]
        path += [*(start + shares * (end - start)).round(4).tolist(), [None] * 3]
        lines = [f"member {member.name}", f"{member.start} to {member.end}, region {member.region}"]
        text = "<br>".join(_plain(line) for line in (*lines, notes.get(member.name)) if line)
        names += [member.name] * (len(shares) + 1)
        texts += [text] * (len(shares) + 1)
    return go.Scatter3d(
        **dict(zip("xyz", zip(*path, strict=True), strict=True)),
        mode="lines",
        line={"color": colour, "width": 5},
        name=_plain(label),
        showlegend=bool(label),
        customdata=names,
        text=texts,
        hoverinfo="text",
    )


def _marks(label: str, marks: list[tuple[Floats, str]], **marker: object) -> go.Scatter3d:
    return go.Scatter3d(
        **{axis: [float(point[index]) for point, _ in marks] for index, axis in enumerate("xyz")},
        mode="markers",
        marker=marker,
        name=_plain(label),
        text=[_plain(text) for _, text in marks],
        hoverinfo="text",
    )


def _places(site: Site, points: Mapping[str, Floats]) -> dict[str, Floats]:
    middles = {member.name: (points[member.start] + points[member.end]) / 2 for member in site.members}
    places = {s.name: points.get(s.joint or "", middles.get(s.member or "")) for s in site.sensors}
    return {name: place for name, place in places.items() if place is not None}


def _about(sensor: Sensor) -> str:
    what = " ".join([sensor.kind, *sensor.axes])
    return f"{sensor.name}: {what} at {sensor.joint or sensor.member}, on {sensor.gateway}"


def _plain(text: str) -> str:
    """Plotly reads tags, links among them, in any text."""
    return escape(text, quote=False)


def true_layout(points: Floats) -> go.Layout:
    """True proportions, seen from the side of the structure's long axis."""
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(3), np.ones(3))
    margin = 0.04 * (high - low).max()
    sizes = high - low + 2 * margin
    ratios = sizes / sizes.max() * min(2.7, 1.5 * (sizes.max() / np.median(sizes)) ** 0.4)
    eye = (0.6, -1.7, 0.9) if sizes[0] >= sizes[1] else (1.7, -0.6, 0.9)
    axes = {
        f"{axis}axis": {"title": f"{axis} (m)", "range": [low[i] - margin, high[i] + margin], "nticks": 6}
        for i, axis in enumerate("xyz")
    }
    return go.Layout(
        template="none",
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        legend={"orientation": "h"},
        uirevision=True,  # a redrawn figure keeps the viewer's angle
        scene=axes
        | {
            "aspectmode": "manual",
            "aspectratio": dict(zip("xyz", ratios.tolist(), strict=True)),
            "camera": {"eye": dict(zip("xyz", eye, strict=True)), "center": {"x": 0, "y": 0, "z": -0.15}},
        },
    )
