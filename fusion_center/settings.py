"""The hub's settings, as hub.toml holds them."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, ValidationInfo

from fusion_center.web.settings import WebSettings
from shared.protocol.link import Broker, LocalPath
from shared.site import Alerting, Part, Slug

DEFAULT_STORE = "lamella.db"


def _locate(store: str, info: ValidationInfo) -> str:
    folder = (info.context or {}).get("folder", "")
    return store if "://" in store else str(Path(folder, Path(store).expanduser()))


_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)
Location = Annotated[str, Field(min_length=1), AfterValidator(_locate)]


class HubSettings(Part):
    """What hub.toml holds; docs/hub.md explains each key.

    HubSettings(models=["model"], store="lamella.db", web={"port": 8080})
    """

    version: Literal[1] = 1
    models: Annotated[tuple[LocalPath, ...], _ONE_OR_MORE] = ()  # bundles, or folders of bundles
    store: Location = Field(DEFAULT_STORE, validate_default=True, repr=False)  # a SQLite file or a URL
    broker: Broker | None = None  # `lamella hub` starts one on loopback if none is given
    web: WebSettings = WebSettings()
    notices: Annotated[tuple[SecretStr, ...], _ONE_OR_MORE] = ()  # Apprise URLs
    # By structure. These override the `[alerts]` of the site that its model was trained from.
    alerts: dict[Slug, Alerting] = Field(default_factory=dict)
    heartbeat_url: HttpUrl | None = Field(None, repr=False)  # fetched each minute while all is well
    worker: Slug | None = None  # this process's name in the store and on the broker
    grow: bool = True  # extend each baseline to new temperatures as they come
    retention_days: float | None = Field(None, ge=1)  # keep everything if not given
