"""What every command shares: --json, --profile, output, progress and errors."""

import functools
import io
import json
import re
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rejoinder.debugging import Debugging
    from rejoinder.desk import Desk
    from rejoinder.prompts import Version
    from rejoinder.records.profiles import Profile

# A stranger's text must not steer the terminal.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
PROGRESS_SECONDS = 2

Result = dict[str, Any]


class Call:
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
        from rejoinder.folders import data_folder
        from rejoinder.records import Tables
        from rejoinder.store.database import FILE_NAME, Database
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
        from rejoinder.prompts.prompt import name_for

        name = name_for("drafting", small_model=self.desk.models.named(model).small)
        return self.desk.prompts.find(wanted, name)

    def warn_of_spending(self) -> None:
        if warning := self.desk.models.spending.warning():
            self.progress(warning)

    def show(self, result: Result, describe: Callable[[Result], str]) -> None:
        if self.as_json:
            print_json(result)
        else:
            click.echo(CONTROL_CHARACTERS.sub("", describe(result)))
            if "_debug" in result:
                tell(json.dumps(result["_debug"], indent=2, ensure_ascii=False))

    def progress(self, message: str, fraction: float | None = None, /) -> None:
        too_soon = fraction is not None and time.monotonic() - self._reported_at < PROGRESS_SECONDS
        if message and not too_soon and message != self._reported:
            self._reported = message
            self._reported_at = 0 if fraction is None else time.monotonic()
            tell(message if fraction is None else f"{message} ({fraction:.0%})")


def print_json(result: Result) -> None:
    click.echo(json.dumps(result))


def tell(message: str) -> None:
    click.echo(CONTROL_CHARACTERS.sub("", message), err=True)


def use_utf8() -> None:
    """Windows would give a pipe its legacy code page, which has no emoji."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def debug_options(command: Callable[..., None]) -> Callable[..., None]:
    def note(context: click.Context, option: click.Parameter, value: bool | None) -> None:
        setattr(context.ensure_object(Call), str(option.name), value)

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
        from rejoinder.errors import RejoinderError

        context = click.get_current_context()
        call = context.ensure_object(Call)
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
