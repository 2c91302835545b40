"""Where the page listens and who may see it: the `[web]` table of hub.toml."""

from typing import Annotated, Self

from pydantic import Field, SecretStr, model_validator

from shared.protocol.link import LocalPath, is_loopback
from shared.site import Part

SHORTEST_PASSWORD = 12


class WebSettings(Part):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535)  # 0 takes any free one
    users: dict[Annotated[str, Field(min_length=1, max_length=100)], SecretStr] = Field(default_factory=dict)
    cert: LocalPath | None = None  # with `key`, the page is served over TLS
    key: LocalPath | None = None

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not self.users and not is_loopback(self.host):
            raise ValueError(
                f'a page on {self.host!r} needs a login: add NAME = "PASSWORD" under [web.users],'
                " or leave host out to stay on this machine"
            )
        for name, password in self.users.items():
            if ":" in name:
                raise ValueError(f"a browser cannot log in as {name!r}: take the colon out of the name")
            if len(password.get_secret_value()) < SHORTEST_PASSWORD:
                raise ValueError(
                    f"{name}'s password is too short: give {SHORTEST_PASSWORD} characters or more"
                )
        if bool(self.cert) != bool(self.key):
            raise ValueError("TLS needs a certificate and its key: give both cert and key")
        return self
