"""The drop zone. It sends all its files in one request, so they arrive whole or not at all."""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from aplens import InputError, limits
from aplens_dashboard.app.access import WORK, browser_of
from aplens_dashboard.markup import tag
from aplens_dashboard.panels.frames import asset
from aplens_dashboard.workspace.files import FileList
from aplens_dashboard.workspace.sorting import Item, sort_out
from aplens_dashboard.workspace.workspace import Workspace, Workspaces

_ADDRESS = "/aplens/upload"
_LISTING_BYTES = 1000  # at most, for each file's path and size
_TOO_MANY = f"That is over {limits.UPLOAD_FILES:,} files. Pack the folder as a zip, and add that."
_TOO_LARGE = (
    f"With these, your files would be over {limits.UPLOAD_BYTES / 2**30:g} GB. Remove some from the "
    "list, leave out the pictures, or start with: aplens show FOLDER"
)


def _room(files: FileList) -> int:
    return limits.UPLOAD_BYTES - files.uploaded_bytes


def upload_route(workspaces: Workspaces) -> Route:
    async def receive(request: Request) -> Response:
        workspace = workspaces.of(browser_of(request.cookies))
        room = _room(workspace.files) + _LISTING_BYTES * limits.UPLOAD_FILES
        if not 0 < int(request.headers.get("content-length", 0)) <= room:
            return PlainTextResponse(_TOO_LARGE, 413)
        try:
            items = _items_in(await request.body())
            await run_in_threadpool(lambda: workspace.add(sort_out(items)))
        except (InputError, ClientDisconnect, msgspec.DecodeError) as error:
            return PlainTextResponse(str(error), 400)
        return Response(status_code=204)

    return Route(_ADDRESS, receive, methods=["POST"])


def _items_in(body: bytes) -> list[Item]:
    """A line of JSON has the paths and sizes of each dropped thing's files, and then their bytes follow.

    A form would do, but a browser takes seconds to send one with thousands of parts.
    """
    stream = io.BytesIO(body)
    things = msgspec.json.decode(stream.readline(), type=list[list[tuple[str, int]]])
    sizes = [size for thing in things for _, size in thing]
    if len(sizes) > limits.UPLOAD_FILES:
        raise InputError(_TOO_MANY)
    if min(sizes, default=0) < 0 or stream.tell() + sum(sizes) != len(body):
        raise InputError("A file changed or was cut short on the way. Add them again.")
    return [{path: stream.read(size) for path, size in thing} for thing in things if thing]


def _chooser(label: str, **attributes: object) -> object:
    return tag("label.ap-button", label, tag("input", type="file", multiple=True, **attributes))


@cache
def _component() -> Any:
    zone = tag(
        "div.ap-drop",
        tag("div.ap-heading", "Drop files, folders or zips here"),
        tag(
            "div.ap-muted",
            "Ground truth and results, with any data.yaml and pictures. Together, or one after another.",
        ),
        tag("div.ap-buttons", _chooser("Choose files"), _chooser("Choose a folder", webkitdirectory=True)),
        tag("div.ap-drop-status", role="status"),
    )
    return st.components.v2.component(
        "aplens_drop_zone", html=str(zone), js=asset("app/upload.js"), isolate_styles=False
    )


def drop_zone(workspace: Workspace, on_arrival: Callable[[], None]) -> None:
    settings = {
        "address": _ADDRESS,
        "mostFiles": limits.UPLOAD_FILES,
        "mostBytes": _room(workspace.files),
        "workCookie": f"aplens-{WORK}",
        "holdsWork": workspace.holds_work,
        "tooMany": _TOO_MANY,
        "tooLarge": _TOO_LARGE,
    }
    _component()(key="drop zone", data=settings, on_arrived_change=on_arrival)
