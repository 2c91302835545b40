"""A list of recordings with their labels."""

import unicodedata
from pathlib import Path

from shared.protocol.verdict import HEALTHY
from shared.tables.reading import Row, read_table

_ALIASES = {"file": ("files", "file name", "path", "file path", "recording"), "label": ("labels", "class")}


def read_manifest(path: Path | str) -> list[tuple[Path, str]]:
    """Each file with its label. Labels that differ only in case or spacing take the first one's spelling."""
    spellings = {HEALTHY: HEALTHY}
    first: dict[Path, tuple[Row, str]] = {}
    entries = []
    for row in read_table(path, required=("file", "label"), aliases=_ALIASES):
        label = " ".join(row.text("label").split())
        if not row.text("file") or not label:
            raise row.error(f'give both a file and a label, such as "{HEALTHY}", or remove the row')
        label = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        file = _locate(row)
        earlier, earlier_label = first.setdefault(file, (row, label))
        if earlier_label != label:
            raise row.error(f'row {earlier.line} labels the same file "{earlier_label}": keep one of the two')
        if earlier is row:  # listed twice, a recording would count twice
            entries.append((file, label))
    return entries


def _locate(row: Row) -> Path:
    name = row.text("file").replace("\\", "/")
    # macOS writes the accents in file names as separate characters.
    files = [row.table.path.parent / unicodedata.normalize(form, name) for form in ("NFC", "NFD")]
    return next((file for file in files if file.exists()), files[0])
