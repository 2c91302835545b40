"""The hub's loop, with a real broker, while its store fails or is replaced."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import pytest
from sqlalchemy import Engine, event

from deploy.broker import EmbeddedBroker
from deploy.processes import free_port
from fusion_center.hub import Hub
from fusion_center.monitoring.bundles import ServedBundles
from fusion_center.settings import HubSettings
from fusion_center.store import Store, hub_health
from lamella.workflows.status import status
from lamella.workflows.store import backup, restore
from shared.protocol.link import Broker
from tests.support.hub import Gateways, bare_bundle, hub_thread
from tests.support.receivers import web_server
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("echo")


@pytest.fixture
def bundle(tmp_path):
    return bare_bundle(tmp_path / "model")


def test_a_full_disk_loses_nothing_and_does_not_look_healthy(any_broker, bundle, tmp_path):
    full = []

    def limit(connection):
        if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
            driver.execute(f"PRAGMA max_page_count = {1 if full else 10**9}")  # never below its present size

    location, broker = str(tmp_path / "hub.db"), {"url": any_broker.url}
    event.listen(Engine, "begin", limit)
    try:
        with (
            Store(location, create=True) as store,
            Gateways(any_broker.url) as gateways,
            hub_thread(models=bundle.path, store=location, broker=broker, worker="w"),
        ):
            gateways.say(bundle, 0)
            until(lambda: gateways.delivered() and status(store)["hub"]["healthy"])
            full.append(True)
            for seq in range(1, 100):
                gateways.say(bundle, seq, "severe")
            until(lambda: not gateways.delivered() and "disk is full" in str(gateways.retained["hub/w"]))
            until(lambda: not gateways.delivered() and not status(store)["hub"]["healthy"])
            full.clear()
            until(lambda: gateways.delivered() and status(store)["hub"]["healthy"])
            now = status(store)
    finally:
        event.remove(Engine, "begin", limit)
    assert (now["decisions_stored"], now["structures"][0]["state"]) == (400, "damaged")
    assert sorted(alert["kind"] for alert in now["alerts"]) == ["damage", "hub"]


def test_a_hub_outlives_its_connection_to_postgresql(any_broker, bundle, postgres):
    url = postgres.empty_database()
    with (
        web_server() as hook,
        Gateways(any_broker.url) as gateways,
        hub_thread(
            models=bundle.path,
            store=url,
            broker={"url": any_broker.url},
            worker="w",
            notices=f"json://{hook.address}",
        ),
    ):
        gateways.say(bundle, 0)
        until(gateways.delivered)
        postgres.admit(False)
        gateways.say(bundle, 1, "severe")
        until(lambda: not gateways.delivered() and "cannot use the store" in str(gateways.retained["hub/w"]))
        assert len(gateways.unacknowledged) == 4
        postgres.admit(True)
        until(
            lambda: gateways.delivered() and gateways.retained["hub/w"]["healthy"] and len(hook.bodies) >= 3
        )
    assert sorted(json.loads(body)["title"] for body in hook.bodies) == [
        "Lamella: dome: severe damage",
        "Lamella: dome: the hub is not well",  # from the store, once it is back
        "Lamella: the hub is not well",  # at once, without it
    ]
    with Store(url) as store:
        assert status(store)["decisions_stored"] == 8


def test_a_running_hub_goes_on_from_a_restored_backup(any_broker, bundle, store_at, tmp_path):
    with (
        Store(store_at, create=True) as store,
        Gateways(any_broker.url) as gateways,
        hub_thread(models=bundle.path, store=store_at, broker={"url": any_broker.url}),
    ):
        gateways.say(bundle, 0)
        until(gateways.delivered)
        backup(store, tmp_path / "backup.db")
        gateways.say(bundle, 1, "minor")
        until(gateways.delivered)
        restore(tmp_path / "backup.db", store_at, replace=True)
        gateways.say(bundle, 2, "severe")
        until(gateways.delivered)
        now = status(store)
    assert (now["decisions_stored"], now["structures"][0]["state"]) == (8, "damaged")
    assert [alert["level"] for alert in now["alerts"]] == ["severe"]


@pytest.mark.parametrize("ailment", ["locked", "deleted", "bundle", "broker"])
def test_a_sick_hub_says_so_and_recovers(ailment, bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("fusion_center.store.claims.LOCKED_MS", 200)
    monkeypatch.setattr("fusion_center.alerts.ailments.UNLINKED_S", 1.0)
    monkeypatch.setattr("fusion_center.alerts.ailments.WELL_S", 1.0)
    monkeypatch.setattr("fusion_center.hub.CHORES_S", 0.1)
    location, stop, file = tmp_path / "hub.db", threading.Event(), bundle.file("note.json")
    with ExitStack() as stack:
        hook, broker = stack.enter_context(web_server()), stack.enter_context(EmbeddedBroker(free_port()))
        store = stack.enter_context(Store(location, create=True))
        settings = HubSettings(notices=f"json://{hook.address}")
        hub = Hub(settings, ServedBundles([bundle.path]), store, Broker(url=broker.url))
        running = stack.enter_context(ThreadPoolExecutor(1)).submit(hub.run, stop)
        stack.callback(stop.set)
        until(lambda: hub_health(store).healthy)
        backup(store, tmp_path / "backup.db")
        other = stack.enter_context(closing(sqlite3.connect(location, isolation_level=None)))
        harm, mend, words = {
            "locked": (partial(other.execute, "BEGIN IMMEDIATE"), other.rollback, "locked"),
            "deleted": (location.unlink, partial(restore, tmp_path / "backup.db", str(location)), "is gone"),
            "bundle": (partial(file.write_bytes, b"rot"), partial(file.write_bytes, b""), "checksum"),
            "broker": (broker.stop, broker.start, "no link to the broker"),
        }[ailment]
        harm()
        until(lambda: words in str(hub_health(store).problems) and words in str(hook.bodies))
        assert not hub_health(store).healthy
        mend()
        until(lambda: hub_health(store).healthy and "(ended)" in str(hook.bodies[-1]))
        assert not running.done()
