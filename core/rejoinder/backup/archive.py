"""Everything but secrets, to one file and back. docs/data.md describes its lines."""

import io
import json
import os
import re
import shutil
import sqlite3
from base64 import b64encode
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, get_args

from pydantic import Base64Bytes, Field, ValidationError

from rejoinder.errors import InvalidInput, RejoinderError, StoreUnavailable, describe_invalid
from rejoinder.files import abandoned_in, replacing, scratch_in, write_atomically
from rejoinder.jobs import Job, Jobs, Lane
from rejoinder.lab.records import CaseSet, Experiment, PromptEdit
from rejoinder.llm.prompt_versions import Activation, Version
from rejoinder.llm.spending import Month
from rejoinder.notes.library import FOLDERS, Notes
from rejoinder.notes.records import Note, Page, Passage, Source
from rejoinder.notes.sync import rename_in, renamed
from rejoinder.progress import Progress, unreported
from rejoinder.schema import Record, Schema, now
from rejoinder.settings import Configuration
from rejoinder.store.database import FILE_NAME, Database
from rejoinder.store.drafts import Draft, Roundtable, Suggestion
from rejoinder.store.migrations import MIGRATIONS
from rejoinder.store.posts import Account, Delivery, Opportunity
from rejoinder.store.profiles import PastReply, Profile
from rejoinder.store.runs import Case, Cell, Generation, Trace
from rejoinder.store.tables import Tables
from rejoinder.voice.profiles import FIRST_NAME

SHAPES: dict[str, type[Record]] = {
    "accounts": Account,
    "activations": Activation,
    "case_sets": CaseSet,
    "cases": Case,
    "cells": Cell,
    "deliveries": Delivery,
    "drafts": Draft,
    "experiments": Experiment,
    "generations": Generation,
    "jobs": Job,
    "notes": Note,
    "opportunities": Opportunity,
    "pages": Page,
    "passages": Passage,
    "profiles": Profile,
    "prompt_edits": PromptEdit,
    "prompts": Version,
    "replies": PastReply,
    "roundtables": Roundtable,
    "sources": Source,
    "spending": Month,
    "suggestions": Suggestion,
    "traces": Trace,
}
PLAIN_NAME = r"^[^/\\\x00]*[^/\\\x00.][^/\\\x00]*$"  # no separator, and not only dots


class Header(Schema):
    """The first line of an export."""

    rejoinder: Literal["export"]
    format: int = Field(ge=7)  # the store's
    home: str
    indexed_with: str
    settings: dict[str, Any]
    exported_at: datetime = Field(default_factory=now)


class KeptFile(Schema):
    """A note that has no file of the user's."""

    folder: Literal["uploads", "examples", "notebook"]
    profile_id: str = Field(pattern=r"^\w+$")
    name: str = Field(pattern=PLAIN_NAME)
    base64: Base64Bytes

    def place_in(self, home: Path) -> Path:
        return home / self.folder / self.profile_id / PureWindowsPath(self.name).name


ELSEWHERE = "elsewhere"  # a file that names the folder into which an export is being written


@contextmanager
def scratch_folder(home: Path, *, also_in: Path | None = None) -> Iterator[Path]:
    (folder := scratch_in(home)).mkdir(mode=0o700)
    try:
        if also_in:
            with suppress(OSError):  # a full disk must not keep the data from leaving it
                (folder / ELSEWHERE).write_bytes(os.fsencode(also_in.resolve()))
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(database: Database, home: Path) -> None:
    places = ("", "backups/", *(f"{folder}/*/" for folder in FOLDERS.values()))
    abandoned = [path for below in places for path in abandoned_in(home, below)]
    for path in (*abandoned, *home.glob(".import-*")):
        with suppress(OSError):  # the next start tries again
            _clear_folder(database, path) if path.is_dir() else path.unlink()


def _clear_folder(database: Database, scratch: Path) -> None:
    if (scratch / ELSEWHERE).exists():
        for path in abandoned_in(Path(os.fsdecode((scratch / ELSEWHERE).read_bytes()))):
            if path.is_file():
                path.unlink()
    # An import copies its notes' files just before it stores their profiles.
    stored = "SELECT 1 FROM profiles WHERE json_extract(doc, '$.id') = ?"
    with database.transaction():
        for owned in (each for name in FOLDERS.values() for each in scratch.glob(f"{name}/*")):
            if not database.execute(stored, [owned.name]):
                shutil.rmtree(scratch.parent / owned.relative_to(scratch), ignore_errors=True)
    shutil.rmtree(scratch)


def follow_move(database: Database, home: Path) -> None:
    """Or a copied folder would read, and delete, the original's notes."""
    kept = """SELECT json_extract(doc, '$.path') FROM sources
        WHERE json_extract(doc, '$.kind') NOT IN ('path', 'site')"""
    homes = {_home_of(path) for (path,) in database.execute(kept)}
    for old in homes - {str(home)}:
        rename_in(database, database.tables, old, partial(moved, old, home))


def _home_of(path: str) -> str:
    return path[: -len(str(Path(*PureWindowsPath(path).parts[-3:]))) - 1]


def moved(old: str, new: Path, name: str) -> str:
    """The path of a note that we keep, changed from one data folder to another."""
    if name.startswith(old):
        path = PureWindowsPath(name)  # which knows both separators
        if path.parents[2:3] == (PureWindowsPath(old),) and path.parts[-3] in FOLDERS.values():
            return str(new.joinpath(*path.parts[-3:]))
    return name


MAX_LINE = 40 * 2**20  # the largest note file, in base64
PLAIN_ID = re.compile(r"\w[\w@:-]*")  # some become the names of files


class Unpacking:
    """Reads an export into a scratch folder and checks it there, so a bad one changes nothing."""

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
        if isinstance(record, Source) and record.is_our_copy:
            folder = Path(record.path).parent.parent
            if folder != self._home / FOLDERS[record.kind] or ".." in Path(record.path).parts:
                raise ValueError("its file is not in the data folder")


OPENING = b'{"rejoinder": "export"'


class ArchiveReport(Schema):
    """What an export or an import carried."""

    file: str
    records: dict[str, int]  # by table
    files: int
    remarks: list[str] = Field(default_factory=list)

    @property
    def summary(self) -> str:
        named = ("profiles", "notes", "opportunities", "drafts")
        counts = (f"{table} {self.records[table]:,}" for table in named)
        return f"Records: {sum(self.records.values()):,} ({', '.join(counts)})."


@dataclass(frozen=True)
class Archive:
    """Exports the data folder to one file, and restores it."""

    home: Path
    tables: Tables
    configuration: Configuration
    notes: Notes

    def export(self, path: Path) -> ArchiveReport:
        """As things stood at one moment, while other work goes on."""
        database = self.tables.database
        try:
            path.parent.stat()  # a mistyped folder is not made
            _refuse_to_overwrite(path)
            with (
                scratch_folder(self.home, also_in=path.parent),
                database.snapshot(),
                replacing(path) as file,
            ):
                kept = self._kept_files()
                file.writelines(f"{line}\n".encode() for line in self._lines(kept))
                return ArchiveReport(file=str(path), records=self._counts(), files=len(kept))
        except OSError as error:
            raise InvalidInput(
                f"The export to {path} failed: {error.strerror}.",
                "Check the folder's free space and permissions, or choose another place.",
            ) from error

    def restore(self, path: Path, progress: Progress = unreported) -> ArchiveReport:
        """All or nothing, and only into a data folder that holds nothing yet."""
        self._refuse_if_used()
        try:
            with scratch_folder(self.home) as scratch:
                unpacked = Unpacking(path, scratch, self.home)
                header = unpacked.run(progress)
                progress("Storing")
                self._take(scratch, header)
        except OSError as error:
            raise StoreUnavailable(
                f"Nothing was imported: {error.filename or path} can't be used ({error.strerror}).",
                "Check the path, and the data folder's free space and permissions.",
            ) from error
        remarks = [
            f"Connect {account.title} again: an export holds no secrets."
            for account in self.tables.accounts.find()
        ]
        try:
            self.notes.mend_index(progress)
        except RejoinderError as error:
            remarks.append(f"The notes aren't indexed yet. {error} Then run `rejoinder doctor`.")
        return ArchiveReport(
            file=str(path), records=self._counts(), files=unpacked.files, remarks=remarks
        )

    def _kept_files(self) -> list[Path]:
        sources = (each for mine in self.tables.profiles.ids() for each in self.notes.sources(mine))
        paths = (Path(source.path) for source in sources if source.is_our_copy)
        return sorted(filter(Path.is_file, paths))

    def _lines(self, kept: list[Path]) -> Iterator[str]:
        database = self.tables.database
        header = Header(
            rejoinder="export",
            format=database.format,
            home=str(self.home),
            indexed_with=self.notes.indexed_with,
            settings=self.configuration.saved(),
        )
        yield json.dumps(header.to_json())
        for table in database.tables:
            for (document,) in database.stream(f"SELECT doc FROM {table} ORDER BY doc_id"):
                yield f'{{"table": "{table}", "record": {document}}}'
        for path in kept:
            place = dict(zip(("folder", "profileId", "name"), path.parts[-3:], strict=True))
            yield json.dumps({"file": place | {"base64": b64encode(path.read_bytes()).decode()}})
        yield json.dumps({"end": sum(self._counts().values()) + len(kept)})

    def _counts(self) -> dict[str, int]:
        database = self.tables.database
        return {t: database.execute(f"SELECT count(*) FROM {t}")[0][0] for t in database.tables}

    def _refuse_if_used(self) -> None:
        """Any command makes a first profile, and the dashboard may have run some jobs."""
        used = [table for table, n in self._counts().items() if n > (table == "profiles")]
        changed = any(p != Profile(id=p.id, name=FIRST_NAME) for p in self.tables.profiles.find())
        if changed or set(used) - {"jobs"}:
            raise InvalidInput(
                f"{self.home} already holds data, which an import would have to replace.",
                "Set REJOINDER_HOME to an empty folder, and import there.",
            )

    def _take(self, scratch: Path, header: Header) -> None:
        database = self.tables.database
        with closing(database):  # which also detaches
            database.execute("ATTACH ? AS imported", [str(scratch / FILE_NAME)])
            with database.transaction():
                self._refuse_if_used()
                database.execute("DELETE FROM main.erased")
                for table in database.tables:
                    database.execute(f"DELETE FROM main.{table}")
                    database.execute(
                        f"INSERT INTO main.{table} (doc) "
                        f"SELECT doc FROM imported.{table} ORDER BY doc_id"
                    )
                self.tables.void_approvals()  # they were given to send from the other folder
                for delivery_id in self.tables.deliveries.ids(status="continuing"):
                    self.tables.deliveries.change(delivery_id, status="stalled")
                # Or both folders would pay for the same work. Indexing is free.
                Jobs(database).cancel_all(lane=[lane for lane in get_args(Lane) if lane != "notes"])
                for folder in FOLDERS.values():
                    for path in (scratch / folder).glob("*/*"):
                        write_atomically(self.home / path.relative_to(scratch), path.read_bytes())
                self.configuration.save(**header.settings)
                self.notes.index_for(header.indexed_with)


def usual_name() -> str:
    return f"rejoinder-{now().astimezone():%Y-%m-%d}.jsonl"


def _refuse_to_overwrite(path: Path) -> None:
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(OPENING)) in (OPENING, b""):
                return
    raise InvalidInput(f"{path} is already there, and is no earlier export.", "Choose a new name.")
