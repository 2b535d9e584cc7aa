"""--batch: rows in, and one JSON line out for each."""

from collections.abc import Callable
from typing import BinaryIO

import click

from rejoinder.cli.call import Result, print_json
from rejoinder.errors import InvalidInput, RejoinderError
from rejoinder.text.rows import Row as Row
from rejoinder.text.rows import read_rows

MAX_BYTES = 50 * 2**20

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
    handle: Callable[[Row], Result],
    failing: Callable[[Result], bool] = lambda _: False,
) -> None:
    """A row that fails doesn't stop the rest, but makes the exit status 1."""
    failed = False
    for row in _rows(file):
        try:
            result = handle(row)
        except RejoinderError as error:
            result = {"error": str(error)}
        failed = failed or "error" in result or failing(result)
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
