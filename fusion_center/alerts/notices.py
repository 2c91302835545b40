"""Tells people: by e-mail, webhook or chat through Apprise, and by a heartbeat that stops."""

import logging
import threading
import urllib.request
from collections.abc import Callable, Sequence
from http.client import HTTPException

from fusion_center.alerts.concerns import RULES
from fusion_center.alerts.episodes import date
from fusion_center.alerts.lifecycle import News
from fusion_center.alerts.sightings import TRAILS
from fusion_center.alerts.targets import Target
from fusion_center.store import Session, Store, StoreError
from fusion_center.store.notices import LONGEST_WAIT_S

log = logging.getLogger(__name__)

SENDING_S = 120.0  # how long other workers leave a notice to the one that is sending it
HEARTBEAT_S = 60.0
LONGEST, BRIEF = 4000, 300  # characters in a notice's body


def wording(news: News, now_s: float) -> tuple[str, str]:
    """A notice's title and body. Only the body holds anything that a user or a gateway wrote."""
    alert = news.alert
    topic = "strong event" if alert.kind == "event" else (TRAILS.get(alert.kind) or RULES[alert.kind]).topic
    if alert.level not in ("warning", "changed"):
        topic = f"{alert.level} damage"
    step = {"raised": "", "reminded": " (not yet acknowledged)"}.get(news.what, f" ({news.what})")
    preface = (
        "This is no longer seen: "
        if alert.ended_s is not None and news.what not in ("withdrawn", "answered")
        else ""
    )
    last = f"Alert {alert.id}, revision {alert.revision}, as of {date(now_s)}."
    return f"Lamella: {alert.structure}: {topic}{step}", f"{preface}{alert.text}\n{last}"


def readdress(db: Session, targets: Sequence[Target]) -> None:
    """Brings the notices that wait into line with the settings."""
    for number in {target.number for target in targets}:  # as a store of version 1 knew them
        db.notices.rename(str(number), [target.key for target in targets if target.number == number])
    db.notices.keep([target.key for target in targets])


def deliver(store: Store, target: Target, stop: threading.Event) -> None:
    """Sends a target's notices until `stop`, and each again until it has gone through."""
    while not stop.is_set():
        try:
            deliver_due(store, target)
        except StoreError as error:  # the hub's loop reports it
            log.debug("%s", error)
        stop.wait(1.0)


def deliver_due(store: Store, target: Target) -> None:
    """Tries each in its turn. One that fails does not hold up the next."""
    with store.read() as db:
        due = db.notices.due(target.key)
    for notice in due:
        with store.write() as db:
            if not db.notices.claim(notice, SENDING_S):
                return
        sent = target.send(notice.title, _shortened(notice.body, LONGEST))
        if not sent and notice.attempts and len(notice.body) > BRIEF:  # its length may be what is refused
            sent = target.send(notice.title, _shortened(notice.body, BRIEF))
        with store.write() as db:
            db.notices.sent(notice) if sent else db.notices.failed(notice)
        if not sent and not notice.attempts:
            log.warning("a notice to %s failed; trying again", target.name)


def deliver_unstored(target: Target, title: str, body: str, stop: threading.Event) -> None:
    """For when the store itself is the trouble."""
    wait_s = 1.0
    while not target.send(title, body) and not stop.wait(wait_s):
        wait_s = min(2 * wait_s, LONGEST_WAIT_S)


def _shortened(body: str, length: int) -> str:
    """Keeps the start, which has the worst, and the last line, which names the alert."""
    if len(body) <= length:
        return body
    last = body.rpartition("\n")[2][: length // 2]
    return f"{body[: length - len(last) - 2]}…\n{last}"


def beat(url: str, healthy: Callable[[], bool], stop: threading.Event) -> None:
    """Fetches the URL each minute while all is well, so that somebody else notices when it is not."""
    while not stop.wait(0.5):
        if healthy():
            try:
                urllib.request.urlopen(url, timeout=10).close()
            except (OSError, HTTPException, ValueError) as error:
                log.warning("the heartbeat failed (%s)", type(error).__name__)  # its URL is a secret
            stop.wait(HEARTBEAT_S)
