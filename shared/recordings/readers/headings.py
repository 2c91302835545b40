"""Names, units and a stated rate, from the lines above a text file's data."""

import re
from collections.abc import Sequence
from contextlib import suppress

from shared.recordings.readers.layout import VALUES, TextLayout, kind_of
from shared.recordings.readers.traces import rate_of
from shared.recordings.roles import TIME_NAME
from shared.tables.numbers import parse_number
from shared.tables.writing import from_text
from shared.units import convert, parse_unit

_STATED = (  # the unit may come before the number or after it
    r"(?i)(?<![a-z])(?:{})(?![a-z])[\W_]{{0,3}}?(?:[(\[]?({units})\b[)\]]?)?"
    r"[\s:=,;]*(\d[\d.,]*(?:e[-+]?\d+)?)(?![\d.,])\s*({units})?(?! ?[a-z])"
)
_RATE = re.compile(
    _STATED.format(
        r"sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|sampled at|(?:data|scan)[ _]?rate|^\W*rate|fs|odr"
        r"|abtastrate|messrate|abtastfrequenz",
        units="k?hz|k?s/s|sps|samples/s",
    )
)
_STEP = re.compile(
    _STATED.format(r"dt|delta[ _]?[xt]|time[ _]?step|sampl(?:e|ing)[ _]?(?:interval|period)", units="[mµu]?s")
)


def stated_rate_hz(layout: TextLayout) -> float | None:
    for row in layout.preamble:
        for pattern, working in ((_RATE, "Hz"), (_STEP, "s")):
            # A comma that split a line of the preamble may have been a decimal or a thousands mark.
            line = re.sub(r"(?<=\d)\t(?=\d+ ?(?i:k?hz|m?s))", ",", "\t".join(row)[:500])
            if found := pattern.search(line):
                with suppress(ValueError, ZeroDivisionError):
                    number = parse_number(
                        found[2].rstrip(".,"), layout.decimal if layout.decimal == "," else None
                    )[0]
                    value = convert(number, found[3] or found[1] or working, working)
                    return (value if working == "Hz" else rate_of(value)) or None
    return None


def names_and_units(layout: TextLayout) -> tuple[list[str], list[str]]:
    """A heading and a unit for each column, "" where there is none."""
    rows = [_aligned(row, layout) for row in layout.preamble if any(row)]
    labelled = [row for row in rows if re.fullmatch(r"(?i)(y_)?units?(_label)?:?", row[0])]
    rows = [row for row in rows if row not in labelled]
    for at, row in enumerate(rows):
        # Loggers put names, then units, then anything else.
        if at and _are_names(rows[at - 1], layout.kinds) and _are_units(row, rows[at - 1]):
            return rows[at - 1], [cell.strip("()[] ") if cell not in ("-", "[-]") else "" for cell in row]
    names = next((row for row in reversed(rows) if _are_names(row, layout.kinds)), [])
    return names, ["", *labelled[0][1:]] if labelled else []


def _aligned(row: list[str], layout: TextLayout) -> list[str]:
    row = [from_text(cell) for cell in (re.sub(r"^(#|%|//)\s*(?=\S)", "", row[0]), *row[1:])]
    if len(row) > len(layout.kinds) and re.fullmatch(r"(?i)\W*(headers?|columns|fields):?", row[0]):
        row = row[1:]
    if layout.separator == " ":
        row = re.findall(r"[^\0]+(?:\0[(\[][^)\]]*[)\]])?", "\0".join(row[row[0] in "#%" :])) or [""]
        if all(cell[:1] in "([" for cell in row):
            row = "\0".join(row).split("\0")
        row = [cell.replace("\0", " ") for cell in row]
        if layout.kinds[:2] == ["date", "clock"] and len(row) == len(layout.kinds) - 1:
            row.insert(0, "date")
    return row


def _are_names(row: list[str], kinds: Sequence[str]) -> bool:
    places = [at for at, kind in enumerate(kinds) if kind in VALUES]
    cells = [row[at] if at < len(row) else "" for at in places]
    line = "\t".join(row)[:500]
    unnamed = sum(not cell for cell in cells[1:]) + (len(cells) == 1 and not cells[0])
    setting = (
        len(row) == 2 and kind_of(row[1]) in VALUES and not _is_time(row[0]) and kind_of(row[0]) == "text"
    ) or (row[0].endswith(":") or _RATE.search(line) or _STEP.search(line))
    fits = len(row) >= places[-1] + 1 and unnamed * 2 < len(cells) and sum(map(bool, row)) <= len(kinds) + 2
    return fits and not setting and not any(kind_of(cell) in ("date", "clock") for cell in cells)


def _is_time(cell: str) -> bool:
    return cell == "t" or bool(TIME_NAME.search(cell) and not parse_unit(cell))


def _are_units(row: list[str], names: list[str]) -> bool:
    cells = [cell for cell in row if cell.strip("-")]
    if any(_is_time(cell) or (cell != "1" and kind_of(cell) == "number") for cell in cells):
        return False
    if row[0] == "TS" or (_is_time(names[0]) and parse_unit(row[0])):  # TS is a Campbell logger's time
        return True
    known = [cell for cell in cells if parse_unit(cell) or cell[0] + cell[-1] in ("()", "[]")]
    plain = [cell for cell in known if len(cell) > 1 or cell in "sg%"]  # "N" and "V" may be directions
    return len(known) == len(cells) or 3 * len(plain) >= len(cells)
