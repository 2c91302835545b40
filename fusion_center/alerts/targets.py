"""Where notices go: e-mail, webhooks and chats, through Apprise."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from pydantic import SecretStr

from shared.errors import InputError


class Target:
    """One recipient. Its URL may hold a password, so only `name` is shown, and only `key` is stored."""

    def __init__(self, url: str, number: int, recipient: int | None = None) -> None:
        """`number` is the URL's place in the settings, and `recipient` picks one of an e-mail's."""
        import apprise  # slow to load, and many hubs have no targets

        asset = apprise.AppriseAsset(app_id="Lamella", app_desc="Lamella", async_mode=False)
        self._apprise = apprise.Apprise(asset=asset)
        apprise.logger.disabled = True  # it quotes a URL that it cannot parse, password and all
        try:
            parsed = self._apprise.add([url])
        finally:
            apprise.logger.disabled = False
        if not parsed:
            raise InputError(
                f"notice target {number} is no Apprise URL: write one like mailtos://USER:PASSWORD@HOST"
                "?to=ADDRESS or jsons://HOST/PATH"
            )
        service: Any = self._apprise[0]
        service.overflow_mode = apprise.OverflowMode.TRUNCATE  # a service refuses what is too long for it
        scheme = url.partition("://")[0]
        self.number, self.name = number, f"target {number} ({scheme})"
        self.recipients = len(service.targets) if scheme.lower() in ("mailto", "mailtos") else 1
        if recipient is not None:
            service.targets = service.targets[recipient : recipient + 1]
            if recipient:  # those who get copies need only one
                service.cc, service.bcc = set(), set()
            self.name += f", recipient {recipient + 1}"
            url = f"{service.url_id()} {service.targets[0][1]}"  # it stays the same as others come and go
        # A slow hash, so that the store is little help in guessing the password.
        self.key = hashlib.scrypt(url.encode(), salt=b"lamella", n=2**12, r=8, p=1, dklen=8).hex()

    def send(self, title: str, body: str) -> bool:
        # Apprise escapes markup, but would let a name such as "@everyone" or "<!channel>" call a whole chat.
        body = re.sub(r"@|<(?=[!#])", "\\g<0>\N{ZERO WIDTH SPACE}", body)
        return bool(self._apprise.notify(body, title, body_format="text"))


def targets(urls: Sequence[SecretStr]) -> list[Target]:
    """Each recipient of an e-mail is a target, so that one who is refused costs the others nothing."""
    found: dict[str, Target] = {}
    for number, secret in enumerate(urls, 1):
        whole = Target(url := secret.get_secret_value(), number)
        each = [Target(url, number, n) for n in range(whole.recipients)] if whole.recipients > 1 else [whole]
        found |= {target.key: target for target in each}
    return list(found.values())
