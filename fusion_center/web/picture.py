"""A structure with its members' grades: in three dimensions for the screen, and flat for a glance or paper.

The grades darken as they worsen, damage is thick and labelled, unknown is thin or dashed: no hue is needed.
"""

from dataclasses import dataclass
from html import escape
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from fusion_center.web.formatting import WORST_FIRST, to_inspect, worst_first
from fusion_center.web.places import Place, place_of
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
LONGEST_NAME = 16  # in a flat view's label
RAISED = (0.68, 0.68, 1.45)
SIZE, MARGIN = 300, 22  # of a flat view
LETTER, LINE, RING = 9.0, 16.0, 7.0  # the widest usual letter of its labels, their height, a ring's radius


class Mark(NamedTuple):
    """A part that stands out."""

    name: str
    look: str  # a finding's grade, or "changed" for a candidate
    remark: str  # follows its name in a label


class Label(NamedTuple):
    text: str
    x: float  # of the text's middle
    y: float
    at_x: float  # of what it names
    at_y: float


@dataclass(frozen=True)
class Flat:
    title: str
    box: tuple[float, float, float, float]  # left, top, width, height
    paths: dict[str, str]  # SVG, by look, worst last
    sensors: list[list[float]]
    labels: list[Label]


def marks(assessment: Assessment) -> list[Mark]:
    """Findings, worst first, and then candidates. Under an added load those are listed, and not drawn."""
    found = [Mark(f.member, f.grade, f": {f.grade}") for f in worst_first(assessment)]
    candidates = () if assessment.added_load else to_inspect(assessment)
    return found + [Mark(each.member, "changed", "?") for each in candidates]


def solid(site: Site, assessment: Assessment, by_region: bool = False) -> dict[str, Any]:
    from fusion_center.web import drawing  # Plotly's classes are slow to load

    graded = assessment.grades([*site.member_names, *(each.member for each in assessment.findings)])
    colours = None if by_region else {member: COLOURS[grade] for member, grade in graded.items()}
    legend = None if by_region else {COLOURS[grade]: grade for grade in (*WORST_FIRST, "intact", "unknown")}
    figure: dict[str, Any] = drawing.figure(site, colours, legend, graded).to_plotly_json()
    for trace in [] if by_region else figure["data"]:
        name = trace.get("name", "")
        if name in COLOURS and trace["mode"] == "markers":  # a connection or a bearing
            trace["marker"]["size"] = 10
        elif name in COLOURS:
            # Plotly's dashes in three dimensions can be longer than a member, and hide it.
            trace["line"]["width"] = {"unknown": 1.5, "intact": 5}.get(name, 16)
        elif name.startswith("gateway"):
            first = not any(other.get("legendgroup") for other in figure["data"])
            trace |= {"name": "accelerometers", "legendgroup": "sensors", "showlegend": first}
            trace["marker"]["size"] = 4
    placed = _placed(site, marks(assessment))
    figure["layout"]["legend"] |= {"y": 0, "yanchor": "top"}
    scene = figure["layout"]["scene"]
    for axis in "xyz":
        scene[f"{axis}axis"] |= {"visible": False, "showspikes": False}
    scene["camera"]["eye"] = _eye(site, scene["camera"]["eye"], placed[0][1].middle_m if placed else None)
    look = {"bgcolor": "white", "bordercolor": "#222222", "borderpad": 3, "font": {"size": 14}, "ax": 45}
    scene["annotations"] = [
        dict(zip("xyz", place.middle_m.tolist(), strict=True))
        | look
        | {
            "text": escape(mark.name + mark.remark, quote=False),
            "ay": (-1) ** rank * -(35 + 14 * rank),
        }  # clear of each other
        for rank, (mark, place) in enumerate(placed[:MOST_LABELS])
    ]
    return figure


def flat(site: Site | None, assessment: Assessment, marked: str | None = None) -> list[Flat]:
    """From above and from the side, the more telling view first. `marked` is the one part to label."""
    if not site or not site.members:
        return []
    extents = np.ptp([*site.points_m.values()], axis=0)
    along = int(extents[1] > extents[0])
    views = [("from above", along, 1 - along), ("from the side", along, 2)]
    views.sort(key=lambda view: -extents[view[2]])
    return [_flat(site, assessment, marked, *view) for view in views]


def _flat(site: Site, assessment: Assessment, marked: str | None, title: str, x: int, y: int) -> Flat:
    # Where y runs across the page, x must run down it, or the plan would be a mirror image.
    signs = np.array([1, 1 if (x, y) == (1, 0) else -1])
    joints = np.array([*site.points_m.values()])
    low, extent = (joints[:, [x, y]] * signs).min(axis=0), np.ptp(joints[:, [x, y]], axis=0)
    scale = (SIZE - 2 * MARGIN) / (extent.max() or 1)

    def seen(points_m: Floats) -> Any:
        return ((points_m[..., [x, y]] * signs - low) * scale + MARGIN).round(1).tolist()

    def path(points: list[list[float]]) -> str:
        return "M" + "L".join(f"{across} {down}" for across, down in points)

    at, graded = dict(zip(site.points_m, seen(joints), strict=True)), assessment.grades(site.member_names)
    paths = dict.fromkeys(("unknown", "intact", "changed", *reversed(WORST_FIRST)), "")
    for member in site.members:
        paths[graded[member.name]] += path([at[member.start], at[member.end]])
    placed = _placed(site, marks(assessment))
    for mark, place in placed:
        if place.kind != "member" or mark.look == "changed":
            paths[mark.look] += path(seen(place.outline_m))
    labelled = _placed(site, [Mark(marked, "", "")]) if marked else placed[:MOST_LABELS]
    width, height = (extent * scale + 2 * MARGIN).round().tolist()
    labels = _laid_out(
        [(_short(mark.name) + mark.remark, seen(place.middle_m)) for mark, place in labelled], width
    )
    left = min([0, *(each.x - _half_width(each.text) for each in labels)])
    top = min([0, *(each.y - LINE for each in labels)])
    bottom = max([height, *(each.y + LINE for each in labels)])
    places = [site.place_m(sensor) for sensor in site.sensors if sensor.kind == "accelerometer"]
    sensors = [seen(np.array(place)) for place in places if place]
    return Flat(title, (left, top, width - 2 * left, bottom - top), paths, sensors, labels)


def _laid_out(wanted: list[tuple[str, list[float]]], width: float) -> list[Label]:
    """Each goes on the nearest line, above or below its part, where it covers no ring and no other label."""
    taken = [(x, y, RING) for _, (x, y) in wanted]  # the middle, and half the width
    labels = []
    for text, (at_x, at_y) in wanted:
        half = _half_width(text)
        x = min(max(at_x, half), width - half) if 2 * half < width else width / 2
        lines = (at_y + side * step * (LINE + 1) for step in count(min(len(wanted), 2)) for side in (-1, 1))
        y = next(y for y in lines if all(abs(x - a) > half + w or abs(y - b) > LINE for a, b, w in taken))
        taken.append((x, y, half))
        labels.append(Label(text, round(x, 1), round(y, 1), at_x, at_y))
    return labels


def _half_width(text: str) -> float:
    return LETTER * len(text) / 2


def _short(name: str) -> str:
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _placed(site: Site, wanted: list[Mark]) -> list[tuple[Mark, Place]]:
    return [(mark, place) for mark in wanted if (place := place_of(site, mark.name))]


def _eye(site: Site, usual: dict[str, float], facing: Floats | None) -> dict[str, float]:
    """On the side of the damage, and above all but a tower, so that the near side hides less of the far."""
    points, eye = np.array([*site.points_m.values()]), np.array([usual[axis] for axis in "xyz"])
    if np.ptp(points, axis=0).argmax() != 2:
        eye *= RAISED
    if facing is not None:
        eye[:2] = np.copysign(eye, facing - (points.min(axis=0) + points.max(axis=0)) / 2)[:2]
    return dict(zip("xyz", eye.tolist(), strict=True))
