"""What the demo's address shows while there is no hub to show yet."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from jinja2 import Template

from deploy.processes import LOOPBACK
from shared.errors import InputError

_TEMPLATE = Template(Path(__file__).with_name("starting.html").read_text(encoding="utf-8"), autoescape=True)


@dataclass
class StartingPage:
    port: int
    doing: str = "Preparing the dome"
    share: float = 0.0

    @property
    def address(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/"

    def progress(self, doing: str, share: float) -> None:
        self.doing, self.share = doing, share


@contextmanager
def starting_page(port: int) -> Iterator[StartingPage]:
    """Holds the port, any free one if it is 0, until the hub's pages take it over."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path == "/" or "text/html" in self.headers.get("Accept", ""):
                status, kind, text = HTTPStatus.OK, "text/html", _TEMPLATE.render(page=page)
            else:
                status, kind = HTTPStatus.SERVICE_UNAVAILABLE, "application/json"
                text = json.dumps({"detail": "the demo is starting: ask again in a few seconds"})
            with suppress(ConnectionError):
                self.send_response(status)
                self.send_header("Content-Type", f"{kind}; charset=utf-8")
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, format: str, *args: object) -> None:
            """The terminal belongs to the demo."""

    try:
        server = ThreadingHTTPServer((LOOPBACK, port), Handler)
    except OSError as error:
        raise InputError(
            f"cannot serve the page on port {port} ({error.strerror}): give another --port, or leave it out"
        ) from None
    page = StartingPage(server.server_port)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield page
        finally:
            server.shutdown()
