"""MATLAB's .mat in every version. From v7.3 on it is HDF5, so plain HDF5 files are read too."""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from shared.recordings.columns import Columns
from shared.recordings.options import ReadOptions
from shared.recordings.readers.variables import from_variables, require_unpackable

_COMPRESSED = 15  # the type of a variable that is a zlib stream


def read(path: Path, options: ReadOptions) -> Columns:
    with path.open("rb") as file:
        start = file.read(516)
        if b"\x89HDF" in (start[:4], start[512:]):  # whatever version its text claims
            return from_variables(_hdf5(path), options)
        require_unpackable(_unpacked_bytes(file, path.stat().st_size), path.stat().st_size)
    from scipy.io import loadmat

    return from_variables(dict(_flatten(loadmat(path, appendmat=False, simplify_cells=True))), options)


def _unpacked_bytes(file: BinaryIO, size_bytes: int) -> int:
    """Each variable begins with its type and size, and a compressed one repeats them for its content."""
    file.seek(126)
    if (order := {b"IM": "<", b"MI": ">"}.get(file.read(2))) is None:
        return size_bytes  # version 4, which packs nothing
    total = 0
    while len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(f"{order}II", tag)
        end = file.tell() + size
        if kind == _COMPRESSED:
            size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(file.read(1024), 8))[1]
        total += min(size, size_bytes) if kind != _COMPRESSED else size
        file.seek(end)
    return total


def _flatten(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}/")
        elif not name.startswith("__") and not isinstance(value, list):
            array = np.asarray(value)
            is_text = array.dtype.kind in "UO" and all(isinstance(item, str) for item in array.flat)
            yield prefix + name, [str(item).strip() for item in array.flat] if is_text else array


class _Dataset:
    """Opened afresh for each slice, so that a recording holds no file open."""

    def __init__(self, path: Path, dataset: Any) -> None:
        self._path, self._name = path, dataset.name
        self.shape, self.dtype = dataset.shape, dataset.dtype

    def __getitem__(self, index: Any) -> Any:
        import h5py

        with h5py.File(self._path) as file:
            return file[self._name][index]


def _hdf5(path: Path) -> dict[str, Any]:
    import h5py

    variables: dict[str, Any] = {}

    def strings(item: Any) -> list[str]:
        """MATLAB keeps text as a matrix of UTF-16 codes, and a cell array as references."""
        if item.attrs.get("MATLAB_class") == b"char":
            return [
                row.astype("<u2").tobytes().decode("utf-16-le").strip(" \0")
                for row in np.atleast_2d(item[()].T)
            ]
        if item.attrs.get("MATLAB_class") == b"cell" and h5py.check_ref_dtype(item.dtype):
            cells = [item.file[reference] for reference in item[()].flat]
            return ["".join(strings(cell)) for cell in cells if cell.attrs.get("MATLAB_class") == b"char"]
        return (
            [str(text) for text in np.ravel(item.asstr()[()])] if h5py.check_string_dtype(item.dtype) else []
        )

    def visit(name: str, item: Any) -> None:
        if name.startswith("#"):
            return
        attributes = {key: value for key, value in item.attrs.items() if not key.startswith("MATLAB")}
        for key, value in attributes.items():
            if np.size(value) == 1:
                variables[f"{name}/{key}"] = [value] if isinstance(value, str) else np.asarray(value)
        is_plain = not {"MATLAB_empty", "MATLAB_object_decode"} & set(item.attrs)
        if isinstance(item, h5py.Dataset) and item.shape is not None and is_plain:
            is_text = item.dtype.kind not in "iuf" or item.attrs.get("MATLAB_class") == b"char"
            at_once = item.shape if is_text else item.chunks or ()
            require_unpackable(math.prod(at_once) * item.dtype.itemsize, path.stat().st_size)
            variables[name] = strings(item) or _Dataset(path, item)

    with h5py.File(path) as file:
        visit("", file)
        file.visititems(visit)
    return variables
