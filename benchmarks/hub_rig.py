"""A real hub process behind Mosquitto, and simulated gateways that cost almost nothing to run.

`python -m benchmarks.hub_rig PORT BURST` is the peer: a paho subscriber that only counts.
"""

import json
import socket
import struct
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from deploy.broker import Mosquitto
from deploy.processes import LOOPBACK, Child, free_port, python
from fusion_center.store import Store
from lamella.workflows.offline import Offline
from shared.model.bundle import Bundle
from shared.protocol import topics
from shared.protocol.decision import Decision
from shared.protocol.link import Broker, Link
from shared.protocol.messages import Ack, Delivery, Status, decode, encode
from simulator.scenario import HEALTHY, Scenario
from simulator.simulation import Simulation

SEED = 1000
WINDOWS = 24  # distinct ones of each kind, which are sent round and round
DAMAGED_EVERY = 10  # one structure in so many
MEMBER = "105"


def decisions(bundle: Bundle, scenario: Scenario) -> dict[str, list[Decision]]:
    simulation, offline = Simulation(bundle.site, seed=SEED, weather_seed=1), Offline(bundle)
    simulation.scenario = scenario
    made: dict[str, list[Decision]] = {gateway: [] for gateway in bundle.manifest.gateways}
    for _ in range(WINDOWS):
        for gateway, blocks in simulation.step().items():
            made[gateway] += [decision for block in blocks for decision in offline.decide(gateway, block)]
    return made


def renamed(bundle: Bundle, folder: Path) -> Bundle:
    """The same model, for a structure that has the folder's name."""
    clone = Bundle(folder, bundle.manifest.model_copy(update={"name": folder.name})).make_current()
    (folder / "revisions").symlink_to(bundle.path.absolute() / "revisions")
    return clone


def packet(topic: str, payload: bytes) -> bytes:
    """An MQTT PUBLISH at QoS 0. Through paho, the sender would be as slow as the peer, and hold it back."""
    body = struct.pack(">H", len(topic)) + topic.encode() + payload
    length = [len(body) >> shift & 0x7F for shift in range(0, len(body).bit_length(), 7)]
    return bytes([0x30, *(digit | 0x80 for digit in length[:-1]), length[-1]]) + body


class HubRig:
    """Every structure has the same trained model under a name of its own."""

    def __init__(
        self,
        bundle: Bundle,
        structures: int,
        folder: Path,
        broker: Mosquitto,
        store: str | None,
        workers: int,
    ) -> None:
        self.bundle, self.broker, self.store = bundle, broker, store or str(folder / "hub.db")
        self.names = [f"s{number:04}" for number in range(structures)]
        self.damaged = set(self.names[::DAMAGED_EVERY])
        self.window_s = bundle.manifest.sampling.window_s
        self.acknowledged_s: dict[tuple[str, str, int], float] = {}  # by structure, gateway and seq
        self._made = [decisions(bundle, each) for each in (HEALTHY, Scenario(damage={MEMBER: 0.5}))]
        self._news = threading.Condition()
        for name in self.names:
            renamed(bundle, folder / "models" / name)
        self.sender = socket.create_connection((LOOPBACK, broker.port))
        self.sender.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sender.sendall(b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00")  # CONNECT, with no keep-alive
        options = "--model", folder / "models", "--store", self.store, "--broker", broker.url, "--port", 0
        self.hubs = [
            Child(python("lamella", "hub", *options), folder / f"hub{number}.log")
            for number in range(workers)
        ]

    def decision(self, name: str, gateway: str, seq: int, began_s: float, replay: bool = False) -> bytes:
        """A replayed one is current whenever it is sent. A live one must be sent at once."""
        age_s = 0 if replay else time.time() - began_s
        made = self._made[name in self.damaged][gateway]
        decision = made[seq % len(made)].model_copy(update={"time_s": began_s})
        delivery = Delivery(epoch="0123456789abcdef", seq=seq, decision=decision, age_s=age_s, replay=replay)
        return packet(topics.up(name, gateway, "decision"), encode(delivery))

    def status(self, name: str, gateway: str) -> bytes:
        status = Status(clock_s=time.time(), model=self.bundle.version)
        return packet(topics.up(name, gateway, "status"), encode(status))

    def deliver(self, packets: Sequence[bytes]) -> float:
        """The seconds until the hub has acknowledged all of these decisions."""
        data, wanted, began_s = (
            b"".join(packets),
            len(self.acknowledged_s) + len(packets),
            time.perf_counter(),
        )
        self.sender.sendall(data)
        self.wait_for(wanted)
        return time.perf_counter() - began_s

    def wait_for(self, acknowledged: int) -> None:
        with self._news:
            if not self._news.wait_for(lambda: len(self.acknowledged_s) >= acknowledged, 120):
                raise TimeoutError(
                    f"the hub has not acknowledged everything\n{self.hubs[0].output()[-2000:]}"
                )

    def hear(self, topic: str, payload: bytes) -> None:
        now_s, (name, gateway) = time.perf_counter(), topic.split("/")[2:4]
        with self._news:
            for first, last in decode(Ack, payload).ranges:
                self.acknowledged_s.update({(name, gateway, seq): now_s for seq in range(first, last + 1)})
            self._news.notify()

    def mistakes(self) -> int:
        """Decisions that are not in the store once, and structures whose stored state is wrong."""
        with Store(self.store) as store, store.read() as db:
            labels = {state.name: state.assessment.label for state in db.structures.all()}
            wrong = sum(
                labels[name] != (MEMBER if name in self.damaged else "healthy") for name in self.names
            )
            return wrong + abs(db.decisions.count() - len(self.acknowledged_s))


@contextmanager
def running(bundle: Bundle, structures: int, store: str | None = None, workers: int = 1) -> Iterator[HubRig]:
    """Once the workers have shared out and assessed every structure, which they do with nothing heard yet."""
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        settings = (
            f"listener {port} {LOOPBACK}\nallow_anonymous true\nset_tcp_nodelay true\nmax_queued_messages 0\n"
        )
        broker = stack.enter_context(Mosquitto(folder / "broker", port, settings))
        rig, owners = HubRig(bundle, structures, folder, broker, store, workers), dict[str, str]()
        stack.enter_context(rig.sender)
        stack.enter_context(
            Link(Broker(url=broker.url), "gateways", [topics.down("+", "+", "ack")], rig.hear)
        )

        def note(topic: str, state: bytes) -> None:
            owners[topic] = json.loads(state)["worker"]

        with Link(Broker(url=broker.url), "states", [topics.state("+")], note):
            for hub in rig.hubs:
                stack.enter_context(hub)
            even = [structures // workers] * workers
            while list(Counter(owners.copy().values()).values()) != even:
                for hub in rig.hubs:
                    if hub.wait(0.2) is not None:
                        raise ChildProcessError(hub.output())
        yield rig


def count(port: int, burst: int) -> None:
    """Says "counted" once subscribed, and again after every `burst` messages."""
    counted = 0

    def on_message(client: Client, *_: object) -> None:
        nonlocal counted
        counted += 1
        if counted % burst == 0:
            client.publish("counted")

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = on_message
    client.on_subscribe = lambda *_: client.publish("counted")  # type: ignore[assignment]
    client.connect(LOOPBACK, port)
    client.subscribe(topics.up("+", "+", "+"))
    client.loop_forever()


if __name__ == "__main__":
    count(*map(int, sys.argv[1:]))
