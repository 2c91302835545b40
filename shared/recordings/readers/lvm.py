"""LabVIEW's measurement files: a header, and then segments that may each have a header of their own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shared.arrays import Floats
from shared.recordings.clock import GAP_STEPS, RATE_TOLERANCE
from shared.recordings.columns import Column, Columns, Kind, Unreadable
from shared.recordings.options import ReadOptions
from shared.recordings.readers.dates import parse_stamp
from shared.recordings.readers.layout import TextLayout, cells_of
from shared.recordings.readers.rows import RowParser
from shared.recordings.readers.text import HEAD_BYTES, first_lines
from shared.recordings.readers.traces import rate_of

_BATCH_LINES = 4096
_TAG = re.compile(r'(?i)\s*"?(?!nan\b|inf\b)[a-z*]')

Tags = dict[str, list[str]]  # each line of the headers so far, by its first cell


@dataclass(frozen=True)
class _Lines:
    tags: Tags  # the same object throughout a segment
    lines: list[str]
    first_line: int
    share: float


def read(path: Path, options: ReadOptions) -> Columns:
    with path.open("rb") as file:
        head, encoding = first_lines(file)
    found = re.search(r"(?m)^\W*Writer_Version\W*?([\t,;])", "\n".join(head))
    separator = found[1] if found else "\t"
    first = next(_batches(path, encoding, separator), None)
    if first is None or "X_Value" not in first.tags:
        raise Unreadable('it holds no samples under a line that begins "X_Value": export it again')
    if (dimension := _said(first.tags, "X_Dimension") or "Time") != "Time":
        raise Unreadable(f"its values run over {dimension.lower()}, not time: export the time histories")

    names = first.tags["X_Value"]
    body = [cells_of(line, separator) for line in first.lines[:40]]
    places = [at for at, name in enumerate(names) if name and name != "Comment"]
    stamped = bool(body[0][0])
    places = places[not stamped :]
    decimal = "," if any("," in cell for row in body for cell in row[: places[-1] + 1]) else "."
    kinds = ["number" if at in places else "text" for at in range(len(names))]
    wanted: dict[int, Kind] = dict.fromkeys(places, "number")
    notes: dict[str, None] = {}
    parser = RowParser(TextLayout(separator, decimal, [], body, kinds), wanted, False, notes)
    units = dict(enumerate(first.tags.get("Y_Unit_Label", [])))
    columns = [
        Column.headed(names[at], "s" if names[at] == "X_Value" else units.get(at, "")) for at in places
    ]
    timed = [at for at, column in enumerate(columns) if column.name == "X_Value"]

    step_s = _number(first.tags, "Delta_X")
    rate_hz = rate_of(step_s) if step_s > 0 else None
    if rate_hz and options.rate_hz and abs(options.rate_hz / rate_hz - 1) < RATE_TOLERANCE:
        rate_hz = options.rate_hz  # the header rounds its step to microseconds

    def chunks() -> Iterator[tuple[Floats, float]]:
        segments = _Segments(1 / (rate_hz or 1))
        for batch in _batches(path, encoding, separator):
            if batch.tags["X_Value"] != names or _number(batch.tags, "Delta_X") != step_s:
                raise Unreadable(
                    f"line {batch.first_line} begins other channels or another rate: split it there"
                )
            values, _ = parser.parse("".join(batch.lines), batch.first_line)
            if not len(values):
                continue
            if stamped:
                values[:, timed] += segments.shift_s(batch.tags, values[:, 0])
            elif rate_hz:
                values = np.column_stack([segments.times(batch.tags, len(values)), values])
            yield values, batch.share

    if stamped or not rate_hz:
        return Columns(columns, chunks, rate_hz, notes=notes)
    return Columns([Column("time", "s"), *columns], chunks, rate_hz, own_time=True, notes=notes)


class _Segments:
    """When each segment began. LabVIEW moves on either its X0 or its date and time."""

    def __init__(self, step_s: float) -> None:
        self._step_s = step_s
        self._tags: Tags | None = None
        self._start_s = self._shift_s = 0.0
        self._count = 0

    def times(self, tags: Tags, count: int) -> Floats:
        """For rows that have none of their own."""
        if tags is not self._tags:
            self._begin(tags)
        self._count += count
        return self._start_s + self._step_s * np.arange(self._count - count, self._count)

    def shift_s(self, tags: Tags, own_s: Floats) -> float:
        """For rows whose own times begin anew in each segment."""
        if tags is not self._tags:
            if self._tags is not None and own_s[0] + self._shift_s <= self._start_s:
                self._begin(tags)
                self._shift_s = self._start_s - own_s[0]
            self._tags, self._start_s, self._count = tags, own_s[0] + self._shift_s, 0
        self._count += len(own_s)
        return self._shift_s

    def _begin(self, tags: Tags) -> None:
        if self._tags is not None:
            length_s = self._count * self._step_s
            later_s = max(0.0, _number(tags, "X0") - _number(self._tags, "X0"))
            later_s = later_s or _date_s(tags) - _date_s(self._tags) or length_s
            doubt_s = (GAP_STEPS - 1) * self._step_s + self._count * 0.5e-6
            self._start_s += later_s if abs(later_s - length_s) > doubt_s else length_s
        self._tags, self._count = tags, 0


def _batches(path: Path, encoding: str, separator: str) -> Iterator[_Lines]:
    tags: Tags = {}
    lines: list[str] = []
    special, size, read_size, number = False, path.stat().st_size, 0, 0
    with path.open(encoding=encoding, errors="replace") as text:
        for number, line in enumerate(iter(lambda: text.readline(HEAD_BYTES), ""), 1):
            read_size += len(line)
            is_tag = special or number == 1 or _TAG.match(line)
            if lines and (is_tag or len(lines) == _BATCH_LINES):
                yield _Lines(tags, lines, number - len(lines), min(read_size / size, 1.0))
                lines, tags = [], dict(tags) if is_tag else tags
            if line.startswith(("***Start_Special", "***End_Special")):
                special = line.startswith("***Start")
            elif is_tag and not special:
                cells = cells_of(line, separator)
                tags[cells[0]] = cells
            elif not is_tag and (lines or line.strip(f" \n{separator}")):
                lines.append(line)
    if lines:
        yield _Lines(tags, lines, number + 1 - len(lines), 1.0)


def _said(tags: Tags, tag: str) -> str:
    return next(filter(None, tags.get(tag, [])[1:]), "")


def _number(tags: Tags, tag: str) -> float:
    return float(_said(tags, tag).replace(",", ".") or 0)


def _date_s(tags: Tags) -> float:
    with suppress(ValueError):
        return parse_stamp(f"{_said(tags, 'Date')} {_said(tags, 'Time')}")
    return 0.0
