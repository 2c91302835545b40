"""The envelope on which wind presses and snow lies, shared out among the joints."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from shared.arrays import Floats
from shared.frame.mesh import Mesh
from shared.frame.panels import corner_shares, facing_m2
from shared.site import Site

LEVEL = 0.9  # a face is a roof or a floor if its normal is this near to vertical
STEPS = 12  # each edge of the hull is divided into so many, at least


def envelope(site: Site, mesh: Mesh) -> tuple[Floats, Floats]:
    """Each node's area times outward normal, and its plan area under the sky."""
    points_m = mesh.points_m[: len(mesh.joints)]
    panels = [[mesh.joints[joint] for joint in panel.joints] for panel in site.panels if panel.outside]
    joints, pieces = (
        _clad(points_m, panels) if panels else _wrapped(points_m, float(np.median(mesh.lengths_m)))
    )
    skin, roof_m2 = np.zeros(mesh.points_m.shape), np.zeros(len(mesh.points_m))
    np.add.at(skin, joints, pieces)
    np.add.at(roof_m2, joints, pieces[:, 2].clip(0))
    return skin, roof_m2


def _clad(points_m: Floats, panels: list[list[int]]) -> tuple[list[int], Floats]:
    """A roof faces up, and a wall away from the middle."""
    pieces = []
    for corners in panels:
        facing = facing_m2(points_m[corners])
        level = abs(facing[2]) > LEVEL * np.linalg.norm(facing)
        outward = facing[2] if level else facing @ (points_m[corners].mean(axis=0) - points_m.mean(axis=0))
        pieces.append(np.outer(corner_shares(points_m[corners]), -facing if outward < 0 else facing))
    return [joint for corners in panels for joint in corners], np.concatenate(pieces)


def _wrapped(points_m: Floats, width_m: float) -> tuple[list[int], Floats]:
    """The convex hull but for its underside, each small piece going to the nearest joint.

    A flat frame is given a width, and only one of its two sides, as they would cancel.
    """
    points_m = points_m - points_m.mean(axis=0)
    solid, hidden = points_m, [np.array([0, 0, -1.0])]
    for direction in np.linalg.eigh(points_m.T @ points_m)[1].T:
        if np.ptp(points_m @ direction) < width_m / 100:
            solid = np.vstack([solid + side * width_m * direction for side in (-0.5, 0.5)])
            hidden.append(-direction * np.sign(direction[np.abs(direction).argmax()]))
    hull = ConvexHull(solid)
    seen = (hull.equations[:, :3] @ np.transpose(hidden) < LEVEL).all(axis=1)
    faces, normals = solid[hull.simplices[seen]], hull.equations[seen, :3]
    areas_m2 = np.linalg.norm(np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0]), axis=1) / 2
    weights = _centroids(max(STEPS, int(8 * np.sqrt(len(points_m) / len(faces)))))
    nearest = KDTree(points_m).query((weights @ faces).reshape(-1, 3))[1]
    pieces = np.repeat(normals * areas_m2[:, None] / len(weights), len(weights), axis=0)
    return np.asarray(nearest).tolist(), pieces


def _centroids(steps: int) -> Floats:
    """Of the equal triangles that fill a triangle, as weights on its corners."""
    pairs = np.array(
        [(a + third, b + third) for third in (1 / 3, 2 / 3) for a in range(steps) for b in range(steps)]
    )
    pairs = pairs[pairs.sum(axis=1) < steps] / steps
    return np.column_stack([pairs, 1 - pairs.sum(axis=1)])
