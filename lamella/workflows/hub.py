"""Run the hub, with its web page and, if it is given none, a broker."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from deploy.broker import EmbeddedBroker
from deploy.processes import LOOPBACK
from fusion_center.alerts.targets import targets
from fusion_center.hub import Hub
from fusion_center.monitoring.bundles import ServedBundles
from fusion_center.settings import HubSettings
from fusion_center.store import Store
from fusion_center.store.claims import sole_use
from fusion_center.store.database import url_of
from fusion_center.web.server import check_web, serving
from shared.errors import InputError
from shared.protocol.link import Broker

log = logging.getLogger(__name__)


def check_hub(settings: HubSettings) -> list[str]:
    """Refuse what is wrong with the settings or the bundles, touching no store. Returns the structures."""
    served = ServedBundles(settings.models)
    if served.problems:
        raise InputError("\n".join(served.problems.values()))
    url_of(settings.store)
    targets(settings.notices)
    check_web(settings.web)
    if settings.broker and settings.broker.tls:
        settings.broker.tls_context()
    return sorted(served.bundles)


def run_hub(settings: HubSettings, stop: threading.Event | None = None, broker_port: int = 1883) -> None:
    """Run the hub and its page until `stop` is set.

    Where the `settings` name no broker, one is started on this machine at `broker_port`.

        run_hub(HubSettings(models=["model"], store="lamella.db"))
    """
    served = ServedBundles(settings.models)
    with ExitStack() as stack:
        store = stack.enter_context(Store(settings.store, create=True))
        stack.enter_context(sole_use(store))
        broker = settings.broker or stack.enter_context(_embedded_broker(broker_port))
        hub = Hub(settings, served, store, broker)
        log.info("structures: %d; store: %s; broker: %s", len(served.bundles), store.name, broker.url)
        if address := stack.enter_context(serving(store, settings.web)):
            log.info("the page is at %s", address)
        hub.run(stop or threading.Event())


@contextmanager
def _embedded_broker(port: int) -> Iterator[Broker]:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise InputError(
            f"cannot start a broker on port {port} ({os.strerror(error.errno or 0)}): if one runs there, give"
            f" --broker mqtt://{LOOPBACK}:{port}; if not, another --broker-port"
        ) from None
    done = threading.Event()
    with EmbeddedBroker(port) as broker:

        def keep_running() -> None:
            while not done.wait(1):
                try:
                    broker.start()
                except OSError as error:
                    log.warning("%s", error)

        keeper = threading.Thread(target=keep_running)
        keeper.start()
        try:
            yield Broker(url=broker.url)
        finally:
            done.set()
            keeper.join()
