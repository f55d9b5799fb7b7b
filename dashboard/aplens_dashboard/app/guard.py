"""Keeps other websites away from the dashboard, and the dashboard away from them."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may use another than ours.
_LOCAL_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; connect-src 'self' data: blob:; "
    "form-action 'self'; frame-ancestors 'none'"
)


def is_own_request(headers: Headers) -> bool:
    """A foreign Host is a rebound DNS name. A foreign Origin is another page, even one on a local port."""
    host = headers.get("host", "")
    return bool(_LOCAL_HOST.fullmatch(host)) and headers.get("origin", f"http://{host}") == f"http://{host}"


class LocalOnly:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        if scope["type"] == "lifespan" or is_own_request(Headers(scope=scope)):
            await self.app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("aplens answers only its own pages, at localhost.", 403)(
                scope, receive, send
            )
