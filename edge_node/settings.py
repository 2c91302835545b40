"""A gateway's settings, as gateway.toml holds them."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from edge_node.sources import SourceSettings
from shared.protocol.link import Broker, LocalPath
from shared.site import Part, Slug


class Budgets(Part):
    outbox_days: float = Field(30.0, gt=0, le=3650)
    recent_windows: int = Field(16, ge=0, le=10_000)  # raw windows kept in memory
    evidence_mb: float = Field(200.0, ge=0, le=1e7)  # raw windows saved on disk
    events_mb: float = Field(200.0, ge=0, le=1e7)  # events' samples that the hub has yet to get


class GatewaySettings(Part):
    """What gateway.toml holds; docs/gateway.md explains each key.

    GatewaySettings(name="g1", model="model", sources=[{"kind": "replay", "files": ["monday.csv"]}])
    """

    version: Literal[1] = 1
    name: Slug
    model: LocalPath  # the installed bundle, which is only read
    state: LocalPath = Field(default_factory=lambda: Path.home() / ".local" / "state" / "lamella")
    broker: Broker = Broker()
    sources: tuple[SourceSettings, ...] = ()
    budgets: Budgets = Budgets()
