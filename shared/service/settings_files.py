"""Settings files: TOML, checked against a pydantic model."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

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
        mistakes = (
            ".".join(str(step + 1) if isinstance(step, int) else step for step in mistake["loc"])
            + f": {_in_words(mistake)}"
            for mistake in error.errors()
        )
        raise InputError("\n  ".join([f"in {origin}:", *mistakes])) from None


def _in_words(mistake: ErrorDetails) -> str:
    """No value is repeated but a choice, since another may be a password."""
    about = mistake.get("ctx", {})
    match mistake["type"]:
        case "extra_forbidden":
            return "no such setting; check its spelling"
        case "missing":
            return "missing; add it"
        case "literal_error":
            return f"write {about['expected']}, not {mistake['input']!r:.40}"
        case "union_tag_not_found":
            return f"{about['discriminator']} is missing; add it"
        case "union_tag_invalid":
            return f"{about['discriminator']} is {about['tag']!r:.40}; write one of {about['expected_tags']}"
    return mistake["msg"].removeprefix("Value error, ")
