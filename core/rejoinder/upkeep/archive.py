"""Everything but secrets, to one file and back."""

import json
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import Field

from rejoinder.errors import InvalidInput, RejoinderError, StoreUnavailable
from rejoinder.files import replacing, write_atomically
from rejoinder.jobs import Jobs
from rejoinder.jobs.queue import Lane
from rejoinder.notes import Notes
from rejoinder.notes.library import FOLDERS
from rejoinder.progress import Progress, unreported
from rejoinder.records import Tables
from rejoinder.records.profiles import Profile
from rejoinder.settings import Configuration
from rejoinder.shapes import Shape, now
from rejoinder.store.database import FILE_NAME
from rejoinder.upkeep.lines import Header
from rejoinder.upkeep.scratch import scratch_folder
from rejoinder.upkeep.unpacking import Unpacking
from rejoinder.voice.profiles import FIRST_NAME

OPENING = b'{"rejoinder": "export"'


class Carried(Shape):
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
    home: Path
    tables: Tables
    configuration: Configuration
    notes: Notes

    def export(self, path: Path) -> Carried:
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
                return Carried(file=str(path), records=self._counts(), files=len(kept))
        except OSError as error:
            raise InvalidInput(
                f"The export to {path} failed: {error.strerror}.",
                "Check the folder's free space and permissions, or choose another place.",
            ) from error

    def restore(self, path: Path, progress: Progress = unreported) -> Carried:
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
        return Carried(
            file=str(path), records=self._counts(), files=unpacked.files, remarks=remarks
        )

    def _kept_files(self) -> list[Path]:
        sources = (each for mine in self.tables.profiles.ids() for each in self.notes.sources(mine))
        paths = (Path(source.path) for source in sources if source.kind != "path")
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
