"""`profiles`, `export`, `import`, `stats`, `doctor` and `api-key`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from rejoinder.cli.call import Call, Result, shared_options

if TYPE_CHECKING:
    from rejoinder.telemetry.queries import Split
    from rejoinder.telemetry.report import Headline


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@shared_options
def export(call: Call, file: Path | None) -> None:
    """Write all data but secrets, of every profile, to FILE. Default: rejoinder-DATE.jsonl."""
    from rejoinder.backup.archive import usual_name

    done = call.desk.archive.export(file or Path(usual_name()))
    call.show(done.to_json(), lambda _: f"Exported to {done.file}. {done.summary}")


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@shared_options
def import_(call: Call, file: Path) -> None:
    """Read an export into an empty data folder, and index its notes."""
    done = call.desk.archive.restore(file, call.progress)
    call.show(done.to_json(), lambda _: "\n".join((f"Imported. {done.summary}", *done.remarks)))


@click.group()
@shared_options
def profiles(call: Call) -> None:
    """List, add and delete profiles."""


@profiles.command("list")
@shared_options
def list_profiles(call: Call) -> None:
    """The first is the default."""
    _show(call)


@profiles.command()
@click.argument("name")
@shared_options
def add(call: Call, name: str) -> None:
    """Add a profile, with its own voice, rules, notes and accounts."""
    call.desk.profiles.create(name)
    _show(call)


@profiles.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Don't ask.")
@shared_options
def delete(call: Call, name: str, yes: bool) -> None:
    """Delete a profile and all that is its own. Your own note files stay."""
    from rejoinder.text.input import accept

    erasing, profile = call.desk.deletion, call.desk.profiles.find(accept(name, "profile's name"))
    if not yes:
        click.confirm(f"{erasing.warning(profile.id)} Delete it?", abort=True, err=True)
    erasing.profile(profile.id)
    _show(call)


def _show(call: Call) -> None:
    listed: list[Result] = [{"id": p.id, "name": p.name} for p in call.desk.profiles.all()]
    call.show({"profiles": listed}, lambda _: "\n".join(each["name"] for each in listed))


@click.command()
@click.option("--days", type=click.IntRange(1, 100_000), help="Default: all time.")
@click.option("--platform")
@click.option("--model", metavar="NAME")
@click.option("--prompt", metavar="VERSION")
@click.option(
    "--csv",
    "file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write each run to it, or to stdout alone for -.",
)
@shared_options
def stats(
    call: Call,
    days: int | None = None,
    platform: str | None = None,
    model: str | None = None,
    prompt: str | None = None,
    file: Path | None = None,
) -> None:
    """Show how often the model's first output broke a rule."""
    from rejoinder.rules.platforms import platform_named
    from rejoinder.telemetry.report import Scope, days_ago

    telemetry = call.desk.telemetry
    if prompt and prompt not in telemetry.options()["prompt"]:
        prompt = call.prompt_version(prompt).id
    scope = Scope(
        profile=call.profile_id,
        since=days_ago(days) if days else None,
        platform=platform and platform_named(platform).name,
        model=model and call.desk.models.named(model).name,
        prompt=prompt,
    )
    if file == Path("-"):
        click.echo(telemetry.csv(scope), nl=False)
        return
    if file:
        try:
            file.write_bytes(telemetry.csv(scope))
        except OSError as error:
            raise click.FileError(str(file), error.strerror) from None
    headline, split = telemetry.report(scope).headline(), telemetry.split(scope)
    result = headline.to_json() | {"split": split and split.to_json()}
    seats = telemetry.seats(scope)
    valid = (
        f"\nRoundtable answers that met their mode's depth: {seats.valid}."
        if seats.valid.total
        else ""
    )
    call.show(
        result | {"roundtables": seats.to_json()}, lambda _: _described(headline, split) + valid
    )
    call.warn_of_spending()


@click.command()
@click.option("--test-models", is_flag=True, help="Also call the models, downloading if need be.")
@shared_options
def doctor(call: Call, test_models: bool) -> None:
    """Check the store, settings, notes and models, and rebuild a damaged index. Exits 1 if a
    fault remains."""
    from rejoinder.doctor import examine

    findings = examine(call.desk, call.profile_id, call_models=test_models, progress=call.progress)
    healthy = all(finding.ok for finding in findings)
    lines = [f"{'ok' if f.ok else 'FAULT':<6}{f.name:<10}{f.detail}" for f in findings]
    result = {"ok": healthy, "checks": [finding.to_json() for finding in findings]}
    call.show(result, lambda _: "\n".join(lines))
    if healthy:
        call.warn_of_spending()
    click.get_current_context().exit(int(not healthy))


@click.command("api-key")
@click.option("--replace", is_flag=True, help="Make a new one. The old one stops working at once.")
@shared_options
def api_key(call: Call, replace: bool) -> None:
    """Print the REST API's key."""
    key = call.desk.configuration.api_key(replace=replace).get_secret_value()
    call.show({"key": key}, lambda _: key)


def _described(headline: "Headline", split: "Split | None") -> str:
    from rejoinder.llm.spending import dollars

    lines = [f"Drafts: {headline.drafts:,}. Failed: {headline.failed:,}."]
    if headline.first_outputs:
        alarm = " That is over the alarm level." if headline.standing == "alarm" else ""
        lines += [
            f"First outputs that broke a rule: {headline.broken}.{alarm}",
            *(f"{count:>6}  {rule}" for rule, count in headline.by_rule.items()),
            f"Still broken after repair: {headline.unrepaired}.",
            f"Sent unedited: {headline.unedited}.",
            f"Cost: {'unknown' if headline.cost is None else dollars(headline.cost)}.",
        ]
    if split:
        lines.append(f"{split.rival} against {split.active}, from {split.since}:")
        lines += [
            f"  {each.title}: {each.rival} against {each.active}: {each.verdict}."
            for each in split.measures.values()
        ]
    return "\n".join(lines)
