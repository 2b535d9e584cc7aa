"""Rows, from JSON, JSON Lines or a table as a spreadsheet saves it."""

import csv
import io
import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rejoinder.errors import InvalidInput

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = "\t;,|"
TITLE_ROWS = 10  # that may stand above the header
NO_HEADER = "is not whole, valid JSON, and no header above it names a column to read."

csv.field_size_limit(2**30)  # each caller has a limit of its own, with a better message


@dataclass(frozen=True)
class Row:
    number: int
    fields: dict[str, Any]  # by lower-case name
    fault: str = ""  # why the line has no fields

    def text(self, name: str, default: str | None = None) -> str:
        value = self.fields.get(name)
        if default is not None and value in (None, ""):
            return default
        if not isinstance(value, str):
            raise InvalidInput(
                f"Line {self.number} " + (self.fault or f'has no text under "{name}".'),
                f'Write each line as a JSON object, like {{"{name}": "…"}}, or give a CSV file '
                f"with a column called {name}.",
            )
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

    def fit(separator: str) -> tuple[int, int]:
        """With one column, the separator is whichever cuts no cell apart."""
        reader = _reader(text, separator)
        width = len(_header(reader, columns))
        return width, -sum(_overflows(cells, width) for cells in reader) if width else 0

    reader = _reader(text, max(SEPARATORS, key=fit))
    header, rows = _header(reader, columns), []
    for cells in reader if header else ():
        if _overflows(cells, len(header)):
            fault = "has more cells than the header; put its text in quotation marks."
            rows.append(Row(reader.line_num, {}, fault))
        elif "".join(cells).strip("` \t\n"):  # nor a pasted table's code fence
            rows.append(Row(reader.line_num, dict(zip(header, cells, strict=False))))
    return rows


def _opens_as_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _reader(text: str, separator: str) -> "Reader":
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _header(reader: "Reader", columns: Collection[str]) -> list[str]:
    for cells in reader:
        names = [cell.strip().lower() for cell in cells]
        if any(name in columns for name in names):
            return names
        if reader.line_num > TITLE_ROWS:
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
