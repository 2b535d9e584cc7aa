"""`check` and `diff`."""

from typing import BinaryIO

import click

from rejoinder.cli.batch import batch_option, require_one, run_batch
from rejoinder.cli.call import Call, Result, shared_options


def _known_platform(
    context: click.Context, option: click.Parameter, name: str | None
) -> str | None:
    from rejoinder.errors import InvalidInput
    from rejoinder.platforms import platform_named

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
    from rejoinder import discipline
    from rejoinder.platforms import DEFAULT_PLATFORM

    where, rules = platform or DEFAULT_PLATFORM, call.profile.rules
    if batch:
        run_batch(
            batch,
            lambda row: discipline.check(
                row.text("text"), row.text("platform", where), rules
            ).to_json(),
            failing=lambda result: any(v["action"] != "log" for v in result["violations"]),
        )
    elif text is not None:
        result = discipline.check(text, where, rules)
        call.show(result.to_json(), lambda result: _describe_check(text, result))
        click.get_current_context().exit(int(result.failed))


@click.command()
@click.argument("old", required=False)
@click.argument("new", required=False)
@batch_option
@shared_options
def diff(call: Call, old: str | None, new: str | None, batch: BinaryIO | None) -> None:
    """Show the word-level changes from the text OLD to the text NEW."""
    from rejoinder.text import diff as words

    if batch and old is None:
        run_batch(batch, lambda r: words.diff(r.text("original"), r.text("suggested")).to_json())
    elif old is not None and new is not None and not batch:
        call.show(words.diff(old, new).to_json(), describe_diff)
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
