"""NumPy's .npy, plain or with named fields, and .npz. Pickles are never loaded."""

import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shared.arrays import Floats
from shared.recordings.columns import Column, Columns, Unreadable, sliced
from shared.recordings.options import ReadOptions
from shared.recordings.readers.variables import from_variables, require_unpackable


class _Mapped:
    """Mapped afresh for each slice: pages of a lasting map would count as the program's memory."""

    def __init__(self, path: Path) -> None:
        array = np.lib.format.open_memmap(path, "r", max_header_size=2**20)
        order = "F" if np.isfortran(array) else "C"
        self._map = partial(np.memmap, path, array.dtype, "r", array.offset, array.shape, order)
        self.shape, self.dtype = array.squeeze().shape, array.dtype

    def __getitem__(self, index: Any) -> Any:
        return np.array(self._map().squeeze()[index])


def read(path: Path, options: ReadOptions) -> Columns:
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as archive:
            require_unpackable(sum(part.file_size for part in archive.infolist()), path.stat().st_size)
        with np.load(path) as arrays:
            found = {n: a.ravel().tolist() if a.dtype.kind == "U" else a.squeeze() for n, a in arrays.items()}
        return from_variables(found, options)
    array = _Mapped(path)
    if not array.dtype.names:
        return from_variables({"array": array}, replace(options, variable=None))
    names = [name for name in array.dtype.names if array.dtype[name].kind in "iuf"]
    if len(array.shape) != 1 or not names:
        raise Unreadable("it is not one row of numbers for each sample: save it as samples x channels")

    def rows(part: slice) -> Floats:
        records = array[part]
        return np.column_stack([records[name] for name in names])

    return Columns([Column.headed(name) for name in names], sliced(array.shape[0], len(names), rows))
