"""The whole gateway, as a process from source to broker: speed, memory, idle load and bytes sent."""

import json
import struct
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figure import Figure, at_least, at_most
from benchmarks.rig import DAY_S, SEED, DeliveryRig, field_bundle, resident_mb, rig, simulate, wait_for
from benchmarks.speed import feed
from benchmarks.speed.feed import PACKET_SAMPLES, RATE_HZ
from deploy.processes import Child
from edge_node.agent import LISTED_WINDOWS
from edge_node.sources.cpsens import HEADERS
from fusion_center.store.schema import events, mode_hours
from shared.model.bundle import Bundle
from shared.protocol import topics
from shared.protocol.link import Broker, Link
from shared.protocol.messages import HEARTBEAT_S, Status, encode
from simulator.scenario import Earthquake, Scenario
from simulator.simulation import Simulation

CHANNELS = 9
WORK = f"Gateway, {CHANNELS} channels at {RATE_HZ:g} Hz"
FILE_WINDOWS, COPIES = 5, 60
SENT_WINDOWS = 106  # six hours: some of a decision is sent only every three
IDLE_S = 20.0
MARGIN_S = 10.0  # beyond a window, for the resampling filter to settle
PING_BYTES, PUBLISH_BYTES = 2, 5  # MQTT's framing, beside the topic and the payload


def measure() -> list[Figure]:
    return figures_for(field_bundle())


def figures_for(bundle: Bundle) -> list[Figure]:
    name = next(name for name in bundle.manifest.gateways if len(bundle.site.channels(name)) == CHANNELS)
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        for work in (flat_out, live, hours_live, bytes_sent):
            with rig(Path(scratch, work.__name__), bundle) as system:
                system.start_hub()
                figures += work(system, name)
    return figures


def flat_out(system: DeliveryRig, name: str) -> list[Figure]:
    """By processor time, imports included, until the hub has acknowledged the last window."""
    recording = simulate(system.bundle, system.folder, FILE_WINDOWS, RATE_HZ)[name]
    gateway = system.gateway(name, {"kind": "replay", "files": [recording] * COPIES, "speed": 0})
    seconds, peak_mb, _ = _to_its_end(gateway)
    system.wait_for_count(FILE_WINDOWS * COPIES, 0, [gateway])
    played_s = FILE_WINDOWS * COPIES * system.bundle.manifest.sampling.window_s
    return [
        at_least(f"{WORK}: times real time on one core", played_s / seconds, 1000),
        Figure(f"{WORK} replayed: peak resident memory, MB", peak_mb),
    ]


def live(system: DeliveryRig, name: str) -> list[Figure]:
    """Waiting for samples, and then taking a whole window of them in real time over MQTT."""
    gateway = system.gateway(name, system.live_source(name))
    gateway.start()
    wait_for(lambda: system.proxy.bytes_up, 60, gateway)
    time.sleep(1)
    process = psutil.Process(gateway.pid)
    idle, idle_mb = process.cpu_percent(IDLE_S), resident_mb(gateway)
    metadata = json.dumps({"Analysis chain": [{"Sampling": RATE_HZ}], "Data": {"Type": "float"}}).encode()
    rng, channels = np.random.default_rng(0), system.bundle.site.channels(name)
    level, window_s = system.bundle.site.ambient.shaking_m_s2, system.bundle.manifest.sampling.window_s
    with Link(Broker(url=system.broker.url), "sensors") as sensors:
        sensors.wait(30)
        for channel in channels:
            sensors.publish(f"cpsens/{channel}/metadata", metadata)
        start_s = time.monotonic()
        for counter in range(0, int((window_s + MARGIN_S) * RATE_HZ), PACKET_SAMPLES):
            time.sleep(max(0.0, start_s + counter / RATE_HZ - time.monotonic()))
            for channel in channels:
                samples = rng.normal(0, level, PACKET_SAMPLES).astype("<f4").tobytes()
                sensors.publish(
                    f"cpsens/{channel}/data", struct.pack(f"<{HEADERS[28]}", 28, 2, 0, 0, counter) + samples
                )
    busy = process.cpu_percent()
    system.wait_for_count(1, 30, [gateway])
    return [
        at_most("Gateway, idle: percent of a core", idle, 1),
        Figure("Gateway, idle: resident memory, MB", idle_mb),
        Figure(f"{WORK} live, in packets of {PACKET_SAMPLES}: percent of a core", busy),
        at_most(f"{WORK} live: peak resident memory over a window, MB", _memory_mb(gateway, "VmHWM"), 110),
    ]


def hours_live(system: DeliveryRig, name: str) -> list[Figure]:
    """Long enough to fill every buffer: an hour's modes, an earthquake, and the modes after it."""
    site, packets = system.bundle.site, system.folder / "packets"
    simulation = Simulation(site, seed=SEED, weather_seed=1, rate_hz=RATE_HZ)
    calm = [simulation.step()[name][0] for _ in range(FILE_WINDOWS)]
    simulation.scenario = Scenario(earthquake=Earthquake(0.05, (FILE_WINDOWS + 0.5) * site.sampling.window_s))
    with packets.open("wb") as file:
        for block in [*calm * 7, simulation.step()[name][0], *calm * 2]:
            columns = [block.channels.index(channel) for channel in site.channels(name)]
            file.write(block.samples[:, columns].astype(np.float32).tobytes())
    gateway = system.gateway(name, system.live_source(name), program=(feed.__name__, packets))
    _, peak_mb, own_mb = _to_its_end(gateway)
    system.wait_for_rows(events, mode_hours)
    return [
        at_most(f"{WORK} live: peak resident memory over hours, with modes and an event, MB", peak_mb, 110),
        Figure(f"{WORK} live: of that, not the libraries' mapped files, MB", own_mb),
    ]


def bytes_sent(system: DeliveryRig, _: str) -> list[Figure]:
    """Decisions are counted on the wire. Heartbeats go by the clock, so a day of the longest is added."""
    site, version = system.bundle.site, system.bundle.version
    for name, recording in simulate(system.bundle, system.folder, SENT_WINDOWS).items():
        gateway = system.gateway(name, {"kind": "replay", "files": [recording], "speed": 0})
        gateway.start()
        gateway.wait(600)
    gateways = system.bundle.manifest.gateways
    system.wait_for_count(SENT_WINDOWS * len(gateways), 0)
    sent = system.proxy.bytes_up / SENT_WINDOWS * DAY_S / site.sampling.window_s
    now_s = time.time()
    status = Status(
        clock_s=now_s, model=version, saved_windows=(now_s,) * LISTED_WINDOWS, certificate_expires_s=now_s
    )
    for name in gateways:
        beat = PUBLISH_BYTES + len(topics.up(site.name, name, "status")) + len(encode(status))
        sent += DAY_S * (beat / HEARTBEAT_S + PING_BYTES / Broker().keepalive_s)
    raw = sum(len(site.channels(name)) for name in gateways) * 4 * site.sampling.rate_hz * DAY_S
    return [
        at_least("Bytes sent: times fewer than the samples as float32", raw / sent, 100),
        Figure("Bytes sent by a gateway a day, MB", sent / len(gateways) / 1e6),
    ]


def _to_its_end(gateway: Child) -> tuple[float, float, float]:
    """Runs it on one core. Returns its processor time, its peak MB, and its peak without mapped files."""
    seconds, peak_mb, own_mb = 0.0, 0.0, 0.0
    gateway.start()
    process = psutil.Process(gateway.pid)
    process.cpu_affinity(process.cpu_affinity()[-1:])
    while gateway.wait(0.05) is None:
        peak_mb = max(peak_mb, _memory_mb(gateway, "VmHWM"))
        own_mb = max(own_mb, _memory_mb(gateway, "RssAnon"))
        with suppress(psutil.NoSuchProcess):
            seconds = sum(process.cpu_times()[:2])
    return seconds, peak_mb, own_mb


def _memory_mb(child: Child, field: str) -> float:
    """A line of the kernel's account. A process that has ended has none."""
    lines = Path(f"/proc/{child.pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(field))
