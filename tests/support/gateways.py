"""A tiny site for gateway tests, and the hub's end of the protocol in a test's hands."""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from lamella.workflows.edge import run_gateway
from shared.model.bundle import Bundle
from shared.protocol import topics
from shared.protocol.bulletins import BULLETINS, Receipt
from shared.protocol.link import Broker, Link
from shared.protocol.messages import Ack, Command, Delivery, RawWindow, Status, decode, encode
from shared.recordings import write_recording
from shared.signals.blocks import Block
from shared.site import Gateway, Sampling, Sensor, Site

KINDS = {"decision": Delivery, "status": Status, "window": RawWindow, **BULLETINS}
WINDOW = 256


def tiny_bundle(path, name="roof", gateway="g", rate_hz=20.0, window=WINDOW, level=3):
    """Uncommissioned, so that it takes no time to make. Each argument changes its version."""
    site = Site(
        name=name,
        sampling=Sampling(rate_hz=rate_hz, window_samples=window, wavelet="db4", level=level),
        sensors=(Sensor(name="a", kind="accelerometer", gateway=gateway, axes=("x", "z")),),
        gateways=(Gateway(name=gateway),),
    )
    return Bundle.write(path, site, "baseline", {}, None)


def noise(windows, seed=0):
    return np.random.default_rng(seed).normal(0, 2e-3, (int(windows * WINDOW), 2))


def record(path, samples, channels=("a.x", "a.z")):
    write_recording(path, [Block(channels, samples, 20.0, 0.0)], dict.fromkeys(channels, "m/s²"))
    return path


class Desk:
    """Hears one gateway through a real broker, and acknowledges while `acknowledging`."""

    def __init__(self, url, structure="roof", gateway="g"):
        self.heard, self.acknowledging = defaultdict(list), True
        self._names = structure, gateway
        self._link = Link(Broker(url=url), "desk", [topics.up(*self._names, "+")], self._hear)

    def __enter__(self):
        assert self._link.start().wait(30)
        return self

    def __exit__(self, *_):
        self._link.close()

    @property
    def stored(self):
        """The distinct deliveries, in the order in which they first came."""
        return list({(d.epoch, d.seq): d for d in list(self.heard["decision"])}.values())

    @property
    def status(self):
        return self.heard["status"][-1] if self.heard["status"] else Status(clock_s=0, model="none yet")

    def send(self, kind, payload):
        assert self._link.publish(topics.down(*self._names, kind), payload)

    def command(self, **orders):
        self.send("command", encode(Command(**orders)))

    def _hear(self, topic, payload):
        kind = topic.rpartition("/")[2]
        self.heard[kind].append(message := decode(KINDS[kind], payload))
        if kind == "decision" and self.acknowledging:
            self.send("ack", encode(Ack(epoch=message.epoch, ranges=[(message.seq, message.seq)])))
        elif kind in BULLETINS and self.acknowledging:
            self.send("receipt", encode(Receipt(tickets=[message.ticket])))


@contextmanager
def running(settings, *sources):
    """A gateway in a thread. Yields the future of its summary."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        summary = pool.submit(run_gateway, settings, sources, stop)
        try:
            yield summary
        finally:
            stop.set()
            summary.result(60)
