"""From a hub.toml, or an option, to the hub's settings and its store."""

from pathlib import Path

from fusion_center.settings import HubSettings
from fusion_center.store import Store
from shared.service.settings_files import read_settings


def hub_settings(config: Path | None) -> HubSettings:
    return read_settings(HubSettings, config) if config else HubSettings()


def open_store(config: Path | None = None, store: str | Path | None = None, create: bool = False) -> Store:
    """The hub's `store` (a SQLite file or a PostgreSQL URL), or the one that the hub.toml `config` names.

    With neither, it is lamella.db in the working folder. One that is absent is refused, unless `create`.

        with open_store(Path("hub.toml")) as store:
            status(store)
    """
    return Store(store or hub_settings(config).store, create)
