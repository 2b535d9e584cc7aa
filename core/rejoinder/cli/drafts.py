"""`draft`, `send`, `posted` and `retract`."""

from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.call import (
    Call,
    Result,
    batch_option,
    debug_options,
    require_one,
    run_batch,
    shared_options,
    tell,
)
from rejoinder.cli.texts import platform_option
from rejoinder.text.input import Row

if TYPE_CHECKING:
    from rejoinder.store.posts import Delivery, Visibility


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
    call: Call,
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

    def draft_row(row: Row) -> Result:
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
    call.show(_draft(call, opportunity), lambda result: str(result["text"]))


def _draft(call: Call, opportunity_id: str) -> Result:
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
    return written.to_response() | call.debugging.of_draft(written)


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
@shared_options
def send(
    call: Call,
    response_id: str,
    yes: bool,
    language: str | None,
    visibility: "Visibility | None",
    disclose: bool | None,
) -> None:
    """Show a reply exactly as it will go, and send it once you approve."""
    from rejoinder.social.outbox import Choices

    outbox, draft = call.desk.outbox, call.desk.drafts.get(response_id)
    if draft.status == "sending" and (delivery := outbox.latest(draft.opportunity_id)):
        tell("This reply is already approved. Finding out what became of it.")
    else:
        if disclose is not None and draft.status == "draft":
            outbox.disclose(draft.opportunity_id, disclose)
        choices = Choices(language=language, visibility=visibility)
        approval = outbox.prepare(draft.id, choices)
        terms = (f"{name}: {value}" for name, value in approval.terms.items())
        tell("\n".join((*terms, "", approval.shown, "", *approval.flags)))
        if not yes:
            click.confirm("Send it?", abort=True, err=True)
        delivery = outbox.approve(approval, choices, at_once=yes)
    _deliver(call, delivery)


@click.command()
@click.argument("response_id")
@shared_options
def posted(call: Call, response_id: str) -> None:
    """Record that you posted a reply yourself."""
    call.show(call.desk.outbox.mark_posted(response_id).to_receipt(), lambda _: "Recorded.")


@click.command()
@click.argument("response_id")
@shared_options
def retract(call: Call, response_id: str) -> None:
    """Delete a sent reply from its platform. Its text stays as a draft."""
    call.show(call.desk.outbox.retract(response_id).to_receipt(), lambda _: "It is a draft again.")


def _deliver(call: Call, delivery: "Delivery") -> None:
    outbox = call.desk.outbox
    try:
        if (wait := (delivery.due_at - delivery.approved_at).total_seconds()) >= 1:
            tell(f"Sending in {wait:.0f} seconds. Ctrl+C undoes it.")
        sent = outbox.deliver(delivery.id)
    except KeyboardInterrupt:
        outbox.undo(delivery.id)
        tell("Undone. Nothing was sent.")
        raise
    call.show(sent.to_receipt(), lambda _: f"Sent: {sent.platform_post_url}")
