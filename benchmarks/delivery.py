"""Nothing lost and nothing counted twice, with real processes, real kills and a link that really breaks."""

import math
import random
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from benchmarks.figure import Figure, at_least, at_most
from benchmarks.rig import DAY_S, DeliveryRig, field_bundle, resident_mb, rig, simulate, wait_for
from deploy.broker import find_mosquitto
from deploy.processes import Child
from edge_node.delivery.outbox import SEGMENT_DECISIONS, SUFFIX, Outbox
from edge_node.scoring.pipeline import Pipeline
from edge_node.sources.folder import END
from edge_node.windowing.conditioning import Conditioner
from shared.recordings import open_recording

DECISIONS, FAULTS = 10_000, 50
FILE_WINDOWS = 125
AT_ONCE = 3  # faults that overlap
GROWTH_MB = 2.0  # what counts as flat

Fault = tuple[Callable[[], object], Callable[[], object]]  # strike, and mend


@dataclass(frozen=True)
class DeliveryResult:
    decisions: int
    faults: int
    lost: int
    twice: int


def measure() -> list[Figure]:
    bundle, figures = field_bundle(), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        recordings = simulate(bundle, folder, FILE_WINDOWS)
        rounds = math.ceil(DECISIONS / FILE_WINDOWS / len(recordings))
        for name, embedded in (("Mosquitto", False), ("embedded broker", True)):
            if not embedded and not find_mosquitto():
                figures.append(Figure("Mosquitto: not installed, so not measured", 0, "installed", False))
                continue
            with rig(folder / name, bundle, embedded) as system:
                outcome = ordeal(system, recordings, FILE_WINDOWS, rounds, seed=embedded)
            figures += [
                at_least(f"{name}: decisions", outcome.decisions, DECISIONS),
                at_least(f"{name}: overlapping kills and link cuts", outcome.faults, FAULTS),
                at_most(f"{name}: decisions lost", outcome.lost, 0),
                at_most(f"{name}: decisions counted twice", outcome.twice, 0),
            ]
            with rig(folder / f"{name} backlog", bundle, embedded) as system:
                seconds = drain(system, recordings, days=7)
            figures.append(at_most(f"{name}: a week's backlog of every gateway drained, s", seconds, 60))
        with rig(folder / "month", bundle) as system:
            figures += month(system, recordings)
    return figures


def ordeal(
    system: DeliveryRig, recordings: Mapping[str, Path], file_windows: int, rounds: int, seed: int
) -> DeliveryResult:
    """In each round the gateways get more to play, and faults strike together as it starts to arrive."""
    rng, proxy = random.Random(seed), system.proxy
    feeds = {name: system.folder / f"{name}-feed" for name in recordings}
    gateways = []
    for name, feed in feeds.items():
        feed.mkdir()
        gateways.append(system.gateway(name, {"kind": "replay", "folder": feed, "speed": 0}, keepalive_s=2))

    def kill(child: Child) -> Fault:
        return child.kill, child.start

    kinds: list[list[Fault]] = [
        [kill(system.hub)],
        [kill(system.broker)],
        [kill(gateway) for gateway in gateways],
        [(proxy.cut, proxy.mend), (proxy.silence, lambda: None)],
    ]
    for child in (system.hub, *gateways):
        child.start()
    for number in range(rounds):
        for name, feed in feeds.items():
            (feed / f"{number:04}.npy").hardlink_to(recordings[name])
        system.wait_for_files(number + 1, 180, gateways)
        faults = [rng.choice(kind) for kind in rng.sample(kinds, AT_ONCE)]
        for step in (0, 1):
            for fault in rng.sample(faults, AT_ONCE):
                fault[step]()
                time.sleep(rng.uniform(0, 0.2))
    for feed in feeds.values():
        (feed / END).touch()
    wait_for(lambda: all(gateway.returncode == 0 for gateway in gateways), 180, system.hub, *gateways)
    made = {(name, window) for name in recordings for window in range(rounds * file_windows)}
    windows = system.windows()
    lost = len(made.difference(windows))
    return DeliveryResult(len(made), rounds * AT_ONCE, lost, twice=len(windows) - (len(made) - lost))


def drain(system: DeliveryRig, recordings: Mapping[str, Path], days: float) -> float:
    """Seconds from starting gateways whose outboxes hold this many days until the hub has stored it all."""
    bundle, site = system.bundle, system.bundle.site
    window_s = site.sampling.window_s
    count, now_s = math.ceil(days * DAY_S / window_s), time.time()
    for name, path in recordings.items():
        conditioner, pipeline = Conditioner(site, name), Pipeline(bundle, name)
        made = [
            pipeline.decide(w) for block in open_recording(path).blocks() for w in conditioner.push(block)
        ]
        outbox = Outbox(system.folder / "state" / site.name / name / "outbox", count)
        for number in range(count):
            began_s = now_s - (count - number) * window_s
            outbox.add(made[number % len(made)].model_copy(update={"time_s": began_s}), time.time() - began_s)
    gateways = [system.gateway(name, system.live_source(name)) for name in recordings]
    system.start_hub()
    start_s = time.perf_counter()
    for gateway in gateways:
        gateway.start()
    system.wait_for_count(count * len(gateways), 600, gateways)
    return time.perf_counter() - start_s


def month(system: DeliveryRig, recordings: Mapping[str, Path], days: int = 30) -> list[Figure]:
    """The gateway with the most channels plays this many days, with the hub away for ten of them."""
    site = system.bundle.site
    name = max(recordings, key=lambda name: len(site.channels(name)))
    a_day = DAY_S / site.sampling.window_s
    files = math.ceil(days * a_day / FILE_WINDOWS)
    (feed := system.folder / "feed").mkdir()
    gateway = system.gateway(name, {"kind": "replay", "folder": feed, "speed": 0})
    system.start_hub()
    gateway.start()
    process, resident = psutil.Process(gateway.pid), []
    away = range(files // 3, 2 * files // 3)
    for number in range(files):
        (feed / f"{number:04}.npy").hardlink_to(recordings[name])
        if number == away.start:
            system.hub.kill()
        if number == away[-1]:
            segments = len(away) * FILE_WINDOWS // SEGMENT_DECISIONS
            wait_for(lambda: len(list(system.folder.rglob(f"*{SUFFIX}"))) >= segments, 600, gateway)  # noqa: B023
            with_backlog = resident_mb(gateway)
        if number not in away:
            system.hub.start()
            system.wait_for_count((number + 1) * FILE_WINDOWS, 600, [gateway])
            resident.append(resident_mb(gateway))
    written = process.io_counters().write_bytes / (files * FILE_WINDOWS) * a_day
    early, late = median(resident[3:13]), median(resident[-10:])
    return [
        Figure("Gateway memory in its first days, MB", early),
        Figure("Gateway memory with ten days of backlog, MB", with_backlog),
        at_most(f"Gateway memory's growth over {days} simulated days, MB", late - early, GROWTH_MB),
        Figure("Gateway writes to disk a day, without the file system's own journal, MB", written / 1e6),
    ]
