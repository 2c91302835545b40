"""The running hub: one loop from the broker to the store and back, with notices on threads beside it."""

import logging
import math
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from fusion_center.alerts.ailments import Ailments
from fusion_center.alerts.notices import beat, deliver, readdress
from fusion_center.alerts.targets import targets
from fusion_center.intake.inbox import Inbox, Letter
from fusion_center.intake.sorting import Outgoing
from fusion_center.monitoring.bundles import ServedBundles
from fusion_center.monitoring.fleet import Fleet
from fusion_center.monitoring.growing import keep_growing
from fusion_center.publishing import states
from fusion_center.publishing.commands import command
from fusion_center.settings import HubSettings
from fusion_center.store import Session, Store, StoreError
from fusion_center.store.claims import REPLACED, Claims
from fusion_center.store.workers import LEASE_S
from shared.model.bundle import Bundle
from shared.protocol import topics
from shared.protocol.link import Broker, Link
from shared.protocol.messages import Command
from shared.service.watchdog import Watchdog

log = logging.getLogger(__name__)

BATCH = 1000
CHORES_S = 1.0
IDLE_S = 0.2
BEAT_S = LEASE_S / 6
FIRST_RETRY_S, LAST_RETRY_S = 0.25, 4.0
KEEPALIVE_S = 5  # at most, so that a broker that has gone silent is missed within twice this


class Hub:
    """It never acknowledges what it has not committed. On SQLite, run it within `claims.sole_use`."""

    def __init__(self, settings: HubSettings, served: ServedBundles, store: Store, broker: Broker) -> None:
        host = socket.gethostname()
        self.name = settings.worker or (host if store.path else f"{host}-{os.getpid()}")
        self._settings, self._served, self._store = settings, served, store
        self._targets = targets(settings.notices)
        self._claims, self._inbox = Claims(store), Inbox()
        self._new_link, self._done = threading.Event(), threading.Event()
        self._ailments = Ailments(self.name, self._targets, self._done)
        self._link = Link(
            broker.model_copy(update={"keepalive_s": min(broker.keepalive_s, KEEPALIVE_S)}),
            f"lamella-hub.{secrets.token_hex(5)}",
            [topics.up("+", "+", "+")] if store.path else [],
            self._inbox.put,
            self._new_link.set,
            will=states.presence(self.name, None)[:2],
            retained=False,  # a retained message is older than it says
        )
        self._expires_s = broker.certificate_expires_s()
        self._fleet: Fleet | None = None
        self._mine: set[str] = set()
        self._owed = False  # a batch was dropped, and none has been stored since
        self._retry_s = FIRST_RETRY_S
        self._chores_due_s = self._beat_s = -math.inf
        self._told: str | None = None  # the problem in the last beat

    @property
    def problem(self) -> str | None:
        bundle = next(iter(self._served.problems.values()), self._fleet.trouble if self._fleet else None)
        return self._store.failure or self._unlinked or bundle

    @property
    def _unlinked(self) -> str | None:
        return None if self._link.connected else self._link.problem or "not yet connected to the broker"

    def run(self, stop: threading.Event) -> None:
        watchdog, done = Watchdog(), self._done
        with self._link:
            for target in self._targets:
                threading.Thread(target=deliver, args=(self._store, target, done), daemon=True).start()
            if url := self._settings.heartbeat_url:
                threading.Thread(target=beat, args=(str(url), self._is_well, done), daemon=True).start()
            if self._settings.grow:
                threading.Thread(
                    target=keep_growing, args=(self._store, self._own, done), daemon=True
                ).start()
            watchdog.ready()
            try:
                while not stop.is_set():
                    watchdog.beat()
                    self._turn(stop)
            finally:
                done.set()
                self._send([states.presence(self.name, None)])
                with suppress(StoreError), self._claims.write() as db:
                    db.workers.beat(self.name, stopped=True)
                self._claims.release()

    def _turn(self, stop: threading.Event) -> None:
        letters = self._inbox.take(BATCH, IDLE_S if self._fleet and not self._fleet.due else 0)
        try:
            self._work(letters)
        except StoreError as error:
            if not self._store.failure:
                log.error("%s; the gateways keep their decisions meanwhile", error)
            self._store.failure, self._owed = (
                str(error),
                self._owed or any(_is_decision(each) for each in letters),
            )
            if str(error) != REPLACED:  # which is what `restore` is for
                self._ailments.store_failed(str(error))
            self._forget()
            self._send([states.presence(self.name, self._store.clock(), self._store.failure)])
            stop.wait(self._retry_s)
            self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)
            return
        # On a nearly full disk small writes succeed, which proves nothing.
        if self._store.failure and (
            not self._owed or not self._mine or any(_is_decision(each) for each in letters)
        ):
            log.warning("the store works again")
            self._store.failure, self._owed, self._retry_s = None, False, FIRST_RETRY_S

    def _work(self, letters: Sequence[Letter]) -> None:
        if self._fleet is None or time.monotonic() >= self._chores_due_s or self._new_link.is_set():
            self._chores()
        fleet = self._fleet
        if fleet and not self._store.path:  # those on their way when a structure was given up are another's
            letters = [letter for letter in letters if letter.topic.split("/")[2] in self._mine]
        if fleet and (letters or fleet.due):
            with self._write() as db:
                outgoing = fleet.take(db, letters, time.monotonic())
            self._send(outgoing)

    def _chores(self) -> None:
        relinked = self._new_link.is_set()
        self._new_link.clear()
        self._served.refresh()
        mine = self._claims.balance(self._served.bundles)
        steady_s, problem = time.monotonic(), self.problem
        self._chores_due_s = steady_s + CHORES_S
        beating = relinked or problem != self._told or steady_s > self._beat_s + BEAT_S
        with self._write() as db:
            if self._fleet is None:
                db.workers.join(self.name)
                readdress(db, self._targets)
                keys, settings = [each.key for each in self._targets], self._settings
                self._fleet = Fleet(
                    self.name, keys, settings.retention_days, self._expires_s, settings.alerts
                )
            db.workers.beat(self.name, problem)
            self._fleet.serve(db, {name: self._served.bundles[name] for name in mine}, steady_s)
            bundles = {str(folder): problem for folder, problem in self._served.problems.items()}
            self._fleet.suffer(self._ailments.of(self._store.failure, self._unlinked, steady_s) | bundles)
            outgoing = self._fleet.chores(db, steady_s)
        if beating:
            self._beat_s, self._told = steady_s, problem
            outgoing.append(states.presence(self.name, db.now_s, problem))
        gained = set() if self._store.failure else mine - self._mine
        self._listen_to(mine)
        if relinked:
            self._fleet.due |= mine  # the broker may have lost their retained states
        self._send(outgoing)
        # An empty command makes a gateway send again at once whatever is unacknowledged.
        self._send(
            command(name, gateway, Command())
            for name in (mine if relinked else gained)
            for gateway in self._fleet.structures[name].tracks
        )

    @contextmanager
    def _write(self) -> Iterator[Session]:
        with self._claims.write() as db:
            if self._fleet and not db.workers.has(self.name):
                raise StoreError(REPLACED)
            yield db

    def _listen_to(self, mine: set[str]) -> None:
        if not self._store.path:
            self._link.unsubscribe(*(topics.up(name, "+", "+") for name in self._mine - mine))
            self._link.subscribe(*(topics.up(name, "+", "+") for name in mine - self._mine))
        self._mine = mine

    def _forget(self) -> None:
        """What is in memory may be ahead of the store, or behind it, and the locks may be lost."""
        self._fleet, self._beat_s = None, -math.inf
        self._claims.release()
        self._listen_to(set())

    def _send(self, messages: Iterable[Outgoing]) -> None:
        for message in messages:
            self._link.publish(*message)

    def _own(self) -> list[Bundle]:
        return [self._served.bundles[name] for name in sorted(self._mine)]

    def _is_well(self) -> bool:
        if self._told or self._store.failure or time.monotonic() > self._beat_s + 2 * BEAT_S:
            return False
        with suppress(StoreError), self._store.read() as db:
            return not db.notices.failing()
        return False


def _is_decision(letter: Letter) -> bool:
    return letter.topic.endswith("/decision")
