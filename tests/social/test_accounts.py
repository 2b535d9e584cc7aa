"""Connecting accounts, and staying logged in."""

import subprocess
from functools import partial

import httpx
import pytest

from tests.support.bluesky import Person
from tests.support.loopback import free_port
from tests.support.machine import REJOINDER, Terminal
from tests.support.mastodon import TOKEN
from tests.support.proxy import Fault

EXPIRED = Fault(False, 400, b'{"error": "ExpiredToken", "message": "Token has expired"}')


@pytest.mark.parametrize(
    "typed", ["@{}", " {} ", "https://bsky.app/profile/{}/", "\u202a@{}\u202c"]
)
def test_a_handle_as_people_type_it(cli, network, stranger, typed):
    handle, password = typed.format(stranger.handle.upper()), stranger.app_password()
    added = cli(
        "accounts", "add", "bluesky", handle, "--server", network["pds"], "--json", stdin=password
    )
    assert added.json["handle"] == stranger.handle
    assert password not in added.out + added.err


def test_the_server_is_looked_up(cli, desk, network, stranger):
    desk.configuration.save(bluesky_url=network["pds"], plc_url=network["plc"])
    added = cli(
        "accounts", "add", "bluesky", stranger.handle, "--json", stdin=stranger.app_password()
    )
    assert added.json["server"] == network["pds"].replace("127.0.0.1", "localhost")
    assert "no Bluesky account" in cli("accounts", "add", "bluesky", "no.test", stdin="x").err


def test_a_wrong_secret_or_server_adds_nothing(cli, network, stranger, mastodon):
    for arguments, cause in (
        (("bluesky", stranger.handle, "--server", network["pds"]), "doesn't accept the handle"),
        (("mastodon", mastodon.url), "doesn't accept the token"),
        (("mastodon", network["pds"]), "not a Mastodon server"),
        (("mastodon", f"http://127.0.0.1:{free_port()}"), "no usable answer"),
        (("mastodon", "two words"), "not a server's address"),
    ):
        outcome = cli("accounts", "add", *arguments, stdin="wrong")
        assert (outcome.status, cause in outcome.err) == (1, True), outcome.err
    assert len(cli("accounts", "list", "--json").json["accounts"]) == 1


def test_secrets_stay_in_their_file_and_leave_with_the_account(cli, desk, mastodon, refresh):
    cli("accounts", "add", "mastodon", f"{mastodon.proxy.url}/@Me", stdin=f"{TOKEN}\r\n")
    mastodon.post("ann", "@me hello")
    refresh()
    holding = [
        p.name for p in desk.home.iterdir() if p.is_file() and TOKEN.encode() in p.read_bytes()
    ]
    assert holding == ["secrets.toml"]
    assert cli("accounts", "remove", "@ME@home.example", "--json").json == {"accounts": []}
    assert TOKEN not in (desk.home / "secrets.toml").read_text()
    assert len(refresh()) == 1


@pytest.fixture
def browser(monkeypatch):
    """Stands in for the user, who presses a button on the server's page."""
    pressed = {"approve": "yes"}

    def visit(url):
        back = httpx.post(url, data=pressed).headers["Location"]
        httpx.get(back.replace("state=", "state=stale").replace("code=", "code=stale"))
        httpx.get(back)

    monkeypatch.setattr("webbrowser.get", lambda: visit)
    monkeypatch.setattr("webbrowser.open", visit)
    return pressed


def test_signing_in_gives_a_narrow_token_that_ends_with_the_account(
    cli, desk, mastodon, browser, refresh
):
    for _ in range(2):
        added = cli("accounts", "add", "mastodon", mastodon.url, "--json", stdin=Terminal())
    (granted,) = mastodon.tokens.keys() - {TOKEN}
    assert (added.json["handle"], granted in added.out + added.err) == ("me@home.example", False)
    assert mastodon.tokens[granted] == "read write:statuses write:favourites"
    del mastodon.tokens[TOKEN]
    mastodon.post("ann", "@me hello")
    assert cli("send", desk.drafts.write(refresh()[0]["id"], "Hello.").id, "--yes").status == 0
    cli("accounts", "remove", "me@home.example")
    assert mastodon.tokens == {}


def test_a_sign_in_that_fails_says_why_and_keeps_the_account(cli, mastodon, browser):
    browser.clear()
    add = partial(cli, "accounts", "add", "mastodon")
    assert "was not approved" in add(mastodon.url, stdin=Terminal()).err
    assert "The token is empty" in add(mastodon.url, stdin="").err  # a script waits for nobody
    wrong = add(mastodon.url, "--no-browser", stdin="wrong")
    assert "doesn't accept the code" in wrong.err
    mastodon.proxy.will("POST /api/v1/apps", Fault(False, 404))
    assert "not a Mastodon server" in add(mastodon.proxy.url, stdin=Terminal()).err
    assert cli("inbox", "refresh", "--json").json["failures"] == []


def test_signing_in_with_a_pasted_code(mastodon):
    command = [*REJOINDER, "accounts", "add", "mastodon", mastodon.url, "--no-browser"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        url = next(line for line in process.stderr if line.startswith("http")).strip()
        said, _ = process.communicate(httpx.post(url, data={"approve": "yes"}).json()["code"])
    assert (said.startswith("Connected @me@home.example."), len(mastodon.tokens)) == (True, 2)


@pytest.mark.parametrize(
    ("version", "scopes", "said"),
    [
        ("4.5.0", "profile", "lacks these scopes: read:accounts, read:notifications"),
        ("4.5.0", "read write:favourites", "lacks these scopes: write:statuses."),
        ("4.2.0", "write", "outside the authorized scopes). Connect the account again"),
        ("4.2.0", "read write", "Connected"),
    ],
)
def test_a_pasted_tokens_scopes_are_checked(cli, mastodon, version, scopes, said):
    mastodon.instance["version"], mastodon.tokens["pasted"] = version, scopes
    outcome = cli("accounts", "add", "mastodon", mastodon.url, "--token", stdin="pasted")
    assert said in outcome.out + outcome.err


def test_a_connected_token_with_too_few_scopes_says_so(cli, mastodon):
    mastodon.tokens[TOKEN] = "profile"
    assert "scopes). Connect the account again, by signing in." in cli("inbox", "refresh").err


def test_an_expired_token_is_refreshed_once_and_the_new_pair_is_saved(desk, profile, me, refresh):
    def saved():
        return desk.configuration.account_secrets(desk.accounts.all(profile)[0].id)["session"]

    before = saved()
    me.proxy.will("listNotifications", EXPIRED)
    refresh()
    subprocess.run([*REJOINDER, "inbox", "refresh"], check=True)
    assert saved() != before
    assert (me.proxy.count("refreshSession"), me.proxy.count("createSession")) == (1, 1)


def test_it_logs_in_again_only_when_the_refresh_token_has_run_out(me, stranger, refresh):
    stranger.post("hello", mention=me)
    me.proxy.will("listNotifications", EXPIRED)
    me.proxy.will("refreshSession", EXPIRED)
    assert len(refresh()) == 1
    assert me.proxy.count("createSession") == 2


def test_a_revoked_password_is_shown_tried_once_and_stops_no_other(cli, me, mastodon, refresh):
    me.call("com.atproto.server.revokeAppPassword", name="rejoinder")
    me.proxy.will("listNotifications", EXPIRED)
    mastodon.post("ann", "@me hello")
    assert len(refresh()) == len(refresh()) == 1
    assert me.proxy.count("createSession") == 2
    errors = [each["error"] for each in cli("accounts", "list", "--json").json["accounts"]]
    assert ["doesn't accept" in error for error in errors] == [True, False]
    again = ("bluesky", me.handle, "--server", me.proxy.url)
    cli("accounts", "add", *again, stdin=me.app_password("new"))
    assert cli("inbox", "refresh", "--json").json["failures"] == []


def test_past_public_replies_teach_the_voice(cli, desk, profile, network, me, mastodon, embedder):
    me.post("Not a reply")
    me.post("worth a go tbh", parent=Person(network).post("Should I?"))
    mastodon.post("me", "@ann @bo@far.example try a lamp", in_reply_to_id="1")
    mastodon.post("me", "@ann my address is…", in_reply_to_id="1", visibility="direct")
    for handle in (me.handle, "me@home.example"):
        cli("accounts", "import-replies", handle)
    assert [each.text for each in desk.replies.all(profile)] == ["worth a go tbh", "try a lamp"]
