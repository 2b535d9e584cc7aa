"""`draft`."""

from typing import BinaryIO

import click

from rejoinder.cli.batch import Row, batch_option, require_one, run_batch
from rejoinder.cli.call import Call, Result, debug_options, shared_options, tell
from rejoinder.cli.text import platform_option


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
    from rejoinder.platforms import DEFAULT_PLATFORM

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
