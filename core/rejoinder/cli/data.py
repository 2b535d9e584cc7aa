"""`export`, `import` and `profiles`."""

from pathlib import Path

import click

from rejoinder.cli.call import Call, Result, shared_options


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@shared_options
def export(call: Call, file: Path | None) -> None:
    """Write all data but secrets, of every profile, to FILE. Default: rejoinder-DATE.jsonl."""
    from rejoinder.upkeep.archive import usual_name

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
    from rejoinder.text.limits import accept

    erasing, profile = call.desk.erasing, call.desk.profiles.find(accept(name, "profile's name"))
    if not yes:
        click.confirm(f"{erasing.warning(profile.id)} Delete it?", abort=True, err=True)
    erasing.profile(profile.id)
    _show(call)


def _show(call: Call) -> None:
    listed: list[Result] = [{"id": p.id, "name": p.name} for p in call.desk.profiles.all()]
    call.show({"profiles": listed}, lambda _: "\n".join(each["name"] for each in listed))
