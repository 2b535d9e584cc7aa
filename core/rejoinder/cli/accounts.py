"""Connecting accounts: `accounts`."""

import sys
import threading
import webbrowser
from typing import TYPE_CHECKING

import click

from rejoinder.cli.invocation import Invocation, shared_options, tell
from rejoinder.errors import InvalidInput

if TYPE_CHECKING:
    from rejoinder.store.posts import Account

APPROVAL_SECONDS = 600


@click.group()
@shared_options
def accounts(call: Invocation) -> None:
    """Connect Bluesky and Mastodon accounts."""


@accounts.group()
@shared_options
def add(call: Invocation) -> None:
    """Connect an account."""


@add.command()
@click.argument("handle")
@click.option("--server", default="", metavar="URL", help="Your PDS. Default: looked up.")
@shared_options
def bluesky(call: Invocation, handle: str, server: str) -> None:
    """With an app password, which is asked for, or read from stdin."""
    password = _secret("App password")
    _connected(call, call.desk.accounts.add_bluesky(call.profile_id, handle, password, server))


@add.command()
@click.argument("url")
@click.option("--no-browser", is_flag=True, help="Approve on any device, and paste the code.")
@click.option("--token", is_flag=True, help="Ask for an access token instead of signing in.")
@shared_options
def mastodon(call: Invocation, url: str, no_browser: bool, token: bool) -> None:
    """By signing in, or with an access token on stdin."""
    at_terminal = sys.stdin.isatty()
    if token or not (at_terminal or no_browser):
        account = call.desk.accounts.add_mastodon(call.profile_id, url, _secret("Access token"))
    elif no_browser or not _has_browser():
        account = _sign_in_by_code(call, url)
    else:
        account = _sign_in_by_browser(call, url)
    _connected(call, account)


@accounts.command("list")
@shared_options
def list_accounts(call: Invocation) -> None:
    """List the accounts, with the cause of any failure."""
    _list(call)


@accounts.command()
@click.argument("handle")
@shared_options
def remove(call: Invocation, handle: str) -> None:
    """Forget an account and its secret. Its posts and drafts stay."""
    call.desk.accounts.remove(call.desk.accounts.find(call.profile_id, handle).id)
    _list(call)


@accounts.command("import-replies")
@click.argument("handle")
@shared_options
def import_replies(call: Invocation, handle: str) -> None:
    """Add the account's past public replies to your voice."""
    desk = call.desk
    with desk.accounts.connected(desk.accounts.find(call.profile_id, handle).id) as connection:
        imported = desk.replies.add_from(connection, call.progress)
    call.show(imported, f"{imported.summary} See `rejoinder voice show`.")


def _has_browser() -> bool:
    try:
        webbrowser.get()
    except webbrowser.Error:
        return False
    return True


def _sign_in_by_code(call: Invocation, server: str) -> "Account":
    from rejoinder.social.mastodon import SHOW_A_CODE

    sign_in = call.desk.accounts.start_sign_in(call.profile_id, server, SHOW_A_CODE)
    tell(f"Approve Rejoinder at this address, and paste the code that it shows:\n{sign_in.url}")
    return call.desk.accounts.finish_sign_in(sign_in, {"code": _secret("Code")})


def _sign_in_by_browser(call: Invocation, server: str) -> "Account":
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from urllib.parse import parse_qsl, urlsplit

    from rejoinder.social.mastodon import AGAIN

    answer: dict[str, str] = {}
    answered = threading.Event()

    class RedirectHandler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = dict(parse_qsl(urlsplit(self.path).query))
            if query.get("state") != sign_in.state:
                self.send_error(404)
                return
            answer.update(query)
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this tab, and go back to the terminal.")
            answered.set()

        def log_message(self, *arguments: object) -> None:
            """It would print the code."""

    with ThreadingHTTPServer(("127.0.0.1", 0), RedirectHandler) as listener:
        here = f"http://127.0.0.1:{listener.server_port}/"
        sign_in = call.desk.accounts.start_sign_in(call.profile_id, server, here)
        tell(f"Approve Rejoinder in a browser on this computer:\n{sign_in.url}")
        for work in (listener.serve_forever, lambda: webbrowser.open(sign_in.url)):
            threading.Thread(target=work, daemon=True).start()
        try:
            # In steps, because on Windows Ctrl+C doesn't end a wait.
            if not any(answered.wait(1) for _ in range(APPROVAL_SECONDS)):
                raise InvalidInput("No approval came.", f"{AGAIN} Over SSH, add --no-browser.")
        finally:
            listener.shutdown()
    return call.desk.accounts.finish_sign_in(sign_in, answer)


def _secret(name: str) -> str:
    """Never an argument, which other programs and the shell's history would see."""
    if sys.stdin.isatty():
        return str(click.prompt(name, hide_input=True, err=True))
    return sys.stdin.buffer.readline(4096).decode("utf-8-sig", errors="replace")


def _connected(call: Invocation, account: "Account") -> None:
    from rejoinder.views import AccountView

    call.show(AccountView.of(account), f"Connected {account.title}. Run `rejoinder inbox refresh`.")


def _list(call: Invocation) -> None:
    from rejoinder.views import AccountView

    found = call.desk.accounts.all(call.profile_id)
    lines = [f"{each.title} on {each.server}  {each.error}".strip() for each in found]
    call.show({"accounts": list(map(AccountView.of, found))}, "\n".join(lines) or "None yet.")
