"""Serves the pages from a thread beside the hub's loop."""

import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fusion_center.store import Store
from fusion_center.web.passwords import is_hashed
from fusion_center.web.settings import WebSettings
from shared.errors import InputError

if TYPE_CHECKING:
    from fusion_center.web.panel import PagePanel

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 256


def check_web(settings: WebSettings) -> None:
    if settings.unencrypted:
        raise InputError(
            f"logins to a page on {settings.host!r} would cross the network unencrypted: under [web], give"
            " cert and key, or tls_proxy = true if a proxy provides TLS, or leave host out"
        )
    if not all(is_hashed(stored.get_secret_value()) for stored in settings.users.values()):
        log.warning("the settings hold plain passwords: run `lamella password --upgrade --config FILE`")
    if settings.cert:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(settings.cert, settings.key, password="")  # never prompt a service
        except OSError as error:
            raise InputError(
                f"cannot load {settings.cert} and {settings.key} ({error.strerror}): under [web],"
                " give a certificate and its unencrypted key, in PEM"
            ) from None


@contextmanager
def serving(store: Store, settings: WebSettings, panel: "PagePanel | None" = None) -> Iterator[str | None]:
    """Yields the page's address, which takes requests at once; None if the settings turn it off."""
    if not settings.enabled:
        yield None
        return
    import uvicorn

    from fusion_center.web.app import create_app

    check_web(settings)
    config = uvicorn.Config(
        create_app(store, settings, panel),
        ssl_certfile=settings.cert,
        ssl_keyfile=settings.key,
        log_config=None,
        log_level=logging.ERROR,
        lifespan="off",
        ws="none",
        server_header=False,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    with _listen(settings) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        address = f"{'https' if settings.cert else 'http'}://{host}:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join(5)


def _listen(settings: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except (OSError, TypeError) as error:
        cause = str(error).partition(" (while")[0]
        raise InputError(
            f"cannot serve the page on {settings.host}, port {settings.port} ({cause}): give another --port,"
            " or 0 for any free one"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else a reply's body waits 40 ms
    return listener
