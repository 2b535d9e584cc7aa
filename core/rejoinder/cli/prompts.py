"""`prompts`."""

from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.call import Call, Result, shared_options

if TYPE_CHECKING:
    from rejoinder.llm.prompt_versions import Version

version_argument = click.argument("version", default="active")


@click.group()
@shared_options
def prompts(call: Call) -> None:
    """Keep versions of the prompts. A VERSION is an id, v2, active or built-in; put NAME@ before
    it for a prompt other than the one that drafts."""


@prompts.command("list")
@shared_options
def list_versions(call: Call) -> None:
    """List every version. A star marks those in use."""
    from rejoinder.llm.prompt_versions import NAMES

    found = [_about(call, version) for name in NAMES for version in call.desk.prompts.all(name)]
    call.show({"versions": found}, lambda _: "\n".join(map(_line, found)))


@prompts.command()
@version_argument
@shared_options
def show(call: Call, version: str) -> None:
    """Print a version as TOML, to edit and save."""
    from rejoinder.llm.prompt_editing import as_file

    found = call.prompt_version(version)
    call.show(_about(call, found) | {"toml": as_file(found.prompt)}, lambda shown: shown["toml"])


@prompts.command()
@click.argument("file", type=click.File("rb"))
@click.option("--parent", metavar="VERSION", default="active", show_default=True)
@click.option("--note", default="", help="What you changed, and why.")
@shared_options
def save(call: Call, file: BinaryIO, parent: str, note: str) -> None:
    """Save the TOML in FILE as a new version, without activating it."""
    from rejoinder.errors import InvalidInput
    from rejoinder.files import decode
    from rejoinder.llm.prompt_editing import MAX_FILE, from_file

    base = call.prompt_version(parent)
    try:
        text = decode(file.read(4 * MAX_FILE + 4))
    except ValueError:
        raise InvalidInput("The file is not readable text.", "Save it as UTF-8.") from None
    call.show(
        _about(call, call.desk.prompts.save(from_file(base.name, text), base.id, note)), _line
    )


@prompts.command()
@click.argument("version")
@shared_options
def activate(call: Call, version: str) -> None:
    """Use a version from the next draft on. This also ends a split."""
    call.show(_about(call, call.desk.prompts.activate(call.prompt_version(version).id)), _line)


@prompts.command()
@click.argument("name", default="active")
@shared_options
def rollback(call: Call, name: str) -> None:
    """Go back to the version that was in use before."""
    call.show(_about(call, call.desk.prompts.roll_back(call.prompt_version(name).name)), _line)


@prompts.command()
@click.argument("version")
@click.option("--share", type=float, default=0.5, show_default=True)
@shared_options
def split(call: Call, version: str, share: float) -> None:
    """Have VERSION draft for a share of the posts, and the active one for the rest."""
    started = call.desk.prompts.split(call.prompt_version(version).id, share)
    call.show(started.to_json(), lambda _: "The split has begun. `rejoinder stats` reads it.")


def _about(call: Call, version: "Version") -> Result:
    active = call.desk.prompts.in_use(version.name).id == version.id
    about = version.model_dump(mode="json", include={"id", "name", "parent", "note"})
    return about | {"title": version.title, "active": active}


def _line(about: Result) -> str:
    return f"{'*' if about['active'] else ' '} {about['id']:<28}{about['title']:<10}{about['note']}"
