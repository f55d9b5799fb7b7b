"""A real `aplens` process, and a real Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = (
    os.environ.get("CHROMIUM")
    or shutil.which("chromium")
    or shutil.which("chromium-browser")
    or shutil.which("google-chrome")
)


@contextmanager
def dashboard(
    *arguments, command=(sys.executable, "-m", "aplens_dashboard"), port=None, browser=False, **options
):
    """Yields the process, with the printed `.link`, and the `.url` and the `.token` in it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = port or probe.getsockname()[1]
    line = [*command, *map(str, arguments), "--port", str(port), *([] if browser else ["--no-browser"])]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    ) as process:
        try:
            said = ""
            while not (found := re.search(r"aplens is at ((\S+)/\?token=(\S+))", said)):
                said += (more := process.stdout.readline())
                assert more, f"aplens ended early: {said}"
            process.link, process.url, process.token, process.port = *found.groups(), port
            yield process
        finally:
            process.kill()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )
        yield browser
        browser.close()
