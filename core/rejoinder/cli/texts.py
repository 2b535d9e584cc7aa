"""`check`, `diff`, `rules`, `suggest` and `suggestions`."""

from typing import BinaryIO

import click

from rejoinder.cli.call import (
    Call,
    Result,
    batch_option,
    debug_options,
    require_one,
    run_batch,
    shared_options,
)
from rejoinder.text.input import Row


def _known_platform(
    context: click.Context, option: click.Parameter, name: str | None
) -> str | None:
    from rejoinder.errors import InvalidInput
    from rejoinder.rules.platforms import platform_named

    try:
        return platform_named(name).name if name is not None else None
    except InvalidInput as error:
        raise click.BadParameter(str(error)) from None


platform_option = click.option(
    "--platform",
    callback=_known_platform,
    help="bluesky (the default), mastodon, x, linkedin or reddit.",
)


@click.command()
@click.argument("text", required=False)
@platform_option
@batch_option
@shared_options
def check(call: Call, text: str | None, platform: str | None, batch: BinaryIO | None) -> None:
    """Check TEXT against the writing rules. Exits 1 if it breaks one that does more than log."""
    require_one(TEXT=text, batch=batch)
    from rejoinder.rules.engine import check
    from rejoinder.rules.platforms import DEFAULT_PLATFORM

    where, rules = platform or DEFAULT_PLATFORM, call.profile.rules
    if batch:
        run_batch(
            batch,
            lambda row: check(row.text("text"), row.text("platform", where), rules).to_json(),
            failing=lambda result: any(v["action"] != "log" for v in result["violations"]),
        )
    elif text is not None:
        result = check(text, where, rules)
        call.show(result.to_json(), lambda result: _describe_check(text, result))
        click.get_current_context().exit(int(result.failed))


@click.command()
@click.argument("old", required=False)
@click.argument("new", required=False)
@batch_option
@shared_options
def diff(call: Call, old: str | None, new: str | None, batch: BinaryIO | None) -> None:
    """Show the word-level changes from the text OLD to the text NEW."""
    from rejoinder.text.diff import diff

    if batch and old is None:
        run_batch(batch, lambda r: diff(r.text("original"), r.text("suggested")).to_json())
    elif old is not None and new is not None and not batch:
        call.show(diff(old, new).to_json(), describe_diff)
    else:
        raise click.UsageError("Give either OLD and NEW, or --batch.")


def _describe_check(text: str, result: Result) -> str:
    lines = [f"{result['length']:,} of {result['limit']:,} characters."]
    lines += [
        f"{v['rule']} at {v['start']}-{v['end']}: {v['message']}" for v in result["violations"]
    ] or ["No violations."]
    if result["cleaned"] != text:
        lines.append(f"Cleaned: {result['cleaned']}")
    return "\n".join(lines)


def describe_diff(result: Result) -> str:
    text: str = result["original"]
    for change in reversed(result["changes"]):
        removed = f"[-{change['original']}-]" if change["original"] else ""
        added = f"{{+{change['suggested']}+}}" if change["suggested"] else ""
        position = change["position"]
        text = text[: position["start"]] + removed + added + text[position["end"] :]
    return text


@click.group()
@shared_options
def rules(call: Call) -> None:
    """See and change a profile's writing rules."""


@rules.command("list")
@shared_options
def list_rules(call: Call) -> None:
    """List each rule with its action."""
    _show(call)


@rules.command("set")
@click.argument("rule")
@click.argument("action")
@shared_options
def set_action(call: Call, rule: str, action: str) -> None:
    """Set RULE's ACTION to off, log, fix, reask or block."""
    call.desk.rules.set_action(call.profile_id, rule, action)
    _show(call)


@rules.command()
@click.argument("phrase")
@click.option("--pattern", is_flag=True, help="PHRASE is a regular expression.")
@click.option("--message", default="", help="What to say when it is found.")
@click.option("--replacement", help="What a fix puts in its place; empty deletes it.")
@shared_options
def add(call: Call, phrase: str, pattern: bool, message: str, replacement: str | None) -> None:
    """Add a rule of your own against PHRASE."""
    from rejoinder.store.profiles import OwnRule

    own = OwnRule(find=phrase, is_pattern=pattern, message=message, replacement=replacement)
    call.desk.rules.add(call.profile_id, own)
    _show(call)


@rules.command()
@click.argument("rule")
@shared_options
def remove(call: Call, rule: str) -> None:
    """Remove a rule of your own."""
    call.desk.rules.remove(call.profile_id, rule)
    _show(call)


def _show(call: Call) -> None:
    chosen = call.desk.rules.get(call.profile_id)
    listed = [
        {"id": rule.id, "action": rule.action_in(chosen), "message": rule.message}
        for rule in call.desk.rules.catalogue(call.profile_id)
    ]
    lines = [f"{rule['id']:<20}{rule['action']:<7}{rule['message']}" for rule in listed]
    call.show({"rules": listed}, lambda _: "\n".join(lines))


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
    from rejoinder.store.drafts import RewriteOptions

    def suggest_row(row: Row) -> Result:
        wish = RewriteOptions.of(
            **{name: row.text(name, default) for name, default in wished.items()}
        )
        made = call.desk.suggestions.suggest(
            call.profile_id, row.text("text"), wish, progress=call.progress
        ).to_response()
        call.warn_of_spending()
        made |= call.debugging.of_suggestion(made["id"])
        return {"suggestionId": made.pop("id"), **made}  # `id` is the row's own

    if batch:
        run_batch(batch, suggest_row)
        return
    wish, service = RewriteOptions.of(**wished), call.desk.suggestions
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
        + (" (accepted)" if change["id"] in result["accepted"] else "")
        + (f"\n     {change['warning']}" if change["warning"] else "")
        for change in result["changes"]
    ] or ["No changes."]
    about = (
        f"Suggestion {result['id']} by {metadata['model']}, confidence {metadata['confidence']}."
    )
    return "\n".join((describe_diff(result), "", *lines, *metadata["remarks"], about))
