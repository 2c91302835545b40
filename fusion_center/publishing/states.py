"""The JSON that other systems read. All of it says until when it holds."""

import json
from datetime import UTC, datetime

from fusion_center.intake.sorting import Outgoing
from fusion_center.store.structures import Verdict
from fusion_center.store.workers import LEASE_S
from shared.protocol import topics
from shared.protocol.verdict import Assessment

VERSION = 1


def iso(time_s: float | None) -> str | None:
    return None if time_s is None else datetime.fromtimestamp(time_s, UTC).isoformat(timespec="seconds")


def summary(
    structure: str, assessment: Assessment, valid_until_s: float | None, silent: tuple[str, ...]
) -> dict[str, object]:
    return {
        "version": VERSION,
        "structure": structure,
        "valid_until": iso(valid_until_s),
        "valid_until_s": valid_until_s,
        **assessment.model_dump(mode="json"),
        "silent": list(silent),
    }


def state(verdict: Verdict, worker: str) -> Outgoing:
    fields = summary(verdict.structure, verdict.assessment, verdict.valid_until_s, verdict.silent)
    return Outgoing(topics.state(verdict.structure), json.dumps({**fields, "worker": worker}).encode(), True)


def presence(worker: str, now_s: float | None, problem: str | None = None) -> Outgoing:
    """A worker says that it runs; with no time, that it has gone. That is its last will."""
    fields = {
        "version": VERSION,
        "worker": worker,
        "online": now_s is not None,
        "healthy": now_s is not None and problem is None,
        "problem": problem,
        "valid_until": iso(now_s and now_s + LEASE_S),
    }
    return Outgoing(f"{topics.HUB}/{worker}", json.dumps(fields).encode(), True)
