"""Receiving, storing, fusing and acknowledging `field` decisions, against a subscriber that only counts."""

import threading
import time
from collections.abc import Sequence
from statistics import median

import psutil
from sqlalchemy import func, select

from benchmarks.figure import Figure, at_least, at_most
from benchmarks.hub_rig import SEED, HubRig, running
from deploy.processes import Child, python
from fusion_center.store import Store
from fusion_center.store.schema import structures
from lamella.workflows.trials import commissioned_example
from shared.model.bundle import Bundle
from shared.protocol.link import Broker, Link

STRUCTURES = 40
WINDOWS = 16  # of each gateway, in a burst
BURSTS = 3


def burst(rig: HubRig, number: int, backlog: bool) -> list[bytes]:
    """In a backlog each gateway's decisions come together, newest first; else window by window."""
    senders = [(name, gateway) for name in rig.names for gateway in rig.bundle.manifest.gateways]
    seqs = range(number * WINDOWS, (number + 1) * WINDOWS)
    if backlog:
        order = [(*sender, seq) for sender in senders for seq in reversed(seqs)]
    else:
        order = [(*sender, seq) for seq in seqs for sender in senders]
    return [rig.decision(name, gateway, seq, seq * rig.window_s, replay=True) for name, gateway, seq in order]


def judged_s(rig: HubRig, packets: Sequence[bytes]) -> float:
    """The hub's processor seconds until every window is judged, which for late ones is after their Ack."""
    hub, late = psutil.Process(rig.hub.pid), select(func.count(structures.c.late_since_s))
    began_s = sum(hub.cpu_times()[:2])
    rig.deliver(packets)
    with Store(rig.folder / "hub.db") as store:
        while True:
            with store.read() as db:
                if not db.connection.scalar(late):
                    return float(sum(hub.cpu_times()[:2]) - began_s)
            time.sleep(0.1)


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


def measure(bundle: Bundle | None = None) -> list[Figure]:
    with running(bundle or commissioned_example("field", SEED), STRUCTURES) as rig:
        packets = burst(rig, 0, backlog=True)
        judged_s(rig, packets)
        backlog_s, graded_s = (
            median(judged_s(rig, burst(rig, first + n, backlog)) for n in range(BURSTS))
            for first, backlog in ((1, True), (1 + BURSTS, False))
        )
        mistakes = rig.mistakes()
        rig.hub.stop()
        peer_s = counting_s(rig, packets)
    return [
        Figure("bare paho subscriber: messages a second", len(packets) / peer_s),
        at_least("hub, judging backlogs: decisions a CPU second", len(packets) / backlog_s, 10_000),
        at_least("hub, judging window by window: decisions a CPU second", len(packets) / graded_s, 10_000),
        at_most("hub: decisions lost or doubled, and structures graded wrongly", mistakes, 0),
    ]
