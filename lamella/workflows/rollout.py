"""Give a structure another bundle, and follow it to the gateways."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fusion_center.store import Store, StructureState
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
        states, tracks = {state.name: state for state in db.structures.all()}, db.gateways.all()
    found = []
    for track in tracks:
        if installed and installed.manifest.name != track.structure:
            continue
        wanted = installed.edition(track.name) if installed else _wanted(states[track.structure], track.name)
        running = (track.status and track.status.edition) or track.model
        refused = track.status and track.status.refused_model == wanted
        state: Literal["done", "refused", "waiting"] = (
            "done" if running == wanted else "refused" if refused else "waiting"
        )
        found.append(Rollout(track.structure, track.name, wanted, running, state))
    return found


def _wanted(state: StructureState, gateway: str) -> str:
    """The store knows the version, and only the model's folder knows how it has grown."""
    with suppress(InputError, OSError):
        if (bundle := Bundle.unchecked(state.bundle_path)).version == state.model:
            return bundle.edition(gateway)
    return state.model
