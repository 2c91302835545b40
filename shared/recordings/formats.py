"""Which reader a file needs. Each is a module with `read(path, options) -> Columns`, imported on demand."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from shared.recordings.options import ReadOptions
from shared.recordings.recording import Recording, reading
from shared.tables.cells import WORKBOOKS, require_file

# A reader, the suffixes of its files, and how they begin, for those that are named otherwise.
READERS = {
    "npy": ((".npy", ".npz"), rb"\x93NUMPY"),
    "matlab": ((".mat", ".h5", ".hdf5"), rb"MATLAB \d|\x89HDF"),
    "workbook": (WORKBOOKS, rb"PK\x03\x04.{26}(\[Content_Types|_rels|xl/|docProps)"),
    "tdms": ((".tdms",), rb"TDSm"),
    "uff": ((".uff", ".unv", ".uf"), rb" {4}-1 *\r?\n +(58b?|15|151|164|2411)\s"),
    "miniseed": (
        (".mseed", ".miniseed", ".msd", ".ms"),
        rb"[\d \0]{6}[DRQM][ \0][\w ]{5}[\w -]{7}.?[\0-\x08]|MS\x03",  # the year, in either byte order
    ),
    "shake": ((), rb"(\xef\xbb\xbf|.*[\r\n])?\s*\{'\w{3}', *\d"),
    "lvm": ((), rb"(\xef\xbb\xbf)?LabVIEW Measurement"),
    "text": ((".csv", ".tsv", ".txt", ".dat", ".asc", ".lvm", ".gz", ".bz2", ".xz"), rb"(?!)"),
}
SUFFIXES = frozenset(suffix for suffixes, _ in READERS.values() for suffix in suffixes)


def open_recording(
    path: Path | str, rate_hz: float | None = None, default_rate_hz: float | None = None, **options: Any
) -> Recording:
    """Read the layout and first rows of the file at `path`. `options` are the other fields of `ReadOptions`.

    `rate_hz` is the user's word, and is refused if the file contradicts it. `default_rate_hz` is used
    only if neither gives a rate.

        for block in open_recording("run1.mat", rate_hz=500).blocks():
            block.start_s, block.samples  # (samples, channels), NaN where missing
    """
    return open_with(ReadOptions(rate_hz, **options), path, default_rate_hz)


def open_with(asked: ReadOptions, path: Path | str, default_rate_hz: float | None = None) -> Recording:
    """`open_recording`, for options that serve many files."""
    path = Path(path)
    require_file(path)
    with reading(path):
        reader = import_module(f"{__package__}.readers.{_reader(path)}")
        return Recording(path, reader.read(path, asked), asked, default_rate_hz)


def _reader(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(200)
    by_start = (name for name, (_, begins) in READERS.items() if re.match(begins, start, re.DOTALL))
    by_suffix = (name for name, (suffixes, _) in READERS.items() if path.suffix.lower() in suffixes)
    return next(by_start, None) or next(by_suffix, "text")
