"""Modes as files for other programs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lamella.workflows.modes.result import ModalAnalysis
from shared.errors import InputError
from shared.tables.writing import write_csv

_COLUMNS = ("frequency_hz", "frequency_std_hz", "damping", "damping_std")
_UFF = (".uff", ".unv")
_TITLE = "Lamella modes"


def require_writable(plot: Path | None, exports: Sequence[Path], recordings: Sequence[Path]) -> None:
    """Before the long work, so that none of it is lost."""
    if plot and plot.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--plot writes a web page: name it like {plot.stem}.html")
    for path in exports:
        if path.suffix.lower() not in (".csv", *_UFF):
            raise InputError(f"--export writes CSV or UFF: name it like {path.stem}.csv or {path.stem}.uff")
        # Recordings have these suffixes too, and `--export *.csv` would take the first of them.
        if path in recordings or (path.is_file() and path.stat().st_size and not _is_export(path)):
            raise InputError(f"{path} exists and is not an earlier export of modes: give --export a new name")
    for path in [*exports, plot] if plot else exports:
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path} cannot be written: name a file in a folder that exists")


def write(path: Path, analysis: ModalAnalysis) -> None:
    (_write_uff if path.suffix.lower() in _UFF else _write_csv)(path, analysis)


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(300)
    return ",".join(_COLUMNS).encode() in start.replace(b'"', b"") or _TITLE.encode() in start


def _write_csv(path: Path, analysis: ModalAnalysis) -> None:
    headings = ["mode", *_COLUMNS, *analysis.channels, *(f"{name} std" for name in analysis.channels)]
    rows = (
        [number, *(getattr(mode, column) for column in _COLUMNS), *mode.shape, *mode.shape_std]
        for number, mode in enumerate(analysis.modes, 1)
    )
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, headings, rows)


def _write_uff(path: Path, analysis: ModalAnalysis) -> None:
    """A header (data set 151), the nodes (15), and a normal mode (55) for each mode."""
    from pyuff import UFF

    shapes = np.reshape([mode.shape for mode in analysis.modes], (-1, len(analysis.channels)))
    if analysis.comparison:
        points_m, movements = analysis.comparison.at_sensors(shapes)
    else:  # nothing says where a channel is or which way it points: each is a node that moves along z
        points_m, movements = np.outer(range(shapes.shape[1]), [1.0, 0, 0]), shapes[..., None] * [0, 0, 1]
    nodes, zeros = np.arange(1, len(points_m) + 1), np.zeros(len(points_m), int)
    sets: list[dict[str, Any]] = [
        {"type": 151, "model_name": _TITLE, "description": "", "db_app": "Lamella", "program": "Lamella"},
        {"type": 15, "node_nums": nodes, "def_cs": zeros, "disp_cs": zeros, "color": zeros}
        | dict(zip("xyz", points_m.T, strict=True)),
    ]
    for number, (mode, moved) in enumerate(zip(analysis.modes, movements, strict=True), 1):
        sets.append(
            {"type": 55, "id1": f"Mode {number}", "analysis_type": 2, "data_ch": 2, "spec_data_type": 8}
            | {"load_case": 1, "mode_n": number, "freq": mode.frequency_hz, "modal_damp_vis": mode.damping}
            | {"node_nums": nodes, "r1": moved[:, 0], "r2": moved[:, 1], "r3": moved[:, 2]}
        )
    path.write_bytes(b"")
    UFF(str(path)).write_sets(sets, "add")
