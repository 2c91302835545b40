"""A structure with its members' grades: in three dimensions for the screen, and flat for a glance or paper.

The grades darken as they worsen, damage is thick and labelled, unknown is thin or dashed: no hue is needed.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from fusion_center.web.formatting import WORST_FIRST
from shared.arrays import Floats
from shared.protocol.verdict import Assessment
from shared.site import Site

COLOURS = {
    "severe": "#7a0033",
    "moderate": "#d55e00",
    "minor": "#e6b000",
    "intact": "#5b9fd0",
    "unknown": "#8b939c",
    "changed": "#8a4fbf",
    "damaged": "#b02a1f",
}
MOST_LABELS = 8
RAISED = (0.68, 0.68, 1.45)
SIZE, MARGIN = 300, 22  # of a flat view


@dataclass(frozen=True)
class Flat:
    title: str
    width: float
    height: float
    paths: dict[str, str]  # SVG, by grade, worst last
    sensors: list[list[float]]
    labels: list[tuple[str, float, float]]


def labels(assessment: Assessment) -> dict[str, str]:
    """For the members that stand out: findings, or the candidates of a change."""
    named = {each.member: f"{each.member}: {each.grade}" for each in assessment.findings}
    return dict([*(named or {c.member: f"{c.member}?" for c in assessment.candidates}).items()][:MOST_LABELS])


def solid(site: Site, assessment: Assessment, by_region: bool = False) -> dict[str, Any]:
    from fusion_center.web import (
        drawing,  # Plotly's classes are slow to load, and many a hub is never looked at
    )

    graded, middles = assessment.grades(site.member_names), _middles(site)
    colours = None if by_region else {member: COLOURS[grade] for member, grade in graded.items()}
    legend = None if by_region else {COLOURS[grade]: grade for grade in (*WORST_FIRST, "intact", "unknown")}
    figure: dict[str, Any] = drawing.figure(site, colours, legend, graded).to_plotly_json()
    for trace in figure["data"]:
        if trace["mode"] == "lines" and "customdata" in trace and not by_region:
            # Plotly's dashes in three dimensions can be longer than a member, and hide it.
            trace["line"]["width"] = {"unknown": 1.5, "intact": 5}.get(trace["name"], 16)
        elif trace["name"].startswith("gateway") and not by_region:
            first = not any(other.get("legendgroup") for other in figure["data"])
            trace |= {"name": "accelerometers", "legendgroup": "sensors", "showlegend": first}
            trace["marker"]["size"] = 4
    look = {"bgcolor": "white", "bordercolor": "#222222", "borderpad": 3, "font": {"size": 14}, "ax": 75}
    figure["layout"]["legend"] |= {"y": 0, "yanchor": "top"}
    scene = figure["layout"]["scene"]
    for axis in "xyz":
        scene[f"{axis}axis"] |= {"visible": False, "showspikes": False}
    damage = next((middles[member] for member in labels(assessment) if member in middles), None)
    scene["camera"]["eye"] = _eye(site, scene["camera"]["eye"], damage)
    scene["annotations"] = [
        dict(zip("xyz", middles[member].tolist(), strict=True))
        | look
        | {"text": escape(text, quote=False), "ay": (-1) ** rank * -(35 + 14 * rank)}  # clear of each other
        for rank, (member, text) in enumerate(labels(assessment).items())
        if member in middles
    ]
    return figure


def flat(site: Site | None, assessment: Assessment, marked: str | None = None) -> list[Flat]:
    """From above and from the side, the more telling view first. `marked` is the one member to label."""
    if not site or not site.members:
        return []
    extents = np.ptp([*_points(site).values()], axis=0)
    along = int(extents[1] > extents[0])
    views = [("from above", along, 1 - along), ("from the side", along, 2)]
    views.sort(key=lambda view: -extents[view[2]])
    named = {marked: marked} if marked else labels(assessment)
    return [_flat(site, assessment.grades(site.member_names), named, *view) for view in views]


def _flat(
    site: Site, graded: Mapping[str, str], named: Mapping[str, str], title: str, x: int, y: int
) -> Flat:
    # Where y runs across the page, x must run down it, or the plan would be a mirror image.
    signs = np.array([1, 1 if (x, y) == (1, 0) else -1])
    points = {name: point[[x, y]] * signs for name, point in _points(site).items()}
    low, extent = np.min([*points.values()], axis=0), np.ptp([*points.values()], axis=0)
    scale = (SIZE - 2 * MARGIN) / (extent.max() or 1)
    at = {name: ((point - low) * scale + MARGIN).round(1).tolist() for name, point in points.items()}
    paths = dict.fromkeys(("unknown", "intact", *reversed(WORST_FIRST)), "")
    texts = []
    for member in site.members:
        (x0, y0), (x1, y1) = at[member.start], at[member.end]
        paths[graded[member.name]] += f"M{x0} {y0}L{x1} {y1}"
        if member.name in named:
            texts.append((named[member.name], round((x0 + x1) / 2, 1), round((y0 + y1) / 2, 1)))
    sensors = [at[s.joint] for s in site.sensors if s.kind == "accelerometer" and s.joint in at]
    height = round(extent[1] * scale + 2 * MARGIN)
    return Flat(title, round(extent[0] * scale + 2 * MARGIN), height, paths, sensors, texts)


def _eye(site: Site, usual: Mapping[str, float], facing: Floats | None) -> dict[str, float]:
    """On the side of the damage, and above all but a tower, so that the near side hides less of the far."""
    points, eye = np.array([*_points(site).values()]), np.array([usual[axis] for axis in "xyz"])
    if np.ptp(points, axis=0).argmax() != 2:
        eye *= RAISED
    if facing is not None:
        eye[:2] = np.copysign(eye, facing - (points.min(axis=0) + points.max(axis=0)) / 2)[:2]
    return dict(zip("xyz", eye.tolist(), strict=True))


def _points(site: Site) -> dict[str, Floats]:
    return {joint.name: np.array([joint.x_m, joint.y_m, joint.z_m]) for joint in site.joints}


def _middles(site: Site) -> dict[str, Floats]:
    points = _points(site)
    return {member.name: (points[member.start] + points[member.end]) / 2 for member in site.members}
