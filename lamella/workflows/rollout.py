"""Give a structure another bundle, and follow it to the gateways."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fusion_center.store import Store
from fusion_center.training.migration import upgraded
from shared.errors import InputError
from shared.model.bundle import Bundle


@dataclass(frozen=True)
class Rollout:
    structure: str
    gateway: str
    wanted: str
    running: str | None
    state: Literal["done", "refused", "waiting"]


def install(store: Store, path: Path, revision: int | None = None) -> Bundle:
    """Makes a bundle, or an earlier revision of it, the one that the hub uses. Earlier ones are kept."""
    new = upgraded(Bundle.open(path, revision))
    name = new.manifest.name
    if new.manifest.only:
        raise InputError(f"{path} is one gateway's copy: give the whole bundle")
    with store.read() as db:
        folder = db.structures.require(name).bundle_path
    if not folder.is_dir():
        raise InputError(f"the hub's bundle {folder} is not on this machine: run this where the hub runs")
    if folder.samefile(path):
        return new.make_current()
    files = {file: new.read(file) for file in new.manifest.files}
    return Bundle.write(folder, new.site, new.manifest.kind, files, new.manifest.commissioning)


def progress(store: Store, installed: Bundle | None = None) -> list[Rollout]:
    """Of every gateway; or of those that a bundle was just installed for, which the hub may not yet know."""
    with store.read() as db:
        wanted = {state.name: state.model for state in db.structures.all()}
        tracks = db.gateways.all()
    if installed:
        wanted = {installed.manifest.name: installed.version}
    found = []
    for track in tracks:
        if version := wanted.get(track.structure):
            refused = track.status and track.status.refused_model == version
            state: Literal["done", "refused", "waiting"] = (
                "done" if track.model == version else "refused" if refused else "waiting"
            )
            found.append(Rollout(track.structure, track.name, version, track.model, state))
    return found
