"""Set, remove and hash the page's passwords in a hub.toml, leaving its other lines as they are."""

import os
import tempfile
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import RootModel

from fusion_center.web.passwords import check_login, hashed, is_hashed
from shared.errors import InputError
from shared.service.settings_files import read_settings


def set_password(config: Path, name: str, password: str) -> None:
    """Adds the user if the name is new, and makes the file if there is none."""
    check_login(name, password)
    with _users(config) as users:
        users[name] = hashed(password)


def remove_user(config: Path, name: str) -> None:
    with _users(config) as users:
        if name not in users:
            raise InputError(f"{config} has no user {name!r}: its users are {', '.join(users) or 'none'}")
        if len(users) == 1:
            raise InputError(f"without {name} the page would need no login: add another user first")
        del users[name]


def hash_passwords(config: Path) -> list[str]:
    """Replaces each plain password by its hash. Returns whose they were."""
    if not config.is_file():
        raise InputError(f"there is no file {config}: give the hub's settings as --config")
    with _users(config) as users:
        plain = [name for name, stored in users.items() if not is_hashed(stored)]
        for name in plain:
            check_login(name, users[name])
            users[name] = hashed(users[name])
    return plain


@contextmanager
def _users(config: Path) -> Iterator[dict[str, str]]:
    """The users, to be changed. The rest need not be valid yet: it may be waiting for its first user."""
    web = read_settings(RootModel[dict[str, Any]], config).root.get("web", {}) if config.exists() else {}
    before = web.get("users", {}) if isinstance(web, dict) else None
    if not isinstance(before, dict) or not all(isinstance(stored, str) for stored in before.values()):
        raise InputError(f'in {config}, web.users is not a table of NAME = "TEXT": mend it, or take it out')
    yield (users := dict(before))
    if users == before:
        return
    document = tomlkit.parse(config.read_text("utf-8-sig") if config.exists() else "")
    table: MutableMapping[str, Any] = document
    for key, new in (("web", tomlkit.table(is_super_table=True)), ("users", tomlkit.table())):
        if key not in table:
            table[key] = new if key == "web" or not web else tomlkit.inline_table()
        table = table[key]
    for name in before.keys() - users.keys():
        del table[name]
    table.update({name: stored for name, stored in users.items() if before.get(name) != stored})
    _replace(config.resolve(), tomlkit.dumps(document))


def _replace(path: Path, text: str) -> None:
    """In one step, and readable by those who could read it before: a new file by its owner alone."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8")
        draft.chmod(0o600)
        if path.exists():
            old = path.stat()
            os.chown(draft, old.st_uid, old.st_gid)
            draft.chmod(old.st_mode)
        draft.replace(path)
