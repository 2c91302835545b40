"""From a text file or a workbook to rows of text cells."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from shared.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SEPARATORS = ("\t", ";", ",", "|", " ")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_WORKBOOK_BYTES = 400 * 2**20  # unpacked; a sheet is read whole
MAX_EMPTY_CELLS = 4_000_000  # within the rectangle that a sheet's cells span

_TOP_ROWS = 200
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Z]{1,3})(\d+)["'][^>/]*>""")


def require_file(path: Path) -> None:
    if not path.is_file():
        cause = "is a folder or a device, not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}: check the path")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty: save or export it again")


def decode(data: bytes) -> tuple[str, str]:
    """The text and its encoding."""
    from bs4.dammit import UnicodeDammit  # 4 MB, of no use to a gateway that reads no text

    # Left to guess, a detector reads the µ and ² of a short heading as Japanese.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def split(text: str, separator: str) -> Iterator[list[str]]:
    """Rows of stripped cells. The separator " " stands for any run of blanks."""
    if separator == " ":
        text = re.sub(r"(?m)^ +| +$", "", text.replace("\t", " "))
    for row in csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True):
        yield [cell.strip().strip("\ufeff\u200b") for cell in row]


def is_remark(cells: list[str]) -> bool:
    """An empty row, a comment, or the fence round text that was copied from a web page."""
    if not any(cells):
        return True
    return cells[0].startswith(("# ", "```")) or (
        cells[0].startswith("#") and not any(cells[1:]) and not re.fullmatch(r"#[A-Z/0]+[!?A]", cells[0])
    )


def sheets(path: Path, hidden: bool = False) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Each sheet's name and rows, with cells as text that loses nothing. Hidden sheets only if asked."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            _require_compact(path)
        with CalamineWorkbook.from_path(path) as book:
            for about in book.sheets_metadata:
                if hidden or about.visible == SheetVisibleEnum.Visible:
                    yield about.name, _rows(book.get_sheet_by_name(about.name, load_merged_cells=False))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable workbook ({error}): save it again") from error


def _require_compact(path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away could take all the memory there is."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path} unpacks to more than {MAX_WORKBOOK_BYTES >> 20} MB: save the sheet as CSV"
            )
        for name in (name for name in archive.namelist() if re.search(r"worksheets/[^/]+\.xml$", name)):
            filled, last_row, letters = 0, 0, {b"A"}
            with archive.open(name) as sheet:
                rest = b""
                while chunk := sheet.read(2**20):
                    whole, _, rest = (rest[-200:] + chunk).rpartition(b">")
                    if cells := _FILLED_CELL.findall(whole + b">"):
                        filled, last_row = filled + len(cells), max(last_row, int(cells[-1][1]))
                        letters.update(letter for letter, _ in cells)
            last = max(letters, key=lambda letter: (len(letter), letter))
            width = sum((code - 64) * 26**at for at, code in enumerate(reversed(last)))
            if width * last_row > MAX_EMPTY_CELLS + 2 * filled:
                raise InputError(
                    f"{path} has a sheet that reaches to column {last.decode()} and row {last_row}, with "
                    f"over {MAX_EMPTY_CELLS:,} empty cells: delete the stray cell (Ctrl+End leads to it)"
                )


def _rows(sheet: "CalamineSheet") -> Iterator[list[str]]:
    """As wide as the sheet's top, and wider only where a row holds more."""
    if sheet.start is None:
        return
    indent, width = [""] * sheet.start[1], 0
    for number, row in enumerate(sheet.iter_rows()):
        filled = len(row) - row.count("")
        if number < sheet.start[0] + _TOP_ROWS or filled > width - row[:width].count(""):
            used = max((at + 1 for at, cell in enumerate(row) if cell != ""), default=0)
        else:
            used = width
        width = max(width, used) if number < sheet.start[0] + _TOP_ROWS else width
        yield indent + [_text(cell) for cell in row[: max(used, width)]] if filled else []


def _text(cell: object) -> str:
    # A time of day that has run past 24 h comes as a date at the start of the spreadsheet's calendar.
    if isinstance(cell, date) and cell.year == 1900 and cell.month == 1:
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        cell = moment - datetime.combine(date(1899, 12, 31), time())
    if isinstance(cell, timedelta) and cell >= timedelta():
        hours, rest = divmod(cell, timedelta(hours=1))
        return f"{hours}:{rest.seconds // 60:02}:{rest.seconds % 60:02}.{rest.microseconds:06}"
    # A spreadsheet holds member 105 as the number 105.0.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
