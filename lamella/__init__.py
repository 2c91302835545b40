"""Lamella, a structural health monitor. Every command is also one of the functions below.

They load on first use, so that a gateway never imports what only the hub needs.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "lamella.demo.story": ("run_demo",),
    "lamella.workflows.analyze": ("analyze",),
    "lamella.workflows.check": ("check_site",),
    "lamella.workflows.commission": ("commission", "commission_from", "commission_live"),
    "lamella.workflows.deploy": ("deploy",),
    "lamella.workflows.edge": ("run_gateway",),
    "lamella.workflows.evaluate": ("evaluate_recordings", "evaluate_site"),
    "lamella.workflows.grade": ("grade_file",),
    "lamella.workflows.hub": ("run_hub",),
    "lamella.workflows.hub_settings": ("open_store",),
    "lamella.workflows.importing": ("import_site",),
    "lamella.workflows.init": ("init_site",),
    "lamella.workflows.inspect": ("inspect",),
    "lamella.workflows.modes": ("modes",),
    "lamella.workflows.report": ("report_files", "report_period"),
    "lamella.workflows.simulate": ("simulate",),
    "lamella.workflows.status": ("status",),
    "lamella.workflows.train": ("train_recordings", "train_site"),
    "edge_node.settings": ("GatewaySettings",),
    "fusion_center.settings": ("HubSettings",),
    "shared.model.bundle": ("Bundle",),
    "shared.errors": ("InputError",),
    "shared.recordings": ("ReadOptions",),
    "shared.site_files": ("read_site",),
    "simulator.dome": ("dome",),
    "simulator.scenario": ("Scenario",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(home), name)
    raise AttributeError(f"module 'lamella' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
