"""Where bars meet other than at their ends."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from shared.importing.description import Description


def passed_joints(
    model: Description, bars: Iterable[str], joints: Iterable[str], near_m: float
) -> Iterator[tuple[str, str]]:
    """Each of the bars with each of the joints that lies on it, and is not joined to it."""
    names = list(dict.fromkeys(joints))
    points_m = np.array([model.joints[name] for name in names]).reshape(-1, 3)
    tree = KDTree(points_m)
    for name in bars:
        bar = model.bars[name]
        start_m, span_m, length_m = model.joints[bar.joints[0]], model.span_m(bar), model.length_m(bar)
        if length_m > 2 * near_m:
            nearby = np.array(tree.query_ball_point(start_m + span_m / 2, length_m / 2 - near_m), int)
            off_m = np.linalg.norm(np.cross(points_m[nearby] - start_m, span_m / length_m), axis=1)
            yield from ((name, names[at]) for at in nearby[off_m < near_m] if names[at] not in bar.joints)


def join_crossings(model: Description, names: Sequence[str], near_m: float) -> None:
    """Give these bars a joint wherever two of them cross."""
    bars = [model.bars[name] for name in names]
    starts_m = np.array([model.joints[bar.joints[0]] for bar in bars])
    spans_m = np.array([model.span_m(bar) for bar in bars])
    lengths_m = np.array([model.length_m(bar) for bar in bars])
    made = {tuple(np.round(point_m / near_m)): name for name, point_m in model.joints.items()}
    for one in range(len(bars) - 1):
        rest = slice(one + 1, None)
        normals, gaps_m = np.cross(spans_m[one], spans_m[rest]), starts_m[rest] - starts_m[one]
        squares = np.sum(normals**2, axis=1).clip(1e-12)
        shares = np.array(
            [np.vecdot(np.cross(gaps_m, span), normals) for span in (spans_m[rest], spans_m[one])]
        )
        shares /= squares
        from_ends_m = np.minimum(shares, 1 - shares) * np.broadcast_arrays(lengths_m[one], lengths_m[rest])
        touching = np.abs(np.vecdot(gaps_m, normals)) < near_m * np.sqrt(squares)
        for at in np.flatnonzero(touching & (from_ends_m > near_m).all(axis=0)):
            other, point_m = one + 1 + int(at), starts_m[one] + shares[0, at] * spans_m[one]
            place = tuple(np.round(point_m / near_m))
            made[place] = made.get(place) or model.add_joint(f"{names[one]}x{names[other]}", point_m)
            for bar in (bars[one], bars[other]):
                if made[place] not in bar.joints:
                    bar.joints.insert(1, made[place])
