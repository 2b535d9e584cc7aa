"""Who can reach the dashboard."""

import http.client
import os
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.machine import dashboard

WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    variables = {
        "REJOINDER_HOME": str(tmp_path_factory.mktemp("home")),
        "STREAMLIT_SERVER_ADDRESS": "127.0.0.2",  # which must not win
    }
    with dashboard(env=os.environ | variables) as url:
        yield url


def status(url, path, headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


def test_it_listens_on_loopback_only(url):
    addresses = [
        connection.laddr.ip
        for child in psutil.Process().children(recursive=True)
        for connection in child.net_connections()
        if connection.status == psutil.CONN_LISTEN and connection.laddr.port == urlsplit(url).port
    ]
    assert addresses == ["127.0.0.1"]


def test_the_terminal_gets_no_warning(tmp_path):
    with (log := tmp_path / "errors").open("w") as errors, dashboard(stderr=errors) as url:
        assert status(url, "/api/health", {}) == 200
    assert log.read_text() == ""


def test_its_own_pages_are_let_in(url):
    assert status(url, "/", {}) == 200
    assert status(url, "/", {"Host": f"localhost:{urlsplit(url).port}"}) == 200
    assert status(url, "/_stcore/stream", WEBSOCKET | {"Origin": url}) == 101


@pytest.mark.parametrize(
    ("headers", "refusal"),
    [
        ({"Host": "elsewhere.example"}, 400),
        ({"Host": "localhost.elsewhere.example"}, 400),
        ({"Host": "elsewhere.example", "Origin": "http://elsewhere.example"}, 400),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(url, headers, refusal):
    assert status(url, "/", headers) == refusal
    assert status(url, "/_stcore/stream", WEBSOCKET | headers) == 403
