"""`suggest` and `suggestions`."""

from typing import BinaryIO

import click

from rejoinder.cli.batch import Row, batch_option, require_one, run_batch
from rejoinder.cli.call import Call, Result, debug_options, shared_options
from rejoinder.cli.text import describe_diff

TYPES = ("improve", "grammar", "simplify", "expand")


@click.command()
@click.argument("text", required=False)
@click.option("--type", type=click.Choice(TYPES, case_sensitive=False), default="improve")
@click.option("--tone", default="", help="Such as “warm”.")
@click.option("--audience", default="", help="Such as “beginners”.")
@click.option("--instruction", default="", help="Such as “more casual”.")
@click.option("--model", default="", help="Default: the one that drafts.")
@click.option("--draft", metavar="ID", help="Rewrite a stored draft instead of TEXT.")
@batch_option
@debug_options
@shared_options
def suggest(
    call: Call, text: str | None, draft: str | None, batch: BinaryIO | None, **wished: str
) -> None:
    """Suggest word-level changes to TEXT, which may be Markdown."""
    require_one(TEXT=text, draft=draft, batch=batch)
    from rejoinder.records.suggestions import Wish

    def suggest_row(row: Row) -> Result:
        wish = Wish.of(**{name: row.text(name, default) for name, default in wished.items()})
        made = call.desk.suggestions.suggest(
            call.profile_id, row.text("text"), wish, progress=call.progress
        ).to_response()
        call.warn_of_spending()
        made |= call.debugging.of_suggestion(made["id"])
        return {"suggestionId": made.pop("id"), **made}  # `id` is the row's own

    if batch:
        run_batch(batch, suggest_row)
        return
    wish, service = Wish.of(**wished), call.desk.suggestions
    if needs := call.desk.models.named(wish.model).missing():
        call.progress(needs)
    if draft is not None:
        made = service.for_draft(draft, wish, progress=call.progress)
    else:
        made = service.suggest(call.profile_id, text or "", wish, progress=call.progress)
    call.warn_of_spending()
    call.show(made.to_response() | call.debugging.of_suggestion(made.id), _describe)


@click.group()
@shared_options
def suggestions(call: Call) -> None:
    """Reopen past suggestions."""


@suggestions.command("list")
@click.option("--limit", type=click.IntRange(1, 100_000), default=50, show_default=True)
@shared_options
def list_suggestions(call: Call, limit: int) -> None:
    """List them, newest first."""
    found = call.desk.suggestions.newest(call.profile_id, limit)
    lines = [
        f"{s.id}  {s.wish.type:<8}  {len(s.accepted)} of {len(s.changes)} accepted  "
        + " ".join(s.original.split())[:40]
        for s in found
    ]
    result = {"suggestions": [each.to_response() for each in found]}
    call.show(result, lambda _: "\n".join(lines) or "No suggestions yet.")


@suggestions.command()
@click.argument("suggestion_id", metavar="ID")
@debug_options
@shared_options
def show(call: Call, suggestion_id: str) -> None:
    """Show one, with what was accepted."""
    made = call.desk.suggestions.get(suggestion_id)
    call.show(made.to_response() | call.debugging.of_suggestion(made.id), _describe)


@suggestions.command()
@click.argument("suggestion_id", metavar="ID")
@click.argument("changes", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Accept every change.")
@shared_options
def accept(call: Call, suggestion_id: str, changes: tuple[str, ...], everything: bool) -> None:
    """Accept the CHANGES with these ids and no others, and print the text that results."""
    require_one(CHANGES=changes or None, all=everything or None)
    service = call.desk.suggestions
    chosen = changes or [change.id for change in service.get(suggestion_id).changes]
    call.show(service.take(suggestion_id, chosen).to_response(), lambda made: str(made["result"]))


def _describe(result: Result) -> str:
    metadata = result["metadata"]
    lines = [
        f"{change['id']:>3}. {change['original']!r} → {change['suggested']!r}: {change['reason']}"
        + " (accepted)" * (change["id"] in result["accepted"])
        + (f"\n     {change['warning']}" if change["warning"] else "")
        for change in result["changes"]
    ] or ["No changes."]
    about = (
        f"Suggestion {result['id']} by {metadata['model']}, confidence {metadata['confidence']}."
    )
    return "\n".join((describe_diff(result), "", *lines, *metadata["remarks"], about))
