"""Tells people: by e-mail, webhook or chat through Apprise, and by a heartbeat that stops."""

import logging
import re
import threading
import urllib.request
from collections.abc import Callable, Sequence
from http.client import HTTPException

from pydantic import SecretStr

from fusion_center.alerts.lifecycle import News
from fusion_center.store import Store, StoreError
from shared.errors import InputError

log = logging.getLogger(__name__)

SENDING_S = 120.0  # how long other workers leave a notice to the one that is sending it
HEARTBEAT_S = 60.0
_TOPICS = {
    "damage": "change or damage",
    "sensor": "sensor fault",
    "silence": "silent gateway",
    "certificate": "certificate near expiry",
    "unknown": "state unknown",
}


def wording(news: News) -> tuple[str, str]:
    """A notice's title and body. Only the body holds anything that a user or a gateway wrote."""
    alert = news.alert
    topic = f"{alert.level} damage" if alert.level not in ("warning", "changed") else _TOPICS[alert.kind]
    title = f"Lamella: {alert.structure}: {topic}" + ("" if news.what == "raised" else f" ({news.what})")
    preface = "This is no longer seen: " if news.what == "ended" else ""
    return title, f"{preface}{alert.text}\nAlert {alert.id}."


class Target:
    """Where notices go. Its URL may hold a password, so only `name` is ever shown."""

    def __init__(self, url: str, number: int) -> None:
        import apprise  # slow to load, and many hubs have no targets

        self.number = number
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
        self.name = f"target {number} ({url.partition('://')[0]})"

    def send(self, title: str, body: str) -> bool:
        # Apprise escapes markup, but would let a name such as "@everyone" or "<!channel>" call a whole chat.
        body = re.sub(r"@|<(?=[!#])", "\\g<0>\N{ZERO WIDTH SPACE}", body)
        return bool(self._apprise.notify(body, title, body_format="text"))


def targets(urls: Sequence[SecretStr]) -> list[Target]:
    return [Target(url.get_secret_value(), number) for number, url in enumerate(urls, 1)]


def deliver(store: Store, target: Target, stop: threading.Event) -> None:
    """Sends a target's notices until `stop`, and each again until it has gone through."""
    while not stop.is_set():
        try:
            if deliver_next(store, target):
                continue
        except StoreError as error:  # the hub's loop reports it
            log.debug("%s", error)
        stop.wait(1.0)


def deliver_next(store: Store, target: Target) -> bool:
    """Whether one was due."""
    with store.read() as db:
        notice = db.notices.next(target.number)
    if notice is None:
        return False
    with store.write() as db:
        if not db.notices.claim(notice, SENDING_S):
            return False
    sent = target.send(notice.title, notice.body)
    with store.write() as db:
        db.notices.sent(notice) if sent else db.notices.failed(notice)
    if not sent and not notice.attempts:
        log.warning("a notice to %s failed; trying again", target.name)
    return True


def beat(url: str, healthy: Callable[[], bool], stop: threading.Event) -> None:
    """Fetches the URL each minute while all is well, so that somebody else notices when it is not."""
    while not stop.wait(0.5):
        if healthy():
            try:
                urllib.request.urlopen(url, timeout=10).close()
            except (OSError, HTTPException, ValueError) as error:
                log.warning("the heartbeat failed (%s)", type(error).__name__)  # its URL is a secret
            stop.wait(HEARTBEAT_S)
