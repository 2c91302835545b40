"""Hubs for tests: on a bench, with a real store and clocks that the test turns; or running, with a broker."""

import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from fusion_center.intake.inbox import Letter
from fusion_center.monitoring.fleet import Fleet
from fusion_center.settings import HubSettings
from fusion_center.store import Store
from lamella.workflows.hub import run_hub
from shared.model.bundle import Bundle
from shared.model.record import Commissioning
from shared.protocol import topics
from shared.protocol.decision import Decision
from shared.protocol.link import Broker, Link
from shared.protocol.messages import Ack, BadMessage, Delivery, Status, decode, encode
from shared.protocol.verdict import Assessment, GatewayFault
from shared.site import Gateway, Site
from tests.support.history import GATEWAYS, INTACT, WINDOW_S, damaged

NOVELTY = {"intact": 0.5, "changed": 2.0, "minor": 3.0, "moderate": 4.0, "severe": 5.0}


def bare_bundle(path, name="dome", gateways=GATEWAYS, content=b"", commissioned=True):
    """It has no models, so it serves a real monitor only if it is not commissioned."""
    site = Site(name=name, gateways=tuple(Gateway(name=gateway) for gateway in gateways))
    commissioning = Commissioning(windows=1) if commissioned else None
    return Bundle.write(path, site, "baseline", {"note.json": content}, commissioning)


class Echo:
    """Stands in for the monitor, and says what the newest window that it was given says. See NOVELTY."""

    MEMORY = 128

    def __init__(self, bundle):
        self.windows = {}

    def add(self, gateway, decision, time_s):
        if decision.scores:
            raise BadMessage("its scores do not fit the model")
        self.windows[time_s, gateway] = decision

    def assess(self, silent=()):
        newest = {gateway: self.windows[time_s, gateway] for time_s, gateway in sorted(self.windows)}
        heard = {gateway: decision for gateway, decision in newest.items() if gateway not in silent}
        worst = max((decision.novelty or 0 for decision in heard.values()), default=0)
        word = next((word for word, novelty in NOVELTY.items() if novelty == worst), "unknown")
        if word in ("minor", "moderate", "severe"):
            said = damaged(grade=word)
        elif word == "intact" and not silent:
            said = INTACT
        else:
            said = Assessment(time_s=0, state="changed" if word == "changed" else "unknown", unknown="all")
        faults = [GatewayFault(gateway=g, **dict(fault)) for g in heard for fault in heard[g].faults]
        time_s = max(self.windows, default=(0,))[0]
        return said.model_copy(update={"time_s": time_s, "sensor_faults": tuple(faults)})


class Bench:
    def __init__(self, location, bundle, **options):
        self.now_s, self.steady_s = 1.8e9, 0.0
        self.store = Store(location, create=True, clock=lambda: self.now_s)
        self.bundle, self.name, self.options = bundle, bundle.manifest.name, options
        self.seqs = Counter()
        self.restart()

    def restart(self):
        self.fleet = Fleet("hub", targets=["operator"], **self.options)
        with self.store.write() as db:
            db.workers.join("hub")
        return self.turn()

    def turn(self, letters=(), after_s=0.0):
        """One round of the hub's loop, after some time. Returns what it would publish."""
        self.now_s += after_s
        self.steady_s += after_s
        with self.store.write() as db:
            db.workers.beat("hub")
            self.fleet.serve(db, {self.name: self.bundle}, self.steady_s)
            return self.fleet.chores(db, self.steady_s) + self.fleet.take(db, letters, self.steady_s)

    def decision(self, gateway, says="intact", age_s=WINDOW_S, seq=None, epoch="e", replay=False, **fields):
        """By default, of the window that has just ended, from a gateway whose clock is right."""
        if seq is None:
            seq = self.seqs[gateway] = self.seqs[gateway] + 1
        usual = {
            "model": self.bundle.version,
            "time_s": self.now_s - (age_s or 0),
            "novelty": NOVELTY.get(says),
        }
        delivery = Delivery(
            epoch=epoch, seq=seq, decision=Decision(**usual | fields), age_s=age_s, replay=replay
        )
        return Letter(topics.up(self.name, gateway, "decision"), encode(delivery))

    def status(self, gateway, **fields):
        status = Status(**{"clock_s": self.now_s, "model": self.bundle.version} | fields)
        return Letter(topics.up(self.name, gateway, "status"), encode(status))

    def windows(self, count, says="intact", gateways=GATEWAYS, **fields):
        for _ in range(count):
            self.turn(after_s=WINDOW_S)
            self.turn([self.decision(gateway, says, **fields) for gateway in gateways])

    def read(self, question):
        with self.store.read() as db:
            return question(db)

    @property
    def state(self):
        return self.read(lambda db: db.structures.get(self.name))

    @property
    def alerts(self):
        """Oldest first."""
        return self.read(lambda db: db.alerts.page())[::-1]

    @property
    def stored(self):
        return self.read(lambda db: db.decisions.count())


def notices(bench):
    """The titles of those not yet read."""
    with bench.store.write() as db:
        due = db.notices.due("operator")
        for notice in due:
            db.notices.sent(notice)
    return [notice.title.removeprefix("Lamella: dome: ") for notice in due]


class Gateways:
    """Any number of gateways on one link. Like real ones, they send again until acknowledged."""

    def __init__(self, url):
        self.unacknowledged, self.retained = {}, {}
        wanted = [topics.down("+", "+", "ack"), topics.state("+"), f"{topics.HUB}/+"]
        self._link = Link(Broker(url=url), f"gateways-{id(self)}", wanted, self._hear)
        self._resent_s = 0.0

    def __enter__(self):
        assert self._link.start().wait(30)
        return self

    def __exit__(self, *_):
        self._link.close()

    def send(self, bundle, seq, decisions):
        """One window of a replay, from a decision for each gateway."""
        for gateway, decision in decisions.items():
            delivery = Delivery(epoch="e", seq=seq, decision=decision, age_s=0, replay=True)
            self.unacknowledged[bundle.manifest.name, gateway, seq] = encode(delivery)
        self._resent_s = 0.0

    def say(self, bundle, seq, says="intact"):
        decision = Decision(model=bundle.version, time_s=seq * WINDOW_S, novelty=NOVELTY[says])
        self.send(bundle, seq, dict.fromkeys(bundle.manifest.gateways, decision))

    def delivered(self):
        if time.monotonic() > self._resent_s + 0.3:
            self._resent_s = time.monotonic()
            for (structure, gateway, _), payload in self.unacknowledged.copy().items():
                self._link.publish(topics.up(structure, gateway, "decision"), payload)
        return not self.unacknowledged

    def _hear(self, topic, payload):
        if not topic.endswith("/ack"):
            self.retained[topic.removeprefix("lamella/")] = json.loads(payload)
            return
        for first, last in decode(Ack, payload).ranges:
            for seq in range(first, last + 1):
                self.unacknowledged.pop((*topic.split("/")[2:4], seq), None)


@contextmanager
def hub_thread(**settings):
    """A hub in this process, with no page."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(run_hub, HubSettings(web={"enabled": False}, **settings), stop)
        try:
            yield
        finally:
            stop.set()
            ended.result(60)
