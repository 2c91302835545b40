"""The Universal File Format's data set 58, as text or binary."""

import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from pyuff import UFF

from shared.recordings.clock import pace_of
from shared.recordings.columns import Column, Columns, Unreadable
from shared.recordings.options import ReadOptions
from shared.recordings.readers.traces import Trace, from_traces, rate_of
from shared.recordings.readers.variables import require_loadable
from shared.units import convert, parse_unit

_TIME_RESPONSE, _UNKNOWN, _TIME = 1, 0, 17
_OF_LENGTH = {8: "", 11: "/s", 12: "/s²"}  # the codes of displacement, velocity and acceleration


def read(path: Path, options: ReadOptions) -> Columns:
    require_loadable(path.stat().st_size)
    sets = _sets(path)
    functions: list[dict[str, Any]] = []
    per_metre = next((each["length"] for each in sets if each["type"] == 164), None)
    for each in sets:
        if each["type"] == 164:
            per_metre = each["length"]
        else:
            functions.append(each | {"per_metre": per_metre})
    histories = [
        function
        for function in functions
        if function["func_type"] in (_TIME_RESPONSE, _UNKNOWN)
        and function["abscissa_spec_data_type"] in (_TIME, _UNKNOWN)
        and not np.iscomplexobj(function["data"])
    ]
    names = [_name(history) for history in histories]
    traces: list[Trace] = []
    for number, (name, history) in enumerate(zip(names, histories, strict=True), 1):
        label = name if name and names.count(name) == 1 else f"{name} {_place(history) or number}".strip()
        label += f" #{number}" * any(trace.column.name == label for trace in traces)
        unit, factor = _unit(history)
        # A negative direction is a sensor that points against its axis.
        column, data = Column(label, unit), history["data"] * (-factor if history["rsp_dir"] < 0 else factor)
        if len(data) < history["num_pts"]:
            raise Unreadable(f"{label} stops short of its {history['num_pts']} samples: copy the file again")
        traces.append(Trace(column, _rate_hz(history), float(history["x"][0]), len(data), data.__getitem__))
    return from_traces(traces)


def _sets(path: Path) -> list[dict[str, Any]]:
    """pyuff passes over a data set in silence unless its last line is whole."""
    with path.open("rb") as raw:
        raw.seek(max(path.stat().st_size - 1000, 0))
        end = raw.read()
    if not re.search(rb" -1 *([\r\n][\s\0\x1a]*)?\Z", end):
        raise Unreadable('it is cut short, before the end of its last "-1" line: copy or export it again')
    with tempfile.NamedTemporaryFile() as mended:
        if end.endswith(b" "):
            Path(mended.name).write_bytes(path.read_bytes().rstrip())
            path = Path(mended.name)
        file = UFF(str(path))
        return [file.read_sets(at) for at, kind in enumerate(file.get_set_types()) if kind in (58, 164)]


def _unit(history: dict[str, Any]) -> tuple[str, float]:
    """A known unit in the label holds. Otherwise data set 164 says how many of the file's make a metre."""
    label, per_metre = _said(history["ordinate_axis_units_lab"]), history["per_metre"]
    per_time = _OF_LENGTH.get(history["ordinate_spec_data_type"])
    if parse_unit(label) or not per_metre or per_time is None or abs(history["rsp_dir"]) > 3:
        return label, 1.0
    for length in ("m", "cm", "mm", "in", "ft"):
        if abs(convert(per_metre, length, "m") - 1) < 1e-4 and parse_unit(length + per_time):
            return length + per_time, 1.0
    return "m" + per_time, 1 / per_metre


def _rate_hz(history: dict[str, Any]) -> float:
    size_s = 1e-3 if history["abscissa_axis_units_lab"].strip() == "ms" else 1.0
    if history["abscissa_spacing"]:
        return rate_of(history["abscissa_inc"] * size_s)
    pace = pace_of(history["x"] * size_s)
    if pace is None or np.abs(np.diff(history["x"]) * size_s / pace.step - 1).max() > 0.5:
        raise Unreadable("its samples are unevenly spaced: export it with even spacing, or as CSV")
    return pace.rate_hz


def _said(text: str) -> str:
    return "" if text.strip().upper() == "NONE" else text.strip()


def _name(history: dict[str, Any]) -> str:
    return _said(history["rsp_ent_name"]) or _said(history["id1"]).partition(" : ")[0]


def _place(history: dict[str, Any]) -> str:
    """The node and direction, such as "12.z"."""
    axis = dict(enumerate(("x", "y", "z", "rx", "ry", "rz"), 1)).get(abs(history["rsp_dir"]))
    return ".".join(str(part) for part in (history["rsp_node"], axis) if part)
