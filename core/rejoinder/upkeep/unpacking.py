"""Reads an export into a scratch folder and checks it there, so that a bad one changes nothing."""

import io
import json
import re
import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rejoinder.errors import InvalidInput, describe_invalid
from rejoinder.files import write_atomically
from rejoinder.notes.library import FOLDERS
from rejoinder.notes.moves import renamed
from rejoinder.notes.records import Source
from rejoinder.progress import Progress
from rejoinder.settings import Configuration
from rejoinder.shapes import Record
from rejoinder.store import Database
from rejoinder.store.database import FILE_NAME
from rejoinder.store.migrations import MIGRATIONS
from rejoinder.upkeep.lines import SHAPES, Header, KeptFile
from rejoinder.upkeep.moving import moved

MAX_LINE = 40 * 2**20  # the largest note file, in base64
PLAIN_ID = re.compile(r"\w[\w@:-]*")  # some become the names of files


class Unpacking:
    def __init__(self, path: Path, scratch: Path, home: Path) -> None:
        self._path, self._scratch, self._home = path, scratch, home
        self._where = "line 1"
        self.files = 0

    def run(self, progress: Progress) -> Header:
        try:
            with closing(self._rows(progress)) as rows:
                header = self._header(rows)
                with closing(Database(self._scratch / FILE_NAME, up_to=header.format)) as staged:
                    self._stage(rows, header, staged)
            with closing(Database(self._scratch / FILE_NAME)) as upgraded:
                progress("Checking the records")
                self._check(upgraded)
        except (ValueError, RecursionError, sqlite3.IntegrityError) as error:
            reason = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
            raise InvalidInput(
                f"Nothing was imported. {self._path} is damaged at {self._where}: {reason[:300]}.",
                "Give the file as `rejoinder export` wrote it, or export again.",
            ) from None
        return header

    def _rows(self, progress: Progress) -> Generator[Any, None, None]:
        with self._path.open("rb") as file:
            size = self._path.stat().st_size or 1
            with io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4])) as text:
                for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
                    self._where = f"line {number:,}"
                    if len(line) == MAX_LINE:
                        raise ValueError(f"it is over {MAX_LINE // 2**20} MB long")
                    if line.strip():
                        yield json.loads(line)
                    if number % 1000 == 0:
                        progress("Reading the export", min(1, text.buffer.tell() / size))

    def _header(self, rows: Iterator[Any]) -> Header:
        try:
            row = next(rows, None)
        except ValueError:
            row = None
        if not isinstance(row, dict) or row.get("rejoinder") != "export":
            raise InvalidInput(
                f"{self._path} is not an export of Rejoinder's.",
                "Make one with `rejoinder export`. For posts, use `rejoinder inbox add --file`.",
            )
        header = Header.model_validate(row)
        if header.format > len(MIGRATIONS):
            raise InvalidInput(
                f"{self._path} was exported by a newer Rejoinder (format {header.format}).",
                "Upgrade Rejoinder, and import again.",
            )
        Configuration(self._scratch).save(**header.settings)
        return header

    def _stage(self, rows: Iterator[Any], header: Header, staged: Database) -> None:
        tables, rename = staged.tables, partial(moved, header.home, self._home)
        with staged.transaction():
            for count, row in enumerate(rows):
                match row:
                    case {"table": table, "record": dict(record)} if table in tables:
                        document = json.dumps(renamed(record, rename), allow_nan=False)
                        staged.execute(f"INSERT INTO {table} (doc) VALUES (?)", [document])
                    case {"file": fields}:
                        file = KeptFile.model_validate(fields)
                        write_atomically(file.place_in(self._scratch), file.base64)
                        self.files += 1
                    case {"end": total} if total == count and next(rows, None) is None:
                        return
                    case {"end": _}:
                        raise ValueError("lines have been added or removed")
                    case _:
                        raise ValueError("it is neither a record nor a file")
        raise ValueError("it is cut off there")

    def _check(self, staged: Database) -> None:
        for table in staged.tables:
            for number, document in staged.stream(f"SELECT doc_id, doc FROM {table}"):
                self._where = f"record {number:,} of {table}"
                fields = json.loads(document)
                self._check_names(SHAPES[table].model_validate(fields), fields)

    def _check_names(self, record: Record, fields: dict[str, Any]) -> None:
        """Deleting a record may delete a file, which must then be one of ours."""
        if not PLAIN_ID.fullmatch(str(fields.get("id", ""))):
            raise ValueError("its id is not one of Rejoinder's")
        if isinstance(record, Source) and record.kind != "path":
            folder = Path(record.path).parent.parent
            if folder != self._home / FOLDERS[record.kind] or ".." in Path(record.path).parts:
                raise ValueError("its file is not in the data folder")
