"""Who can reach the dashboard."""

import http.client
import json
import os
import re
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.support.loopback import free_port, wait_until
from tests.support.machine import REJOINDER, dashboard, running

WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    variables = {
        "REJOINDER_HOME": str(tmp_path_factory.mktemp("home")),
        "STREAMLIT_SERVER_ADDRESS": "127.0.0.2",  # which must not win
    }
    printed = tmp_path_factory.mktemp("out") / "printed"
    with (
        printed.open("w") as out,
        dashboard([*REJOINDER, "--json"], env=os.environ | variables, stdout=out) as url,
    ):
        assert json.loads(printed.read_text())["url"] == url
        yield json.loads(printed.read_text())["link"]


@pytest.fixture
def url(link):
    return link.partition("/?")[0]


@pytest.fixture
def cookie(link):
    return {"Cookie": httpx.get(link).headers["Set-Cookie"].partition(";")[0]}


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


def test_no_warning_shows_when_another_thread_undoes_fastapis_filter():
    program = (
        "import warnings; from rejoinder import open_desk; from rejoinder.api.app import api_for;"
        "warnings.simplefilter = lambda *_, **__: None; api_for(open_desk())"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_bookmark_at_localhost_leads_to_the_address_that_is_signed_in(url):
    assert httpx.get(url.replace("127.0.0.1", "localhost")).headers["Location"] == f"{url}/"


def test_its_own_pages_are_let_in(url, cookie):
    assert status(url, "/", cookie) == 200
    assert status(url, "/", cookie | {"Host": f"localhost:{urlsplit(url).port}"}) == 200
    assert status(url, "/_stcore/stream", WEBSOCKET | cookie | {"Origin": url}) == 101


def test_the_link_becomes_a_cookie_that_scripts_cannot_read(url, link):
    answer = httpx.get(link.replace("/?", "/drafts?post=1&"))
    assert (answer.status_code, answer.headers["Location"]) == (303, f"{url}/drafts?post=1")
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    assert "SameSite=lax" in answer.headers["Set-Cookie"]


@pytest.mark.parametrize(
    "path",
    ["/", "/settings", "/?token=", "/?token=%C3%A9", "/media/a.csv", "/_stcore/metrics", "/apix"],
)
def test_nothing_is_served_without_the_cookie(url, cookie, path):
    assert status(url, path, {}) == 403
    assert status(url, path, {"Cookie": cookie["Cookie"] + "0"}) == 403


def test_nor_is_the_websocket_and_the_cookie_is_no_key_for_rest(url, cookie):
    assert status(url, "/_stcore/stream", WEBSOCKET | {"Origin": url}) == 403
    assert status(url, "/api/../media/a.csv", {}) == 400
    assert status(url, "/api/opportunities", cookie) == 401


def test_the_browser_is_signed_in_with_no_token_among_its_arguments(tmp_path, home):
    browser, given = tmp_path / "browser", tmp_path / "given"
    browser.write_text(f'#!/bin/sh\necho "$@" > {given}.new; mv {given}.new {given}\n')
    browser.chmod(0o700)
    home.mkdir(0o755)
    port, env = free_port(), os.environ | {"BROWSER": str(browser), "HOME": str(tmp_path)}
    with running([*REJOINDER, "--port", port], port, env=env, stdout=subprocess.DEVNULL):
        wait_until(given.exists)
        (page,) = (*home.glob("*.html"), *tmp_path.glob("*.html"))
        assert given.read_text().strip() == page.as_uri()
        link = re.search(r'url=([^"]+)', page.read_text())[1]
        cookies = httpx.get(link).cookies
    assert home.stat().st_mode & 0o077 == 0
    with dashboard() as url:  # after a restart, the cookie holds and the old link is void
        assert httpx.get(url, cookies=cookies).status_code == 200
        assert httpx.get(f"{url}/?{urlsplit(link).query}").status_code == 403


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
def test_a_foreign_host_or_origin_is_refused(url, cookie, headers, refusal):
    headers = headers | cookie
    assert status(url, "/", headers) == refusal
    assert status(url, "/_stcore/stream", WEBSOCKET | headers) == 403
