"""Delimited text of any size, with whatever a logger put above it: CSV, catman, TOA5."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from shared.arrays import Floats
from shared.recordings.columns import MAX_COLUMNS, Column, Columns, Kind, Unreadable
from shared.recordings.marks import CAMPBELL
from shared.recordings.options import ReadOptions
from shared.recordings.readers.dates import parse_stamp
from shared.recordings.readers.headings import names_and_units, stated_rate_hz
from shared.recordings.readers.layout import VALUES, TextLayout, find_layout, kind_of
from shared.recordings.readers.readings import label_places, pivoted
from shared.recordings.readers.rows import RowParser
from shared.tables.cells import SEPARATORS, decode
from shared.units import parse_unit

HEAD_BYTES = 2**18  # the preamble and the first rows must fit in this
CHUNK_CHARACTERS = 2**18

UNPACKERS: dict[str, Callable[[BinaryIO], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_REMARKS = re.compile(r"(?i)(comment|note|remark|event|marker|annotation|kommentar)s?")


def read(path: Path, options: ReadOptions) -> Columns:
    return from_text(
        lambda: path.open("rb"), path.stat().st_size, options, unpack=UNPACKERS.get(path.suffix.lower())
    )


def from_text(
    opener: Callable[[], BinaryIO],
    size_bytes: int,
    options: ReadOptions,
    separators: Sequence[str] = SEPARATORS,
    unpack: Callable[[BinaryIO], Any] | None = None,
) -> Columns:
    unpack = unpack or (lambda file: file)
    with opener() as file:
        lines, encoding = first_lines(unpack(file))
    layout = find_layout(lines, separators)
    notes: dict[str, None] = {}
    names, units = (dict(enumerate(row)) for row in names_and_units(layout))
    labels: dict[int, dict[str, int]] = {at: {} for at in label_places(layout, names)}
    columns = _columns(layout, names, units, labels, notes)
    kinds = {at: column.kind for at, column in columns.items()}
    parser = RowParser(layout, kinds, _month_first(layout, options, notes), notes, labels)

    def chunks() -> Iterator[tuple[Floats, float]]:
        with opener() as file, io.TextIOWrapper(unpack(file), encoding, errors="replace") as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            for _ in layout.preamble:
                text.readline()
            line = len(layout.preamble) + 1
            while chunk := text.read(CHUNK_CHARACTERS):
                chunk += text.readline(HEAD_BYTES)
                values, count = parser.parse(chunk, line)
                line += count
                if len(values):
                    yield values, min(file.tell() / size_bytes, 1.0)

    marks = CAMPBELL if re.match(r"\W*TO(A5|ACI1)", lines[0]) else ()
    source = Columns(list(columns.values()), chunks, stated_rate_hz(layout), notes=notes, marks=marks)
    return (
        pivoted(source, {list(columns).index(at): codes for at, codes in labels.items()})
        if labels
        else source
    )


def first_lines(file: BinaryIO) -> tuple[list[str], str]:
    data = file.read(HEAD_BYTES)
    if cut := bool(file.read(1)):
        data = data.rstrip(bytes(range(0x80, 0x100)))  # end on a whole character
        data = data[: len(data) // 2 * 2] if b"\0" in data else data
    text, encoding = decode(data)
    if re.search(r"[\0-\x08]", text[:1000].rstrip("\0")):
        raise Unreadable("it is neither text nor a format that Lamella reads: export it as CSV, in UTF-8")
    lines = re.split(r"\r\n?|\n", text)
    if cut and len(lines) < 3:
        raise Unreadable(
            f"its lines are too long for {MAX_COLUMNS} columns, the limit: give each sample a row of its own"
        )
    return lines[:-1] if cut else lines, encoding


def _columns(
    layout: TextLayout,
    names: Mapping[int, str],
    units: Mapping[int, str],
    labelled: Container[int],
    notes: dict[str, None],
) -> dict[int, Column]:
    """The columns that hold values, by their place in a row."""
    columns, filled = {}, [at for at, kind in enumerate(layout.kinds) if kind in VALUES]
    for at, kind in enumerate(layout.kinds):
        name, cells = names.get(at, ""), [row[at] for row in layout.body if at < len(row)]
        if at in labelled:
            columns[at] = Column(name)
        elif kind == "text":
            example = next(cell for cell in cells if kind_of(cell) == "text")
            notes[f'Left out the column "{name or at + 1}", which holds text such as "{example[:40]}"'] = None
        elif kind in VALUES:
            first = next(cell for cell in cells if kind_of(cell) == kind)
            typed_unit = re.sub(r"^[-+−\d., ]+([eE][-+]?\d+)?", "", first)
            typed_unit = typed_unit if parse_unit(typed_unit) else ""
            columns[at] = Column.headed(name, typed_unit or units.get(at, ""), cast(Kind, kind))
        elif (
            (name and not _REMARKS.fullmatch(name))
            or any(cells)
            or (not names and filled[0] < at < filled[-1])
        ):
            # A dead channel, or a slow one with no reading yet. Without it the others would change places.
            columns[at] = Column.headed(name, units.get(at, ""))
    return columns


def _month_first(layout: TextLayout, options: ReadOptions, notes: dict[str, None]) -> bool:
    """Whichever order makes dates of all the cells, in the shorter time."""
    if options.month_first or "date" not in layout.kinds:
        return options.month_first
    at = layout.kinds.index("date")
    cells = [row[at] for row in layout.body if at < len(row) and kind_of(row[at]) == "date"]
    spans, starts = {}, set()
    for month_first in (False, True):
        with suppress(ValueError):
            seconds = [parse_stamp(cell, month_first) for cell in cells]
            spans[month_first] = max(seconds) - min(seconds)
            starts.add(seconds[0])
    if len(starts) == 2 and spans[False] == spans[True] and "/" in cells[0]:
        notes[f'Took the day to come first in "{cells[0]}"; if the month does, give --month-first'] = None
    return min(spans, key=spans.__getitem__, default=False)
