"""What pages, API and reports all ask of the store and the bundles."""

import math
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from fusion_center.diagnosis.detail import MemberDetail
from fusion_center.monitoring.structure import recall
from fusion_center.store import Session, StructureState
from fusion_center.store.periods import Period
from fusion_center.web.places import place_of
from shared.errors import InputError
from shared.model.bundle import MANIFEST, Bundle
from shared.site import Site
from shared.units import DAY_S


def is_replay(db: Session, structure: str) -> bool:
    return any(track.replay for track in db.gateways.tracks(structure))


def recent(db: Session, state: StructureState, days: float = math.inf) -> Period:
    """The last days of its history. Live sensors' history runs up to now, so that a silence shows."""
    first_s, last_s = db.assessments.extent(state.name) or (db.now_s - state.window_s,) * 2
    until_s = max(last_s + state.window_s, -math.inf if is_replay(db, state.name) else db.now_s)
    return Period(max(first_s - state.window_s / 2, until_s - days * DAY_S), until_s)


def bundle_of(state: StructureState) -> Bundle | None:
    return bundle_at(state.bundle_path, state.model)


def bundle_at(path: Path, version: str) -> Bundle | None:
    """None where the store is read away from its models."""
    try:
        return _bundle(path, version, (path / MANIFEST).stat().st_mtime_ns)  # a growth keeps the version
    except (InputError, OSError):
        return None


def site_of(state: StructureState) -> Site | None:
    bundle = bundle_of(state)
    try:
        return bundle.site if bundle else None
    except (InputError, OSError):
        return None


def explain(db: Session, state: StructureState, member: str) -> MemberDetail | None:
    """None if there is no such part. An expired assessment explains nothing."""
    bundle, site = bundle_of(state), site_of(state)
    if not bundle or not site or not place_of(site, member):
        return None
    grade = state.assessment.grade(member)
    if grade == "intact" and member not in site.part_names:
        grade = "unknown"  # a support drawn as fixed can be found to have given way, but is never checked
    finding = next((each for each in state.assessment.findings if each.member == member), None)
    detail = None
    with suppress(InputError, OSError):  # the model's files are damaged, of which the hub tells
        detail = None if state.stale else recall(db, bundle).explain(member, state.silent)
    if detail and detail.grade == grade:
        return detail.model_copy(update={"finding": finding})  # the one that every other interface gives
    if grade == "intact" and member not in site.member_names:
        grade = "unknown"  # without its evidence, an assessment is known to speak only for members
    return MemberDetail(member=member, grade=grade, finding=finding)


@lru_cache(maxsize=64)
def _bundle(path: Path, version: str, _changed_ns: int) -> Bundle:
    """The revision that the hub uses, which for a moment, or in an old store, is not the folder's newest."""
    bundle = Bundle.open(path)
    for manifest in [] if bundle.version == version else bundle.revisions():
        if Bundle(path, manifest).version == version:
            return Bundle.open(path, manifest.revision)
    if bundle.version != version:
        raise InputError(f"{path} holds another model than {version}")
    return bundle
