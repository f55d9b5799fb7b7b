"""The route by which a panel gets a new frame while a slider moves.

A Streamlit rerun takes too long to follow the hand, so the panel asks this route instead. Each panel
has a secret address that lives as long as its visitor's session.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from aplens_dashboard.panels.frames import PLOTLY_JS, Frame, Values, to_json


@dataclass(eq=False)
class Painter:
    draw: Callable[[Values], Frame]
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))

    def __post_init__(self) -> None:
        _painters[self.token] = self


_painters: WeakValueDictionary[str, Painter] = WeakValueDictionary()


async def _frame(request: Request) -> Response:
    if not (painter := _painters.get(request.path_params["token"])):
        return Response(status_code=404)
    try:
        values = msgspec.json.decode(await request.body(), type=Values)
        text = await run_in_threadpool(lambda: to_json(painter.draw(values)))
    except (ValueError, TypeError, LookupError):  # values that no control of this panel can have
        return Response(status_code=400)
    # Streamlit's socket holds back a small answer for 40 ms on a kept-alive connection (Nagle's algorithm).
    return Response(text, media_type="application/json", headers=_UNCOMPRESSED | {"Connection": "close"})


async def _plotly(_: Request) -> Response:
    return FileResponse(str(PLOTLY_JS), media_type="text/javascript", headers=_UNCOMPRESSED)


# On one machine, compressing takes longer than sending.
_UNCOMPRESSED = {"Content-Encoding": "identity"}

ROUTES = [Route("/aplens/frame/{token}", _frame, methods=["POST"]), Route("/aplens/plotly.min.js", _plotly)]
