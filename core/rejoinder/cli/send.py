"""`send`, and what follows it."""

from typing import TYPE_CHECKING

import click

from rejoinder.cli.call import Call, shared_options, tell

if TYPE_CHECKING:
    from rejoinder.records.deliveries import Delivery
    from rejoinder.records.posts import Visibility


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
    from rejoinder.sending import Choices

    outbox, draft = call.desk.outbox, call.desk.drafts.get(response_id)
    if draft.status == "sending" and (delivery := outbox.latest(draft.opportunity_id)):
        tell("This reply is already approved. Finding out what became of it.")
    else:
        if disclose is not None and draft.status == "draft":
            outbox.disclose(draft.opportunity_id, disclose)
        approval = outbox.prepare(draft.id, Choices(language=language, visibility=visibility))
        terms = (f"{name}: {value}" for name, value in approval.terms.items())
        tell("\n".join((*terms, "", approval.shown, "", *approval.flags)))
        if not yes:
            click.confirm("Send it?", abort=True, err=True)
        delivery = outbox.approve(approval, at_once=yes)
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
