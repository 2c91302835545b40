"""Back up, restore and move the hub's store. Each returns how many rows of each table it copied."""

import logging
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from fusion_center.store import Session, Store, bundles
from fusion_center.store.claims import sole_use
from fusion_center.store.copying import copy
from fusion_center.store.database import url_of
from shared.errors import InputError
from shared.progress import Progress, quiet

log = logging.getLogger(__name__)
PARTS = ("", "-wal", "-shm")  # a SQLite store is its file, and two more while it is open


def backup(store: Store, file: Path, progress: Progress = quiet) -> dict[str, int]:
    """One moment of any store, and its bundles, as a new SQLite file. The hub may run meanwhile."""
    if os.path.lexists(file):
        raise InputError(f"{file} exists: name a new file, as a backup replaces nothing")
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".lamella-", dir=file.parent) as folder:
        draft = Path(folder, file.name)
        with Store(draft, create=True) as target:
            counts = copy(store, target, progress=progress)
            with target.write() as db:
                counts["bundles"] = bundles.pack(db)
            target.journal("DELETE")
        draft.rename(file)
    return counts


def restore(
    file: Path, location: str, replace: bool = False, progress: Progress = quiet, models: Path | None = None
) -> dict[str, int]:
    """All of it or nothing. A hub that runs on the store waits, and then goes on from the backup.

    Bundles go back to their folders, or else into `models`, each in a folder with its structure's name.
    """
    counts = {}

    def with_bundles(old: Session, new: Session) -> None:
        places = _places(old, models)
        counts["bundles"] = bundles.unpack(old, places)
        for name, folder in places.items():
            new.structures.relocate(name, folder)

    url = url_of(location)
    path = Path(url.database or "").resolve() if url.get_backend_name() == "sqlite" else None
    with Store(file) as source:
        if not path or (path.exists() and (path.samefile(file) or not _is_corrupt(path))):
            with Store(location, create=True) as target:
                return copy(source, target, replace, progress, with_bundles) | counts
        if path.exists() and not replace:
            raise InputError(f"{path} is damaged, or no store: add --replace to set it aside and restore")
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".lamella-", dir=path.parent) as folder:
            with Store(draft := Path(folder, path.name), create=True) as target:
                copied = copy(source, target, replace, progress, with_bundles)
            _set_aside(path)
            draft.rename(path)
    return copied | counts


def restore_bundles(file: Path, models: Path | None = None) -> dict[str, int]:
    """Mends the bundles from a backup, and leaves the store as it is."""
    with Store(file) as source, source.read() as db:
        return {"bundles": bundles.unpack(db, _places(db, models))}


def _places(db: Session, models: Path | None) -> dict[str, Path]:
    return {name: models / Path(name).name if models else was for name, was in bundles.folders(db).items()}


def _is_corrupt(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as connection:
            return bool(connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _set_aside(path: Path) -> None:
    """An expert may still get something out of it."""
    aside = f"{path}.damaged-{time.strftime('%Y%m%dT%H%M%S')}"
    for part in PARTS:
        if (old := Path(f"{path}{part}")).exists():
            old.rename(aside + part)
            log.warning("%s is set aside as %s", old, aside + part)


def move(store: Store, url: str, replace: bool = False, progress: Progress = quiet) -> dict[str, int]:
    """From SQLite into PostgreSQL. The hub must be stopped, or what it stores meanwhile would stay behind."""
    if not store.path or not url.startswith("postgres"):
        raise InputError(
            "move goes from a SQLite --store to a postgresql:// URL; else use backup and restore"
        )
    with sole_use(store), Store(url, create=True) as target:
        return copy(store, target, replace, progress)


def retire(store: Store, structure: str) -> None:
    """Takes a structure that no hub serves any more off the overview, and ends its alerts."""
    with store.write() as db:
        if not db.structures.require(structure).stale:
            raise InputError(f"a hub still watches {structure}: restart it without that model, and wait")
        for alert in db.alerts.active(structure):
            db.alerts.end(alert.id)
        db.structures.retire(structure)
