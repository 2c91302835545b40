"""The sheets of a SAF workbook, and their units."""

import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from shared.errors import InputError
from shared.importing.description import Named
from shared.tables.cells import sheets
from shared.tables.numbers import decimal_mark, parse_number
from shared.units import G_M_S2

_FT, _IN, _LB = 0.3048, 0.0254, 0.45359237
_KIP = 1e3 * _LB * G_M_S2
# For the metric unit of each quantity: the size of every unit that it may have, the imperial one last.
_UNITS: dict[str, dict[str, float]] = {
    "m": {"m": 1, "cm": 0.01, "mm": 0.001, "in": _IN, "ft": _FT},
    "mm": {"m": 1, "cm": 0.01, "mm": 0.001, "ft": _FT, "in": _IN},
    "m2": {"m2": 1, "cm2": 1e-4, "mm2": 1e-6, "in2": _IN**2, "ft2": _FT**2},
    "m4": {"m4": 1, "cm4": 1e-8, "mm4": 1e-12, "in4": _IN**4, "ft4": _FT**4},
    "deg": {"°": 1, "deg": 1},
    "mpa": {"mpa": 1e6, "gpa": 1e9, "ksi": _KIP / _IN**2},
    "kg/m3": {"kg/m3": 1, "lb/ft3": _LB / _FT**3},
    "1/k": {"1/k": 1, "1/°c": 1, "1/°f": 1.8},
    "kn": {"kn": 1e3, "kip": _KIP},
    "kn/m": {"kn/m": 1e3, "kip/ft": _KIP / _FT},
    "kn/m2": {"kn/m2": 1e3, "kip/ft2": _KIP / _FT**2},
    "mn/m": {"mn/m": 1e6, "kn/m": 1e3, "kip/ft": _KIP / _FT},
    "mnm/rad": {"mnm/rad": 1e6, "knm/rad": 1e3, "kipft/deg": math.degrees(_KIP * _FT)},
}


def key(text: str) -> str:
    """Programs differ in case, spacing and spelling."""
    return re.sub(r"[\s_^-]", "", unicodedata.normalize("NFKC", text).casefold()).replace("viour", "vior")


class SafRow:
    """One row."""

    def __init__(self, book: "Workbook", where: str, cells: dict[str, str], units: dict[str, str]) -> None:
        self._book, self._where, self._cells, self._units = book, where, cells, units

    def text(self, column: str) -> str:
        return self._cells.get(key(column), "")

    def word(self, column: str) -> str:
        return key(self.text(column))

    def __getitem__(self, column: str) -> str:
        if not self.text(column):
            raise self.error(f'"{column}" is empty: fill it in')
        return self.text(column)

    def items(self, column: str) -> list[str]:
        return [item.strip() for item in self.text(column).split(";") if item.strip()]

    def numbers(self, column: str, metric: str = "") -> list[float]:
        """In SI units, or degrees. `metric` is the unit that SAF gives the column in a metric workbook."""
        size = 1.0
        if metric:
            unit = self._units.get(key(column)) or (
                list(_UNITS[metric])[-1] if self._book.imperial else metric
            )
            if unit not in _UNITS[metric]:
                raise self.error(f'"{column}" is in {unit}: give it in {" or ".join(_UNITS[metric])}')
            size = _UNITS[metric][unit]
        items = [item.strip("() ") for item in self.items(column)]
        try:
            # A number in a cell comes with a point. One in a list comes with its computer's decimal mark.
            parsed = [parse_number(item, "." if "." in item else self._book.decimal) for item in items]
            if any(rest for _, rest in parsed):
                raise ValueError(f'"{self.text(column)}" is not a plain number: correct it')
        except ValueError as error:
            raise self.error(f"{column}: {error}") from error
        return [value * size for value, _ in parsed]

    def number(self, column: str, metric: str = "", default: float | None = None) -> float:
        values = self.numbers(column, metric) or ([] if default is None else [default])
        if len(values) != 1:
            raise self.error(f'"{column}" needs one number: fill it in')
        return values[0]

    def error(self, message: str) -> InputError:
        return InputError(f"{self._where}: {message}")


class Workbook:
    def __init__(self, path: Path) -> None:
        self._sheets = {key(name): (name, list(rows)) for name, rows in sheets(path, hidden=True)}
        if not {"model", key("StructuralPointConnection")} <= self._sheets.keys():
            raise InputError(
                'it lacks the sheet "Model" or "StructuralPointConnection": export the model as SAF'
            )
        self.model = {key(row[0]): key(row[1]) for row in self._sheets["model"][1] if len(row) > 1}
        self.imperial = self.model.get(key("System of units")) == "imperial"
        cells = {cell for _, rows in self._sheets.values() for row in rows for cell in row if "," in cell}
        self.decimal = decimal_mark(item.strip() for cell in cells for item in cell.split(";"))

    def rows(self, sheet: str) -> Iterator[SafRow]:
        name, rows = self._sheets.get(key(sheet), ("", []))
        columns: list[str] = []
        units: dict[str, str] = {}
        for number, cells in enumerate(rows, 1):
            if columns and any(cells):
                yield SafRow(
                    self, f'the sheet "{name}", row {number}', dict(zip(columns, cells, strict=False)), units
                )
            elif not columns and "name" in map(key, cells):
                headings = [key(cell).removesuffix("]").partition("[")[::2] for cell in cells]
                columns, units = [column for column, _ in headings], dict(headings)
        if not columns and any(map(any, rows)):
            raise InputError(f'the sheet "{name}" has no column "Name": export the model again')

    def by_name(self, sheet: str, kind: str) -> Named[SafRow]:
        found: Named[SafRow] = Named(kind)
        for row in self.rows(sheet):
            found.add(row["Name"], row)
        return found
