"""--batch: JSON Lines in, and one JSON line out for each."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import click

from rejoinder.cli.call import Result, print_json

MAX_BYTES = 50 * 2**20

batch_option = click.option(
    "--batch", type=click.File("rb"), help="A JSON Lines file of inputs, or - for stdin."
)


@dataclass(frozen=True)
class Row:
    number: int
    fields: dict[str, Any]
    fault: str = ""  # why the line has no fields

    def text(self, name: str, default: str | None = None) -> str:
        from rejoinder.errors import InvalidInput

        value = self.fields.get(name)
        if default is not None and value in (None, ""):
            return default
        if not isinstance(value, str):
            raise InvalidInput(
                f"Line {self.number} " + (self.fault or f'has no text under "{name}".'),
                f'Write each line as a JSON object, like {{"{name}": "…"}}.',
            )
        return value


def require_one(**choices: object) -> None:
    if sum(value is not None for value in choices.values()) != 1:
        names = [name if name.isupper() else f"--{name}" for name in choices]
        raise click.UsageError(f"Give exactly one of {', '.join(names[:-1])} or {names[-1]}.")


def run_batch(
    file: BinaryIO,
    handle: Callable[[Row], Result],
    failing: Callable[[Result], bool] = lambda _: False,
) -> None:
    """A row that fails doesn't stop the rest, but makes the exit status 1."""
    from rejoinder.errors import RejoinderError

    failed = False
    for row in _rows(file):
        try:
            result = handle(row)
        except RejoinderError as error:
            result = {"error": str(error)}
        failed = failed or "error" in result or failing(result)
        print_json({"id": row.fields.get("id")} | result)
    click.get_current_context().exit(int(failed))


def _rows(file: BinaryIO) -> Iterator[Row]:
    from rejoinder.errors import InvalidInput
    from rejoinder.files import decode

    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"The batch is over {MAX_BYTES // 2**20} MB.", "Split it up.")
    try:
        text = decode(data)
    except ValueError as error:
        raise InvalidInput(f"The batch can't be read: {error}.", "Save it as UTF-8.") from None
    # Not splitlines(), which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield _row(number, line)


def _row(number: int, line: str) -> Row:
    try:
        value = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return Row(number, {}, "is not whole, valid JSON.")
    if not isinstance(value, dict):
        return Row(number, {}, "is JSON, but not one object.")
    return Row(number, {name.strip().lower(): each for name, each in value.items()})
