"""What every command shares: --json, --profile, --batch, output, progress and errors."""

import functools
import io
import json
import re
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from rejoinder.errors import InvalidInput, RejoinderError
from rejoinder.text.input import Row, read_rows

if TYPE_CHECKING:
    from rejoinder.debugging import Debugging
    from rejoinder.desk import Desk
    from rejoinder.llm.prompt_versions import Version
    from rejoinder.schema import Schema
    from rejoinder.store.profiles import Profile

# A stranger's text must not steer the terminal.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
PROGRESS_SECONDS = 2

MAX_BYTES = 50 * 2**20

Result = dict[str, Any]  # its values may be views


class Invocation:
    """One run of a command: its desk, its profile and its output."""

    def __init__(self) -> None:
        self.as_json = False
        self.profile_name: str | None = None
        self.debug: bool | None = None
        self.debug_tools: bool | None = None
        self._reported_at = 0.0
        self._reported = ""

    @functools.cached_property
    def desk(self) -> "Desk":
        from rejoinder.desk import open_desk

        return open_desk()

    @functools.cached_property
    def profile(self) -> "Profile":
        """Without the desk, which takes longer to import than `check` takes to run."""
        from rejoinder.files import data_folder
        from rejoinder.store.database import FILE_NAME, Database
        from rejoinder.store.tables import Tables
        from rejoinder.voice.profiles import Profiles

        return Profiles(Tables(Database(data_folder().resolve() / FILE_NAME))).find(
            self.profile_name
        )

    @property
    def profile_id(self) -> str:
        return self.profile.id

    @functools.cached_property
    def debugging(self) -> "Debugging":
        return self.desk.debugging(self.debug, self.debug_tools)

    def prompt_version(self, wanted: str, model: str = "") -> "Version":
        """Where no prompt is named, it is the one that the model drafts with."""
        from rejoinder.llm.prompts import name_for

        name = name_for("drafting", self.desk.models.named(model).profile)
        return self.desk.prompts.find(wanted, name)

    def warn_of_spending(self) -> None:
        if warning := self.desk.models.spending.warning():
            self.progress(warning)

    def show(self, result: "Schema | Result", text: str) -> None:
        """Prints the result with --json, and otherwise the text."""
        if self.as_json:
            print_json(result)
        else:
            click.echo(CONTROL_CHARACTERS.sub("", text))
            if debug := getattr(result, "debug", None):
                tell(json.dumps(debug, indent=2, ensure_ascii=False))

    def progress(self, message: str, fraction: float | None = None, /) -> None:
        too_soon = fraction is not None and time.monotonic() - self._reported_at < PROGRESS_SECONDS
        if message and not too_soon and message != self._reported:
            self._reported = message
            self._reported_at = 0 if fraction is None else time.monotonic()
            tell(message if fraction is None else f"{message} ({fraction:.0%})")


def print_json(result: "Schema | Result") -> None:
    click.echo(json.dumps(result, default=lambda view: view.to_json()))


def tell(message: str) -> None:
    click.echo(CONTROL_CHARACTERS.sub("", message), err=True)


def use_utf8() -> None:
    """Windows would give a pipe its legacy code page, which has no emoji."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def debug_options(command: Callable[..., None]) -> Callable[..., None]:
    def note(context: click.Context, option: click.Parameter, value: bool | None) -> None:
        setattr(context.ensure_object(Invocation), str(option.name), value)

    for flags, text in (
        ("--debug-tools/--no-debug-tools", "Also add each search's input and output."),
        ("--debug/--no-debug", "Add the exact prompts, raw outputs, scores and times."),
    ):
        command = click.option(flags, default=None, expose_value=False, callback=note, help=text)(
            command
        )
    return command


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options may stand before or after a command's name."""

    @click.option("--profile", metavar="NAME", help="Default: the first profile.")
    @click.option("--json", "as_json", is_flag=True, help="Print results as JSON.")
    @functools.wraps(command)
    def run(as_json: bool, profile: str | None, **arguments: Any) -> None:
        context = click.get_current_context()
        call = context.ensure_object(Invocation)
        call.as_json |= as_json
        call.profile_name = profile or call.profile_name
        try:
            if profile:
                _ = call.profile_id  # a wrong name is an error even where no profile is needed
            command(call, **arguments)
        except RejoinderError as error:
            tell(f"Error: {error}")
            context.exit(1)

    return run


def _known_platform(
    context: click.Context, option: click.Parameter, name: str | None
) -> str | None:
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
batch_option = click.option(
    "--batch",
    type=click.File("rb"),
    help="A JSON Lines, JSON or CSV file of inputs, or - for stdin.",
)


def require_one(**choices: object) -> None:
    if sum(value is not None for value in choices.values()) != 1:
        names = [name if name.isupper() else f"--{name}" for name in choices]
        raise click.UsageError(f"Give exactly one of {', '.join(names[:-1])} or {names[-1]}.")


def run_batch(
    file: BinaryIO,
    handle: Callable[[Row], "Schema"],
    failing: Callable[[Result], bool] = lambda _: False,
) -> None:
    """A row that fails doesn't stop the rest, but makes the exit status 1."""
    failed = False
    for row in _rows(file):
        try:
            result = handle(row).to_json()
        except RejoinderError as error:
            result = {"error": str(error)}
        failed = failed or "error" in result or failing(result)
        if "id" in result:  # only a suggestion has one, and `id` is the row's own
            result["suggestionId"] = result.pop("id")
        print_json({"id": row.fields.get("id")} | result)
    click.get_current_context().exit(int(failed))


def _rows(file: BinaryIO) -> list[Row]:
    from rejoinder.files import decode

    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"The batch is over {MAX_BYTES // 2**20} MB.", "Split it up.")
    try:
        text = decode(data)
    except ValueError as error:
        raise InvalidInput(f"The batch can't be read: {error}.", "Save it as UTF-8.") from None
    return read_rows(text, ("text", "original"))
