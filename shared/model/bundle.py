"""A model bundle: one structure's site, SVMs and baseline, in a folder with a readable manifest.

Training and commissioning each add a numbered revision and then replace `manifest.json` in one step, so a
reader always sees a whole revision, and earlier ones are kept. Nothing in a bundle is executable.
"""

import hashlib
import io
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Final, Literal

import numpy as np
from pydantic import Field, ValidationError

from shared.errors import InputError
from shared.model.record import Commissioning, Growth
from shared.site import Part, Sampling, Site, Slug

FORMAT: Final = 2
MANIFEST = "manifest.json"
SITE = "site.json"
SEASONS = "hub/seasons.npz"  # a growth changes this file, or adds files of loadings
WINDOWS = "hub/windows.npz"  # needed only to fit again
MAX_PACKED_BYTES = 2**29
SITES_KEPT = 32  # a hub may hold thousands of bundles, and needs a site only to explain a change

FileName = Annotated[str, Field(pattern=r"^(hub/|gateways/[\w-]+/)?[\w-]+\.(json|npz|onnx)$")]
Kind = Literal["frame", "labels", "baseline"]  # what the SVMs were trained on; "baseline" has none
_sites: dict[str, Site] = {}


class Manifest(Part):
    format: Literal[1, 2] = 1
    name: Slug
    kind: Kind
    sampling: Sampling
    gateways: tuple[Slug, ...]
    revision: int = Field(ge=1)
    created: datetime
    commissioning: Commissioning | None = None
    files: dict[FileName, str]  # SHA-256 of each
    only: Slug | None = None  # a gateway's copy holds its own files alone
    borrows: bool = False  # it is a growth, whose folder holds only its `own` files
    own: tuple[FileName, ...] = ()

    @property
    def growth(self) -> Growth | None:
        return self.commissioning.growth if self.commissioning else None

    def held(self) -> list[str]:
        mine = (SITE, f"gateways/{self.only}/")
        return [name for name in self.files if self.only is None or name.startswith(mine)]

    def loadings(self, gateway: str) -> list[str]:
        """Its files of them, in the order in which they were learned."""
        return sorted(name for name in self.files if name.startswith(f"gateways/{gateway}/loadings-"))


@dataclass(frozen=True)
class Bundle:
    """A model: the folder that training writes, at its current revision or an earlier one.

    model = Bundle.open("model")
    model.site.name, model.commissioned
    """

    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path | str, revision: int | None = None) -> "Bundle":
        path = Path(path)
        file = (path if revision is None else _folder(path, revision)) / MANIFEST
        if not file.is_file():
            raise InputError(f"{file} does not exist: name a folder that `lamella train --out` wrote")
        bundle = cls(path, _parse(file.read_bytes(), file))
        for name in bundle.manifest.held():
            if name != WINDOWS:  # the judging does not need it
                with bundle._verified(name):
                    pass
        return bundle

    @classmethod
    def unchecked(cls, path: Path) -> "Bundle":
        """The current revision, from its manifest alone. Each file is still checked when it is read."""
        return cls(path, _parse((path / MANIFEST).read_bytes(), path / MANIFEST))

    @classmethod
    def write(
        cls,
        path: Path,
        site: Site,
        kind: Kind,
        files: Mapping[str, bytes],
        commissioning: Commissioning | None,
    ) -> "Bundle":
        """Add a revision, and make it the current one."""
        if (path / MANIFEST).exists():
            cls.unchecked(path)  # never replace a stranger's file
        files = {**files, SITE: site.model_dump_json(indent=1).encode()}
        manifest = Manifest(
            format=FORMAT,
            name=site.name,
            kind=kind,
            sampling=site.sampling,
            gateways=tuple(gateway.name for gateway in site.gateways),
            revision=_next_revision(path),
            created=datetime.now(UTC).replace(microsecond=0),
            commissioning=commissioning,
            files={name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)},
        )
        return cls(path, manifest)._store(files)

    def grown(self, files: Mapping[str, bytes], commissioning: Commissioning) -> "Bundle":
        """Add a revision of the same version, and make it the current one. It holds these files alone."""
        if Bundle.unchecked(self.path).version != self.version:
            raise InputError(f"{self.path} has been commissioned again meanwhile: try once more")
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        changes = {
            "revision": _next_revision(self.path),
            "created": datetime.now(UTC).replace(microsecond=0),
            "commissioning": commissioning,
            "files": self.manifest.files | digests,
            "borrows": True,
            "own": tuple(files),
        }
        return Bundle(self.path, self.manifest.model_copy(update=changes))._store(files)

    @classmethod
    def unpack(cls, data: bytes, path: Path) -> "Bundle":
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_PACKED_BYTES:
                    raise InputError(f"the bundle unpacks to over {MAX_PACKED_BYTES:,} bytes")
                manifest = _parse(archive.read(MANIFEST), "the bundle's manifest")
                files = {name: archive.read(name) for name in manifest.held()}
        except InputError:
            raise
        except Exception as error:  # a damaged archive raises half a dozen unrelated types
            raise InputError(f"the bundle is damaged ({error}): send it again") from error
        cls(path, manifest)._store(files)
        return cls.open(path)

    def pack(self, gateway: str) -> bytes:
        """What one gateway needs."""
        manifest = self.manifest.model_copy(update={"only": gateway, "borrows": False, "own": ()})
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
            for name in manifest.held():
                archive.writestr(name, self.read(name))
        return packed.getvalue()

    @cached_property
    def version(self) -> str:
        """Names, by their content, the models and the baseline that decisions are made with."""
        files = sorted(each for each in self.manifest.files.items() if not _grows(each[0]))
        return hashlib.sha256(repr(files).encode()).hexdigest()[:12]

    def edition(self, gateway: str) -> str:
        """Names all that this gateway runs: the version, and the loadings that it has grown by."""
        digests = [self.manifest.files[name] for name in self.manifest.loadings(gateway)]
        grown = hashlib.sha256(repr(digests).encode()).hexdigest()[:6]
        return f"{self.version}+{grown}" if digests else self.version

    @property
    def commissioned(self) -> bool:
        return self.manifest.commissioning is not None

    @property
    def judges(self) -> bool:
        """A baseline of an earlier format is of no use until the hub, or a command, has migrated it."""
        return self.commissioned and self.manifest.format == FORMAT

    @property
    def site(self) -> Site:
        """Parsed on demand. The manifest has the name, the gateways and the sampling at no cost."""
        key = self.manifest.files[SITE]
        site = _sites.pop(key, None) or Site.model_validate_json(self.read(SITE))
        _sites[key] = site
        for stale in list(_sites)[:-SITES_KEPT]:
            _sites.pop(stale, None)
        return (
            site if site.name == self.manifest.name else site.model_copy(update={"name": self.manifest.name})
        )

    def file(self, name: str) -> Path:
        return _folder(self.path, self._lenders.get(name, self.manifest.revision)) / name

    @cached_property
    def _lenders(self) -> dict[str, int]:
        """For a growth, the revisions whose folders hold its other files."""
        if not self.manifest.borrows:
            return {}
        return {
            name: each.revision
            for each in reversed(self.revisions())
            if Bundle(self.path, each).version == self.version
            for name in (each.own if each.borrows else each.files)
            if name not in self.manifest.own and each.files[name] == self.manifest.files.get(name)
        }

    def read(self, name: str) -> bytes:
        with self._verified(name) as stream:
            return stream.read()

    def arrays(self, name: str) -> dict[str, Any]:
        with self._verified(name) as stream, np.load(stream, allow_pickle=False) as arrays:
            return dict(arrays)

    @contextmanager
    def _verified(self, name: str) -> Iterator[BinaryIO]:
        """The open file. It is checked piece by piece, since a gateway has no memory for a second copy."""
        if (file := self.file(name)).is_file():
            with file.open("rb") as stream:
                if hashlib.file_digest(stream, "sha256").hexdigest() == self.manifest.files.get(name):
                    stream.seek(0)
                    yield stream
                    return
        raise InputError(f"{file} is missing or fails its checksum: copy the model again, or retrain it")

    def revisions(self) -> list[Manifest]:
        """Every revision in the folder, oldest first."""
        found = [_parse(file.read_bytes(), file) for file in self.path.glob(f"revisions/*/{MANIFEST}")]
        return sorted(found, key=lambda manifest: manifest.revision)

    def growths(self) -> dict[int, Manifest]:
        """Those of this version by their revisions, oldest first, whether in use or undone."""
        grown = (each for each in self.revisions() if each.borrows)
        return {each.revision: each for each in grown if Bundle(self.path, each).version == self.version}

    def lineage(self) -> list[Manifest]:
        """The growths that this revision holds, newest first."""
        growths, revision, found = self.growths(), self.manifest.revision, []
        while (each := growths.pop(revision, None)) and each.growth:
            found.append(each)
            revision = each.growth.parent
        return found

    def make_current(self) -> "Bundle":
        write_whole(self.path / MANIFEST, self.manifest.model_dump_json(indent=2).encode())
        return self

    def _store(self, files: Mapping[str, bytes]) -> "Bundle":
        folder = _folder(self.path, self.manifest.revision)
        for name, data in {**files, MANIFEST: self.manifest.model_dump_json(indent=2).encode()}.items():
            write_whole(folder / name, data)
        return self.make_current()


def npz(arrays: Mapping[str, Any]) -> bytes:
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    return packed.getvalue()


def from_arrays(kind: Any, arrays: Mapping[str, Any], prefix: str = "") -> Any:
    """The dataclass whose fields `npz` stored."""
    return kind(**{each.name: arrays[prefix + each.name][()] for each in fields(kind)})


def _grows(name: str) -> bool:
    return name == SEASONS or "/loadings-" in name


def _next_revision(path: Path) -> int:
    return max((int(each.name) for each in path.glob("revisions/*") if each.name.isdigit()), default=0) + 1


def _folder(path: Path, revision: int) -> Path:
    return path / "revisions" / f"{revision:04d}"


def _parse(text: bytes, where: Path | str) -> Manifest:
    try:
        return Manifest.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            raise InputError(f"{where} is of a newer format than this Lamella reads: upgrade it") from error
        raise InputError(f"{where} is no Lamella manifest ({first['msg']}): name another folder") from error


def write_whole(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    with draft.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)
