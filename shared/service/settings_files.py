"""Settings files: TOML, checked against a pydantic model."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from shared.errors import InputError

MAX_BYTES = 2**20
S = TypeVar("S", bound=BaseModel)


def read_settings(kind: type[S], path: Path) -> S:
    """Paths in the file are relative to its folder."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES} bytes long: give a settings file in TOML")
    try:
        fields = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8 ({error}): mend it, or save it as UTF-8") from None
    return settings_from(kind, fields, str(path), path.parent)


def settings_from(kind: type[S], fields: Mapping[str, object], origin: str, folder: Path = Path()) -> S:
    """Raises InputError, naming every mistake."""
    try:
        return kind.model_validate(fields, context={"folder": folder})
    except ValidationError as error:
        words = {"extra_forbidden": "no such setting; check its spelling", "missing": "missing; add it"}
        mistakes = (
            ".".join(str(step + 1) if isinstance(step, int) else step for step in mistake["loc"])
            + f": {words.get(mistake['type'], mistake['msg'].removeprefix('Value error, '))}"
            for mistake in error.errors()
        )
        raise InputError("\n  ".join([f"in {origin}:", *mistakes])) from None
