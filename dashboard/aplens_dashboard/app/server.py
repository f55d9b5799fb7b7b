"""Starts the dashboard, on this machine only."""

import os
import socket
import tempfile
import threading
import time
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from aplens import Dataset, InputError, check
from aplens_dashboard.app.access import TOKEN, SecretRequired, new_secret
from aplens_dashboard.app.guard import LocalOnly
from aplens_dashboard.app.routes import ROUTES
from aplens_dashboard.app.script import apologise, draw
from aplens_dashboard.app.upload import upload_route
from aplens_dashboard.figures.style import BLUE
from aplens_dashboard.workspace.workspace import Workspaces

ADDRESS = "127.0.0.1"
_USUAL_PORTS = range(8501, 8601)

# Given here, these outrank any config.toml or environment variable.
SETTINGS: dict[str, Any] = {
    "server.address": ADDRESS,
    "server.baseUrlPath": "",
    "server.headless": True,
    "server.showEmailPrompt": False,
    "server.enableCORS": True,
    "server.enableXsrfProtection": True,
    "server.enableStaticServing": False,
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "runner.postScriptGC": False,
    "logger.level": "error",
    "logger.hideWelcomeMessage": True,
    "theme.primaryColor": BLUE,
    "theme.light.textColor": "#1f2430",
    "theme.dark.backgroundColor": "#11141b",
    "theme.dark.secondaryBackgroundColor": "#1e232e",
    "theme.dark.textColor": "#e8eaf0",
}


def free_port(wanted: int | None) -> int:
    for port in _USUAL_PORTS if wanted is None else [wanted]:
        with suppress(OSError), socket.create_server((ADDRESS, port)):
            return port
    raise InputError(f"Port {wanted or _USUAL_PORTS[0]} is busy. Choose another with `port=`.")


def _forwarding_page(link: str, private: Path) -> str:
    """Every account can read a browser's command line, so that gets a file which only the user can read."""
    page = private / "open.html"
    page.write_text(f'<meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Open aplens</a>')
    return page.as_uri()


def serve(workspaces: Workspaces, first: Dataset, port: int, open_browser: bool) -> None:
    """Run until Ctrl-C. `first` is the dataset that the first page shows. All paths must be absolute."""
    secret = new_secret()
    link = f"http://{ADDRESS}:{port}/?{TOKEN}={secret}"
    private = tempfile.TemporaryDirectory(prefix="aplens-")

    def announce() -> None:
        while True:
            with suppress(OSError), socket.create_connection((ADDRESS, port)):
                break
            time.sleep(0.02)
        print(f"aplens is at {link} (Ctrl-C stops it)", flush=True)
        if open_browser:
            webbrowser.open(_forwarding_page(link, Path(private.name)))

    @asynccontextmanager
    async def lifespan(_: st.App) -> AsyncIterator[None]:
        threading.Thread(target=announce, daemon=True).start()
        yield

    def prepare() -> None:
        with suppress(InputError):  # the page meets it again, and shows it
            check(first)

    # The first page's work is done while the server starts and the browser loads.
    preparing = threading.Thread(target=prepare, daemon=True)
    preparing.start()

    def script() -> None:
        preparing.join()
        draw(workspaces)

    # Streamlit obeys a .streamlit folder in the working directory, which may have come with a dataset.
    os.chdir(Path(__file__).parent)
    middleware = [Middleware(LocalOnly), Middleware(SecretRequired, secret=secret)]
    dashboard = st.App(
        script,
        routes=[*ROUTES, upload_route(workspaces)],
        middleware=middleware,
        lifespan=lifespan,
        on_script_error=apologise,
    )
    with private, suppress(KeyboardInterrupt):
        dashboard.run(config=SETTINGS | {"server.port": port})
