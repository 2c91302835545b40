"""Writes `files/` with the code of release 0.1.0 (commit fd4428f), and runs with no other.

    git worktree add ../released fd4428f
    PYTHONPATH=../released python tests/released/make.py

The files stand for what users have stored, so never make them again to mend a test: migrate them on opening.
"""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from edge_node.conditioning import Conditioner
from edge_node.outbox import Outbox
from edge_node.pipeline import Pipeline
from fastapi.testclient import TestClient
from fusion_center.inbox import Letter
from recordings import DAMAGE, FILES, RATE_HZ, WINDOW, building, saved, tower
from shared.messages import Ack, Command, Delivery, RawWindow, Status, encode
from shared.settings_files import read_settings
from simulator.response import response
from simulator.structure import gauge_row

import lamella
from edge_node import clock
from fusion_center.store import Store
from fusion_center.web.app import create_app
from fusion_center.web.settings import WebSettings
from shared import topics
from shared.signals import Block
from shared.site_files import write_site
from simulator.simulation import Simulation
from tests.support import structures
from tests.support.hub import Bench

START_S, WINDOW_S = 1.75e9, WINDOW / RATE_HZ
NOTE = 'Bolts at C2 are loose; "propped" until Zoë inspects.\n=2 days'
MODELS = FILES / "models"

GATEWAY = """\
version = 1
name = "ga"
model = "models/frame"
state = "state"

[broker]
url = "mqtts://hub.example:8883"
ca = "ca.pem"
cert = "ga.pem"
key = "ga.key"
keepalive_s = 45

[[sources]]
kind = "iio"
device = "adxl355"
rate_hz = 125
channels.accel_x = "atA1.x"
channels.accel_y = {name = "atA1.y", scale = -1}

[[sources]]
kind = "adxl355"
range_g = 4
[[sources.chips]]
device = "/dev/spidev0.1"
channels = {x = "atA2.x", y = "atA2.y"}

[[sources]]
kind = "shake"
sender = "192.0.2.10"
channels.ENE = {name = "atA3.x", scale = 2.6e-6}

[[sources]]
kind = "cpsens"
channels."cpsens/DAQ/MODULE/1/acc/raw" = "atA3.y"

[[sources]]
kind = "mqtt-gauges"
field = "reading"
channels."tower/strain" = {name = "strain", unit = "microstrain"}

[[sources]]
kind = "iio-gauges"
device = "tmp117"
every_s = 10
channels.temp = "tga"

[[sources]]
kind = "replay"
files = ["monday.csv"]
speed = 0

[budgets]
outbox_days = 20
recent_windows = 8
evidence_mb = 50
"""
HUB = """\
version = 1
models = ["models/frame"]
store = "hub.db"
notices = ["mailtos://user:secret@smtp.example.com?to=operator@example.com"]
heartbeat_url = "https://heartbeat.example/tower"
worker = "hub"
retention_days = 3650

[broker]
url = "mqtts://127.0.0.1:8884"
ca = "ca.pem"
cert = "hub.pem"
key = "hub.key"

[web]
host = "127.0.0.1"
port = 8443

[web.users]
operator = "not a real password"
"""


def main():
    shutil.rmtree(FILES, ignore_errors=True)
    site = structures.tower()
    write_site(site, FILES / "sites" / "tower")
    for example in ("footbridge", "sensors-only"):
        shutil.copytree(Path(lamella.__file__).parent / "examples" / example, FILES / "sites" / example)
    write_modes(site)
    with tempfile.TemporaryDirectory() as scratch:
        write_models(site, Path(scratch))
    bundle = lamella.Bundle.open(MODELS / "frame")
    (FILES / "gateway.toml").write_text(GATEWAY)
    (FILES / "hub.toml").write_text(HUB)
    expected = {
        "sites": {site.name: dump(lamella.read_site(site)) for site in sorted((FILES / "sites").iterdir())},
        "gateway.toml": dump(read_settings(lamella.GatewaySettings, FILES / "gateway.toml")),
        "hub.toml": dump(read_settings(lamella.HubSettings, FILES / "hub.toml")),
        "api": write_store(bundle),
    }
    del expected["hub.toml"]["web"]["users"]  # a dump hides the password, so a test logs in with it
    write_outbox_and_messages(bundle)
    (FILES / "expected.json").write_text(json.dumps(expected, separators=(",", ":")))


def dump(read):
    """What was given in a file, with its paths relative."""
    return json.loads(read.model_dump_json(exclude_unset=True).replace(f"{FILES}/", ""))


def write_modes(site):
    """The tower as it was built, 3% off its drawing."""
    built = Simulation(site, seed=structures.SEED).built
    gauges = np.array([gauge_row(built.frame, gauge) for gauge in site.sensors[-2:]])
    arrays = {"channels": [channel for gateway in site.gateways for channel in site.channels(gateway.name)]}
    for state, damage in DAMAGE.items():
        structure = lamella.Scenario(damage).applied(built)
        parts = vars(response(structure, RATE_HZ / 2))
        parts |= {"sag": gauges @ structure.sag_m, "swell": gauges @ structure.swell_m}
        arrays |= {f"{state}.{name}": values for name, values in parts.items()}
    np.savez_compressed(FILES / "tower.npz", **arrays)


def write_models(site, scratch):
    day = saved(scratch / "day", tower("healthy", 844, seed=1))
    bare = site.model_copy(update=dict.fromkeys(("joints", "members", "sections", "supports", "masses"), ()))
    lamella.train_site(site, MODELS / "uncommissioned")
    shutil.copytree(MODELS / "uncommissioned", MODELS / "frame")
    lamella.train_site(bare, MODELS / "sensors-only")
    for name in ("frame", "sensors-only"):
        lamella.commission(MODELS / name, [day])

    rows = ["file,label"]
    for seed, (label, storey) in enumerate({"healthy": None, "ground storey": 1, "fourth storey": 4}.items()):
        rows.append(f"{saved(scratch / label, building(3600, seed, storey))},{label}")
    for name, listed in {"healthy": rows[:2], "labelled": rows}.items():
        (scratch / "list.csv").write_text("\n".join(listed))
        lamella.train_recordings(scratch / "list.csv", MODELS / name, lamella.ReadOptions(50))


def decided(bundle, gateway, record, start_s, sampling=False):
    site = bundle.site
    names = (*site.channels(gateway), *(gauge.name for gauge in site.gauges(gateway)))
    block = Block(names, np.column_stack([record[name] for name in names]).astype(float), RATE_HZ, start_s)
    conditioner, pipeline = Conditioner(site, gateway), Pipeline(bundle, gateway)
    return [pipeline.decide(window, sampling) for window in (*conditioner.push(block), *conditioner.flush())]


def write_store(bundle):
    """A healthy spell with a dead channel in it, and then damage. Returns all that the API then answers."""
    record = np.concatenate([tower("healthy", 16, 2), tower("brace", 12, 3, start_s=16 * WINDOW_S)])
    record["atB1.x"][4 * WINDOW : 9 * WINDOW] = 0
    gateways = bundle.manifest.gateways
    made = [decided(bundle, gateway, record, START_S) for gateway in gateways]

    bench = Bench.__new__(Bench)  # its own start would be at another date
    bench.now_s, bench.steady_s, bench.bundle, bench.name, bench.options = START_S, 0.0, bundle, "tower", {}
    bench.store = Store(FILES / "hub.db", True, lambda: bench.now_s)
    bench.restart()
    for seq, decisions in enumerate(zip(*made, strict=True)):
        bench.turn(after_s=WINDOW_S)
        deliveries = [Delivery(epoch="first", seq=seq, decision=each, age_s=WINDOW_S) for each in decisions]
        letters = [
            Letter(topics.up("tower", gateway, "decision"), encode(delivery))
            for gateway, delivery in zip(gateways, deliveries, strict=True)
        ]
        bench.turn([*letters, *(bench.status(gateway, saved_windows=(START_S,)) for gateway in gateways)])
    with bench.store.write() as db:
        (damage,) = (alert for alert in db.alerts.page() if alert.kind == "damage")
        db.alerts.acknowledge(damage.id, NOTE, "operator")
        db.windows.ask("tower", "ga", START_S)
    bench.turn(
        [
            Letter(topics.up("tower", "ga", "window"), encode(raw_window(bundle))),
            Letter(topics.up("tower", "gc", "decision"), b"garbled"),
        ]
    )

    paths = [
        "/api/structures/tower/history",
        "/api/alerts",
        *(f"/api/alerts/{alert.id}" for alert in bench.alerts),
        *(f"/api/structures/tower/gateways/{gateway}/decisions" for gateway in gateways),
    ]
    client = TestClient(create_app(bench.store, WebSettings()), base_url="http://127.0.0.1")
    answers = {path: client.get(path).raise_for_status().json() for path in paths}
    bench.store.close()
    with closing(sqlite3.connect(FILES / "hub.db", isolation_level=None)) as db:
        for table in ("structures", "baselines"):  # where a hub in the field keeps it
            db.execute(f"UPDATE {table} SET bundle_path = '/var/lib/lamella/models/tower'")
        db.execute("VACUUM")
    return answers


def raw_window(bundle):
    channels, record = bundle.site.channels("ga"), tower("healthy", 1, seed=2)[:64]
    samples = np.array([record[name] for name in channels], "<f4").tobytes()
    return RawWindow(time_s=START_S, rate_hz=RATE_HZ, channels=channels, samples=samples)


def write_outbox_and_messages(bundle):
    """Two runs of gateway `ga` after the store ends. The hub acknowledged a part of the first."""
    clock.BOOT = "an-old-boot"
    folder, start_s = FILES / "state" / "tower" / "ga" / "outbox", START_S + 28 * WINDOW_S
    record = tower("brace", 8, seed=4, start_s=28 * WINDOW_S)
    record["atA3.y"][5 * WINDOW : 6 * WINDOW] = 0
    decisions = decided(bundle, "ga", record, start_s)
    decisions[-1] = decided(bundle, "ga", record, start_s, sampling=True)[-1]
    for run in (decisions[:5], decisions[5:]):
        outbox = Outbox(folder, 1000)
        for decision in run:
            outbox.add(decision, WINDOW_S)
        if len(run) == 5:
            outbox.acknowledge(outbox.epoch, [(0, 0), (2, 2)])
            outbox.flush()
    (folder / "reserve").unlink()  # 4 MiB of zeros, which a gateway makes again

    waiting = [outbox.delivery(key).model_copy(update={"age_s": None}) for key in outbox.newest_first()]
    messages = {f"Delivery-waiting-{index}": delivery for index, delivery in enumerate(waiting)}
    messages |= {
        "Delivery-replay": Delivery(epoch="digest", seq=7, decision=decisions[0], age_s=0.5, replay=True),
        "Ack": Ack(epoch="first", ranges=((0, 3), (7, 7))),
        "Status": Status(
            clock_s=start_s,
            model=bundle.version,
            backlog=6,
            dropped=2,
            commissioning=True,
            problems=("the disk is full",),
            refused_model="0123456789ab",
            saved_windows=(START_S,),
            certificate_expires_s=2e9,
        ),
        "Command-empty": Command(),
        "Command-window": Command(commissioning=True, send_window=START_S),
        "Command-bundle": Command(bundle=bundle.pack("gb"), model=bundle.version),
        "RawWindow": raw_window(bundle),
    }
    (FILES / "messages").mkdir()
    for name, message in messages.items():
        (FILES / "messages" / f"{name}.msgpack").write_bytes(encode(message))


if __name__ == "__main__":
    main()
