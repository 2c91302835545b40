"""From a hub.toml, or an option, to the hub's settings and its store."""

from pathlib import Path

from fusion_center.settings import HubSettings
from fusion_center.store import Store
from shared.service.settings_files import read_settings


def hub_settings(config: Path | None) -> HubSettings:
    return read_settings(HubSettings, config) if config else HubSettings()


def open_store(config: Path | None = None, store: str | Path | None = None, create: bool = False) -> Store:
    return Store(store or hub_settings(config).store, create)
