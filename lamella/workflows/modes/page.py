"""The page of `lamella modes --plot`."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np
from plotly import graph_objects as go

from fusion_center.web import animation, standalone
from lamella.workflows.modes.predicted import Comparison
from lamella.workflows.modes.result import ModalAnalysis, OneClock
from shared.modal.clusters import LEAST_STRENGTH
from shared.modal.mode import well_known
from shared.modal.shapes import mac

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#999999"
SHAPES_AT_FIRST = 3

_ABOUT_DIAGRAM = (
    "Each dot is a pole: a resonance of one model fitted to the recording. A mode makes a column of dots, "
    "because it stays put as the model's order grows. Each octave has its own models. The curves are the "
    "spectrum's singular values: the highest peaks at every mode, and the next where two modes meet."
)
_ABOUT_SHAPES = (
    "How far each channel moves, with two standard deviations. Click a mode in the key to show it."
)
_ABOUT_MAC = (
    "The modal assurance criterion (MAC) is 1 for two shapes that are alike and 0 for two with nothing in "
    "common. A dark square off the diagonal means that the sensors cannot tell those two shapes apart."
)
_ABOUT_MOTION = "The diamonds are the sensors as measured. The frame moves as the site predicts, if it does."


def page(analysis: ModalAnalysis, paths: Sequence[Path]) -> str:
    listed = [f"Mode {n}: {hz} Hz, damped {damping}%." for n, hz, damping, *_ in analysis.table()[1]]
    notes = [f"{note}." for note in analysis.notes]
    sections: list[standalone.PageSection] = [("Summary", [*analysis.words(), *notes], None)]
    for clock in analysis.clocks:
        whose = f" of {clock.channels[0]} and its gateway" if len(analysis.clocks) > 1 else ""
        sections.append((f"Stabilisation diagram{whose}", [_ABOUT_DIAGRAM], _diagram(clock)))
    if analysis.modes:
        if analysis.comparison:
            sections.append(("Shapes on the frame", [_ABOUT_MOTION], _motion(analysis, analysis.comparison)))
        sections.append(("Shapes", [_ABOUT_SHAPES], _shapes(analysis)))
        sections.append(("How alike the shapes are", [_ABOUT_MAC], _macs(analysis)))
        sections.append(("Modes, each with two standard deviations", listed, None))
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return standalone.page(f"Modes of {paths[0].name}{more}", sections)


def _figure() -> go.Figure:
    return go.Figure().update_layout(
        template="simple_white",
        margin={"l": 50, "r": 50, "t": 30, "b": 50},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )


def _diagram(clock: OneClock) -> go.Figure:
    found, figure = clock.found, _figure()
    hz = np.concatenate([band.hz for band in found.bands[::-1]])
    values = np.concatenate([band.singular_values for band in found.bands[::-1]])
    for rank, curve in enumerate(10 * np.log10(values.clip(1e-12 * values.max()).T)):
        line = {"color": "#333333" if rank == 0 else "#bbbbbb", "width": 1}
        figure.add_scatter(x=hz, y=curve, line=line, name="singular values", showlegend=not rank)
    poles = [pole for band in found.bands for pole in band.poles]
    for name, colour, size, sure in (("uncertain pole", GREY, 4, False), ("clear pole", BLUE, 6, True)):
        own = [pole for pole in poles if sure == (pole.strength > LEAST_STRENGTH and well_known(pole))]
        figure.add_scatter(
            x=[pole.frequency_hz for pole in own],
            y=[pole.order for pole in own],
            customdata=[pole.damping for pole in own],
            hovertemplate="%{x:.5g} Hz, damped %{customdata:.2%}, order %{y}",
            mode="markers",
            marker={"color": colour, "size": size},
            name=name,
            yaxis="y2",
        )
    top = 1.05 * max((pole.order for pole in poles), default=1)
    modes_hz = [mode.frequency_hz for mode in found.modes]
    for name, colour, dash, places in (
        ("mode", GREEN, "solid", modes_hz),
        ("tone", ORANGE, "dot", found.tones_hz),
    ):
        x, y = [each for at in places for each in (at, at, None)], [0, top, None] * len(places)
        line = {"color": colour, "width": 1, "dash": dash}
        figure.add_scatter(x=x, y=y, mode="lines", line=line, name=name, yaxis="y2")
    low_hz = max(0.5 * min(modes_hz + found.tones_hz, default=0), clock.searched_hz[0])
    return figure.update_layout(
        xaxis={
            "title": "Frequency, Hz",
            "type": "log",
            "range": np.log10([low_hz, clock.rate_hz / 2]),
            "minorloglabels": "complete",
        },
        yaxis={"title": "Spectral density, dB"},
        yaxis2={"title": "Order", "overlaying": "y", "side": "right", "range": [0, top], "tickmode": "auto"},
    )


def _labels(analysis: ModalAnalysis) -> list[str]:
    return [f"{number}: {mode.frequency_hz:.4g} Hz" for number, mode in enumerate(analysis.modes, 1)]


def _shapes(analysis: ModalAnalysis) -> go.Figure:
    figure, names = _figure(), [escape(name, quote=False) for name in analysis.channels]
    for at, (mode, label) in enumerate(zip(analysis.modes, _labels(analysis), strict=True)):
        doubt = {"array": 2 * np.array(mode.shape_std), "thickness": 1, "width": 2}
        shown = True if at < SHAPES_AT_FIRST else "legendonly"
        figure.add_bar(x=names, y=mode.shape, error_y=doubt, name=label, visible=shown)
    return figure.update_layout(xaxis={"type": "category"}, yaxis={"title": "Movement", "zeroline": True})


def _macs(analysis: ModalAnalysis) -> go.Figure:
    shapes, labels = np.array([mode.shape for mode in analysis.modes]), _labels(analysis)
    figure = _figure().add_heatmap(
        x=labels,
        y=labels,
        z=mac(shapes, shapes),
        zmin=0,
        zmax=1,
        colorscale="Blues",
        colorbar={"thickness": 12},
        hovertemplate="%{x} and %{y}: %{z:.2f}<extra></extra>",
    )
    return figure.update_layout(yaxis={"autorange": "reversed"})


def _motion(analysis: ModalAnalysis, comparison: Comparison) -> go.Figure:
    mesh = comparison.frame.mesh
    sensors_m, measured = comparison.at_sensors(np.array([mode.shape for mode in analysis.modes]))
    moving = []
    for label, match, moved in zip(_labels(analysis), comparison.matches, measured, strict=True):
        said = f"predicted {match.frequency_hz:.4g} Hz, MAC {match.mac:.2f}" if match else "not predicted"
        predicted = match.movements[: mesh.places] if match else np.zeros((mesh.places, 3))
        moving.append(animation.MovingMode(f"Mode {label}, {said}", predicted, moved))
    return animation.figure(mesh.points_m[: mesh.places], mesh.chains, moving, sensors_m)
