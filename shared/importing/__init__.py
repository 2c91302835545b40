"""Sites from other programs' models: a reader for each format, and one way from there to a site."""

from importlib import import_module
from pathlib import Path

from shared.errors import InputError
from shared.importing.description import Description

MOST_BYTES = 200 * 2**20
_READERS = {".s2k": "sap", ".$2k": "sap", ".b2k": "sap", ".ifc": "ifc", ".xlsx": "saf"}


def read_description(path: Path) -> Description:
    if path.suffix.lower() not in _READERS:
        raise InputError(
            "this kind of file cannot be read: export the model as SAP2000 text (.s2k or .$2k), "
            "an IFC4 structural analysis model (.ifc) or a SAF workbook (.xlsx)"
        )
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"it is over {MOST_BYTES >> 20} MB: export the model without its results")
    description: Description = import_module(f"{__name__}.{_READERS[path.suffix.lower()]}").read(path)
    return description
