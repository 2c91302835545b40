"""A recording among named arrays, as MATLAB, HDF5 and .npz files hold them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from shared.arrays import Floats
from shared.recordings.columns import MAX_COLUMNS, Column, Columns, Unreadable, sliced
from shared.recordings.options import ReadOptions
from shared.recordings.roles import TIME_NAME, find

MAX_LOADED_BYTES = 2**30  # for the formats whose libraries read a file whole
# Measurements hardly pack, so a file that swells both to this size and by this factor holds something else.
MAX_SWOLLEN_BYTES, MAX_SWELLING = 2**26, 20

_RATE = re.compile(r"(?i)(fs|sr|srate|sfreq|(sampl(e|ing)_?)?(rate|freq(uency)?))(_?hz)?")
_STEP = re.compile(r"(?i)(dt|delta_?t|time_?step|sampl(e|ing)_?(interval|period))(_?s)?")
_NAMES = re.compile(r"(?i)(channel|ch|column|col|sensor)?_?(names|labels|channels|columns|headers?)")
_UNITS = re.compile(r"(?i)units?")


def require_loadable(size_bytes: int) -> None:
    if size_bytes > MAX_LOADED_BYTES:
        raise Unreadable(
            f"this format is read whole, up to {MAX_LOADED_BYTES >> 20} MB: split the file, "
            "or save it as CSV, .npy or MATLAB v7.3"
        )


def require_unpackable(unpacked_bytes: int, packed_bytes: int) -> None:
    require_loadable(unpacked_bytes)
    if unpacked_bytes > max(MAX_SWOLLEN_BYTES, MAX_SWELLING * packed_bytes):
        raise Unreadable(
            f"it unpacks to {unpacked_bytes >> 20} MB, over {MAX_SWELLING} times its size, the limit: "
            "save the samples alone, or without compression"
        )


def from_variables(variables: Mapping[str, Any], options: ReadOptions) -> Columns:
    """Each value is a list of strings, or has a `shape` and a `dtype` and can be sliced."""
    texts = {name: value for name, value in variables.items() if isinstance(value, list)}
    numbers = {
        n: v for n, v in variables.items() if n not in texts and v.dtype.kind in "iuf" and all(v.shape)
    }
    arrays = {
        name: value for name, value in numbers.items() if 1 <= len(value.shape) <= 2 and max(value.shape) > 1
    }
    chosen = _choose(arrays, options)
    rows = max(arrays[chosen[0]].shape)

    columns = []
    for name in chosen:
        width = _width(arrays[name])
        if width > MAX_COLUMNS:
            raise Unreadable(f'"{name}" has {width} channels, and the limit is {MAX_COLUMNS}: save fewer')
        if _is_time(name, arrays[name]) or (
            width == 1 and sum(not _is_time(n, arrays[n]) for n in chosen) > 1
        ):
            columns.append(Column.headed(_leaf(name)))
        else:
            names = _texts(texts, _NAMES, width) or [""] * width
            units = _texts(texts, _UNITS, width) or _texts(texts, _UNITS, 1) * width or [""] * width
            columns += map(Column.headed, names, units)

    scalars = {
        _leaf(name): float(np.ravel(v[...])[0]) for name, v in numbers.items() if max(v.shape, default=1) == 1
    }
    rates = [value for name, value in scalars.items() if _RATE.fullmatch(name) and value > 0]
    rates += [1 / value for name, value in scalars.items() if _STEP.fullmatch(name) and value > 0]

    def read(part: slice) -> Floats:
        return np.column_stack([_part(arrays[name], part) for name in chosen])

    return Columns(columns, sliced(rows, len(columns), read), rates[0] if rates else None)


def _choose(arrays: Mapping[str, Any], options: ReadOptions) -> list[str]:
    """One matrix or several vectors of one length, with their time if it is there."""
    if not arrays:
        raise Unreadable(
            "it holds no array of real numbers in one or two dimensions: save the samples as a plain "
            "matrix with a column for each channel (in MATLAB, a table or timetable goes through table2array)"
        )
    data = [name for name in arrays if not _is_time(name, arrays[name])] or list(arrays)
    if options.variable:
        data = [list(arrays)[find(list(arrays), options.variable, "--variable")]]
    rows = max(max(arrays[name].shape) for name in data)
    # Arrays far shorter than the longest are settings, such as the sensors' positions.
    data = [name for name in data if max(arrays[name].shape) >= min(rows, max(rows / 20, 32))]
    if len(data) > 1 and any(_width(arrays[name]) > 1 or max(arrays[name].shape) != rows for name in data):
        raise Unreadable(f"it holds several arrays: choose among {', '.join(data)} with --variable")
    times = [
        n for n, array in arrays.items() if _is_time(n, array) and max(array.shape) == rows and n not in data
    ]
    return times + data


def _leaf(name: str) -> str:
    return name.rpartition("/")[2]


def _is_time(name: str, array: Any) -> bool:
    return _width(array) == 1 and (_leaf(name) == "t" or bool(TIME_NAME.search(_leaf(name))))


def _width(array: Any) -> int:
    return int(min(array.shape)) if len(array.shape) == 2 else 1


def _part(array: Any, rows: slice) -> Any:
    """Samples run along the longer side."""
    return array[:, rows].T if array.shape[0] < array.shape[-1] else array[rows]


def _texts(texts: Mapping[str, list[str]], called: re.Pattern[str], count: int) -> list[str]:
    return next((v for name, v in texts.items() if called.fullmatch(_leaf(name)) and len(v) == count), [])
