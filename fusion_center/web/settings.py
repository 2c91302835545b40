"""Where the page listens and who may see it: the `[web]` table of hub.toml."""

from typing import Annotated, Self

from pydantic import Field, SecretStr, model_validator

from fusion_center.web.passwords import check_stored
from shared.errors import InputError
from shared.protocol.link import LocalPath, is_loopback
from shared.site import Part


class WebSettings(Part):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535)  # 0 takes any free one
    # The hash of each user's password, or the password itself until `lamella password --upgrade` has run.
    users: dict[Annotated[str, Field(min_length=1, max_length=100)], SecretStr] = Field(default_factory=dict)
    cert: LocalPath | None = None  # with `key`, the page is served over TLS
    key: LocalPath | None = None
    tls_proxy: bool = False  # a proxy provides TLS, and nothing else can reach the port

    @property
    def unencrypted(self) -> bool:
        """Whether logins would cross a network in the clear."""
        return self.enabled and not (is_loopback(self.host) or self.cert or self.tls_proxy)

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not self.users and (self.tls_proxy or not is_loopback(self.host)):
            raise ValueError(
                "a page that other machines can reach needs a login: run `lamella password NAME --config"
                " FILE`, or leave host and tls_proxy out to stay on this machine"
            )
        try:
            for name, stored in self.users.items():
                check_stored(name, stored.get_secret_value())
        except InputError as error:
            raise ValueError(error) from None  # so that the message also names the file
        if bool(self.cert) != bool(self.key):
            raise ValueError("TLS needs a certificate and its key: give both cert and key")
        return self
