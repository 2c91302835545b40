"""Who is let in, and what a browser may do with the answer."""

import base64
import secrets
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shared.protocol.link import is_loopback

MAX_BODY_BYTES = 2**16
MOST_GUESSES = 10  # wrong logins from one address in a minute
OPEN_PATH = "/health"  # needs no login, and tells only whether the hub works
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # a page from a cache would pass for the present
}


class Guard:
    """Leaves the user's name, or "" where there is no login, in `scope["user"]`."""

    def __init__(self, app: ASGIApp, users: Mapping[str, SecretStr]) -> None:
        self._app = app
        self._logins = {name: f"{name}:{word.get_secret_value()}".encode() for name, word in users.items()}
        self._guesses: deque[tuple[float, str]] = deque(maxlen=4096)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        headers, scope["user"] = Headers(scope=scope), ""
        refusal = self._log_in(scope, headers) if self._logins else _check_host(headers)
        if not refusal and scope["method"] not in ("GET", "HEAD"):
            refusal = _check_change(headers)
        await (refusal or self._app)(scope, receive, send_guarded)

    def _log_in(self, scope: Scope, headers: Headers) -> Response | None:
        if scope["path"] == OPEN_PATH:
            return None
        scheme, _, encoded = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            address, now_s = (scope.get("client") or ("",))[0], time.monotonic()
            if sum(who == address and now_s - at_s < 60 for at_s, who in self._guesses) >= MOST_GUESSES:
                return PlainTextResponse("Too many wrong logins: wait a minute.", 429, {"Retry-After": "60"})
            with suppress(ValueError):
                given = base64.b64decode(encoded)
                for name, login in self._logins.items():
                    if secrets.compare_digest(given, login):
                        scope["user"] = name
                        return None
            self._guesses.append((now_s, address))
        challenge = {"WWW-Authenticate": 'Basic realm="Lamella", charset="UTF-8"'}
        return PlainTextResponse("Log in with a name and password from the hub's settings.", 401, challenge)


def _check_host(headers: Headers) -> Response | None:
    """Any site can point its own name at 127.0.0.1. A login is safe: it is not sent to that name."""
    with suppress(ValueError):
        if is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or ""):
            return None
    return PlainTextResponse("Open this page as localhost, or give the hub a login under [web.users].", 421)


def _check_change(headers: Headers) -> Response | None:
    """A browser says which site made a request, and cannot send JSON to another site unless that agrees."""
    if site := headers.get("sec-fetch-site"):
        foreign = site != "same-origin"
    else:
        foreign = "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
    if foreign:
        return PlainTextResponse("Another site cannot act on this hub.", 403)
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return PlainTextResponse("Send JSON, with Content-Type: application/json.", 415)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return PlainTextResponse(f"Send at most {MAX_BODY_BYTES} bytes, with a Content-Length.", 413)
    return None
