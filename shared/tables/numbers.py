"""Numbers as people type them. What could mean two things is refused."""

import math
import re
from collections.abc import Iterable

MISSING = frozenset({"", "-", "--", "–", "—", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none"})

_PLAIN = str.maketrans("−–\uff0d\uff0b\uff0e\uff0c\u00a0\u202f\u2009\u2019", "---+.,   '")
_NUMBER = re.compile(r"([+-]?)\s*([\d.,](?:[\d.,]|[ '](?=\d{3}(?!\d)))*)([eE][+-]?\d+)?\s*(.*)", re.DOTALL)
_ORDINARY = re.compile(r"-?\d{1,30}(\.\d*)?([eE][+-]?\d\d?)?")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand and more, or one and a bit


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells show to be the decimal one; None if they show neither, or both."""
    marks: set[str | None] = set()
    for cell in cells:
        if "." in marks and "," not in cell:
            continue
        found = _NUMBER.fullmatch(cell.translate(_PLAIN))
        if found and not found[4] and (found[3] or not _EITHER.fullmatch(found[2])):
            marks.add(_own_mark(found[2]))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def may_be_thousands(text: str, separator: str) -> bool:
    """Whether a point may group digits here, in a table that shows no decimal mark.

    Where commas are the decimal mark they do not separate cells, and nobody types idle zeros after a point.
    """
    found = re.match(r"[+-]?\s*[1-9]\d{0,2}\.\d\d(\d)(?![\d.,eE])", text.translate(_PLAIN))
    return bool(found and (found[1] == "0" or separator not in ("", ",")))


def _own_mark(digits: str) -> str | None:
    last = max(".,", key=digits.rfind)
    return last if digits.count(last) == 1 else None


def parse_number(text: str, decimal: str | None = None) -> tuple[float, str]:
    """A finite number and the text after it, such as a unit. Raises ValueError with the cause.

    `decimal` is the mark that the rest of the file uses, where that is known.
    """
    if decimal != "," and _ORDINARY.fullmatch(text):
        return float(text), ""
    found = _NUMBER.fullmatch(text.strip().translate(_PLAIN))
    if not found or not re.search(r"\d", found[2]):
        raise ValueError(f'"{text}" is not a number: write it like -12.5 or 1.2e-3')
    sign, digits, exponent, rest = found.groups("")
    mark = _own_mark(digits)
    if _EITHER.fullmatch(digits) and not exponent and mark != (decimal or "."):
        whole, part = re.split("[.,]", digits)
        raise ValueError(
            f'"{text}" may mean {whole}{part} or {whole}.{part}0: '
            "write it without a thousands separator, or with a fourth decimal"
        )
    whole, _, part = digits.rpartition(mark) if mark else (digits, "", "")
    if not re.fullmatch(r"\d*|[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*", whole):
        raise ValueError(f'"{text}" is not a number: write it like -12.5 or 1.2e-3')
    value = float(sign + re.sub(r"\D", "", whole) + "." + re.sub(r"\D", "", part) + exponent)
    if not math.isfinite(value):
        raise ValueError(f'"{text}" is too large: check its exponent')
    return value, rest
