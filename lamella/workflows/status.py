"""What the hub's store says now."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from fusion_center.publishing.states import VERSION, iso, summary
from fusion_center.store import GatewayState, Store, hub_health
from fusion_center.web.formatting import troubles
from shared.errors import InputError


def status(store: Store, structure: str | None = None) -> dict[str, Any]:
    """What `lamella status --json` prints of the hub's `store`: all structures, worst first, or one by name.

    with open_store(store="lamella.db") as store:
        status(store, "dome")["structures"][0]["state"]
    """
    health = hub_health(store)
    with store.read() as db:
        states = [db.structures.require(structure)] if structure else db.structures.all()
        workers, alerts = db.workers.all(), db.alerts.page(structure, only_open=True, limit=None)
        own = defaultdict(list)
        for alert in reversed(alerts):
            own[alert.structure].append(alert)
        return {
            "version": VERSION,
            "hub": {
                "healthy": health.healthy,
                "problems": list(health.problems),
                "workers": [asdict(worker) for worker in workers],
                "notices_failing": db.notices.failing(),
            },
            "structures": [
                {
                    **summary(
                        state.name, state.assessment, state.valid_until_s, state.silent, own[state.name]
                    ),
                    "stale": state.stale,
                    "last_known": state.last_known and state.last_known.model_dump(mode="json"),
                    "assessed": iso(state.assessed_s),
                    "model": state.model,
                    "commissioned": state.commissioned,
                    "gateways": [_gateway(gateway, state.model) for gateway in db.gateways.of(state.name)],
                }
                for state in states
            ],
            "alerts": [asdict(alert) for alert in alerts],
            "set_aside": [entry._asdict() for entry in db.set_aside.all(structure)],
            "decisions_stored": db.decisions.count(structure),
        }


def acknowledge(store: Store, alert: int, note: str = "", by: str = "", seen: int | None = None) -> None:
    """`seen` is the alert's revision as its reader had it. If it has moved on, only the note is kept."""
    with store.write() as db:
        now = db.alerts.acknowledge(alert, note, by, seen)
    if seen not in (None, now.revision):
        raise InputError(
            f"alert {alert} is not acknowledged, as it is now at revision {now.revision}"
            f"{' (the note is kept)' if note else ''}: read it with `lamella status --alert {alert}`"
        )


def alert_log(store: Store, alert: int, note: str = "", by: str = "") -> dict[str, Any]:
    """An alert and every step of it, as JSON, after adding the note if there is one."""
    with store.write() if note else store.read() as db:
        found = db.alerts.add_note(alert, note, by) if note else db.alerts.get(alert)
        if found is None:
            raise InputError(f"there is no alert {alert}: `lamella status` lists the open ones")
        return {"alert": asdict(found), "events": [asdict(event) for event in db.alerts.events(alert)]}


def _gateway(gateway: GatewayState, model: str) -> dict[str, Any]:
    return {
        "name": gateway.name,
        "silent": gateway.silent,
        "troubles": troubles(gateway, model),
        "heard": iso(gateway.heard_s),
        "model": gateway.model,
        "clock_offset_s": gateway.clock_offset_s,
        "faults": [fault.model_dump() for fault in gateway.faults],
        "samples": gateway.samples,
        "status": gateway.status and gateway.status.model_dump(mode="json"),
    }
