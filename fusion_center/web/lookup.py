"""What pages, API and reports all ask of the store and the bundles."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from fusion_center.diagnosis.detail import MemberDetail
from fusion_center.monitoring.structure import recall
from fusion_center.store import Session, StructureState
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.site import Site
from shared.units import DAY_S


@dataclass(frozen=True)
class Health:
    healthy: bool
    running: bool
    problems: tuple[str, ...]


class Period(NamedTuple):
    """On a structure's time scale, which in a replay is the recording's."""

    since_s: float
    until_s: float


def health(db: Session) -> Health:
    running = [worker for worker in db.workers.all() if worker.running]
    problems = [worker.problem for worker in running if worker.problem]
    if failing := db.notices.failing():
        problems.append(f"notices that cannot be sent: {failing}; `lamella notify` tells why")
    return Health(any(worker.healthy for worker in running), bool(running), tuple(dict.fromkeys(problems)))


def is_replay(db: Session, structure: str) -> bool:
    return any(track.replay for track in db.gateways.tracks(structure))


def recent(db: Session, state: StructureState, days: float = math.inf) -> Period:
    """The last days of its history. Live sensors' history runs up to now, so that a silence shows."""
    first_s, last_s = db.assessments.extent(state.name) or (db.now_s - state.window_s,) * 2
    until_s = max(last_s + state.window_s, -math.inf if is_replay(db, state.name) else db.now_s)
    return Period(max(first_s - state.window_s / 2, until_s - days * DAY_S), until_s)


def bundle_of(state: StructureState) -> Bundle | None:
    """None where the store is read away from its models."""
    try:
        return _bundle(state.bundle_path, state.model)
    except (InputError, OSError):
        return None


def site_of(state: StructureState) -> Site | None:
    bundle = bundle_of(state)
    try:
        return bundle.site if bundle else None
    except (InputError, OSError):
        return None


def explain(db: Session, state: StructureState, member: str) -> MemberDetail | None:
    """None if there is no such member. An expired assessment explains nothing."""
    bundle, site = bundle_of(state), site_of(state)
    if not bundle or not site or member not in site.member_names:
        return None
    grade = state.assessment.grade(member)
    finding = next((each for each in state.assessment.findings if each.member == member), None)
    detail = None if state.stale else recall(db, bundle).explain(member, state.silent)
    if detail and detail.grade == grade:
        return detail
    return MemberDetail(member=member, grade=grade, finding=finding)


@lru_cache(maxsize=64)
def _bundle(path: Path, version: str) -> Bundle:
    """The revision that the hub uses, which for a moment, or in an old store, is not the folder's newest."""
    bundle = Bundle.open(path)
    for manifest in [] if bundle.version == version else bundle.revisions():
        if Bundle(path, manifest).version == version:
            return Bundle.open(path, manifest.revision)
    if bundle.version != version:
        raise InputError(f"{path} holds another model than {version}")
    return bundle
