"""The bundles within a backup: every revision's files, each content once.

They are copied as files, so that a revision of any format comes back as it was.
"""

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from sqlalchemy import Column, LargeBinary, MetaData, String, Table, inspect, select

from fusion_center.store.database import Session
from fusion_center.store.schema import structures
from shared.errors import InputError
from shared.model.bundle import MANIFEST, Bundle, write_whole

log = logging.getLogger(__name__)

_tables = MetaData()  # no part of a running store
_files = Table(
    "bundle_files",
    _tables,
    Column("structure", String, primary_key=True),
    Column("revision", String, primary_key=True),  # its folder's name; empty for the current manifest
    Column("name", String, primary_key=True),
    Column("sha256", String, nullable=False),
)
_contents = Table(
    "bundle_contents",
    _tables,
    Column("sha256", String, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)


def folders(db: Session) -> dict[str, Path]:
    """Where each structure's bundle was."""
    rows = db.connection.execute(select(structures.c.name, structures.c.bundle_path))
    return {name: Path(path) for name, path in rows}


def pack(backup: Session) -> int:
    """Adds the bundles that a backup names. Returns how many are whole; it warns of what is not."""
    _tables.create_all(backup.connection)
    run, held, whole = backup.connection.execute, set(), 0
    for structure, folder in folders(backup).items():
        current, sound = _read(folder / MANIFEST), False
        for revision in sorted(folder.glob("revisions/[0-9]*")):
            if not (files := _revision(revision)):
                log.warning("%s is damaged, and is not in the backup", revision)
                continue
            named = {(revision.name, name): data for name, data in files.items()}
            if not sound and (sound := files[MANIFEST] == current or _is_same(files[MANIFEST], current)):
                named["", MANIFEST] = current
            for (number, name), data in named.items():
                if (digest := _digest(data)) not in held:
                    held.add(digest)
                    run(_contents.insert(), {"sha256": digest, "data": data})
                run(
                    _files.insert(),
                    {"structure": structure, "revision": number, "name": name, "sha256": digest},
                )
        whole += sound
        if not sound:
            log.warning(
                "the backup lacks the current model of %s, as %s cannot be read here", structure, folder
            )
    return whole


def unpack(backup: Session, places: Mapping[str, Path]) -> int:
    """Puts back what each structure's folder lacks, and takes nothing from it. Returns how many it held."""
    if not inspect(backup.connection).has_table(_files.name):
        return 0
    run = backup.connection.execute
    listed: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for structure, revision, name, digest in run(select(_files).order_by(_files.c.revision)):
        path = PurePosixPath(revision, name)
        if path.is_absolute() or ".." in path.parts or not (revision.isdigit() or name == MANIFEST):
            raise InputError(f"the backup names the file {path}, which is no bundle's: use another backup")
        listed[structure][revision][name] = digest

    def content(digest: str) -> bytes:
        data: bytes = run(select(_contents.c.data).where(_contents.c.sha256 == digest)).scalar_one()
        if _digest(data) != digest:
            raise InputError("a bundle in the backup is damaged: use another backup")
        return data

    for structure, revisions in listed.items():
        folder, usable = places[structure], _is_usable(places[structure], structure)
        current = content(revisions.pop("")[MANIFEST]) if "" in revisions else b""
        for number, digests in revisions.items():
            files = {name: content(digest) for name, digest in digests.items()}
            is_current = _is_same(files[MANIFEST], current)
            manifest = _put(folder, number, files)
            if is_current and not usable:
                write_whole(folder / MANIFEST, manifest)
    return len(listed)


def _put(folder: Path, number: str, files: dict[str, bytes]) -> bytes:
    """Under its own number, unless a newer training has taken that. Returns its manifest."""
    taken = {each.name: _read(each / MANIFEST) for each in folder.glob("revisions/[0-9]*")}
    if not _is_same(taken.get(number) or files[MANIFEST], files[MANIFEST]) and _listed(taken[number]):
        same = (name for name, manifest in taken.items() if _is_same(manifest, files[MANIFEST]))
        number = next(same, f"{max(map(int, taken)) + 1:04d}")
        files[MANIFEST] = json.dumps(
            json.loads(files[MANIFEST]) | {"revision": int(number)}, indent=2
        ).encode()
    for name, data in files.items():
        file = folder / "revisions" / number / name
        if not file.is_file() or file.read_bytes() != data:
            write_whole(file, data)
    return files[MANIFEST]


def _is_usable(folder: Path, structure: str) -> bool:
    try:
        name = Bundle.open(folder).manifest.name
    except (InputError, OSError):
        return False
    if name != structure:
        raise InputError(f"{folder} holds the model of {name}, not of {structure}: give --models DIR")
    return True


def _revision(folder: Path) -> dict[str, bytes]:
    """Its files, if they match its manifest."""
    listed = _listed(manifest := _read(folder / MANIFEST))
    said = json.loads(manifest) if listed else {}
    files = {name: _read(folder / name) for name in listed if not said.get("borrows") or name in said["own"]}
    sound = listed and all(_digest(data) == listed[name] for name, data in files.items())
    return files | {MANIFEST: manifest} if sound else {}


def _listed(manifest: bytes) -> dict[str, str]:
    try:
        return dict(json.loads(manifest)["files"])
    except (ValueError, TypeError, KeyError):
        return {}


def _is_same(manifest: bytes, other: bytes) -> bool:
    """Whatever their numbers. A growth may list the same files as another, and differ in its record."""

    def growth(text: bytes) -> object:
        return (json.loads(text).get("commissioning") or {}).get("growth") if _listed(text) else None

    return _listed(manifest) == _listed(other) and growth(manifest) == growth(other)


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
