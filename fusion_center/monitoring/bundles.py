"""The bundles that a hub serves, kept up to date with their folders."""

import logging
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from fusion_center.training.migration import upgraded
from shared.errors import InputError
from shared.model.bundle import MANIFEST, Bundle

log = logging.getLogger(__name__)

STEP = 100  # folders looked at in one go, for which decisions wait
Stamp = tuple[int, int, int] | None  # a file's inode, size and time of change


class ServedBundles:
    """Each path is a bundle or a folder of bundles. A bad one is reported, and the others carry on."""

    def __init__(self, paths: Sequence[Path]) -> None:
        if not paths:
            raise InputError("the hub has no structure: give --model DIR, or `models` in its settings")
        self.bundles: dict[str, Bundle] = {}
        self.problems: dict[Path, str] = {}
        self._paths = [path.absolute() for path in paths]
        self._stamps: dict[Path, tuple[list[str], list[Stamp]]] = {}  # each bundle's files, as they were read
        self._round = self._folders()
        for path in self._paths:
            folders = sorted(_bundles_in(path))
            for folder in folders:
                self._look(folder)
            if all(folder in self.problems for folder in folders):
                raise InputError(self.problems[folders[0]])
        for problem in self.problems.values():
            log.warning("%s", problem)

    def refresh(self) -> None:
        """Looks at the next few folders."""
        folders = list(islice(self._round, STEP))
        if len(folders) < STEP:
            self._round = self._folders()
        for folder in folders:
            known = self.problems.get(folder)
            self._look(folder)
            if self.problems.get(folder, known) != known:
                log.warning("%s", self.problems[folder])

    def _folders(self) -> Iterator[Path]:
        """One by one, as listing thousands at once would hold up the hub's loop."""
        gone = {*self.problems, *self._stamps}
        for path in self._paths:
            for folder in _bundles_in(path):
                gone.discard(folder)
                yield folder
        served = {bundle.path for bundle in self.bundles.values()} if gone else set()
        yield from gone & served  # its loss is a problem until the hub is restarted without it
        for folder in gone - served:
            self.problems.pop(folder, None)
            self._stamps.pop(folder, None)

    def _look(self, folder: Path) -> None:
        try:
            files, stamps = self._stamps.get(folder, ([], []))
            if files and stamps == [_stamp(file) for file in files] and folder not in self.problems:
                return
            first = _stamp(manifest := str(folder / MANIFEST))  # before it is read, as it may be replaced
            bundle = upgraded(Bundle.open(folder))
            if bundle.manifest.only:
                raise InputError(f"{folder} is one gateway's copy: give the hub the whole bundle")
            other = self.bundles.get(bundle.manifest.name, bundle).path
            if other.resolve() != folder.resolve() and (other / MANIFEST).exists():
                raise InputError(f"{other} and {folder} are both of {bundle.manifest.name!r}: remove one")
        except (InputError, OSError) as error:
            self.problems[folder] = str(error)
        else:
            files = [str(bundle.file(name)) for name in bundle.manifest.files]
            self._stamps[folder] = [manifest, *files], [first, *map(_stamp, files)]
            self.bundles[bundle.manifest.name] = bundle
            self.problems.pop(folder, None)


def _bundles_in(path: Path) -> Iterator[Path]:
    """The path itself if it holds no other."""
    found = False
    for manifest in () if (path / MANIFEST).exists() else path.glob(f"[!.]*/{MANIFEST}"):
        found = True
        yield manifest.parent
    if not found:
        yield path


def _stamp(file: str) -> Stamp:
    try:
        stat = os.stat(file)  # noqa: PTH116 (thousands a second)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
