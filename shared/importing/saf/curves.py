"""A member's line, as straight runs between nodes."""

import math
from itertools import pairwise

import numpy as np

from shared.arrays import Floats
from shared.importing.description import SAME_PLACE_M, Description
from shared.importing.saf.workbook import SafRow, key

CHORD_DEG = 7.5  # of an arc; its chords are then within 0.1% of its length


def runs_of(row: SafRow, model: Description) -> list[list[str]]:
    """Each run's start, the internal nodes on it, and its end."""
    nodes = [model.joints.known(node) for node in row.items("Nodes") or [row["Begin node"], row["End node"]]]
    inner = [node for node in dict.fromkeys(row.items("Internal nodes")) if node not in nodes]
    segments = [key(segment) for segment in row.items("Segments")] or ["line"] * (len(nodes) - 1)
    if (
        not segments
        or sum({"line": 1, "circulararc": 2}.get(each, math.inf) for each in segments) != len(nodes) - 1
    ):
        remedy = "make them of lines and circular arcs"
        model.omissions.refuse("members of other curves", row["Name"], remedy)
        return []
    corners, at = nodes[:1], 0
    for segment in segments:
        corners += [nodes[at + 1]] if segment == "line" else _arc(row, nodes[at : at + 3], inner, model)
        at += 1 if segment == "line" else 2
    runs = [list(ends) for ends in pairwise(corners)]
    for node in (node for node in inner if node not in corners):
        min(runs, key=lambda run: _detour_m(model, run, node)).insert(1, node)
    return runs


def _arc(row: SafRow, three: list[str], inner: list[str], model: Description) -> list[str]:
    """The nodes after its start: the user's that lie on it, and enough new ones."""
    start_m, middle_m, end_m = (model.joints[node] for node in three)
    near_m, far_m = middle_m - start_m, end_m - start_m
    normal = np.cross(near_m, far_m)
    if np.linalg.norm(normal) <= SAME_PLACE_M * np.linalg.norm(far_m):
        return three[1:]
    inward_m = np.cross(near_m @ near_m * far_m - far_m @ far_m * near_m, normal) / (2 * normal @ normal)
    centre_m = start_m + inward_m
    spokes_m = np.array([-inward_m, np.cross(inward_m, normal) / np.linalg.norm(normal)])

    def point_m(angle: float) -> Floats:
        return np.asarray(centre_m + [math.cos(angle), math.sin(angle)] @ spokes_m)

    angles = {
        node: math.atan2(*(spokes_m @ (model.joints[node] - centre_m))[::-1]) % math.tau
        for node in (*three[1:], *inner)
    }
    stops = sorted(
        (angle, node)
        for node, angle in angles.items()
        if angle <= angles[three[2]] and math.dist(point_m(angle), model.joints[node]) < 10 * SAME_PLACE_M
    )
    nodes: list[str] = []
    for (first, _), (last, node) in pairwise([(0.0, ""), *stops]):
        for angle in np.linspace(first, last, math.ceil(math.degrees(last - first) / CHORD_DEG) + 1)[1:-1]:
            nodes.append(model.add_joint(f"{row['Name']}.{len(nodes) + 1}", point_m(angle)))
        nodes.append(node)
    model.omissions.note("arcs", row["Name"], f"made of chords of at most {CHORD_DEG:g}°")
    return nodes


def _detour_m(model: Description, run: list[str], node: str) -> float:
    start_m, via_m, end_m = (model.joints[each] for each in (run[0], node, run[-1]))
    return math.dist(start_m, via_m) + math.dist(via_m, end_m) - math.dist(start_m, end_m)
