"""From a post to its reply: `inbox`, `draft`, `send`, `posted` and `retract`."""

from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.invocation import (
    Invocation,
    Result,
    batch_option,
    debug_options,
    platform_option,
    require_one,
    run_batch,
    shared_options,
    tell,
)
from rejoinder.errors import DownloadFailed, IndexUnavailable, RejoinderError
from rejoinder.text.input import Row

if TYPE_CHECKING:
    from rejoinder.store.drafts import Draft
    from rejoinder.store.posts import (
        Delivery,
        InboxList,
        Opportunity,
        OpportunityStatus,
        Visibility,
    )
    from rejoinder.views import DraftView

STATUSES = ("pending", "responded", "dismissed", "expired")
LISTS: dict[str | None, "InboxList"] = {"to-you": "to_you", "found": "found"}


@click.group()
@shared_options
def inbox(call: Invocation) -> None:
    """Gather, list and sort out posts to answer."""


@inbox.command()
@shared_options
def refresh(call: Invocation) -> None:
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
@click.option("--list", "which", type=click.Choice(("to-you", "found"), case_sensitive=False))
@click.option("--search", default="", help="Only posts with these words.")
@shared_options
def list_posts(
    call: Invocation, status: "OpportunityStatus", which: str | None, search: str
) -> None:
    """List posts, best first."""
    _rank(call)
    _list(call, status, LISTS.get(which), search)


@inbox.command()
@click.argument("post", required=False)
@click.option("--file", type=click.File("rb"), help="A CSV, JSON or JSON Lines file, or -.")
@platform_option
@shared_options
def add(call: Invocation, post: str | None, file: BinaryIO | None, platform: str | None) -> None:
    """Add a POST, as its link or its text, or a file of posts."""
    require_one(POST=post, file=file)
    from rejoinder.rules.platforms import DEFAULT_PLATFORM
    from rejoinder.social.adding import MAX_BYTES
    from rejoinder.views import OpportunityView

    sources, where = call.desk.sources, platform or DEFAULT_PLATFORM
    if not file:
        added = sources.add(call.profile_id, post or "", where)
        call.show(OpportunityView.of(added), added.id)
        return
    name = getattr(file, "name", "The input")
    report = sources.add_file(call.profile_id, name, file.read(MAX_BYTES + 1), where)
    call.show(report, "\n".join((report.summary, *report.skipped)))
    click.get_current_context().exit(int(bool(report.skipped)))


@inbox.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@shared_options
def dismiss(call: Invocation, ids: tuple[str, ...]) -> None:
    """Dismiss posts."""
    count = call.desk.inbox.dismiss_all(ids)
    call.show({"dismissed": count}, f"Dismissed: {count}.")


@inbox.command()
@click.argument("post_id", metavar="ID")
@shared_options
def restore(call: Invocation, post_id: str) -> None:
    """Make a post pending again, and keep it from expiring."""
    _show_status(call, call.desk.inbox.restore(post_id), "Restored.")


@inbox.command()
@click.argument("post_id", metavar="ID")
@shared_options
def allow(call: Invocation, post_id: str) -> None:
    """Let remote models and MCP clients read one private post."""
    _show_status(call, call.desk.inbox.allow_remote(call.desk.inbox.get(post_id).id), "Allowed.")


@inbox.command()
@click.argument("post_id", metavar="ID")
@shared_options
def like(call: Invocation, post_id: str) -> None:
    """Like a post, and mark it done."""
    _show_status(call, call.desk.outbox.like(post_id), "Liked.")


@inbox.command()
@click.option("--add", "added", multiple=True, metavar="QUERY", help="Words, or a #hashtag.")
@click.option("--remove", "removed", multiple=True, metavar="QUERY")
@shared_options
def searches(call: Invocation, added: tuple[str, ...], removed: tuple[str, ...]) -> None:
    """List or change the searches that each refresh runs."""
    now = call.desk.profiles.find(call.profile_id).searches
    kept = call.desk.sources.set_searches(call.profile_id, _changed(now, added, removed))
    call.show({"searches": kept}, "\n".join(kept) or "None.")


@inbox.command()
@click.option("--add", "added", multiple=True, metavar="WORD")
@click.option("--remove", "removed", multiple=True, metavar="WORD")
@shared_options
def muted(call: Invocation, added: tuple[str, ...], removed: tuple[str, ...]) -> None:
    """List or change the words that keep a post out, beside those muted on the platform."""
    now = call.desk.profiles.find(call.profile_id).muted_words
    kept = call.desk.sources.set_muted_words(call.profile_id, _changed(now, added, removed))
    call.show({"mutedWords": kept}, "\n".join(kept) or "None.")


@inbox.command("draft-top")
@shared_options
def draft_top(call: Invocation) -> None:
    """Draft the five best posts, passing over those that are flagged for care."""
    _rank(call)
    drafts = _draft_top(call)
    lines = [f"{each['responseId']}  {each['text']}" for each in drafts if "text" in each]
    call.show({"drafts": drafts}, "\n".join(lines) or "Nothing was drafted.")
    click.get_current_context().exit(int(any("error" in each for each in drafts)))


def _show_status(call: Invocation, post: "Opportunity", text: str) -> None:
    from rejoinder.views import OpportunityState

    call.show(OpportunityState.of(post), text)


def _changed(now: list[str], added: tuple[str, ...], removed: tuple[str, ...]) -> list[str]:
    gone = {each.strip().casefold() for each in removed}
    return [each for each in (*now, *added) if each.casefold() not in gone]


def _rank(call: Invocation) -> None:
    call.desk.ranking.expire(call.profile_id)
    try:
        call.desk.ranking.rank(call.profile_id, call.progress)
    except (DownloadFailed, IndexUnavailable) as error:
        tell(f"Ranked without your notes. {error}")


def _draft_top(call: Invocation) -> list[Result]:
    from rejoinder.views import DraftView

    plan, results = call.desk.predrafter.plan(call.profile_id, progress=call.progress), []
    tell(plan.summary)
    for post in plan.posts:
        try:
            written = call.desk.drafting.draft(post.id, progress=call.progress)
            results.append(DraftView.of(written).to_json())
        except RejoinderError as error:
            tell(f"No draft for {post.id}: {error}")
            results.append({"opportunityId": post.id, "error": str(error)})
    return results


def _list(
    call: Invocation,
    status: "OpportunityStatus" = "pending",
    inbox_list: "InboxList | None" = None,
    search: str = "",
    extra: Result | None = None,
) -> None:
    from rejoinder.views import RankedOpportunity

    found = call.desk.inbox.find(
        call.profile_id, status, inbox_list=inbox_list, containing=search
    ).posts
    cards = [
        f"{post.id}  {', '.join(reasons)}\n  {' '.join(post.text.split())[:200]}"
        for post, _, reasons in found
    ]
    result = {"opportunities": [RankedOpportunity.ranked(each) for each in found]} | (extra or {})
    call.show(result, "\n".join(cards) or f"No post is {status}.")


@click.command()
@click.argument("text", required=False)
@click.option("--opportunity", metavar="ID", help="Write a new version for a stored post.")
@click.option("--point", help="What you want to say. It leads the reply.")
@click.option("--allow-remote", is_flag=True, help="Let a remote model read a private post.")
@platform_option
@batch_option
@debug_options
@shared_options
def draft(
    call: Invocation,
    text: str | None,
    opportunity: str | None,
    point: str | None,
    allow_remote: bool,
    platform: str | None,
    batch: BinaryIO | None,
) -> None:
    """Draft a reply to the post TEXT from your notes."""
    require_one(TEXT=text, opportunity=opportunity, batch=batch)
    if opportunity is not None and platform:
        raise click.UsageError("A stored post keeps its platform; leave out --platform.")
    from rejoinder.rules.platforms import DEFAULT_PLATFORM

    inbox, where = call.desk.inbox, platform or DEFAULT_PLATFORM

    def draft_row(row: Row) -> "DraftView":
        pasted = inbox.paste(
            call.profile_id,
            row.text("text"),
            row.text("platform", where),
            row.text("point", point or ""),
        )
        return _draft(call, pasted.id)

    if batch:
        run_batch(batch, draft_row)
        return
    if opportunity is None:
        opportunity = inbox.paste(call.profile_id, text or "", where, point or "").id
    else:
        opportunity = inbox.get(opportunity).id
        if point is not None:
            inbox.set_point(opportunity, point)
        if allow_remote:
            inbox.allow_remote(opportunity)
    written = _draft(call, opportunity)
    call.show(written, written.text)


def _draft(call: Invocation, opportunity_id: str) -> "DraftView":
    from rejoinder.views import DraftView

    for needs in call.desk.models.missing():
        call.progress(needs)
    written = call.desk.drafting.draft(opportunity_id, progress=call.progress)
    call.warn_of_spending()
    if not call.as_json:
        metadata = written.metadata
        tell(f"Version {written.version} for opportunity {opportunity_id}, by {metadata.model}.")
        for source in dict.fromkeys(citation.source for citation in metadata.citations):
            tell(f"Evidence: {source}")
        if metadata.care:
            tell(f"Flagged for care: {metadata.care}.")
        for line in (*metadata.remarks, *(v.message for v in metadata.violations)):
            tell(line)
    return DraftView.of(written, **call.debugging.of_draft(written))


@click.command()
@click.argument("response_id")
@click.option("--yes", is_flag=True, help="Approve this one reply, with no time to undo.")
@click.option("--language", metavar="CODE", help="Such as de. Default: detected.")
@click.option(
    "--visibility",
    type=click.Choice(("public", "unlisted", "private", "direct"), case_sensitive=False),
    help="On Mastodon. Default: the post's own, which is also the widest allowed.",
)
@click.option("--disclose/--no-disclose", default=None, help="Add the line about AI help.")
@click.option("--thread", is_flag=True, help="Let a long reply take up to three posts.")
@shared_options
def send(
    call: Invocation,
    response_id: str,
    yes: bool,
    language: str | None,
    visibility: "Visibility | None",
    disclose: bool | None,
    thread: bool,
) -> None:
    """Show a reply exactly as it will go, and send it once you approve."""
    from rejoinder.social.outbox import Choices

    outbox, draft = call.desk.outbox, call.desk.drafts.get(response_id)
    if delivery := outbox.unfinished(draft):
        tell("This reply is already approved. Finding out what became of it.")
    else:
        if thread:
            draft = call.desk.drafts.as_thread(draft.id)
        if disclose is not None and draft.status == "draft":
            outbox.disclose(draft.opportunity_id, disclose)
        choices = Choices(language=language, visibility=visibility)
        approval = outbox.prepare(draft.id, choices)
        terms = (f"{name}: {value}" for name, value in approval.terms.items())
        tell("\n".join((*terms, "", "\n\n---\n\n".join(approval.shown), "", *approval.flags)))
        if not yes:
            click.confirm("Send it?", abort=True, err=True)
        delivery = outbox.approve(approval, choices, at_once=yes)
    _deliver(call, delivery)


@click.command()
@click.argument("response_id")
@shared_options
def posted(call: Invocation, response_id: str) -> None:
    """Record that you posted a reply yourself."""
    _show_receipt(call, call.desk.outbox.mark_posted(response_id), "Recorded.")


@click.command()
@click.argument("response_id")
@shared_options
def retract(call: Invocation, response_id: str) -> None:
    """Delete a sent reply from its platform. Its text stays as a draft."""
    _show_receipt(call, call.desk.outbox.retract(response_id), "It is a draft again.")


def _deliver(call: Invocation, delivery: "Delivery") -> None:
    outbox = call.desk.outbox
    try:
        if (wait := (delivery.due_at - delivery.approved_at).total_seconds()) >= 1:
            tell(f"Sending in {wait:.0f} seconds. Ctrl+C undoes it.")
        sent = outbox.deliver(delivery.id)
    except KeyboardInterrupt:
        outbox.undo(delivery.id)
        tell("Undone. Nothing was sent.")
        raise
    _show_receipt(call, sent, f"Sent: {sent.platform_post_url}")


def _show_receipt(call: Invocation, draft: "Draft", text: str) -> None:
    from rejoinder.views import DraftReceipt

    call.show(DraftReceipt.of(draft), text)
