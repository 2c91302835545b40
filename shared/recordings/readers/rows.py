"""Lines of text to numbers: quickly where they are regular, cell by cell where they are not."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from shared.arrays import Floats
from shared.recordings.columns import Kind, Unreadable
from shared.recordings.readers.dates import parse_stamp
from shared.recordings.readers.json_numbers import numbers_parser
from shared.recordings.readers.layout import VALUES, TextLayout, cells_of, kind_of
from shared.tables.cells import is_remark
from shared.tables.numbers import parse_number
from shared.units import parse_unit

MAX_DAMAGED_SHARE = 0.01  # more than this is no accident, but a layout that was misread
_FEWEST_TO_HALVE = 128
_ROW_END = 7e300  # no reading comes near it
_SUMMARY = re.compile(r"(?i)(total|sum|summe|mean|average|min|max|std)\b")


class RowParser:
    def __init__(
        self,
        layout: TextLayout,
        kinds: Mapping[int, Kind],
        month_first: bool,
        notes: dict[str, None],
        labels: Mapping[int, dict[str, int]] | None = None,
    ) -> None:
        """In the columns of `labels`, each text gets a number, which is noted there."""
        self._coders = {at: partial(_code, codes) for at, codes in (labels or {}).items()}
        self._layout, self._kinds, self._notes = layout, kinds, notes
        self._stamp = partial(parse_stamp, month_first=month_first)
        self._converters: dict[int | str, Callable[[str], float]] = {
            at: self._coders.get(at, self._stamp)
            for at, kind in kinds.items()
            if kind != "number" or at in self._coders
        }
        self._labels = {row[0] for row in layout.preamble if row and kind_of(row[0]) == "text"}
        self._width = len(layout.kinds)
        self._all_plain = layout.decimal != "," and list(kinds.values()) == ["number"] * self._width
        self._all_plain &= not labels
        # A row may lack cells only if many do.
        self._fewest = min(sorted(map(len, layout.body))[len(layout.body) // 4], max(kinds) + 1)
        self._first_damage = ""
        self._numbers = numbers_parser()

    def parse(self, text: str, first_line: int) -> tuple[Floats, int]:
        """The rows' values, and the number of lines."""
        with suppress(ValueError, TypeError, RuntimeError):
            values = self._plain(text)
            return values, len(values)
        lines = text.rstrip("\0\x1a").split("\n")  # what a power cut or an old editor leaves at the end
        if (last := lines.pop()) and self._is_whole(last):
            lines.append(last)
        damage: list[str] = []
        values = self._halving(lines, first_line, damage)
        if len(damage) > max(MAX_DAMAGED_SHARE * len(lines), 1):
            raise Unreadable(f"{damage[0]} ({len(damage)} lines near it have such faults)")
        if damage and not self._first_damage:
            self._first_damage = damage[0]
            self._notes[f"What cannot be read counts as missing, first at {damage[0]}"] = None
        return values, len(lines)

    def _plain(self, text: str) -> Floats:
        """Whole rows of nothing but numbers are as good as JSON, which parses several times as fast."""
        separator = self._layout.separator
        # Those marks keep out what else JSON allows: a list, true, false and null.
        if not self._all_plain or any(mark in text for mark in "[ul") or (separator != "," and "," in text):
            raise ValueError("more than plain numbers")
        marked = text.replace(separator, ",").encode().replace(b"\n", b",%a," % _ROW_END)
        table = self._numbers(b"[%b0]" % marked)[:-1].reshape(-1, self._width + 1)
        ends = table == _ROW_END
        if not (text.endswith("\n") and ends[:, -1].all() and np.count_nonzero(ends) == len(table)):
            raise ValueError("a row of another length")
        return table[:, :-1]

    def _is_whole(self, last_line: str) -> bool:
        cells = cells_of(last_line, self._layout.separator)
        whole = is_remark(cells) or (
            len(cells) >= self._fewest and not re.search(r"(\d[eE]|[-+])$", cells[-1])
        )
        if not whole:
            self._notes["Left out the last line, which is cut short"] = None
        return whole

    def _halving(self, lines: list[str], first_line: int, damage: list[str]) -> Floats:
        """One odd line costs only its neighbours their speed."""
        with suppress(ValueError):
            return self._regular(lines)
        if len(lines) < _FEWEST_TO_HALVE:
            rows = (self._row(line, number, damage) for number, line in enumerate(lines, first_line))
            return np.array([row for row in rows if row]).reshape(-1, len(self._kinds))
        half = len(lines) // 2
        first = self._halving(lines[:half], first_line, damage)
        return np.concatenate([first, self._halving(lines[half:], first_line + half, damage)])

    def _regular(self, lines: list[str]) -> Floats:
        """Raises ValueError if any line needs a closer look."""
        separator = self._layout.separator
        first = cells_of(lines[0], separator) if lines else []
        if not max(self._kinds) < len(first) <= self._width or not any(first):
            raise ValueError("a row of another length")
        if self._layout.decimal == ",":
            text, kinds = "\n".join(lines), self._layout.kinds
            in_dates = sum(cell.count(".") for at, cell in enumerate(first) if kinds[at] != "number")
            if separator == "," or self._coders or text.count(".") != in_dates * len(lines):
                raise ValueError("a mark that may mean two things")
            lines = text.replace(",", ".").split("\n")
        try:
            return self._load(lines, len(first))
        except ValueError:
            if separator == " ":
                raise
            return self._load(_fill_empty(lines, separator), len(first))

    def _load(self, lines: list[str], width: int) -> Floats:
        table = np.loadtxt(
            lines,
            # Unwanted cells are cut to one character. Unlike `usecols`, this checks each row's length.
            dtype=[(str(at), float if at in self._kinds else "U1") for at in range(width)],
            delimiter=None if self._layout.separator == " " else self._layout.separator,
            converters=self._converters,
            comments=None,
            quotechar='"',
            ndmin=1,
        )
        values = np.array([table[str(at)] for at in self._kinds]).T
        if len(table) != len(lines) or np.isnan(values).all(axis=1).any():
            raise ValueError("an empty row, or an unclosed quote")
        return values

    def _row(self, line: str, number: int, damage: list[str]) -> list[float] | None:
        """None for a line that is no row of samples."""
        cells = cells_of(line, self._layout.separator)
        if is_remark(cells) or line.startswith("***"):
            return None
        wordy = self._width > 1 and all(kind_of(cell) == "text" for cell in cells if cell)
        if (
            wordy
            or cells[0] in self._labels
            or (self._layout.kinds[0] in VALUES and _SUMMARY.match(cells[0]))
        ):
            self._notes["Skipped lines of text among the samples, such as repeated headings or totals"] = None
            return None
        extra = any(kind_of(cell) in VALUES for cell in cells[self._width :])  # a comment there is harmless
        if extra or len(cells) < self._fewest:
            damage.append(f"line {number}: it has {len(cells)} cells, not {self._width}: mend or remove it")
            return [np.nan] * len(self._kinds)
        values, faults = [], []
        for at, kind in self._kinds.items():
            try:
                cell = cells[at] if at < len(cells) else ""
                values.append(self._coders[at](cell) if at in self._coders else self._value(cell, kind))
            except ValueError as error:
                values.append(np.nan)
                faults.append(f"line {number}, column {at + 1}: {error}")
        damage += faults[:1]
        return values

    def _value(self, cell: str, kind: Kind) -> float:
        if not re.search(r"\d", cell) or cell.startswith("#"):  # empty, "n/a", "OVER" or "#DIV/0!"
            return np.nan
        if kind != "number":
            try:
                return self._stamp(cell)
            except ValueError as error:
                raise ValueError(
                    f"{error}: write it like 2024-03-31 14:05:00.25, or give --month-first"
                ) from error
        value, rest = parse_number(cell, self._layout.decimal)
        if rest and not parse_unit(rest):
            raise ValueError(f'"{cell}" is not a number: write it like -12.5 or 1.2e-3')
        return value


def _code(codes: dict[str, int], label: str) -> float:
    return codes.setdefault(label.strip(), len(codes))


def _fill_empty(lines: list[str], separator: str) -> list[str]:
    text = "\n".join(["", *lines, ""])
    for empty in (separator * 2, separator * 2, "\n" + separator, separator + "\n"):
        text = text.replace(empty, f"{empty[0]}nan{empty[1]}")
    return text[1:-1].split("\n")
