"""Reviewing a text: `check`, `diff`, `suggest`, `suggestions`, `roundtable` and `roundtables`."""

from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.invocation import (
    Invocation,
    batch_option,
    debug_options,
    platform_option,
    require_one,
    run_batch,
    shared_options,
    tell,
)
from rejoinder.text.input import Row

if TYPE_CHECKING:
    from rejoinder.rules.engine import Check
    from rejoinder.store.drafts import Suggestion
    from rejoinder.text.diff import Diff
    from rejoinder.views import RoundtableView, SuggestionView

TYPES = ("improve", "grammar", "simplify", "expand")

focus_option = click.option("--focus", help="A question for the seats to answer in particular.")


@click.command()
@click.argument("text", required=False)
@platform_option
@batch_option
@shared_options
def check(call: Invocation, text: str | None, platform: str | None, batch: BinaryIO | None) -> None:
    """Check TEXT against the writing rules. Exits 1 if it breaks one that does more than log."""
    require_one(TEXT=text, batch=batch)
    from rejoinder.rules.engine import check
    from rejoinder.rules.platforms import DEFAULT_PLATFORM

    where, rules = platform or DEFAULT_PLATFORM, call.profile.rules
    if batch:
        run_batch(
            batch,
            lambda row: check(row.text("text"), row.text("platform", where), rules),
            failing=lambda result: any(v["action"] != "log" for v in result["violations"]),
        )
    elif text is not None:
        result = check(text, where, rules)
        call.show(result, _describe_check(text, result))
        click.get_current_context().exit(int(result.failed))


@click.command()
@click.argument("old", required=False)
@click.argument("new", required=False)
@batch_option
@shared_options
def diff(call: Invocation, old: str | None, new: str | None, batch: BinaryIO | None) -> None:
    """Show the word-level changes from the text OLD to the text NEW."""
    from rejoinder.text.diff import diff

    if batch and old is None:
        run_batch(batch, lambda r: diff(r.text("original"), r.text("suggested")))
    elif old is not None and new is not None and not batch:
        compared = diff(old, new)
        call.show(compared, describe_diff(compared))
    else:
        raise click.UsageError("Give either OLD and NEW, or --batch.")


def _describe_check(text: str, result: "Check") -> str:
    lines = [f"{result.length:,} of {result.limit:,} characters."]
    lines += [f"{v.rule} at {v.start}-{v.end}: {v.message}" for v in result.violations] or [
        "No violations."
    ]
    if result.cleaned != text:
        lines.append(f"Cleaned: {result.cleaned}")
    return "\n".join(lines)


def describe_diff(result: "Diff") -> str:
    text = result.original
    for change in reversed(result.changes):
        removed = f"[-{change.original}-]" if change.original else ""
        added = f"{{+{change.suggested}+}}" if change.suggested else ""
        position = change.position
        text = text[: position.start] + removed + added + text[position.end :]
    return text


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
    call: Invocation, text: str | None, draft: str | None, batch: BinaryIO | None, **given: str
) -> None:
    """Suggest word-level changes to TEXT, which may be Markdown."""
    require_one(TEXT=text, draft=draft, batch=batch)
    from rejoinder.store.drafts import RewriteOptions

    service = call.desk.suggestions

    def suggest_row(row: Row) -> "SuggestionView":
        options = RewriteOptions.of(
            **{name: row.text(name, usual) for name, usual in given.items()}
        )
        made = service.suggest(call.profile_id, row.text("text"), options, progress=call.progress)
        call.warn_of_spending()
        return _suggestion_view(call, made)

    if batch:
        run_batch(batch, suggest_row)
        return
    options = RewriteOptions.of(**given)
    if needs := call.desk.models.named(options.model).missing():
        call.progress(needs)
    if draft is not None:
        made = service.for_draft(draft, options, progress=call.progress)
    else:
        made = service.suggest(call.profile_id, text or "", options, progress=call.progress)
    call.warn_of_spending()
    call.show(_suggestion_view(call, made), _describe_suggestion(made))


@click.group()
@shared_options
def suggestions(call: Invocation) -> None:
    """Reopen past suggestions."""


@suggestions.command("list")
@click.option("--limit", type=click.IntRange(1, 100_000), default=50, show_default=True)
@shared_options
def list_suggestions(call: Invocation, limit: int) -> None:
    """List them, newest first."""
    from rejoinder.views import SuggestionView

    found = call.desk.suggestions.newest(call.profile_id, limit)
    lines = [
        f"{s.id}  {s.wish.type:<8}  {len(s.accepted)} of {len(s.changes)} accepted  "
        + " ".join(s.original.split())[:40]
        for s in found
    ]
    result = {"suggestions": [SuggestionView.of(each) for each in found]}
    call.show(result, "\n".join(lines) or "No suggestions yet.")


@suggestions.command("show")
@click.argument("suggestion_id", metavar="ID")
@debug_options
@shared_options
def show_suggestion(call: Invocation, suggestion_id: str) -> None:
    """Show one, with what was accepted."""
    made = call.desk.suggestions.get(suggestion_id)
    call.show(_suggestion_view(call, made), _describe_suggestion(made))


@suggestions.command()
@click.argument("suggestion_id", metavar="ID")
@click.argument("changes", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Accept every change.")
@shared_options
def accept(
    call: Invocation, suggestion_id: str, changes: tuple[str, ...], everything: bool
) -> None:
    """Accept the CHANGES with these ids and no others, and print the text that results."""
    require_one(CHANGES=changes or None, all=everything or None)
    from rejoinder.views import SuggestionView

    service = call.desk.suggestions
    chosen = changes or [change.id for change in service.get(suggestion_id).changes]
    made = service.take(suggestion_id, chosen)
    call.show(SuggestionView.of(made), made.result)


def _suggestion_view(call: Invocation, made: "Suggestion") -> "SuggestionView":
    from rejoinder.views import SuggestionView

    return SuggestionView.of(made, **call.debugging.of_suggestion(made.id))


def _describe_suggestion(result: "Suggestion") -> str:
    metadata = result.metadata
    lines = [
        f"{change.id:>3}. {change.original!r} → {change.suggested!r}: {change.reason}"
        + (" (accepted)" if change.id in result.accepted else "")
        + (f"\n     {change.warning}" if change.warning else "")
        for change in result.changes
    ] or ["No changes."]
    about = f"Suggestion {result.id} by {metadata.model}, confidence {metadata.confidence}."
    return "\n".join((describe_diff(result.diff), "", *lines, *metadata.remarks, about))


@click.command()
@click.argument("text", required=False)
@click.option("--draft", metavar="ID", help="Examine a stored draft instead of TEXT.")
@focus_option
@click.option("--rounds", type=click.IntRange(1, 10), default=3, show_default=True)
@click.option("--mode", default="collaborative", help="Or adversarial, or expert-panel.")
@click.option(
    "--exit-on-consensus/--no-exit-on-consensus",
    default=None,
    help="Stop early at high consensus. Default: the setting.",
)
@debug_options
@shared_options
def roundtable(
    call: Invocation,
    text: str | None,
    draft: str | None,
    focus: str | None,
    rounds: int,
    mode: str,
    exit_on_consensus: bool | None,
) -> None:
    """Have several model seats examine the question TEXT, or a draft."""
    require_one(TEXT=text, draft=draft)
    table = call.desk.roundtables.start(
        call.profile_id,
        text or "",
        draft_id=draft,
        focus=focus or "",
        mode=mode,
        rounds=rounds,
        exit_on_consensus=exit_on_consensus,
    )
    _hold(call, table.id, rounds)


@click.group()
@shared_options
def roundtables(call: Invocation) -> None:
    """Reopen past roundtables."""


@roundtables.command("list")
@shared_options
def list_roundtables(call: Invocation) -> None:
    """List them, newest first."""
    from rejoinder.views import RoundtableSummary

    found = call.desk.roundtables.newest(call.profile_id)
    listed = [RoundtableSummary.of(table) for table in found]
    lines = [f"{table.id}  {' '.join(table.topic.split())[:60]}" for table in found]
    call.show({"roundtables": listed}, "\n".join(lines) or "No roundtables yet.")


@roundtables.command("show")
@click.argument("table_id", metavar="ID")
@debug_options
@shared_options
def show_roundtable(call: Invocation, table_id: str) -> None:
    """Show one."""
    _show_roundtable(call, table_id)


@roundtables.command("continue")
@click.argument("table_id", metavar="ID")
@click.option("--rounds", type=click.IntRange(1, 10), default=1, show_default=True)
@focus_option
@debug_options
@shared_options
def continue_roundtable(call: Invocation, table_id: str, rounds: int, focus: str | None) -> None:
    """Hold more rounds."""
    _hold(call, call.desk.roundtables.reopen(table_id, rounds, focus).id, rounds)


def _hold(call: Invocation, table_id: str, rounds: int) -> None:
    service = call.desk.roundtables
    tell(f"Roundtable {table_id}: {service.estimate(call.profile_id, rounds, table_id)}")
    service.run(table_id, call.progress)
    call.warn_of_spending()
    _show_roundtable(call, table_id)


def _show_roundtable(call: Invocation, table_id: str) -> None:
    from rejoinder.views import RoundtableView

    outcome = call.desk.roundtables.outcome(table_id)
    view = RoundtableView.of(outcome, **call.debugging.of_roundtable(table_id))
    call.show(view, _describe_roundtable(view))


def _describe_roundtable(result: "RoundtableView") -> str:
    decision, metadata = result.decision, result.metadata
    action = decision.recommended_action
    lines = [
        f"Consensus is {decision.consensus_level} after round {result.rounds_run}, with a mean "
        f"confidence of {decision.confidence:.2f}.",
        f"Recommended: {action}{' as the seats advise' if action == 'proceed' else ''}.",
        result.consensus_summary_full or result.evidence.consensus_summary,
    ]
    for each in result.responses:
        said = f"({each.confidence}) {each.position}"
        lines += ["", f"{each.seat}: {'absent. ' + each.error if each.absent else said}"]
        lines += [f"  - {point}" for point in each.key_points]
    lines += ["", *metadata.to_verify, metadata.remark]
    if made := result.suggestion_id:
        lines.append(f"`rejoinder suggestions show {made}` has the suggested changes.")
    return "\n".join(lines).strip()
