"""How a text file is laid out, judged from its beginning: separator, first row of data, kinds of column."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, zip_longest

from shared.recordings.columns import MAX_COLUMNS, Unreadable
from shared.recordings.readers.dates import parse_stamp
from shared.recordings.roles import TIME_NAME
from shared.tables.cells import is_remark, split
from shared.tables.numbers import MISSING, decimal_mark, parse_number
from shared.units import parse_unit

VALUES = ("number", "date", "clock")
_SAMPLE_ROWS = 40
_INVALID = re.compile(r"(?i)[-+]?(nan|inf|infinity)|#?n/a|#[a-z/0]+[!?]")


@dataclass(frozen=True)
class TextLayout:
    separator: str
    decimal: str | None
    preamble: list[list[str]]  # every line above the data
    body: list[list[str]]  # the first and last rows seen
    kinds: list[str]  # for each column: one of VALUES, "text" or "empty"


def cells_of(line: str, separator: str) -> list[str]:
    return next(split(line, separator), [])


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> str:
    if cell.casefold() in MISSING or _INVALID.fullmatch(cell):
        return "empty"
    if len(cell) > 60:
        return "text"
    if re.fullmatch(r"\(\d[\d.,]*\)|\d[\d.,]*-", cell):
        return "number"  # an accountant's negative: to be refused as a number, not left out as text
    for decimal in ".,":
        with suppress(ValueError):
            rest = parse_number(cell, decimal)[1]
            if not rest or parse_unit(rest):
                return "number"
    for month_first in (False, True):
        with suppress(ValueError):
            return (
                "clock"
                if 0 <= parse_stamp(cell, month_first) < 4e6 and cell.find(":") in (1, 2, 3)
                else "date"
            )
    return "text"


def find_layout(lines: Sequence[str], separators: Sequence[str]) -> TextLayout:
    backwards = (line for line in reversed(lines) if re.search(r"\d", line) and not is_remark([line.strip()]))
    filled = list(islice(backwards, _SAMPLE_ROWS))[::-1]
    separator = max(separators, key=lambda separator: _merit(filled, separator))
    layout = _layout(lines, filled, separator)
    if separator != "," or not all(
        re.fullmatch(r"[-+]?\d*([eE][-+]?\d+)?", c) for row in layout.body for c in row
    ):
        return layout
    # Whole numbers between commas may be the halves of numbers with decimal commas.
    headings = next((row for row in reversed(layout.preamble) if any(row)), [])
    padded = any(re.fullmatch(r"0\d+|-0", cell) for row in layout.body for cell in row)
    if len(layout.kinds) == 2 and (len(headings) == 1 or (padded and not headings)):
        return _layout(lines, filled, ";")
    if 1 < len(headings) < len(layout.kinds) - layout.kinds.count("empty") <= 2 * len(headings):
        raise Unreadable(
            "its rows have more cells than it has headings, as if commas marked both columns and decimals: "
            "export it with semicolons or decimal points"
        )
    return layout


def _merit(lines: Sequence[str], separator: str) -> tuple[float, bool, int]:
    """The share of cells that are values in the typical row, and how many they are.

    Tabs win over the blanks within their cells, such as that between a date and its time.
    """
    merits = []
    for line in lines:
        kinds = [kind_of(cell) for cell in cells_of(line, separator)[:MAX_COLUMNS] if cell]
        values = sum(kind in VALUES for kind in kinds)
        merits.append(
            (values / max(values + kinds.count("text"), 1), separator == "\t" and values > 1, values)
        )
    return sorted(merits)[len(merits) * 3 // 4] if merits else (0.0, False, 0)


def _layout(lines: Sequence[str], filled: Sequence[str], separator: str) -> TextLayout:
    last = [cells_of(line, separator) for line in filled]
    last = [row for row in last if any(kind_of(cell) in VALUES for cell in row)]
    seen = Counter(kind_of(cell) for row in last for cell in row)
    if not last or (separator == " " and seen["text"] > 2 * seen["number"] + seen["clock"]):
        raise Unreadable("it holds no rows of numbers: export the samples with one column for each channel")
    # In a short file the last rows include the preamble, so the later half decides.
    last = last[(len(last) - 1) // 2 :]
    width = Counter(map(len, last)).most_common(1)[0][0]
    kinds = [_commonest(cells) for cells in zip_longest(*last, fillvalue="")][:width]

    preamble: list[list[str]] = []
    for at, line in enumerate(lines):
        row = cells_of(line, separator)
        if _is_data(row, kinds):
            after = [cells_of(line, separator) for line in lines[at + 1 : at + _SAMPLE_ROWS]]
            after = [cells for cells in after if not is_remark(cells)]
            if not after or not _are_headings(row, after, kinds):
                body = [cells for cells in (row, *after, *last) if _is_data(cells, kinds)]
                width = max(width, _headed_width(preamble, body) if separator != " " else 0)
                kinds = [_commonest(cells) for cells in zip_longest([""] * width, *body, fillvalue="")][
                    :width
                ]
                numbers = [
                    [row[at] for row in body if at < len(row)] for at, k in enumerate(kinds) if k == "number"
                ]
                return TextLayout(separator, _decimal(numbers, separator), preamble, body, kinds)
        preamble.append(row)
    raise Unreadable("its rows of numbers have no common layout: export it with one column for each channel")


def _headed_width(preamble: list[list[str]], body: list[list[str]]) -> int:
    """Rows may leave off their last cells, as for a slow gauge or a comment; the headings do not."""
    wordy = [row for row in preamble if any(row) and not _has_value(row)][-4:]
    return max(
        (len(row) for row in wordy if TIME_NAME.search(row[0]) or len(row) in map(len, body)), default=0
    )


def _commonest(cells: Sequence[str]) -> str:
    counts = Counter(map(kind_of, cells))
    return max((*VALUES, "text"), key=counts.__getitem__) if set(counts) != {"empty"} else "empty"


def _is_data(row: list[str], kinds: Sequence[str]) -> bool:
    found = [(kind, kind_of(cell), cell) for kind, cell in zip(kinds, row, strict=False)]
    # A word where the first column has none is a label: "Samples 8192 8192", "Fs 500" or "time 29 32".
    labelled = found and found[0][0] != "text" == found[0][1] and not re.search(r"\s[-\d]", row[0])
    fits = [
        kind == own or bool(_INVALID.fullmatch(cell)) for kind, own, cell in found if kind in VALUES and cell
    ]
    short = len(row) * 2 <= sum(kind in VALUES for kind in kinds)
    return any(fits) and 2 * sum(fits) >= len(fits) and not (labelled or short or row[0][:2] == "# ")


def _are_headings(row: list[str], after: list[list[str]], kinds: Sequence[str]) -> bool:
    """Whether a row that passes for data is part of the preamble after all."""
    if sum(kind in VALUES for kind in kinds) > 1 and not any(map(_has_value, after[:1])):
        return len(after) > 1  # the headings are still to come
    numbers = [cell for cell in row if cell]
    counted = numbers in ([str(first + at) for at in range(len(numbers))] for first in (0, 1))
    return (
        counted
        and len(numbers) > 1
        and all(not cell.lstrip("-").isdigit() for cell in after[0][-len(numbers) :])
    )


def _has_value(row: list[str]) -> bool:
    return any(kind_of(cell) != "text" for cell in row if cell)


def _decimal(columns: list[list[str]], separator: str) -> str | None:
    cells = [cell for column in columns for cell in column]
    if mark := decimal_mark(cells):
        return mark
    # Semicolons come from where points group thousands, so there any channel's whole numbers raise the doubt.
    channels = [cell for column in columns[1:] for cell in column if separator == ";" and "," not in cell]
    for column in (*columns, channels):
        grouped = [cell for cell in column if re.fullmatch(r"-?[1-9]\d?[.,]\d{3}", cell)]
        if grouped and (whole := next((cell for cell in column if re.fullmatch(r"-?\d{3}", cell)), None)):
            raise Unreadable(
                f'beside "{whole}", the mark in "{grouped[0]}" may separate thousands or decimals: '
                "export it without thousands separators"
            )
    # Channels with a comma in every cell are not counting in thousands. The first column may be whole time.
    return "," if all("," in cell for column in columns[1:] or columns for cell in column if cell) else None
