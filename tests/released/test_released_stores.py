"""A hub's store and a gateway's outbox lose nothing in an upgrade from 0.1.0."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import lamella
from fusion_center.web.server import serving
from lamella.workflows.edge import check_gateway
from shared.protocol.messages import RawWindow
from shared.service.settings_files import read_settings
from tests.released.comparing import assert_holds, fields_of
from tests.released.recordings import saved, tower
from tests.support.commands import lamella_json
from tests.support.hub import hub_thread
from tests.support.waiting import until

LOGIN = ("operator", "not a real password")
DECISIONS = 3 * 28


@pytest.fixture
def page(stored):
    settings = read_settings(lamella.HubSettings, stored / "hub.toml")
    with (
        lamella.open_store(stored / "hub.toml") as store,
        serving(store, settings.web.model_copy(update={"port": 0})) as address,
        httpx.Client(base_url=address, timeout=60, trust_env=False) as client,
    ):
        yield client


def test_every_assessment_decision_alert_and_note_is_there_behind_the_same_password(page, expected):
    assert page.get("/api/alerts").status_code == 401
    for path, answer in expected["api"].items():
        assert_holds(page.get(path, auth=LOGIN).raise_for_status().json(), answer, path)
    for path in ("/", "/alerts", "/structures/tower"):
        assert "tower" in page.get(path, auth=LOGIN).raise_for_status().text


def test_the_last_state_the_baselines_and_the_raw_window_are_there(stored, expected):
    status = lamella_json("status", "--config", stored / "hub.toml")
    (structure,) = status["structures"]
    assert (structure["state"], status["decisions_stored"]) == ("unknown", DECISIONS)  # no hub is running
    last = expected["api"]["/api/structures/tower/history"]["items"][0]
    assert_holds(structure["last_known"], {key: last[key] for key in ("state", "label", "findings")})
    assert_holds(status["set_aside"], [{"gateway": "gc", "reason": "malformed", "messages": 1}])

    sent = RawWindow(**fields_of(stored / "messages" / "RawWindow.msgpack"))
    with lamella.open_store(stored / "hub.toml") as store, store.read() as db:
        assert db.windows.get("tower", "ga", sent.time_s) == sent
        assert [each.model for each in db.structures.baselines("tower")] == [structure["model"]]


def test_an_upgraded_gateway_delivers_its_outbox_takes_the_migrated_model_and_the_alert_stays(
    stored, any_broker
):
    waiting = [fields_of(file)["decision"] for file in sorted(stored.glob("messages/Delivery-waiting-*"))]
    model, broker, stop = stored / "models" / "frame", {"url": any_broker.url}, threading.Event()
    installed = lamella.Bundle.unpack(lamella.Bundle.open(model).pack("ga"), stored / "installed")
    quiet = {"kind": "mqtt-gauges", "broker": broker, "channels": {"unused": "tga"}}
    gateway = lamella.GatewaySettings(
        name="ga", model=installed.path, state=stored / "state", broker=broker, sources=[quiet]
    )

    def delivered():
        with store.read() as db:
            since_s = waiting[-1]["time_s"] - 1
            return db.decisions.page("tower", "ga", since_s, waiting[0]["time_s"] + 1)

    def has_the_migrated_model():
        with store.read() as db:
            return (
                db.gateways.tracks("tower")[0].model
                == db.structures.require("tower").model
                != installed.version
            )

    with (
        lamella.open_store(store=stored / "hub.db") as store,
        hub_thread(models=[model], store=str(stored / "hub.db"), broker=broker),
        ThreadPoolExecutor(1) as pool,
    ):
        running = pool.submit(lamella.run_gateway, gateway, stop=stop)
        try:
            until(lambda: running.done() or len(delivered()) == len(waiting))
            until(lambda: running.done() or has_the_migrated_model(), 120)
        finally:
            stop.set()
        assert running.result().dropped == 0
        assert running.result().model == lamella.Bundle.open(model).version != installed.version
        assert_holds([each.decision.model_dump() for each in delivered()], waiting)
        with store.read() as db:
            (alert,) = (each for each in db.alerts.page(only_open=True) if each.kind == "damage")
            assert (alert.subjects, alert.ended_s, "Zoë" in alert.note) == (("B1-C2",), None, True)
            assert db.structures.require("tower").assessment.state != "intact"


def test_a_model_that_an_older_hub_rolls_out_is_taken(stored, tmp_path):
    packed = fields_of(stored / "messages" / "Command-bundle.msgpack")["bundle"]
    model = lamella.Bundle.unpack(packed, tmp_path / "rolled-out")
    replay = {"kind": "replay", "files": [saved(tmp_path / "gb", tower("healthy", 2, seed=60))]}
    assert check_gateway(lamella.GatewaySettings(name="gb", model=model.path, sources=[replay])) == ()
