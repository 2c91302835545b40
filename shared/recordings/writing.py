"""Write blocks as a recording that `open_recording` reads back with its names, units, rate and gaps."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from io import StringIO
from itertools import chain
from pathlib import Path

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.signals.blocks import Block
from shared.tables import write_csv

_DIGITS = 8  # in text: finer than a 24-bit converter


def write_recording(path: Path | str, blocks: Iterable[Block], units: Mapping[str, str]) -> None:
    """The blocks all hold the same channels, in `units`. The file appears only when it is whole."""
    path, blocks = Path(path), iter(blocks)
    write = {".csv": _csv, ".npy": _npy, ".mat": _mat}.get(path.suffix.lower())
    if write is None:
        raise InputError(
            f"{path}: a recording is written as .csv, .npy or .mat: give it one of these suffixes"
        )
    if (first := next(blocks, None)) is None:
        raise InputError(f"{path}: there are no samples to write: ask for a longer recording")
    headings = ["time (s)", *(f"{name} ({units.get(name, '')})" for name in first.channels)]
    partial = path.with_name(f".{path.name}.partial")
    try:
        write(partial, headings, (_rows(block, first.channels) for block in chain([first], blocks)))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _rows(block: Block, channels: tuple[str, ...]) -> Floats:
    if block.channels != channels:
        raise ValueError(f"a recording of {channels} cannot take a block of {block.channels}")
    rows = np.empty((len(block.samples), 1 + len(channels)))
    rows[:, 0] = block.start_s + np.arange(len(rows)) / block.rate_hz
    rows[:, 1:] = block.samples
    return rows


def _csv(path: Path, headings: list[str], chunks: Iterator[Floats]) -> None:
    import orjson  # it prints arrays ten times as fast as numpy does

    write_csv(top := StringIO(), headings, [])
    with path.open("wb") as file:
        file.write(top.getvalue().encode("utf-8-sig"))  # without the mark, Excel garbles ² and °
        for rows in filter(len, chunks):
            with np.errstate(divide="ignore", invalid="ignore"):
                scale = 10 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(rows))), 0, 22)
            scale[:, 0] = 1e6 if rows[0, 0] > 1e8 else 1e9
            text = orjson.dumps(np.round(rows * scale) / scale, option=orjson.OPT_SERIALIZE_NUMPY)
            file.write(text[2:-2].replace(b"],[", b"\n").replace(b"null", b"") + b"\n")


def _npy(path: Path, headings: list[str], chunks: Iterator[Floats]) -> None:
    # The header holds the length, which is known only at the end.
    with tempfile.TemporaryFile(dir=path.parent) as body:
        count = sum(body.write(rows.tobytes()) for rows in chunks) // (8 * len(headings))
        offset = np.lib.format.open_memmap(path, "w+", [(name, float) for name in headings], (count,)).offset
        with path.open("r+b") as file:
            file.seek(offset)
            body.seek(0)
            shutil.copyfileobj(body, file)


def _mat(path: Path, headings: list[str], chunks: Iterator[Floats]) -> None:
    from scipy.io import savemat

    variables = {"data": np.concatenate(list(chunks)), "channels": np.array(headings, dtype=object)}
    savemat(path, variables, appendmat=False)
