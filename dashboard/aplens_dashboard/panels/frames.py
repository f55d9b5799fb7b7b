"""What a panel shows, and the route by which it gets a new frame while a slider moves.

A Streamlit rerun takes too long to follow the hand, so the panel asks this route instead. Each panel
has a secret address that lives as long as its visitor's session.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any
from weakref import WeakValueDictionary

import msgspec
import numpy as np
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from aplens_dashboard.figures.style import Spec

Values = dict[str, Any]

PLOTLY_JS = files("plotly") / "package_data" / "plotly.min.js"


@dataclass(frozen=True)
class Frame:
    figures: dict[str, Spec] = field(default_factory=dict)
    slots: dict[str, Markup] = field(default_factory=dict)
    spoken: dict[str, str] = field(default_factory=dict)  # a slider's value in words, shown and read out


@dataclass(eq=False)
class Painter:
    draw: Callable[[Values], Frame]
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))

    def __post_init__(self) -> None:
        _painters[self.token] = self


_painters: WeakValueDictionary[str, Painter] = WeakValueDictionary()


def asset(name: str) -> str:
    return (files("aplens_dashboard") / name).read_text("utf-8")


def to_json(content: object) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, Markup):
            return "".join([value, ""])  # as a plain str
        raise NotImplementedError(type(value))

    return msgspec.json.encode(content, enc_hook=plain).decode()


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
