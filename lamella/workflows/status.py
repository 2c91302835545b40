"""What the hub's store says now."""

from dataclasses import asdict
from typing import Any

from fusion_center.publishing.states import VERSION, iso, summary
from fusion_center.store import GatewayState, Store
from fusion_center.web.formatting import troubles


def status(store: Store, structure: str | None = None) -> dict[str, Any]:
    """What `lamella status --json` prints of the hub's `store`: all structures, worst first, or one by name.

    with open_store(store="lamella.db") as store:
        status(store, "dome")["structures"][0]["state"]
    """
    with store.read() as db:
        states = [db.structures.require(structure)] if structure else db.structures.all()
        workers = db.workers.all()
        return {
            "version": VERSION,
            "hub": {
                "healthy": any(worker.healthy for worker in workers),
                "workers": [asdict(worker) for worker in workers],
                "notices_failing": db.notices.failing(),
            },
            "structures": [
                {
                    **summary(state.name, state.assessment, state.valid_until_s, state.silent),
                    "stale": state.stale,
                    "last_known": state.last_known and state.last_known.model_dump(mode="json"),
                    "assessed": iso(state.assessed_s),
                    "model": state.model,
                    "commissioned": state.commissioned,
                    "gateways": [_gateway(gateway, state.model) for gateway in db.gateways.of(state.name)],
                }
                for state in states
            ],
            "alerts": [asdict(alert) for alert in db.alerts.page(structure, only_open=True, limit=None)],
            "set_aside": [entry._asdict() for entry in db.set_aside.all(structure)],
            "decisions_stored": db.decisions.count(structure),
        }


def acknowledge(store: Store, alert: int, note: str = "", by: str = "") -> None:
    with store.write() as db:
        db.alerts.acknowledge(alert, note, by)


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
