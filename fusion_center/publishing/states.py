"""The JSON that other systems read. All of it says until when it holds."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from fusion_center.intake.sorting import Outgoing
from fusion_center.store import Alert, Spell
from fusion_center.store.alerts import LEVELS
from fusion_center.store.structures import Verdict
from fusion_center.store.workers import LEASE_S
from shared.protocol import topics
from shared.protocol.verdict import Assessment

VERSION = 1


def iso(time_s: float | None) -> str | None:
    return None if time_s is None else datetime.fromtimestamp(time_s, UTC).isoformat(timespec="seconds")


def summary(
    structure: str,
    assessment: Assessment,
    valid_until_s: float | None,
    silent: tuple[str, ...],
    alerts: Sequence[Alert],
) -> dict[str, object]:
    return {
        "version": VERSION,
        "structure": structure,
        "valid_until": iso(valid_until_s),
        "valid_until_s": valid_until_s,
        **assessment.model_dump(mode="json"),
        "silent": list(silent or ()),
        "open_alerts": [alert.id for alert in alerts],
        "worst": worst(alerts),
    }


def worst(alerts: Sequence[Alert]) -> list[dict[str, object]]:
    """Of each member in these alerts, worst first: damage that has passed shows until it is seen."""
    spells: dict[str, list[Spell]] = defaultdict(list)
    for spell in (spell for alert in alerts if alert.kind == "damage" for spell in alert.spells):
        if spell.amount:
            spells[spell.name].append(spell)
    found = [
        (max(LEVELS.index(each.level) for each in own), max(each.amount for each in own), name)
        for name, own in spells.items()
    ]
    return [
        {
            "member": name,
            "grade": "unknown" if LEVELS[level] == "changed" else LEVELS[level],
            "loss": loss,
            "first_s": min(each.since_s for each in spells[name]),
            "last_s": max(each.last_s for each in spells[name]),
        }
        for level, loss, name in sorted(found, reverse=True)
    ]


def state(verdict: Verdict, worker: str, alerts: Sequence[Alert]) -> Outgoing:
    fields = summary(verdict.structure, verdict.assessment, verdict.valid_until_s, verdict.silent, alerts)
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
