"""Logging in and out over HTTP: a form and a cookie for browsers, and HTTP Basic for programs."""

import base64
import re
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from fusion_center.web.logins import GUESSES_S, Logins, TooManyGuesses
from fusion_center.web.rendering import render
from fusion_center.web.settings import WebSettings

FORMS = ("/login", "/logout")
_OWN_PAGE = re.compile(r"/(?![/\\]|log(in|out))[!-~]*")  # to a browser, //x and /\x are other sites
_WAIT = "Too many wrong logins: wait a minute."


class Door:
    def __init__(self, settings: WebSettings) -> None:
        self._logins = Logins(settings.users)
        self._encrypted = bool(settings.cert or settings.tls_proxy)

    async def answer(self, request: Request) -> Response | None:
        """None lets the request through, with its user's name in `scope["user"]`."""
        if request.method == "POST" and request.scope["path"] in FORMS:
            return (
                await self._log_in(request) if request.scope["path"] == "/login" else self._log_out(request)
            )
        try:
            user = self._logins.user_of(request.cookies.get(_cookie(request), "")) or await self._basic(
                request
            )
        except TooManyGuesses:
            return PlainTextResponse(_WAIT, 429, {"Retry-After": str(GUESSES_S)})
        if not user:
            return _ask_for_login(request)
        request.scope["user"] = user
        return RedirectResponse("/", 303) if request.scope["path"] in FORMS else None

    async def _basic(self, request: Request) -> str | None:
        scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return None
        try:
            name, _, password = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            return None
        return name if await self._logins.admits(name, password, _address(request)) else None

    async def _log_in(self, request: Request) -> Response:
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        name, onward = form.get("name", ""), form.get("next", "")
        try:
            token = await self._logins.log_in(name, form.get("password", ""), _address(request))
        except TooManyGuesses:
            return HTMLResponse(render("login", next=onward, name=name, problem=_WAIT), 429)
        if not token:
            problem = "The name or the password is wrong."
            return HTMLResponse(render("login", next=onward, name=name, problem=problem), 401)
        response = RedirectResponse(onward if _OWN_PAGE.fullmatch(onward) else "/", 303)
        secure = self._encrypted or request.scope["scheme"] == "https"
        response.set_cookie(_cookie(request), token, httponly=True, secure=secure, samesite="lax")
        return response

    def _log_out(self, request: Request) -> Response:
        self._logins.log_out(request.cookies.get(_cookie(request), ""))
        response = RedirectResponse("/", 303)
        response.delete_cookie(_cookie(request))
        return response


def _ask_for_login(request: Request) -> Response:
    """A browser is never asked for HTTP Basic, from which it could not log out."""
    if "text/html" in request.headers.get("accept", ""):
        onward = b"?".join(filter(None, [request.scope["raw_path"], request.scope["query_string"]]))
        return HTMLResponse(render("login", next=onward.decode("latin-1"), name="", problem=""), 401)
    in_browser = "sec-fetch-site" in request.headers
    challenge = {} if in_browser else {"WWW-Authenticate": 'Basic realm="Lamella", charset="UTF-8"'}
    return PlainTextResponse("Log in with a name and password from `lamella password`.", 401, challenge)


def _cookie(request: Request) -> str:
    """Browsers share cookies among a machine's ports, where two hubs would log each other out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"lamella{port if port.isascii() and port.isdigit() else ''}"


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
