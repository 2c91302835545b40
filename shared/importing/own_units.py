"""A site's tables in the units of the model that they came from."""

import csv
import io
from typing import Any

from shared.tables.writing import from_text, write_csv
from shared.units import convert, split_heading

_IMPERIAL = {"m2": "in2", "m4": "in4", "Pa": "ksi", "kg": "lb", "kg/m": "lb/ft", "kg/m2": "lb/ft2"}
_UNITS = {
    "m": {"Pa": "GPa"},
    "cm": {"m": "cm", "m2": "cm2", "m4": "cm4", "Pa": "GPa"},
    "mm": {"m": "mm", "m2": "mm2", "m4": "mm4", "Pa": "MPa"},
    "in": {"m": "in", "N/m": "kip/in", "Nm/rad": "kip-in/rad"} | _IMPERIAL,
    "ft": {"m": "ft", "N/m": "kip/ft", "Nm/rad": "kip-ft/rad"} | _IMPERIAL,
}
DIGITS = 7
PLACE_DIGITS = 12  # keeps a millimetre of a map's coordinates


def in_own_units(table: str, length_unit: str) -> str:
    rows: list[list[Any]] = [[from_text(cell) for cell in row] for row in csv.reader(io.StringIO(table))]
    for column, heading in enumerate(rows[0]):
        name, unit = split_heading(heading)
        if unit:
            own = _UNITS[length_unit].get(unit, unit)
            rows[0][column] = f"{name} ({own})"
            for row in rows[1:]:
                if row[column]:
                    value = convert(float(row[column]), unit, own)
                    row[column] = float(f"{value + 0.0:.{PLACE_DIGITS if name in 'xyz' else DIGITS}g}")
    text = io.StringIO()
    write_csv(text, rows[0], rows[1:])
    return text.getvalue()
