"""`inbox` and its commands."""

from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.call import Call, Result, require_one, shared_options, tell
from rejoinder.cli.texts import platform_option

if TYPE_CHECKING:
    from rejoinder.store.posts import InboxList, OpportunityStatus

STATUSES = ("pending", "responded", "dismissed", "expired")
SHELVES: dict[str | None, "InboxList"] = {"to-you": "to_you", "found": "found"}


@click.group()
@shared_options
def inbox(call: Call) -> None:
    """Gather, list and sort out posts to answer."""


@inbox.command()
@shared_options
def refresh(call: Call) -> None:
    """Check every account, and list what is pending. Exit 1 if all of them fail."""
    desk = call.desk
    polled = desk.polling.poll(call.profile_id, call.progress)
    for failure in polled.failures:
        tell(f"{failure.account}: {failure.error}")
    _rank(call)
    if desk.configuration.load().draft_after_poll:
        _draft_top(call)
    _list(call, extra=polled.to_json())
    if polled.failures and len(polled.failures) == len(desk.accounts.all(call.profile_id)):
        click.get_current_context().exit(1)


@inbox.command("list")
@click.option("--status", type=click.Choice(STATUSES, case_sensitive=False), default="pending")
@click.option("--list", "shelf", type=click.Choice(("to-you", "found"), case_sensitive=False))
@click.option("--search", default="", help="Only posts with these words.")
@shared_options
def list_posts(call: Call, status: "OpportunityStatus", shelf: str | None, search: str) -> None:
    """List posts, best first."""
    _rank(call)
    _list(call, status, SHELVES.get(shelf), search)


@inbox.command()
@click.argument("post", required=False)
@click.option("--file", type=click.File("rb"), help="A CSV, JSON or JSON Lines file, or -.")
@platform_option
@shared_options
def add(call: Call, post: str | None, file: BinaryIO | None, platform: str | None) -> None:
    """Add a POST, as its link or its text, or a file of posts."""
    require_one(POST=post, file=file)
    from rejoinder.rules.platforms import DEFAULT_PLATFORM
    from rejoinder.social.adding import MAX_BYTES

    sources, where = call.desk.sources, platform or DEFAULT_PLATFORM
    if not file:
        added = sources.add(call.profile_id, post or "", where)
        fields = added.model_dump(include={"id", "uri", "text", "status"})
        call.show(fields, lambda _: added.id)
        return
    name = getattr(file, "name", "The input")
    report = sources.add_file(call.profile_id, name, file.read(MAX_BYTES + 1), where)
    call.show(report.to_json(), lambda _: "\n".join((report.summary, *report.skipped)))
    click.get_current_context().exit(int(bool(report.skipped)))


@inbox.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@shared_options
def dismiss(call: Call, ids: tuple[str, ...]) -> None:
    """Dismiss posts."""
    count = call.desk.inbox.dismiss_all(ids)
    call.show({"dismissed": count}, lambda _: f"Dismissed: {count}.")


@inbox.command()
@click.argument("post_id", metavar="ID")
@shared_options
def restore(call: Call, post_id: str) -> None:
    """Make a post pending again, and keep it from expiring."""
    post = call.desk.inbox.restore(post_id)
    call.show({"id": post.id, "status": post.status}, lambda _: "Restored.")


@inbox.command()
@click.argument("post_id", metavar="ID")
@shared_options
def allow(call: Call, post_id: str) -> None:
    """Let remote models and MCP clients read one private post."""
    post = call.desk.inbox.allow_remote(call.desk.inbox.get(post_id).id)
    call.show({"id": post.id, "status": post.status}, lambda _: "Allowed.")


@inbox.command()
@click.argument("post_id", metavar="ID")
@shared_options
def like(call: Call, post_id: str) -> None:
    """Like a post, and mark it done."""
    post = call.desk.outbox.like(post_id)
    call.show({"id": post.id, "status": post.status}, lambda _: "Liked.")


@inbox.command()
@click.option("--add", "added", multiple=True, metavar="QUERY", help="Words, or a #hashtag.")
@click.option("--remove", "removed", multiple=True, metavar="QUERY")
@shared_options
def searches(call: Call, added: tuple[str, ...], removed: tuple[str, ...]) -> None:
    """List or change the searches that each refresh runs."""
    now = call.desk.profiles.find(call.profile_id).searches
    kept = call.desk.sources.set_searches(call.profile_id, _changed(now, added, removed))
    call.show({"searches": kept}, lambda _: "\n".join(kept) or "None.")


@inbox.command()
@click.option("--add", "added", multiple=True, metavar="WORD")
@click.option("--remove", "removed", multiple=True, metavar="WORD")
@shared_options
def muted(call: Call, added: tuple[str, ...], removed: tuple[str, ...]) -> None:
    """List or change the words that keep a post out, beside those muted on the platform."""
    now = call.desk.profiles.find(call.profile_id).muted_words
    kept = call.desk.sources.set_muted_words(call.profile_id, _changed(now, added, removed))
    call.show({"mutedWords": kept}, lambda _: "\n".join(kept) or "None.")


@inbox.command("draft-top")
@shared_options
def draft_top(call: Call) -> None:
    """Draft the five best posts, passing over those that are flagged for care."""
    _rank(call)
    drafts = _draft_top(call)
    lines = [f"{each['responseId']}  {each['text']}" for each in drafts if "text" in each]
    call.show({"drafts": drafts}, lambda _: "\n".join(lines) or "Nothing was drafted.")
    click.get_current_context().exit(int(any("error" in each for each in drafts)))


def _changed(now: list[str], added: tuple[str, ...], removed: tuple[str, ...]) -> list[str]:
    gone = {each.strip().casefold() for each in removed}
    return [each for each in (*now, *added) if each.casefold() not in gone]


def _rank(call: Call) -> None:
    from rejoinder.errors import DownloadFailed, IndexUnavailable

    call.desk.ranking.expire(call.profile_id)
    try:
        call.desk.ranking.rank(call.profile_id, call.progress)
    except (DownloadFailed, IndexUnavailable) as error:
        tell(f"Ranked without your notes. {error}")


def _draft_top(call: Call) -> list[Result]:
    from rejoinder.errors import RejoinderError

    plan, results = call.desk.predrafter.plan(call.profile_id, progress=call.progress), []
    tell(plan.summary)
    for post in plan.posts:
        try:
            results.append(call.desk.drafting.draft(post.id, progress=call.progress).to_response())
        except RejoinderError as error:
            tell(f"No draft for {post.id}: {error}")
            results.append({"opportunityId": post.id, "error": str(error)})
    return results


def _list(
    call: Call,
    status: "OpportunityStatus" = "pending",
    shelf: "InboxList | None" = None,
    search: str = "",
    extra: Result | None = None,
) -> None:
    found = call.desk.inbox.find(call.profile_id, status, shelf=shelf, containing=search).posts
    cards = [
        f"{post.id}  {', '.join(reasons)}\n  {' '.join(post.text.split())[:200]}"
        for post, _, reasons in found
    ]
    result = {"opportunities": [each.to_json() for each in found]} | (extra or {})
    call.show(result, lambda _: "\n".join(cards) or f"No post is {status}.")
