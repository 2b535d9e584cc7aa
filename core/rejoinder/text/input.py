"""Text on its way in: typed text is checked, and a file's is read as rows."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rejoinder.errors import InvalidInput

if TYPE_CHECKING:
    from _csv import Reader

MAX_CHARACTERS = 10_000


def accept(text: str, what: str, *, may_be_empty: bool = False, limit: int = MAX_CHARACTERS) -> str:
    if len(text) > limit:
        raise InvalidInput(
            f"The {what} has {len(text):,} characters; the limit is {limit:,}.",
            "Keep only the part that matters.",
        )
    if not may_be_empty and not text.strip():
        raise InvalidInput(f"The {what} is empty.", "Type or paste some text.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"The {what} holds a broken character at position {error.start}.",
            "Remove it, or copy the text again as UTF-8.",
        ) from None
    return text


SEPARATORS = "\t;,|"
TITLE_ROWS = 10  # that may stand above the header
NO_HEADER = "is not whole, valid JSON, and no header above it names a column to read."
UNCLOSED = "opens a quotation mark that is not closed; close it, or remove it."

Records = Iterator[tuple[int, list[str] | None]]  # each with its first line's number

csv.field_size_limit(2**30)  # each caller has a limit of its own, with a better message


@dataclass(frozen=True)
class Row:
    """One row of a file, by its fields' names."""

    number: int
    fields: dict[str, Any]  # by lower-case name
    fault: str = ""  # why the line has no fields

    def text(self, name: str, default: str | None = None) -> str:
        value = self.fields.get(name)
        if default is not None and value in (None, ""):
            return default
        if not isinstance(value, str):
            error = InvalidInput(
                f"Line {self.number} " + (self.fault or f'has no text under "{name}".'),
                f'Write each line as a JSON object, like {{"{name}": "…"}}, or give a CSV file '
                f"with a column called {name}.",
            )
            error.line = self.number
            raise error
        return value


def read_rows(text: str, columns: Collection[str]) -> list[Row]:
    """A table is known by a header that names one of the columns. Bare strings become `text`."""
    return json_rows(text) or table_rows(text, columns) or _json_lines(text)


def json_rows(text: str) -> list[Row]:
    """From one JSON value: a list, an object that holds one, or a single row."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return []
    if isinstance(value, dict):
        lists = [
            each
            for each in value.values()
            if isinstance(each, list)
            and (len(value) == 1 or (each and all(isinstance(item, dict) for item in each)))
        ]
        is_a_row = {"text", "original"} & {name.strip().lower() for name in value}
        value = lists[0] if len(lists) == 1 and not is_a_row else [value]
    if not isinstance(value, list):
        return []
    items = ({"text": item} if isinstance(item, str) else item for item in value)
    return [_row(number, item) for number, item in enumerate(items, 1)]


def table_rows(text: str, columns: Collection[str]) -> list[Row]:
    if _opens_as_json(text):
        return []
    lines = io.StringIO(text).readlines()

    def fit(separator: str) -> tuple[int, int]:
        """With one column, the separator is whichever cuts no cell apart."""
        records = _records(lines, separator)
        width = len(_header(records, columns))
        if not width:
            return 0, 0
        return width, -sum(cells is None or _overflows(cells, width) for _, cells in records)

    records = _records(lines, max(SEPARATORS, key=fit))
    header, rows = _header(records, columns), []
    for number, cells in records if header else ():
        if cells is None:
            rows.append(Row(number, {}, UNCLOSED))
        elif _overflows(cells, len(header)):
            fault = "has more cells than the header; put its text in quotation marks."
            rows.append(Row(number, {}, fault))
        elif "".join(cells).strip("` \t\n"):  # nor a pasted table's code fence
            rows.append(Row(number, dict(zip(header, cells, strict=False))))
    return rows


def is_only_a_header(text: str, columns: Collection[str]) -> bool:
    lines = io.StringIO(text).readlines()
    headed = any(_header(_records(lines, each), columns) for each in SEPARATORS)
    return headed and not _opens_as_json(text) and not table_rows(text, columns)


def _opens_as_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _records(lines: list[str], separator: str) -> Records:
    """A quotation mark that is left open spoils its own line, and takes no later one with it."""

    def read(source: Iterable[str], *, strict: bool = False) -> "Reader":
        return csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict)

    padding = re.compile(rf'(?<!")" +(?=[{separator}]|$)')  # which a strict reader refuses
    start = 0
    while start < len(lines):
        # Only a quoted cell that is still open makes the reader ask for another line.
        alone = read([lines[start], "\n"])
        cells: list[str] | None = next(alone)
        length = 1
        if alone.line_num > 1:
            rest = (padding.sub('"', lines[n]) for n in range(start, len(lines)))
            whole = read(rest, strict=True)
            try:
                cells, length = next(whole), whole.line_num
            except csv.Error:
                cells = None
        yield start + 1, cells
        start += length


def _header(records: Records, columns: Collection[str]) -> list[str]:
    for number, cells in records:
        names = [cell.strip().lower() for cell in cells or ()]
        if any(name in columns for name in names):
            return names
        if number > TITLE_ROWS:
            break
    return []


def _overflows(cells: list[str], width: int) -> bool:
    return len(cells) > width and any(map(str.strip, cells[width:]))


def _json_lines(text: str) -> list[Row]:
    rows = []
    # Not splitlines(), which also breaks at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() in ("", "[", "]", "[]"):
            continue
        try:
            rows.append(_row(number, json.loads(line.rstrip(", \t"), strict=False)))
        except (ValueError, RecursionError):
            fault = "is not whole, valid JSON." if _opens_as_json(line) else NO_HEADER
            rows.append(Row(number, {}, fault))
    return rows


def _row(number: int, value: object) -> Row:
    if not isinstance(value, dict):
        return Row(number, {}, "is JSON, but not one object.")
    return Row(number, {name.strip().lower(): each for name, each in value.items()})
