"""One of a site's tables, whose cells are read without stopping at the first mistake."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

from shared.errors import InputError
from shared.site_files.mistakes import Mistakes
from shared.tables import Row, read_table
from shared.units import split_heading

MAX_BYTES = 4 * 2**20
MAX_NAME = 180  # leaves room for a channel's axis
MAX_HINTS = 20  # looking for the nearest name is slow
YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), True),
    **dict.fromkeys(("no", "n", "false", "0", "-", ""), False),
}
T = TypeVar("T")


@dataclass(frozen=True)
class TableColumns:
    """A table's columns. The first is the one that no two rows may share."""

    name: str
    most_rows: int
    required: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    newer: Sequence[str] = ()  # optional columns that version 1 did not have, and so ignores


class Sheet:
    def __init__(self, layout: TableColumns, path: Path | None, mistakes: Mistakes, version: int = 2) -> None:
        self.layout, self.path, self.mistakes, self.version = layout, path, mistakes, version
        self.ignored: list[str] = []  # a warning for each column that was not read
        self.rows: list[Row] = []
        self.lines: dict[str, int] = {}  # of every name, whether or not its row is sound
        self.readable = path is None
        self._hints: dict[str, str] = {}
        if path is not None:
            with mistakes.catching(path):
                self.rows, self.readable = self._read(path), True
        self.sound = self.readable
        self._exact = {row.text(layout.required[0]) for row in self.rows}
        self._folded: dict[str, list[str]] = {}
        for name in self._exact:
            self._folded.setdefault(folded(name), []).append(name)

    def _read(self, path: Path) -> list[Row]:
        layout = self.layout
        limit = f"a site may have {layout.most_rows:,} {layout.name}: model a part, or model it more coarsely"
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise InputError(f"is over {MAX_BYTES >> 20} MB, and {limit}")
        optional = (*layout.optional, *(layout.newer if self.version > 1 else ()), "note")
        table = read_table(path, layout.required, optional, layout.aliases, allow_empty=True, quiet=True)
        self.ignored = [self._ignoring(heading[:MAX_NAME]) for heading in table.ignored[:MAX_HINTS]]
        if more := table.ignored[MAX_HINTS:]:
            self.ignored.append(f"{len(more):,} more columns are unknown and were not read: remove them")
        for message in self.ignored:
            self.mistakes.add(path, None, message, "warning")
        if len(table) > layout.most_rows:
            raise InputError(f"has {len(table):,} rows, but {limit}")
        return table.rows

    def _ignoring(self, heading: str) -> str:
        layout = self.layout
        columns = (*layout.required, *layout.optional, *layout.newer)
        known = {name: column for column in columns for name in (column, *layout.aliases.get(column, ()))}
        nearest = known[get_close_matches(folded(split_heading(heading)[0]), known, n=1, cutoff=0)[0]]
        if self.version == 1 and nearest in layout.newer:
            return f'the column "{heading}" was not read: "{nearest}" needs version = 2 in site.toml'
        return (
            f'the column "{heading}" is unknown and was not read (the nearest is "{nearest}"): '
            'rename it, or head it "note" if it is only a remark'
        )

    def entries(self, keyed_by: "Sheet | None" = None) -> Iterator["Entry"]:
        """Each row. `keyed_by` is the table in which the first column's names are defined, if not this."""
        column = self.layout.required[0]
        for row in self.rows:
            entry = Entry(self, row)
            entry.name = entry.reference(column, keyed_by) if keyed_by else entry.text(column, needed=True)
            if entry.name and (first := self.lines.setdefault(entry.name, row.line)) != row.line:
                remedy = "merge the two rows" if keyed_by else "rename or remove one of the two"
                entry.fail(f'"{entry.name}" is already in row {first}: {remedy}')
            yield entry

    def find(self, name: str) -> str | None:
        """The name as this table spells it. Case and spacing matter only where they tell two names apart."""
        if name in self._exact:
            return name
        alike = self._folded.get(folded(name), [])
        return alike[0] if len(alike) == 1 else None

    def unknown(self, name: str) -> str:
        """The cause and the remedy, for a name that this table lacks."""
        if name not in self._hints and len(self._hints) < MAX_HINTS:
            close = get_close_matches(name, self._exact, n=1, cutoff=0.75)
            self._hints[name] = f' (the nearest is "{close[0]}")' if close else ""
        where = self.path.name if self.path else f"a table of {self.layout.name}"
        return f'"{name}" is unknown: correct it{self._hints.get(name, "")}, or add it to {where}'

    def fail(self, names: Iterable[str | None], message: str) -> None:
        """Report the rows of these names; None stands for the table as a whole."""
        for name in names:
            assert self.path
            self.mistakes.add(self.path, self.lines.get(name or ""), message)
            self.sound = False

    def warn(self, names: Iterable[str], message: str) -> None:
        for name in names:
            assert self.path
            self.mistakes.add(self.path, self.lines[name], message, "warning")


@dataclass
class Entry:
    """A row being read. After a mistake it is no longer `sound`, and what was read from it means nothing."""

    sheet: Sheet
    row: Row
    name: str = ""
    sound: bool = True

    def fail(self, message: str) -> None:
        self.sheet.mistakes.add(self.row.table.path, self.row.line, message)
        self.sound = self.sheet.sound = False

    def text(self, column: str, needed: bool = False) -> str:
        text = self.row.text(column)
        if needed and not text:
            self.fail(f"{column} is empty: fill it in")
        if len(text) > MAX_NAME:
            self.fail(f"{column} is too long: keep it to {MAX_NAME} characters")
            return ""
        return text

    def number(
        self,
        column: str,
        unit: str | None,
        low: float,
        high: float,
        default: float | None = None,
        or_zero: bool = False,
    ) -> float:
        """A value from `low` to `high`, or NaN after a mistake. Without a default, it must be given."""
        try:
            value = self.row.number(column, unit)
        except InputError as error:
            self.fail(str(error).removeprefix(f"{self.row.where}: "))
            return math.nan
        if value is None:
            if default is not None:
                return default
            self.fail(f"{column} is {quoted(self.row.text(column))}: give a number")
        elif low <= value <= high or (or_zero and value == 0):
            return value
        else:
            suffix, remedy = (f" {unit}", ", or the unit in the column's heading") if unit else ("", "")
            self.fail(
                f"{column} reads as {value:g}{suffix}, outside the plausible {low:g} to {high:g}{suffix}: "
                f"correct the value{remedy}"
            )
        return math.nan

    def optional(self, column: str, unit: str | None, low: float, high: float) -> float | None:
        """As `number`, where both zero and an empty cell are fine."""
        value = self.number(column, unit, low, high, math.inf, or_zero=True)
        return None if value == math.inf else value

    def choice(self, column: str, choices: Mapping[str, T], offered: str) -> T | None:
        text = self.text(column)
        if folded(text) not in choices:
            self.fail(f"{column} is {quoted(text)}: write {offered}")
        return choices.get(folded(text))

    def reference(self, column: str, to: Sheet, needed: bool = True) -> str:
        return self._found(column, self.text(column, needed), to)

    def references(self, column: str, to: Sheet, least: int) -> tuple[str, ...]:
        """Names between spaces, commas or semicolons. A name that holds one of those is in quotes."""
        words = re.findall(r'"((?:[^"]|"")*)"|([^\s,;]+)', self.row.text(column))
        names = tuple(
            self._found(column, (bare or held.replace('""', '"'))[:MAX_NAME] or '""', to)
            for held, bare in words
        )
        if len(set(names)) < max(least, len(names)):
            self.fail(f"{column} must list {least} or more, each once, with spaces between them")
        return names

    def _found(self, column: str, name: str, to: Sheet) -> str:
        found = to.find(name)
        if name and found is None and to.readable:
            self.fail(f"{column} {to.unknown(name)}")
        return found or name


def listed(names: Iterable[str]) -> str:
    """As `Entry.references` reads them."""
    return " ".join('"{}"'.format(n.replace('"', '""')) if re.search(r'[\s,;"]', n) else n for n in names)


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def quoted(text: str) -> str:
    return f'"{text}"' if text else "empty"
