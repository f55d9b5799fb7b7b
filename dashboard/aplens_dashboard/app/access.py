"""Keeps other accounts on the machine out: a browser is let in by the link with the secret."""

import secrets
from collections.abc import Mapping
from string import Template
from urllib.parse import urlencode

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from aplens_dashboard.markup import joined, tag
from aplens_dashboard.panels.frames import asset

TOKEN = "token"
BROWSER_COOKIE = "aplens-browser"
WORK = "work"  # a cookie that the Data page sets, so that a later server can say that this work is gone
RESTARTED = "restarted"
_YEAR = 365 * 24 * 3600


def new_secret() -> str:
    return secrets.token_hex(24)


def browser_of(cookies: Mapping[str, str]) -> str:
    """Whose workspace a request is about."""
    return cookies.get(BROWSER_COOKIE, "")


def _cookie_name(connection: HTTPConnection, kind: str) -> str:
    """Browsers share cookies among a host's ports, and each port is another server."""
    return f"aplens-{kind}-{connection.url.port}"


def _set_cookie(response: Response, name: str, value: str, seconds: int | None = None) -> None:
    response.set_cookie(name, value, seconds, httponly=True, samesite="lax")


class SecretRequired:
    def __init__(self, app: ASGIApp, secret: str) -> None:
        self.app, self.secret = app, secret

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        connection = HTTPConnection(scope)
        cookie = connection.cookies.get(_cookie_name(connection, "secret"), "")
        is_in = self._is_secret(cookie) and bool(browser_of(connection.cookies))
        # The form takes the whole link, as people paste it.
        typed = connection.query_params.get(TOKEN, "").rpartition("=")[2].partition(" ")[0]
        if is_in and TOKEN not in connection.query_params:
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        elif is_in or self._is_secret(typed):
            await self._let_in(connection, is_new=not is_in)(scope, receive, send)
        else:
            await _refusal(connection, was_in=bool(cookie))(scope, receive, send)

    def _is_secret(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self.secret.encode())

    def _let_in(self, connection: HTTPConnection, is_new: bool) -> Response:
        """On to the same address without the secret, so that the address bar is safe to share."""
        view, work = _view_of(connection), _cookie_name(connection, WORK)
        lost_work = is_new and work in connection.cookies
        if lost_work:
            view[RESTARTED] = "1"
        path = "/" + connection.url.path.lstrip("/\\")
        response = RedirectResponse(f"{path}?{urlencode(view)}" if view else path, 303)
        _set_cookie(response, _cookie_name(connection, "secret"), self.secret)
        _set_cookie(response, BROWSER_COOKIE, browser_of(connection.cookies) or new_secret(), _YEAR)
        if lost_work:
            response.delete_cookie(work)
        return response


def _view_of(connection: HTTPConnection) -> dict[str, str]:
    return {name: value for name, value in connection.query_params.items() if name != TOKEN}


def _refusal(connection: HTTPConnection, was_in: bool) -> Response:
    if TOKEN in connection.query_params:
        cause = "That is not the link of the aplens that runs here now. Each start prints a new one."
    elif was_in:
        cause = "aplens was restarted. Any files that you had uploaded, and any repairs, are gone."
    else:
        cause = "Your files are private to you, so aplens opens only from its own link."
    view = (
        tag("input", type="hidden", name=name, value=value) for name, value in _view_of(connection).items()
    )
    page = Template(asset("app/locked.html")).substitute(cause=cause, view=joined(view))
    return HTMLResponse(page, 403, {"Cache-Control": "no-store"})
