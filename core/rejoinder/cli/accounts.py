"""`accounts` and its commands."""

import sys
from typing import TYPE_CHECKING

import click

from rejoinder.cli.call import Call, Result, shared_options

if TYPE_CHECKING:
    from rejoinder.records.accounts import Account

SHOWN = {"id", "platform", "server", "handle", "error", "polled_at"}


@click.group()
@shared_options
def accounts(call: Call) -> None:
    """Connect Bluesky and Mastodon accounts."""


@accounts.group()
@shared_options
def add(call: Call) -> None:
    """Connect an account. Its secret is asked for, or read from stdin."""


@add.command()
@click.argument("handle")
@click.option("--server", default="", metavar="URL", help="Your PDS. Default: looked up.")
@shared_options
def bluesky(call: Call, handle: str, server: str) -> None:
    """With an app password."""
    password = _secret("App password")
    _connected(call, call.desk.accounts.add_bluesky(call.profile_id, handle, password, server))


@add.command()
@click.argument("url")
@shared_options
def mastodon(call: Call, url: str) -> None:
    """With an access token that has the scopes read and write."""
    _connected(call, call.desk.accounts.add_mastodon(call.profile_id, url, _secret("Access token")))


@accounts.command("list")
@shared_options
def list_accounts(call: Call) -> None:
    """List the accounts, with the cause of any failure."""
    _list(call)


@accounts.command()
@click.argument("handle")
@shared_options
def remove(call: Call, handle: str) -> None:
    """Forget an account and its secret. Its posts and drafts stay."""
    call.desk.accounts.remove(call.desk.accounts.find(call.profile_id, handle).id)
    _list(call)


@accounts.command("import-replies")
@click.argument("handle")
@shared_options
def import_replies(call: Call, handle: str) -> None:
    """Add the account's past public replies to your voice."""
    desk = call.desk
    with desk.accounts.connected(desk.accounts.find(call.profile_id, handle).id) as connection:
        imported = desk.replies.add_from(connection, call.progress)
    call.show(imported.to_json(), lambda _: f"{imported.summary} See `rejoinder voice show`.")


def _secret(name: str) -> str:
    """Never an argument, which other programs and the shell's history would see."""
    if sys.stdin.isatty():
        return str(click.prompt(name, hide_input=True, err=True))
    return sys.stdin.buffer.readline(4096).decode("utf-8-sig", errors="replace")


def _public(account: "Account") -> Result:
    return account.model_dump(mode="json", include=SHOWN)


def _connected(call: Call, account: "Account") -> None:
    call.show(
        _public(account), lambda _: f"Connected {account.title}. Run `rejoinder inbox refresh`."
    )


def _list(call: Call) -> None:
    found = call.desk.accounts.all(call.profile_id)
    lines = [f"{each.title} on {each.server}  {each.error}".strip() for each in found]
    call.show({"accounts": list(map(_public, found))}, lambda _: "\n".join(lines) or "None yet.")
