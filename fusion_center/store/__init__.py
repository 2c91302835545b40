"""What the hub knows, in SQLite or PostgreSQL. Pages, reports and commands read nothing else.

with Store("hub.db") as store, store.read() as db:
    for structure in db.structures.all():
        print(structure.name, structure.assessment.state)
"""

from fusion_center.store.alerts import Alert, AlertEvent, Spell
from fusion_center.store.assessments import Moment, Worst
from fusion_center.store.database import Session, Store, StoreError
from fusion_center.store.decisions import Stored, TrendPoint
from fusion_center.store.gateways import GatewayState
from fusion_center.store.health import HubHealth, hub_health
from fusion_center.store.set_aside import SetAside
from fusion_center.store.structures import BaselineUse, StructureState
from fusion_center.store.windows import Request
from fusion_center.store.workers import Worker

__all__ = [
    "Alert",
    "AlertEvent",
    "BaselineUse",
    "GatewayState",
    "HubHealth",
    "Moment",
    "Request",
    "Session",
    "SetAside",
    "Spell",
    "Store",
    "StoreError",
    "Stored",
    "StructureState",
    "TrendPoint",
    "Worker",
    "Worst",
    "hub_health",
]
