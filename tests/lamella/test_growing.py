"""A running hub, a real broker and three gateways: the baseline grows, is backed up, and is undone."""

import shutil
import time
from contextlib import ExitStack

import pytest

from deploy.processes import Child, python
from edge_node.settings import GatewaySettings
from edge_node.sources import Source
from fusion_center.store import Store
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.units import DAY_S
from simulator.scenario import FIELD, Scenario
from simulator.simulation import Simulation
from tests.support.commands import lamella, lamella_json
from tests.support.gateways import running
from tests.support.seasons import START_S
from tests.support.structures import SEED
from tests.support.waiting import until

WINDOWS = 6  # at the end of each hour that is played


class Played(Source):
    replay = True

    def __init__(self):
        self.blocks = []

    def read(self, wait_s=0.2):
        if not self.blocks:
            time.sleep(min(wait_s, 0.02))
        return [self.blocks.pop(0)] if self.blocks else []


@pytest.mark.slow
def test_a_live_hub_grows_its_baseline_and_a_user_undoes_that(any_broker, tower_bundle, tmp_path):
    model, store = shutil.copytree(tower_bundle.path, tmp_path / "model"), ("--store", tmp_path / "hub.db")
    simulation, window_s = Simulation(tower_bundle.site, FIELD, SEED), tower_bundle.manifest.sampling.window_s
    sources = {name: Played() for name in tower_bundle.manifest.gateways}

    def play(start_s, windows, **scenario):
        simulation.time_s, simulation.scenario = start_s, Scenario(**scenario)
        for _ in range(windows):
            for name, blocks in simulation.step().items():
                sources[name].blocks += blocks
        until(lambda: heard_s() > simulation.time_s - 2.5 * window_s, ignoring=TypeError)

    def heard_s():
        with Store(store[1]) as opened, opened.read() as db:
            return min(gateway.time_s for gateway in db.gateways.of("tower"))

    def structure():
        return lamella_json("status", *store)["structures"][0]

    def growths():
        return [e["growth"]["added"] for e in lamella_json("commission", "--model", model, "--list")[1:]]

    def editions():
        return [row["running"] for row in lamella_json("rollout", *store, "--wait", 90)]

    with ExitStack() as stack:
        command = python("lamella", "hub", "--model", model, *store, "--broker", any_broker.url, "--port", 0)
        hub = stack.enter_context(Child(command, tmp_path / "hub.log"))
        until(lambda: lamella_json("status", *store)["hub"]["healthy"], ignoring=InputError)
        for name, source in sources.items():
            own = {"model": tower_bundle.path, "state": tmp_path / name, "broker": {"url": any_broker.url}}
            stack.enter_context(running(GatewaySettings(name=name, **own), source))

        for half_day in range(44):  # it grows warmer, and a hammer is at work every afternoon
            start_s = START_S + half_day * DAY_S / 2 + 3600 - (WINDOWS - 1.5) * window_s
            play(start_s, WINDOWS, temperature_c=20 + half_day / 3, impact="B2" if half_day % 2 else None)
        until(lambda: "of loading" in str(growths()) and "temperatures up to" in str(growths()), 90)
        grown = Bundle.open(model)
        assert editions() == [grown.edition(name) for name in sources] != [grown.version] * 3
        play(simulation.time_s, 20, temperature_c=34)
        until(lambda: structure()["state"] == "intact")

        lamella("store", "backup", tmp_path / "copy.db", *store)
        lamella("store", "restore", tmp_path / "copy.db", "--only-models", "--models", tmp_path / "back")
        assert Bundle.open(tmp_path / "back" / "tower").manifest.commissioning.loadings

        play(simulation.time_s, 20, temperature_c=34, impact="B2", damage={"B1-C2": 0.45})
        until(lambda: structure()["label"] == "B1-C2")
        lamella("commission", "--model", model, "--restore", tower_bundle.manifest.revision)
        assert editions() == [tower_bundle.version] * 3
        assert structure()["label"] == "B1-C2"
        assert "cannot" not in hub.output()
