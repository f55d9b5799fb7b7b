"""The drop zone. It sends all its files in one request, so they arrive whole or not at all."""

from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import unquote

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from aplens import InputError, limits
from aplens_dashboard.app.access import browser_of, note_uploads
from aplens_dashboard.markup import tag
from aplens_dashboard.panels.frames import asset
from aplens_dashboard.workspace.files import FileList
from aplens_dashboard.workspace.sorting import Item, sort_out
from aplens_dashboard.workspace.workspace import Workspaces

_ADDRESS = "/aplens/upload"
_FRAMING_BYTES = 1000  # at most, for each file of a form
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
        room = _room(workspace.files) + _FRAMING_BYTES * limits.UPLOAD_FILES
        if not 0 < int(request.headers.get("content-length", 0)) <= room:
            return PlainTextResponse(_TOO_LARGE, 413)
        try:
            items = await _items_in(request)
            await run_in_threadpool(lambda: workspace.add(sort_out(items)))
        except (InputError, ClientDisconnect) as error:
            return PlainTextResponse(str(error), 400)
        note_uploads(request, response := Response(status_code=204))
        return response

    return Route(_ADDRESS, receive, methods=["POST"])


async def _items_in(request: Request) -> list[Item]:
    """A field of the form holds the files of one dropped thing."""
    items: dict[str, dict[str, bytes]] = {}
    async with request.form(max_files=limits.UPLOAD_FILES) as form:
        for field, file in form.multi_items():
            if isinstance(file, UploadFile):
                items.setdefault(field, {})[unquote(file.filename or "")] = await file.read()
    return list(items.values())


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


def drop_zone(files: FileList, on_arrival: Callable[[], None]) -> None:
    settings = {
        "address": _ADDRESS,
        "mostFiles": limits.UPLOAD_FILES,
        "mostBytes": _room(files),
        "tooMany": _TOO_MANY,
        "tooLarge": _TOO_LARGE,
    }
    _component()(key="drop zone", data=settings, on_arrived_change=on_arrival)
