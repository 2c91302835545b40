"""The tables of a SAP2000 text export, and its units."""

import re
from collections.abc import Iterator
from pathlib import Path

from shared.errors import InputError
from shared.tables.cells import decode
from shared.units import G_M_S2

LARGEST = 1e40  # above any stiffness that is meant as rigid, and far from overflowing
_LENGTHS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_POUND_N = 0.45359237 * G_M_S2
_FORCES_N = {"n": 1.0, "kn": 1e3, "kgf": G_M_S2, "tonf": 1e3 * G_M_S2, "lb": _POUND_N, "kip": 1e3 * _POUND_N}
_HEADING = re.compile(r'^[ \t]*TABLE:[ \t]*"([^"\n]*)".*$', re.MULTILINE | re.IGNORECASE)
_CONTINUED = re.compile(r"[ \t]_[ \t]*\n\s*")
_FIELD = re.compile(r'(?<!\S)(\w+)=(?:"([^"]*)"|(\S*))')


class Fields:
    """One row. Names match whatever their case."""

    def __init__(self, table: str, line: str) -> None:
        self._where = f'the table "{table}", in the row of {line.split()[0][:60]}'
        self._cells: dict[str, str] = {
            key.lower(): quoted or bare for key, quoted, bare in _FIELD.findall(line)
        }

    def __contains__(self, key: str) -> bool:
        return bool(self._cells.get(key.lower()))

    def __getitem__(self, key: str) -> str:
        if key not in self:
            raise InputError(f"{self._where} has no {key}: export the model again, with every field")
        return self._cells[key.lower()]

    def word(self, key: str, default: str = "") -> str:
        return (self._cells.get(key.lower()) or default).lower()

    def yes(self, key: str, default: str = "no") -> bool:
        return self.word(key, default) == "yes"

    def number(self, key: str, default: float | None = None) -> float:
        if default is not None and key not in self:
            return default
        try:
            # SAP2000 writes the decimal mark of its computer, and never groups digits.
            if abs(value := float(self[key].replace(",", "."))) < LARGEST:
                return value
        except ValueError:
            pass
        raise InputError(f'{self._where}: {key} is "{self[key][:60]}", which is not a number: correct it')

    def numbers(self, keys: str) -> list[float]:
        return [self.number(key, 0) for key in keys.split()]


class Export:
    """A table is parsed only when it is asked for, since results can be most of a file."""

    def __init__(self, path: Path) -> None:
        text = decode(path.read_bytes())[0].replace("\r\n", "\n").replace("\r", "\n")
        text, *ended = re.split(r"(?im)^[ \t]*END TABLE DATA", text, maxsplit=1)
        _, *parts = _HEADING.split(text)
        if not parts:
            raise InputError('it has no line that begins "TABLE:": export it from SAP2000 8 or later as .s2k')
        if not ended:
            raise InputError('it is cut short, with no "END TABLE DATA": export or copy it again')
        self._bodies: dict[str, list[str]] = {}
        for name, body in zip(parts[::2], parts[1::2], strict=True):
            self._bodies.setdefault(" ".join(name.upper().split()), []).append(body)

        stated = [row.word("CurrUnits") for row in self.rows("PROGRAM CONTROL")]
        units = re.split(r"\s*[,;]\s*", "".join(stated[:1]))
        if len(units) != 3 or units[0] not in _FORCES_N or units[1] not in _LENGTHS_M:
            raise InputError('it states no known units: export it with the table "Program Control"')
        if not all(row.yes("UnitsCurr", "yes") for row in self.rows("DATABASE FORMAT TYPES")):
            raise InputError("its fields have units of their own: export it in the current, consistent units")
        self.length_unit = units[1]
        self.n, self.m = _FORCES_N[units[0]], _LENGTHS_M[units[1]]  # the size of the file's units
        self.kg = self.n / self.m  # its masses are forces over accelerations
        self.per_c = 1.8 if units[2] == "f" else 1.0

    def names(self, beginning: str = "") -> list[str]:
        return [name for name in self._bodies if name.startswith(beginning)]

    def rows(self, table: str) -> Iterator[Fields]:
        for body in self._bodies.get(table, ()):
            for line in _CONTINUED.sub(" ", body).splitlines():
                if "=" in line and not line.lstrip().startswith((";", "$")):
                    yield Fields(table, line)

    def by(self, table: str, key: str) -> dict[str, Fields]:
        return {row[key]: row for row in self.rows(table)}
