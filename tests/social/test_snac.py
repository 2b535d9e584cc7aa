"""The loop against snac2, a real server that speaks Mastodon's API and ignores idempotency keys."""

import json
import re
import subprocess

import httpx
import pytest
from bs4 import BeautifulSoup

from tests.support.loopback import free_port, wait_until
from tests.support.machine import Terminal, program, running
from tests.support.proxy import NO_REUSE, Fault, faulty


@pytest.fixture
def snac(tmp_path):
    """The server's address, and what each of two users logs in with."""
    command, port, data = program("snac"), free_port(), tmp_path / "snac"

    def run(*arguments, typed=""):
        done = subprocess.run([command, *arguments], input=typed, text=True, capture_output=True)
        return done.stdout

    run("init", data, typed=f"127.0.0.1\n{port}\n127.0.0.1:{port}\n\n\n")
    settings = json.loads((data / "server.json").read_text()) | {"protocol": "http"}
    (data / "server.json").write_text(json.dumps(settings))
    made = {name: run("adduser", data, name) for name in ("me", "ann")}
    with running([command, "httpd", data], port, stderr=subprocess.DEVNULL) as url:
        yield (
            url,
            *(
                {"login": name, "passwd": re.search(r"password is (\S+)", said)[1]}
                for name, said in made.items()
            ),
        )


def token_for(url, login):
    return httpx.post(f"{url}/oauth/x-snac-get-token", data=login).text


def test_signing_in_on_the_servers_own_page(cli, snac, monkeypatch):
    url, me, _ = snac

    def log_in(address):
        form = BeautifulSoup(httpx.get(address).text, "lxml").form
        hidden = {each["name"]: each["value"] for each in form.select("[type=hidden]")}
        httpx.post(form["action"], data=hidden | me, follow_redirects=True)

    monkeypatch.setattr("webbrowser.get", lambda: log_in)
    monkeypatch.setattr("webbrowser.open", log_in)
    with faulty(url) as proxy:  # snac is made to stand behind one
        handle = cli("accounts", "add", "mastodon", proxy.url, "--json", stdin=Terminal()).json[
            "handle"
        ]
        assert (handle[:3], cli("inbox", "refresh", "--json").json["failures"]) == ("me@", [])
        assert cli("accounts", "remove", handle, "--json").json == {"accounts": []}


def test_a_mention_is_answered_once_though_the_answer_is_lost(cli, desk, snac, refresh):
    url, *logins = snac
    mine, hers = (token_for(url, each) for each in logins)
    with faulty(url) as proxy, httpx.Client(base_url=f"{url}/api/v1", limits=NO_REUSE) as ann:
        ann.headers["Authorization"] = f"Bearer {hers.strip()}"
        cli("accounts", "add", "mastodon", proxy.url, stdin=mine)
        asked = ann.post("statuses", json={"status": "@me why so floppy?"}).json()
        (post,) = wait_until(refresh)
        assert post["text"].endswith("why so floppy?")
        proxy.will("POST /api/v1/statuses", Fault(True, 504))
        sent = cli("send", desk.drafts.write(post["id"], "Try a lamp.").id, "--yes", "--json")
        assert (sent.json["status"], proxy.count("POST /api/v1/statuses")) == ("posted", 1)
        context = f"statuses/{asked['id']}/context"
        (reply,) = wait_until(lambda: ann.get(context).json()["descendants"])
        assert "Try a lamp." in reply["content"]
        assert refresh() == []
