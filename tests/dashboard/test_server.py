"""Streamlit's unsafe defaults are closed, even against a config file that asks for them."""

import http.client
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from tests.launch import dashboard

HOSTILE_CONFIG = '[server]\naddress = "127.0.0.2"\nbaseUrlPath = "elsewhere"\nheadless = false\n'
WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    (folder / ".streamlit").mkdir()
    (folder / ".streamlit" / "config.toml").write_text(HOSTILE_CONFIG)
    with dashboard(cwd=folder, env=os.environ | {"STREAMLIT_SERVER_ADDRESS": "127.0.0.2"}) as process:
        yield process


def cookies(server, host):
    return f"aplens-secret-{host.rpartition(':')[2]}={server.token}; aplens-browser=mine"


def ask(server, path="/", method="GET", body=None, **headers):
    headers = {"Cookie": cookies(server, headers.get("Host", server.url))} | headers
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    connection.close()
    return response


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux answers on all of 127.0.0.0/8")
def test_it_listens_on_one_loopback_address(server):
    assert ask(server).status == 200
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.port))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_pages_are_refused(server, headers):
    assert ask(server, **headers).status == 403
    assert ask(server, "/_stcore/stream", **WEBSOCKET, **headers).status == 403


def test_a_tunnel_on_another_port_works(server):
    tunnel = {"Host": "localhost:9999", "Origin": "http://localhost:9999"}
    assert ask(server, **tunnel).status == 200
    assert ask(server, "/_stcore/stream", **WEBSOCKET, **tunnel).status == 101


@pytest.mark.parametrize("path", ["/", "/data", "/?token=guess", "/aplens/plotly.min.js", "/_stcore/health"])
def test_nothing_opens_without_the_secret(server, path):
    for cookie in ("", f"aplens-secret-{server.port}=guess; aplens-browser=mine"):
        assert ask(server, path, Cookie=cookie).status == 403
        assert ask(server, "/_stcore/stream", **WEBSOCKET, Cookie=cookie).status == 403


def test_the_link_trades_its_secret_for_a_cookie_and_keeps_the_view(server):
    response = ask(server, f"/errors?class=cat&token={server.token}", Cookie="")
    assert (response.status, response.headers["Location"]) == (303, "/errors?class=cat")
    assert all("HttpOnly" in cookie for cookie in response.headers.get_all("Set-Cookie"))
    assert (
        ask(server, f"//elsewhere.example?token={server.token}").headers["Location"] == "/elsewhere.example"
    )


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")
def test_the_secret_stays_off_the_browsers_command_line(tmp_path):
    os.mkfifo(arguments := tmp_path / "arguments")
    (stand_in := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$@" > {arguments}\n')
    stand_in.chmod(0o700)
    environment = os.environ | {"BROWSER": str(stand_in), "TMPDIR": str(tmp_path)}
    with dashboard(browser=True, env=environment) as process:
        opened = arguments.read_text().strip()
    page = Path(opened.removeprefix("file://"))
    assert process.token not in opened
    assert process.link in page.read_text()
    assert page.parent.stat().st_mode & 0o077 == 0


def test_pages_may_reach_only_their_own_server(server):
    assert ask(server).headers["Content-Security-Policy"].startswith("default-src 'self'")


def test_a_frame_needs_its_panels_secret(server):
    assert ask(server, "/aplens/frame/guess", "POST").status == 404


def test_no_statistics_and_no_tracebacks():
    from streamlit import config

    from aplens_dashboard.app.server import SETTINGS

    assert SETTINGS.keys() <= config.get_config_options().keys()
    assert (
        SETTINGS["browser.gatherUsageStats"],
        SETTINGS["client.showErrorDetails"],
        SETTINGS["server.headless"],
    ) == (False, "none", True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_stops_it_cleanly():
    with dashboard(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        assert "Traceback" not in process.stdout.read()


@pytest.mark.parametrize(
    ("body", "status"),
    [(b'[[["a.txt", 3]]]\ndog', 204), (b'[[["a.txt", 3]], [["b.txt", 3]]]\ndogc', 400), (b"dog", 400)],
)
def test_an_upload_arrives_whole_or_not_at_all(server, body, status):
    assert ask(server, "/aplens/upload", "POST", body).status == status


def test_an_upload_past_the_limit_is_refused_before_it_is_read(server):
    assert ask(server, "/aplens/upload", "POST", **{"Content-Length": str(2**40)}).status == 413
