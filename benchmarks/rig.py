"""The real system as the gateway's benchmarks run it: broker, hub and gateways, each a process."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil
from sqlalchemy import Executable, Table, create_engine, func, select, true

from benchmarks.proxy import Proxy
from deploy.broker import BrokerProcess, EmbeddedBroker, Mosquitto, find_mosquitto
from deploy.processes import Child, free_port, python
from fusion_center.store import Store
from fusion_center.store.schema import decisions
from lamella.workflows.trials import commissioned_example
from shared.model.bundle import Bundle
from shared.recordings import write_recording
from simulator.simulation import Simulation

SEED = 7
DAY_S = 86_400
Fields = dict[str, object]


def field_bundle() -> Bundle:
    return commissioned_example("field", SEED)


def simulate(bundle: Bundle, folder: Path, windows: int, rate_hz: float | None = None) -> dict[str, Path]:
    """An undated recording for each gateway, so that copies of it follow one another."""
    simulation = Simulation(bundle.site, seed=SEED, weather_seed=1, rate_hz=rate_hz)
    steps = [simulation.step() for _ in range(windows)]
    paths = {name: folder / f"{name}.npy" for name in bundle.manifest.gateways}
    for name, path in paths.items():
        write_recording(path, (block for step in steps for block in step[name]), {})
    return paths


def wait_for(condition: Callable[[], object], timeout_s: float, *children: Child) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline or any(child.returncode for child in children):
            raise RuntimeError("the system has stalled\n" + "\n".join(c.output()[-1500:] for c in children))
        time.sleep(0.1)


def resident_mb(child: Child) -> float:
    return float(psutil.Process(child.pid).memory_info().rss / 1e6)


class DeliveryRig:
    """Gateways reach the broker through `proxy`."""

    def __init__(self, folder: Path, bundle: Bundle, broker: BrokerProcess, proxy: Proxy) -> None:
        self.folder, self.bundle, self.broker, self.proxy = folder, bundle, broker, proxy
        store = folder / "hub.db"
        with Store(store, create=True):
            self._engine = create_engine(f"sqlite:///{store}")
        options = "--model", bundle.path, "--store", store, "--broker", broker.url, "--port", free_port()
        self.hub = Child(python("lamella", "hub", *options), folder / "hub.log")
        self.children: list[Child] = [self.hub]

    def gateway(
        self, name: str, source: Fields, keepalive_s: int = 30, program: Sequence[object] = ("lamella",)
    ) -> Child:
        """Not yet started."""
        tables: dict[str, Fields] = {
            "": {"name": name, "model": self.bundle.path, "state": self.folder / "state"},
            "[broker]": {"url": self.proxy.url, "keepalive_s": keepalive_s},
            "[[sources]]": source,
        }
        lines = (
            "\n".join(
                [table, *(f"{key} = {json.dumps(value, default=str)}" for key, value in fields.items())]
            )
            for table, fields in tables.items()
        )
        (config := self.folder / f"{name}.toml").write_text("\n".join(lines))
        self.children.append(Child(python(*program, "edge", "--config", config), self.folder / f"{name}.log"))
        return self.children[-1]

    def live_source(self, name: str) -> Fields:
        """Takes each accelerometer channel's samples from the topic `cpsens/CHANNEL`, if any are sent."""
        channels = {f'channels."cpsens/{channel}"': channel for channel in self.bundle.site.channels(name)}
        return {"kind": "cpsens", "broker.url": self.broker.url, **channels}

    def start_hub(self) -> None:
        self.hub.start()
        wait_for(lambda: "connected" in self.hub.output(), 120, self.hub)

    def wait_for_count(self, count: int, timeout_s: float, watching: Sequence[Child] = ()) -> None:
        query = select(func.count() >= count).select_from(decisions)
        wait_for(lambda: self._ask(query), timeout_s, self.hub, *watching)

    def wait_for_files(self, count: int, timeout_s: float, watching: Sequence[Child] = ()) -> None:
        """Until some gateway has begun so many files, each an epoch, whatever has been lost on the way."""
        begun = func.count(decisions.c.epoch.distinct()) >= count
        query = select(true()).select_from(decisions).group_by(decisions.c.gateway).having(begun)
        wait_for(lambda: self._ask(query), timeout_s, self.hub, *watching)

    def wait_for_rows(self, *tables: Table) -> None:
        wait_for(lambda: all(self._ask(select(true()).select_from(each)) for each in tables), 30, self.hub)

    def _ask(self, query: Executable) -> object:
        with self._engine.connect() as connection:
            return connection.scalar(query)

    def windows(self) -> list[tuple[str, int]]:
        """The gateway and window number of each stored decision, from its time and not from its identity."""
        window_s = self.bundle.manifest.sampling.window_s
        with self._engine.connect() as connection:
            rows = connection.execute(select(decisions.c.gateway, decisions.c.decision))
            return [(gateway, round(decision.time_s / window_s)) for gateway, decision in rows]

    def close(self) -> None:
        for child in self.children:
            child.kill()
        self._engine.dispose()


@contextmanager
def rig(folder: Path, bundle: Bundle, embedded: bool | None = None) -> Iterator[DeliveryRig]:
    """On the embedded broker, on Mosquitto, or by default on Mosquitto if it is installed."""
    folder.mkdir(parents=True)
    embedded = not find_mosquitto() if embedded is None else embedded
    broker = EmbeddedBroker(log=folder / "broker.log") if embedded else Mosquitto(folder)
    with broker, Proxy(broker.port) as proxy:
        system = DeliveryRig(folder, bundle, broker, proxy)
        try:
            yield system
        finally:
            system.close()
