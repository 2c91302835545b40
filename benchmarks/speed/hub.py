"""Receiving, storing, fusing and acknowledging `field` decisions, against a subscriber that only counts."""

import threading
import time
from collections.abc import Sequence
from itertools import count
from statistics import median

import numpy as np
import psutil
from sqlalchemy import func, select

from benchmarks.figure import Figure, at_least, at_most, attempted
from benchmarks.hub_rig import SEED, HubRig, running
from benchmarks.postgres import postgresql
from deploy.processes import Child, python
from fusion_center.store import Store
from fusion_center.store.schema import assessments, structures
from lamella.workflows.trials import commissioned_example
from shared.model.bundle import Bundle
from shared.protocol.link import Broker, Link

STRUCTURES = 250
WINDOWS = 16  # of each gateway, in a burst
BURSTS = 3
LEAD_IN = 2  # bursts that are not timed: damage that is newer is searched for at every window
TARGET = 10_000


def burst(rig: HubRig, number: int, backlog: bool) -> list[bytes]:
    """In a backlog each gateway's decisions come together, newest first; else window by window."""
    senders = [(name, gateway) for name in rig.names for gateway in rig.bundle.manifest.gateways]
    seqs = range(number * WINDOWS, (number + 1) * WINDOWS)
    if backlog:
        order = [(*sender, seq) for sender in senders for seq in reversed(seqs)]
    else:
        order = [(*sender, seq) for seq in seqs for sender in senders]
    return [rig.decision(name, gateway, seq, seq * rig.window_s, replay=True) for name, gateway, seq in order]


def judged_s(rig: HubRig, store: Store, packets: Sequence[bytes]) -> tuple[float, float]:
    """Seconds by the clock, and of the hubs' processor time, until every window is judged and stored.

    For late windows that is after their Ack.
    """
    hubs, late = [psutil.Process(hub.pid) for hub in rig.hubs], select(func.count(structures.c.late_since_s))

    def spent_s() -> float:
        return float(sum(sum(hub.cpu_times()[:2]) for hub in hubs))

    began_s, before_s = time.perf_counter(), spent_s()
    rig.deliver(packets)
    while True:
        with store.read() as db:
            if not db.connection.scalar(late):
                return time.perf_counter() - began_s, spent_s() - before_s
        time.sleep(0.05)


def paces(rig: HubRig, setup: str, bursts: int) -> list[Figure]:
    figures, numbers = [], count()
    with Store(rig.store) as store:
        for _ in range(LEAD_IN):
            judged_s(rig, store, packets := burst(rig, next(numbers), backlog=True))
        for name, backlog in (("window by window", False), ("backlogs", True)):
            times_s = [judged_s(rig, store, burst(rig, next(numbers), backlog)) for _ in range(bursts)]
            by_clock, by_processor = len(packets) / np.median(times_s, axis=0)
            figures += [
                at_least(f"{setup}, {name}: decisions a second", by_clock, TARGET),
                Figure(f"{setup}, {name}: decisions a CPU second of the hub's", float(by_processor)),
            ]
        with store.read() as db:
            judged = db.connection.execute(select(func.count()).select_from(assessments)).scalar_one()
    mistakes = rig.mistakes() + abs(next(numbers) * WINDOWS * len(rig.names) - judged)
    return [*figures, at_most(f"{setup}: decisions lost, windows unjudged, and wrong states", mistakes, 0)]


def counting_s(rig: HubRig, packets: Sequence[bytes]) -> float:
    counted, data, times_s = threading.Semaphore(0), b"".join(packets), []
    with Link(Broker(url=rig.broker.url), "timer", ["counted"], lambda *_: counted.release()) as link:
        link.wait(30)
        with Child(python("benchmarks.hub_rig", rig.broker.port, len(packets))):
            counted.acquire(timeout=60)
            for _ in range(BURSTS):
                began_s = time.perf_counter()
                rig.sender.sendall(data)
                if not counted.acquire(timeout=60):
                    raise TimeoutError("the subscriber has not counted every message")
                times_s.append(time.perf_counter() - began_s)
    return median(times_s)


def on_sqlite(bundle: Bundle, bursts: int = BURSTS) -> list[Figure]:
    with running(bundle, STRUCTURES) as rig:
        figures, packets = paces(rig, "hub on SQLite", bursts), burst(rig, 0, backlog=True)
        rig.hubs[0].stop()
        return [
            Figure("bare paho subscriber: messages a second", len(packets) / counting_s(rig, packets)),
            *figures,
        ]


def on_postgresql(bundle: Bundle, bursts: int = BURSTS) -> list[Figure]:
    with postgresql(durable=True) as server, running(bundle, STRUCTURES, server.url("postgres"), 2) as rig:
        return paces(rig, "two workers on PostgreSQL", bursts)


def measure(bundle: Bundle | None = None) -> list[Figure]:
    model = bundle or commissioned_example("field", SEED)
    return [*on_sqlite(model), *attempted("two workers on PostgreSQL", lambda: on_postgresql(model))]
