"""The sites that `lamella init` starts from."""

from importlib.resources import files

from shared.errors import InputError
from shared.site_files import site_texts
from simulator.dome import dome
from simulator.hall import centre_lines, full_drawing

NAMES = ("footbridge", "dome", "paper", "hall", "hall-bare", "sensors-only")


def example_texts(name: str) -> dict[str, str]:
    """Each file's name and text."""
    if name in ("dome", "field", "paper"):  # the demo calls the dome with its full set of sensors "field"
        return site_texts(dome("paper" if name == "paper" else "field"))
    if name in ("hall", "hall-bare"):
        return site_texts(full_drawing() if name == "hall" else centre_lines())
    if name not in NAMES:
        raise InputError(f'there is no example "{name}": choose {", ".join(NAMES)}')
    found = sorted((files(__name__) / name).iterdir(), key=lambda file: file.name)
    return {file.name: file.read_text("utf-8") for file in found if file.name.endswith((".toml", ".csv"))}
