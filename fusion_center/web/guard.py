"""Who is let in, and what a browser may do with the answer."""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fusion_center.web.door import FORMS, Door
from fusion_center.web.settings import WebSettings
from shared.protocol.link import is_loopback

MAX_BODY_BYTES = 2**16
OPEN_PATHS = ("/health", "/static/style.css")  # they need no login, and tell nothing of a structure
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

    def __init__(self, app: ASGIApp, settings: WebSettings) -> None:
        self._app = app
        self._door = Door(settings) if settings.users else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request, scope["user"] = Request(scope, receive), ""
        answer = None if self._door else _check_host(request.headers)
        if not answer and scope["method"] not in ("GET", "HEAD"):
            answer = _check_change(request.headers, is_form=scope["path"] in FORMS)
        if not answer and self._door and scope["path"] not in OPEN_PATHS:
            answer = await self._door.answer(request)
        await (answer or self._app)(scope, receive, send_guarded)


def _check_host(headers: Headers) -> Response | None:
    """Any site can point its own name at 127.0.0.1. A login is safe: it is not sent to that name."""
    with suppress(ValueError):
        if is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or ""):
            return None
    return PlainTextResponse("Open this page as localhost, or give it a login with `lamella password`.", 421)


def _check_change(headers: Headers, is_form: bool) -> Response | None:
    """A browser says which site made a request, and cannot send JSON to another site unless that agrees."""
    if site := headers.get("sec-fetch-site"):
        foreign = site != "same-origin"
    else:
        foreign = "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
    if foreign:
        return PlainTextResponse("Another site cannot act on this hub.", 403)
    kind = headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json" and not is_form:
        return PlainTextResponse("Send JSON, with Content-Type: application/json.", 415)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return PlainTextResponse(f"Send at most {MAX_BODY_BYTES} bytes, with a Content-Length.", 413)
    return None
