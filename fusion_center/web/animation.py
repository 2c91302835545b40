"""Mode shapes in motion. `standalone.page` sets such a figure going."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from plotly import graph_objects as go

from fusion_center.web.drawing import GREY, true_layout
from shared.arrays import Floats

SWING = 0.05  # the largest movement, as a share of the structure's largest dimension


@dataclass(frozen=True)
class MovingMode:
    """Both shapes are on one scale, whatever it is."""

    label: str
    predicted: Floats  # (points, 3)
    measured: Floats | None = None  # (sensors, 3)


def figure(
    points_m: Floats,
    paths: Sequence[Sequence[int]],
    modes: Sequence[MovingMode],
    sensors_m: Floats | None = None,
) -> go.Figure:
    """The frame at rest and, over it, one mode at a time. A path lists the points along a member.

    The figure carries each shape once, in `layout.meta`, and the page works out every picture from that.
    """
    sensors_m = np.zeros((0, 3)) if sensors_m is None else sensors_m
    swing_m = SWING * np.ptp(points_m, axis=0).max()
    order = [point for path in paths for point in (*map(int, path), None)]
    rest = {axis: [p if p is None else points_m[p, i] for p in order] for i, axis in enumerate("xyz")}
    traces = [
        go.Scatter3d(**rest, mode="lines", line={"color": GREY, "width": 1}, name="at rest"),
        go.Scatter3d(**rest, mode="lines", line={"color": "#0072b2", "width": 4}, name="predicted"),
        go.Scatter3d(
            **dict(zip("xyz", sensors_m.T.tolist(), strict=True)),
            mode="markers",
            marker={"color": "#d55e00", "size": 5, "symbol": "diamond"},
            name="measured",
        ),
    ]
    motion = {
        "order": order,
        "points": points_m.round(4).tolist(),
        "sensors": sensors_m.round(4).tolist(),
        "modes": [_scaled(mode, swing_m) for mode in modes],
    }
    reach = np.concatenate([points_m, sensors_m])
    layout = true_layout(np.array([reach.min(axis=0) - swing_m, reach.max(axis=0) + swing_m]))
    return go.Figure(traces, layout).update_traces(hoverinfo="skip").update_layout(meta={"motion": motion})


def _scaled(mode: MovingMode, swing_m: float) -> dict[str, object]:
    measured = np.zeros((0, 3)) if mode.measured is None else mode.measured
    scale = swing_m / (np.linalg.norm(np.concatenate([mode.predicted, measured]), axis=1).max() or 1)
    return {
        "label": mode.label,
        "predicted": (scale * mode.predicted).round(4).tolist(),
        "measured": (scale * measured).round(4).tolist(),
    }
