"""A site in three dimensions: its members, connections, supports, panels and sensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import cycle

import numpy as np
from plotly import graph_objects as go

from shared.arrays import Floats
from shared.frame.axes import sensor_axes
from shared.site import Sensor, Site, Springs

GREY = "#9aa3ad"
# Okabe and Ito's colours, which readers with a colour deficiency can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a800", "#555555")
_INK = "#222222"
# Each kind's colour where none is given, and its line or its mark. A rigid end shows only if it has a colour.
_STYLES: dict[str, tuple[str, dict[str, object]]] = {
    "members": (GREY, {"width": 5}),
    "panels": ("#b9c4cf", {"width": 2}),
    "rigid floors": ("#b9c4cf", {"width": 2, "dash": "dot"}),
    "rigid ends": (GREY, {"symbol": "circle", "size": 5}),
    "releases": ("#555555", {"symbol": "circle-open", "size": 4}),
    "semi-rigid ends": ("#555555", {"symbol": "circle", "size": 3}),
    "supports": ("#333333", {"symbol": "square", "size": 4}),
    "spring supports": ("#333333", {"symbol": "square-open", "size": 5}),
}
INSET = 0.1  # of a member's length: how far from its joint a connection is marked
TALLEST = 1.0  # in Plotly's units: a taller scene is cut off
AXIS_LENGTH = 0.07  # of the structure's size


@dataclass(frozen=True)
class Glyph:
    """One thing in the drawing: a mark if it has one point, or else a line."""

    points_m: Floats
    text: tuple[str, ...]
    name: str | None = None  # of the part that it shows


def figure(
    site: Site,
    colours: Mapping[str, str] | None = None,
    legend: Mapping[str, str] | None = None,
    notes: Mapping[str, str] | None = None,
) -> go.Figure:
    """Members are coloured by region, or by `colours` (part: CSS colour; grey for members left out).

    `legend` (colour: label) names and orders the colours, and `notes` adds a line to a part's hover text.
    Every point of a member, and of another part in `colours`, carries its name as `customdata`.
    """
    points = {name: np.array(point_m) for name, point_m in site.points_m.items()}
    by_region = dict(zip(site.regions, cycle(_COLOURS)))
    if colours is None:
        legend = {}
        keys = {member.name: (by_region[member.region], f"region {member.region}") for member in site.members}
    else:
        legend, every = legend or {}, dict.fromkeys(site.member_names, GREY) | dict(colours)
        keys = {name: (colour, legend.get(colour, "")) for name, colour in every.items()}

    traces, labelled = [], {""}
    for kind, glyphs in _glyphs(site, points).items():
        groups: dict[tuple[str, str], list[Glyph]] = {key: [] for key in legend.items()}
        for glyph in glyphs:
            if glyph.name in keys:
                note = (notes or {}).get(glyph.name, "")
                groups.setdefault(keys[glyph.name], []).append(replace(glyph, text=(*glyph.text, note)))
            elif kind != "rigid ends":
                groups.setdefault((_STYLES[kind][0], kind), []).append(replace(glyph, name=None))
        for (colour, label), group in groups.items():
            if group:
                style = _STYLES[kind][1]
                if group[0].name and "symbol" in style:  # large and filled, so that its colour can be read
                    style = {"symbol": str(style["symbol"]).removesuffix("-open"), "size": 6}
                traces.append(_trace(group, colour, label, style).update(showlegend=label not in labelled))
                labelled.add(label)

    reach_m = AXIS_LENGTH * float(np.ptp([*points.values()], axis=0).max()) if points else 0
    for gateway, spare in zip(site.gateways, cycle(_COLOURS)):
        colour = by_region.get(gateway.region or "", spare) if colours is None else _INK
        sensors = site.accelerometers(gateway.name)
        traces.append(
            _trace(
                _sensors(site, sensors), colour, f"gateway {gateway.name}", {"symbol": "diamond", "size": 7}
            )
        )
        traces.append(
            _trace(_turned_axes(site, sensors, reach_m), colour, "", {"width": 3}).update(showlegend=False)
        )
    gauges = _sensors(site, [sensor for sensor in site.sensors if sensor.kind != "accelerometer"])
    traces.append(_trace(gauges, _INK, "gauges", {"symbol": "circle-open", "size": 7}))
    return go.Figure(
        [trace for trace in traces if trace.x], true_layout(np.reshape([*points.values()], (-1, 3)))
    )


def _glyphs(site: Site, points: Mapping[str, Floats]) -> dict[str, list[Glyph]]:
    glyphs: dict[str, list[Glyph]] = {kind: [] for kind in _STYLES}
    # Plotly picks a line only at its vertices. Those inside a member, unlike its ends, belong to it alone.
    shares = np.array([0.01, 0.3, 0.5, 0.7, 0.99])[:, None]
    for member in site.members:
        start, end = points[member.start], points[member.end]
        about = f"{member.start} to {member.end}, region {member.region}"
        section = f"section {member.section}" + f", rolled {member.roll_deg:g}°" * bool(member.roll_deg)
        text = f"member {member.name}", about, section + ", pinned" * member.pinned
        glyphs["members"].append(Glyph(start + shares * (end - start), text, member.name))
        for (name, springs), share in zip(member.connections.items(), (INSET, 1 - INSET), strict=True):
            kind = "semi-rigid ends" if springs.elastic else "releases" if springs.given else "rigid ends"
            at_m = start + share * (end - start)
            glyphs[kind].append(Glyph(at_m[None], (f"connection {name}", *_springs(springs)), name))
    for support in site.supports:
        name, fixed = (
            site.bearing_name(support.joint),
            f"fixed in {' '.join(support.held)}" * bool(support.held),
        )
        glyph = Glyph(
            points[support.joint][None], (f"bearing {name}", fixed, *_springs(support.springs)), name
        )
        glyphs["spring supports" if support.springs.elastic else "supports"].append(glyph)
    for panel in site.panels:  # as outlines: a face, however clear, keeps the pointer from what is behind it
        corners = np.array([points[joint] for joint in panel.joints])
        corners += 2 * INSET * (corners.mean(axis=0) - corners)
        about = f"shear {panel.shear_n_m / 1e6:.3g} kN/mm, {panel.kg_m2:.3g} kg/m²"
        glyphs["panels"].append(
            Glyph(np.vstack([corners, corners[0]]), (f"panel {panel.name}", about), panel.name)
        )
    for tie in site.ties:
        tied = np.array([points[joint] for joint in tie.joints])
        spokes = [np.array([at_m, tied.mean(axis=0)]) for at_m in tied]
        glyphs["rigid floors"] += [Glyph(spoke, (f"rigid {tie.kind} {tie.name}",)) for spoke in spokes]
    return glyphs


def _springs(springs: Springs) -> list[str]:
    return [
        f"{freedom}: {value / 1e3:,.6g} {'kN·m/rad' if 'r' in freedom else 'kN/m'}"
        if value
        else f"{freedom}: released"
        for freedom, value in springs.given.items()
    ]


def _sensors(site: Site, sensors: Sequence[Sensor]) -> list[Glyph]:
    return [
        Glyph(np.array([at_m]), (_about(sensor),)) for sensor in sensors if (at_m := site.place_m(sensor))
    ]


def _turned_axes(site: Site, sensors: Sequence[Sensor], reach_m: float) -> list[Glyph]:
    """A stroke along each channel of the sensors that do not follow the site's axes."""
    return [
        Glyph(
            at_m + np.outer([0, reach_m], sensor_axes(sensor)["xyz".index(axis)]), (f"{sensor.name}.{axis}",)
        )
        for sensor in sensors
        if any(sensor.turn_deg) and (at_m := site.place_m(sensor))
        for axis in sensor.axes
    ]


def _about(sensor: Sensor) -> str:
    what = " ".join([sensor.kind, *sensor.axes])
    along = "" if sensor.along is None else f"{sensor.along:.0%} of "
    return f"{sensor.name}: {what} at {along}{sensor.joint or sensor.member}, on {sensor.gateway}"


def _trace(glyphs: list[Glyph], colour: str, label: str, style: Mapping[str, object]) -> go.Scatter3d:
    marks = "symbol" in style
    path: list[Sequence[float | None]] = []
    names, texts = [], []
    for glyph in glyphs:
        points = glyph.points_m.round(4).tolist() + [[None] * 3] * (not marks)
        path += points
        names += [glyph.name] * len(points)
        texts += ["<br>".join(_plain(line) for line in glyph.text if line)] * len(points)
    return go.Scatter3d(
        **{axis: [point[index] for point in path] for index, axis in enumerate("xyz")},
        **{"marker" if marks else "line": {"color": colour, **style}},
        mode="markers" if marks else "lines",
        name=_plain(label),
        customdata=names if any(names) else None,
        text=texts,
        hoverinfo="text",
    )


def _plain(text: str) -> str:
    """Plotly reads tags, links among them, in any text."""
    return escape(text, quote=False)


def true_layout(points: Floats) -> go.Layout:
    """True proportions, seen from the side of the structure's long axis."""
    low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(3), np.ones(3))
    margin = 0.04 * (high - low).max()
    sizes = high - low + 2 * margin
    ratios = sizes / sizes.max() * min(2.7, 1.5 * (sizes.max() / np.median(sizes)) ** 0.4)
    ratios /= max(1, ratios[2] / TALLEST)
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
