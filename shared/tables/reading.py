"""Find a table's headings among whatever else its file holds, and give its rows."""

import csv
import logging
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path

from shared.errors import InputError
from shared.tables.cells import SEPARATORS, WORKBOOKS, decode, is_remark, require_file, sheets, split
from shared.tables.numbers import MISSING, decimal_mark, may_be_thousands, parse_number
from shared.tables.writing import from_text
from shared.units import convert, parse_unit, split_heading

MAX_BYTES = 64 * 2**20
MAX_TITLE_ROWS = 100

_CONTROL = re.compile(r"[\0-\x08\n-\x1f]")

log = logging.getLogger(__name__)


@dataclass
class Table:
    path: Path
    columns: tuple[str, ...]  # those asked for that the file has
    units: dict[str, str]  # as written, for the columns that state one
    ignored: tuple[str, ...]  # the file's other headings
    separator: str = ""  # none in a workbook
    decimal: str | None = None
    rows: list["Row"] = field(default_factory=list, repr=False)

    def __iter__(self) -> Iterator["Row"]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True, slots=True)
class Row:
    table: Table = field(repr=False, compare=False)
    line: int  # as a spreadsheet numbers it
    cells: dict[str, str]

    @property
    def where(self) -> str:
        return f"{self.table.path}, row {self.line}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}")

    def text(self, column: str) -> str:
        """The cell as typed, less stray spaces; "" if it is empty or the file has no such column."""
        return self.cells.get(column, "")

    def number(self, column: str, unit: str | None = None) -> float | None:
        """The cell's value, or None if it is empty or says "n/a".

        With `unit`, a value whose cell or heading states another unit is converted, and one that
        states none is taken to be in `unit` already.
        """
        text = self.text(column)
        if text.casefold() in MISSING:
            return None
        decimal = self.table.decimal or ("," if may_be_thousands(text, self.table.separator) else None)
        try:
            value, typed_unit = parse_number(text, decimal)
            if typed_unit and not (unit and parse_unit(typed_unit)):
                raise ValueError(f'"{text}" is not a plain number: write it like -12.5 or 1.2e-3')
            given = typed_unit or self.table.units.get(column)
            return convert(value, given, unit) if unit and given and given != unit else value
        except ValueError as error:
            raise self.error(f"{column}: {error}") from error


def read_table(
    path: Path | str,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    allow_empty: bool = False,
    quiet: bool = False,
) -> Table:
    """The named columns of a text table or a workbook. `aliases` lists other headings for a column.

    Headings match whatever their case, spacing and unit. One that looks like a misspelling of an absent
    column is refused; any other is ignored, with a warning if it could have been meant as an absent column.
    """
    path = Path(path)
    require_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a table: split it")
    wanted = (*required, *optional)
    known = {_key(name): column for column in wanted for name in (*(aliases or {}).get(column, ()), column)}
    try:
        separator, line, headings, body = _find_headings(path, known)
        rows = [(number, cells) for number, cells in enumerate(body, line + 1) if not is_remark(cells)]
    except csv.Error as error:
        raise InputError(f"{path} is not a readable table ({error}): look for an unclosed quote") from error

    places: dict[str, int] = {}
    units, ignored = {}, []
    for place, heading in enumerate(headings):
        column, unit = _match(heading, known)
        if column is None:
            ignored += [heading] if heading else []
        elif places.setdefault(column, place) != place:
            raise InputError(f'{path}, row {line}: two columns are headed "{column}": remove or rename one')
        elif unit.strip("-– "):
            units[column] = unit
    where, absent = f"{path}, row {line}", [column for column in wanted if column not in places]
    _check_absent(where, absent, required, ignored, known)
    if absent and ignored and not quiet:  # a quiet caller speaks of `ignored` itself
        log.warning(
            "%s: ignored %s; the unused headings are %s", where, ", ".join(ignored), ", ".join(absent)
        )

    if rows and _is_unit_row(rows[0][1]):
        cells = rows.pop(0)[1]
        stated = {column: cells[place] for column, place in places.items() if place < len(cells)}
        units |= {column: unit.strip("()[]") for column, unit in stated.items() if parse_unit(unit)}
    table = Table(path, tuple(places), units, tuple(ignored), separator)
    width = max(place for place, heading in enumerate(headings) if heading) + 1
    for number, cells in rows:
        if cells == headings or (number == rows[-1][0] and _key(cells[0]) in ("total", "totals")):
            continue  # two tables pasted together, or a spreadsheet's sum
        row = Row(table, number, {c: _clean(cells[at]) for c, at in places.items() if at < len(cells)})
        if any(cells[width:]) and (len(cells) > len(headings) or len(places) < len(wanted)):
            raise row.error(
                f'"{next(filter(None, cells[width:]))}" lies beyond the last heading: give its column '
                "a heading or, if a cell holds a comma, put that cell in quotes"
            )
        if _CONTROL.search("".join(row.cells.values())):
            raise row.error("a cell holds a line break or a control character: close its quote, or retype it")
        if any(row.cells.values()):
            table.rows.append(row)
    if not table.rows and not allow_empty:
        raise InputError(f"{path} has headings but no rows: add a row under them")
    table.decimal = decimal_mark({cell for row in table for cell in row.cells.values()})
    return table


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFC", from_text(cell))


def _match(heading: str, known: Mapping[str, str]) -> tuple[str | None, str]:
    if len(heading) > 200:
        return None, ""
    name, unit = split_heading(heading)
    # "x_m" may be a column's whole name, but the key of "strain (%)" has lost its unit.
    if _key(heading) in known and _key(heading) != _key(name):
        return known[_key(heading)], ""
    return known.get(_key(name)), unit


def _readings(path: Path) -> Iterator[tuple[str, str, Iterator[list[str]]]]:
    """Each way to see rows in the file: by each sheet, or by each separator."""
    if path.suffix.lower() in WORKBOOKS:
        yield from ((name, "", rows) for name, rows in sheets(path))
    else:
        text, _ = decode(path.read_bytes())
        yield from (("", separator, split(text, separator)) for separator in SEPARATORS)


def _find_headings(path: Path, known: Mapping[str, str]) -> tuple[str, int, list[str], Iterator[list[str]]]:
    """The row with the most known headings: its separator, number and cells, and the rows after it."""
    found = []
    for sheet, separator, rows in _readings(path):
        top = list(islice(rows, MAX_TITLE_ROWS))
        scores = [
            (
                len({_match(cell, known)[0] for cell in cells} - {None}),
                sum(c[:1].isalpha() for c in cells) > 1,
            )
            if cells and not cells[0].startswith("# ")
            else (0, False)
            for cells in top
        ]
        if scores:
            at = scores.index(max(scores))
            found.append((scores[at], sheet, separator, at + 1, top[at], chain(top[at + 1 :], rows)))
    if not any(score[0] for score, *_ in found):
        raise InputError(
            f"{path} has no row of headings: begin it with {','.join(dict.fromkeys(known.values()))}"
        )
    best, sheet, separator, line, headings, body = max(found, key=lambda reading: reading[0])
    if sheet and (others := [name for score, name, *_ in found if score == best and name != sheet]):
        log.warning('%s: read the sheet "%s", and not %s', path, sheet, ", ".join(others))
    return separator, line, headings, body


def _check_absent(
    where: str, absent: list[str], required: Sequence[str], ignored: list[str], known: Mapping[str, str]
) -> None:
    keys = [key for key, column in known.items() if column in absent]
    for heading in ignored:
        if close := get_close_matches(_key(split_heading(heading[:200])[0]), keys, n=1, cutoff=0.75):
            raise InputError(
                f'{where}: unknown heading "{heading}": rename it "{known[close[0]]}" if that is meant, '
                "or else remove the column"
            )
    if missing := [column for column in absent if column in required]:
        others = f" (the other headings are: {', '.join(ignored)})" if ignored else ""
        raise InputError(f"{where}: no column is headed {' or '.join(missing)}: add it{others}")


def _is_unit_row(cells: list[str]) -> bool:
    said = [cell for cell in cells if cell.casefold().strip("-–()[] ") not in ("", "unit", "units", "text")]
    # A lone "N" or "C" at the start of a row is a name.
    named = cells[0].isalpha() and cells[0] in said
    return not named and all(parse_unit(cell) or re.fullmatch(r"[(\[]\D.*[)\]]", cell) for cell in said)
