"""The hub's commands, as processes where that matters."""

import json
import time
from contextlib import ExitStack

import pytest

from benchmarks.hub_rig import renamed
from deploy.processes import Child, free_port, python
from edge_node.settings import GatewaySettings
from edge_node.sources import Source
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.store import Store
from lamella.workflows.offline import Offline
from shared.errors import InputError
from shared.signals.blocks import Block
from simulator.scenario import FIELD, Scenario
from simulator.simulation import Simulation
from tests.support.commands import lamella, lamella_json
from tests.support.gateways import WINDOW, noise, running, tiny_bundle
from tests.support.history import add_structure, damaged
from tests.support.hub import Gateways, bare_bundle
from tests.support.receivers import web_server
from tests.support.structures import SEED
from tests.support.waiting import until


class Shaking(Source):
    """A window of noise for each that the test has `wanted`."""

    replay, wanted, _given = True, 0, 0

    def read(self, wait_s=0.2):
        if self._given == self.wanted:
            time.sleep(min(wait_s, 0.02))
            return []
        self._given += 1
        return [Block(("a.x", "a.z"), noise(1, self._given), 20.0, (self._given - 1) * WINDOW / 20)]


def test_a_hub_with_its_own_broker_serves_a_real_gateway(tmp_path):
    old, location, port = tiny_bundle(tmp_path / "models" / "roof"), tmp_path / "hub.db", free_port()
    options = "--model", tmp_path / "models", "--store", location, "--broker-port", port, "--port", 0
    own = tiny_bundle(tmp_path / "own")
    gateway = GatewaySettings(
        name="g", model=own.path, state=tmp_path, broker={"url": f"mqtt://127.0.0.1:{port}"}
    )
    source = Shaking()
    with Child(python("lamella", "hub", *options), tmp_path / "log") as hub:
        until(lambda: lamella_json("status", "--store", location)["hub"]["healthy"], ignoring=InputError)
        with running(gateway, source), Store(location) as store:
            source.wanted = 4
            until(lambda: lamella_json("status", "--store", location)["decisions_stored"] >= 3)
            with store.write() as db:
                time_s = db.gateways.of("roof")[0].decision.time_s
                db.windows.ask("roof", "g", time_s)

            def raw_window():
                with store.read() as db:
                    return db.windows.get("roof", "g", time_s)

            assert len(until(raw_window).samples) == 2 * WINDOW * 4

            new = tiny_bundle(tmp_path / "new", level=4)
            (row,) = lamella_json("rollout", "--model", new.path, "--store", location, "--wait", 60)
            assert (row["running"], row["state"]) == (new.version, "done")
            back = "--model", old.path, "--revision", 1
            (row,) = lamella_json("rollout", *back, "--store", location, "--wait", 60)
            assert row["running"] == old.version
        assert "no baseline yet" in lamella("status", "--store", location).stdout
        hub.stop()
        assert hub.returncode == 0
        assert [line for line in hub.output().splitlines() if not line.startswith("INFO")] == []
    assert "NOT running" in lamella("status", "--store", location).stdout


def test_workers_take_over_from_one_that_is_killed(any_broker, postgres, tower_bundle, tmp_path):
    simulation, offline = Simulation(tower_bundle.site, FIELD, SEED, 1), Offline(tower_bundle)
    alone, windows = Monitor(tower_bundle), []
    for number in range(20):
        simulation.scenario = Scenario({"A1-A2": 0.5} if number >= 8 else {})
        windows.append({g: d for g, (block,) in simulation.step().items() for d in offline.decide(g, block)})
        for gateway, decision in windows[-1].items():
            alone.add(gateway, decision, decision.time_s)
    bundles = [renamed(tower_bundle, tmp_path / "models" / f"s{n}") for n in range(4)]
    url, config = postgres.empty_database(), tmp_path / "hub.toml"
    with ExitStack() as stack:
        hook, gateways = stack.enter_context(web_server()), stack.enter_context(Gateways(any_broker.url))
        config.write_text(
            f'models = "models"\nstore = "{url}"\nnotices = ["json://{hook.address}"]\n'
            f'[broker]\nurl = "{any_broker.url}"\n[web]\nenabled = false\n'
        )
        command = python("lamella", "hub", "--config", config, "--worker")
        workers = [stack.enter_context(Child([*command, name])) for name in "ab"]

        def owners():
            return sorted(gateways.retained[f"state/s{n}"]["worker"] for n in range(4))

        until(lambda: owners() == list("aabb"), ignoring=KeyError)
        for seq, decisions in enumerate(windows):
            for bundle in bundles:
                gateways.send(bundle, seq, decisions)
            if seq == 16:
                until(lambda: len(hook.bodies) >= 4 and not unsent(url))
                gateways.delivered()
                workers[0].kill()
            until(gateways.delivered)
        until(lambda: owners() == list("bbbb") and not gateways.retained["hub/a"]["online"])
        with Store(url) as store, store.read() as db:
            assert db.decisions.count() == 4 * sum(map(len, windows))
            assert [state.assessment for state in db.structures.all()] == [alone.assess()] * 4
            alerts = db.alerts.page()
            events = [event for alert in alerts for event in db.alerts.events(alert.id)]
    assert alone.assess().label == "A1-A2"
    assert [alert.kind for alert in alerts] == ["damage"] * 4
    assert len(set(hook.bodies)) == len(hook.bodies) <= len(events)


def unsent(url):
    with Store(url) as store, store.read() as db:
        return db.connection.exec_driver_sql("SELECT count(*) FROM notices").scalar()


def test_status_shows_damage_and_acknowledges_it(tmp_path):
    with Store(tmp_path / "hub.db", create=True) as store, store.write() as db:
        add_structure(db, assessment=damaged("[red]\x1b[2J"))
        db.alerts.begin("dome", "damage", "moderate", ("105",), "text")
    shown = lamella("status", "--store", store.path).stdout
    assert "[red]?[2J" in shown
    (alert,) = lamella_json("status", "--store", store.path, "--acknowledge", 1, "--note", "seen")["alerts"]
    assert (alert["note"], alert["acknowledged_s"] is not None) == ("seen", True)
    with pytest.raises(InputError, match=r"not acknowledged.*note is kept"):
        lamella("status", "--store", store.path, "--acknowledge", 1, "--seen", 0, "--note", "stale")
    log = lamella_json("status", "--store", store.path, "--alert", 1, "--note", "propped", "--by", "Ana")[
        "events"
    ]
    assert ([event["text"] for event in log], log[-1]["by"]) == (["text", "seen", "stale", "propped"], "Ana")
    assert "propped" in lamella("status", "--store", store.path, "--alert", 1).stdout
    assert lamella_json("store", "backup", tmp_path / "copy.db", "--store", store.path)["alerts"] == 1
    lamella("store", "restore", tmp_path / "copy.db", "--store", tmp_path / "new.db")
    (restored,) = lamella_json("status", "--store", tmp_path / "new.db")["structures"]
    assert (restored["state"], restored["last_known"]["state"]) == ("unknown", "damaged")


def test_notify_says_which_target_failed():
    with web_server() as sound, web_server() as broken:
        broken.status = 500
        urls = "--to", f"json://{sound.address}", "--to", f"json://{broken.address}"
        assert [target["sent"] for target in lamella_json("notify", *urls, exit_code=1)] == [True, False]
    assert json.loads(sound.bodies[0])["title"] == "Lamella: test notice"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("version = 2", "version"),
        ("retention = 30", "no such setting"),
        ("retention_days = 0", "retention_days"),
        ('notices = ["operator@example.com"]', "no Apprise URL"),
        ('heartbeat_url = "file:///etc/passwd"', "heartbeat_url"),
        ('store = "mysql://127.0.0.1/lamella"', "postgresql://"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(tmp_path, line, cause):
    bare_bundle(tmp_path / "model")
    (tmp_path / "hub.toml").write_text(f'models = ["model"]\n{line}\n')
    with pytest.raises(InputError, match=cause):
        lamella("hub", "--config", tmp_path / "hub.toml", "--check")
