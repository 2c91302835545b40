"""National Instruments' TDMS."""

import re
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile

from shared.arrays import Floats
from shared.recordings.columns import Column, Columns, Unreadable, sliced
from shared.recordings.options import ReadOptions
from shared.recordings.readers.traces import Trace, from_traces, rate_of
from shared.recordings.roles import find
from shared.units import parse_unit


def read(path: Path, options: ReadOptions) -> Columns:
    # Finding the segments is the slow part, so the file stays open until the recording is dropped.
    file = TdmsFile.open(path)
    groups = file.groups()
    if options.variable:
        groups = [groups[find([group.name for group in groups], options.variable, "--variable")]]
    channels = [c for group in groups for c in group.channels() if len(c) and c.dtype.kind in "iufM"]
    others = [channel for channel in channels if not _x_unit_s(channel)]
    channels = [channel for channel in channels if _x_unit_s(channel)]
    if others and not channels:
        raise Unreadable(
            f"{others[0].name} runs over {_x_unit(others[0])}, not time: export the time histories"
        )
    names = [channel.name for channel in channels]

    def column(channel: Any) -> Column:
        name = channel.name if names.count(channel.name) == 1 else f"{channel.group_name}/{channel.name}"
        unit = str(channel.properties.get("unit_string", ""))
        return Column.headed(name, unit, "date" if channel.dtype.kind == "M" else "number")

    # LabVIEW writes a step of 1 where it knows none.
    timed = [c for c in channels if c.dtype.kind != "M" and 0 < _step_s(c) != 1]
    if timed:
        source = from_traces(
            [Trace(column(c), rate_of(_step_s(c)), _start_s(c), len(c), partial(_part, c)) for c in timed]
        )
    elif len({len(channel) for channel in channels}) == 1:
        chunks = sliced(
            len(channels[0]), len(channels), lambda rows: np.column_stack([_part(c, rows) for c in channels])
        )
        source = Columns([column(channel) for channel in channels], chunks)
    else:
        raise Unreadable("it holds no waveforms, nor channels of one length: choose a group with --variable")
    if timed and (untimed := [c.name for c in channels if c not in timed]):
        source.notes[f"Left out {', '.join(untimed)}, which state no rate"] = None
    if others:
        source.notes[f"Left out {', '.join(c.name for c in others)}, which do not run over time"] = None
    weakref.finalize(source.chunks, file.close)
    return source


def _x_unit(channel: Any) -> str:
    said = (channel.properties.get(name) for name in ("wf_xunit_string", "wf_xunit", "wf_xname"))
    return str(next(filter(None, said), "s"))


def _x_unit_s(channel: Any) -> float:
    """The size of the unit that a channel runs over; 0 if that is no time, as for a spectrum."""
    if unit := parse_unit(_x_unit(channel)):
        return unit.factor if unit.working == "s" else 0.0
    return 0.0 if re.search(r"(?i)freq|hz|order|rpm", _x_unit(channel)) else 1.0


def _step_s(channel: Any) -> float:
    return float(channel.properties.get("wf_increment", 0)) * _x_unit_s(channel)


def _seconds(dates: Any) -> Any:
    return (dates - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _start_s(channel: Any) -> float:
    start = channel.properties.get("wf_start_time")
    unix_s = _seconds(start) if isinstance(start, np.datetime64) else 0.0
    # An unset start is LabVIEW's epoch, 1904.
    return float(max(unix_s, 0.0) + channel.properties.get("wf_start_offset", 0.0) * _x_unit_s(channel))


def _part(channel: Any, rows: slice) -> Floats:
    values = channel.read_data(rows.start, rows.stop - rows.start)
    return np.asarray(_seconds(values) if values.dtype.kind == "M" else values, dtype=float)
