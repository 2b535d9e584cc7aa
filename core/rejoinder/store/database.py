"""The SQLite file, and TinyDB tables of typed records whose documents are its rows."""

import json
import logging
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock
from pydantic.alias_generators import to_camel
from tinydb.storages import MemoryStorage
from tinydb.table import Document, Table

from rejoinder.errors import NotFound, StoreUnavailable
from rejoinder.files import replacing
from rejoinder.schema import Record
from rejoinder.store.migrations import MIGRATIONS, field_sql, record_tables
from rejoinder.store.scrubbing import compact, scrub_backup

FILE_NAME = "rejoinder.db"
PROMPT_STATES = "prompt-cache"  # a folder beside it
LAST_SCRUB = "scrub.last"  # an empty file, for its time
BUSY_SECONDS = 30

logger = logging.getLogger(__name__)


class _Connection(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()  # with its thread; newer Pythons warn about a connection left open


class Database:
    """The SQLite file: its connections, transactions and format."""

    def __init__(self, path: Path, *, up_to: int | None = None) -> None:
        """`up_to` stops at an older format, for taking in records that were exported in it."""
        self.path, wanted = path, up_to or len(MIGRATIONS)
        self._thread = threading.local()
        with self._translated():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            # Two first opens at once would collide on the switch to WAL.
            with FileLock(path.with_suffix(".lock")):
                if (found := self._format_on_disk()) < wanted:
                    if found:
                        self._back_up(found)
                    self._migrate(wanted)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._translated():
            return self._connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str) -> Iterator[Any]:
        with self._translated():
            yield from self._connection.execute(sql)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads see one moment, and hold no writer up."""
        self.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and one writer at a time. An inner transaction joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        try:
            self._refuse_newer(self.format)  # a newer release may have run since we opened it
            yield
            self.execute("COMMIT")
        finally:
            self._connection.rollback()
            scrub = vars(self._thread).pop("scrub", False)
        if scrub:
            self.scrub()

    def scrub(self) -> None:
        """After a deletion, so that no byte of it stays in the store, its log, its backups or
        the embedded model's saved prompts. In a transaction, it waits for the end."""
        with suppress(OSError):
            self._scrub_mark.touch()
            self.path.with_name(LAST_SCRUB).touch()
        if self._connection.in_transaction:
            self._thread.scrub = True
            return
        shutil.rmtree(self.path.with_name(PROMPT_STATES), ignore_errors=True)
        try:
            with FileLock(self.path.with_name("scrub.lock")):
                for backup in self.backups.glob("format-*.db"):
                    scrub_backup(backup, self.path)
                if compact(self._connection):
                    self._scrub_mark.unlink(missing_ok=True)
        except (sqlite3.DatabaseError, OSError) as error:  # the deletion itself stands
            logger.warning(
                "Deleted text is not overwritten yet (%s). Run `rejoinder doctor`.", error
            )

    def finish_scrub(self) -> None:
        """One that a kill, a full disk or a long read cut short."""
        if self._scrub_mark.exists():
            self.scrub()

    @property
    def _scrub_mark(self) -> Path:
        return self.path.with_name("scrub.due")

    @property
    def format(self) -> int:
        return int(self.execute("PRAGMA user_version")[0][0])

    @property
    def tables(self) -> list[str]:
        return record_tables(self._connection)

    @property
    def backups(self) -> Path:
        return self.path.with_name("backups")

    def close(self) -> None:
        """This thread's connection. The next use opens another."""
        self._connection.close()
        self._thread.connection = None

    def lock_for(self, record_id: str) -> Path:
        """For long work on one record, which no transaction may span."""
        return self.path.with_name("locks") / f"{record_id}.lock"

    def damage(self) -> list[str]:
        return [problem for (problem,) in self.execute("PRAGMA quick_check") if problem != "ok"]

    @property
    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._thread, "connection", None)
        if connection is None:
            with self._translated():
                connection = self._thread.connection = sqlite3.connect(
                    self.path,
                    BUSY_SECONDS,
                    isolation_level=None,
                    check_same_thread=False,
                    factory=_Connection,
                )
                connection.execute("PRAGMA synchronous = FULL")
                connection.execute("PRAGMA secure_delete = ON")
        return connection

    def _format_on_disk(self) -> int:
        if not self.path.exists():
            return 0
        with closing(sqlite3.connect(self.path, BUSY_SECONDS)) as connection:
            found: int = connection.execute("PRAGMA user_version").fetchone()[0]
        self._refuse_newer(found)
        return found

    def _refuse_newer(self, found: int) -> None:
        if found > len(MIGRATIONS):
            raise StoreUnavailable(
                f"{self.path} was written by a newer Rejoinder (format {found}; this one reads "
                f"up to {len(MIGRATIONS)}), so it was left untouched.",
                "Upgrade Rejoinder, or set REJOINDER_HOME to another folder.",
            )

    def _back_up(self, found: int) -> None:
        """A later try at the same upgrade replaces it, so that failures don't fill the disk."""
        with (
            replacing(self.backups / f"format-{found}.db") as file,
            closing(sqlite3.connect(file.name)) as copy,
        ):
            self._connection.backup(copy)

    def _migrate(self, wanted: int) -> None:
        self.execute("PRAGMA journal_mode = WAL")
        with self.transaction():
            for migration in MIGRATIONS[self.format : wanted]:
                migration(self._connection)
            self.execute(f"PRAGMA user_version = {wanted}")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # our own mistake, not the folder's
        except (sqlite3.DatabaseError, OSError) as error:
            raise StoreUnavailable(
                f"The data in {self.path} can't be used: {error}.",
                "Check the folder's free space and permissions, or restore the file from a backup.",
            ) from error


class _Rows(MutableMapping[Any, Any]):
    """TinyDB edits documents in place, so those it has read are kept for `save` to compare."""

    def __init__(self, database: Database, table: str) -> None:
        self._execute, self._table = database.execute, table
        self._read: dict[int, tuple[str, Any]] = {}

    def __getitem__(self, doc_id: int | str) -> Any:
        doc_id = int(doc_id)
        if doc_id not in self._read:
            rows = self._execute(f"SELECT doc FROM {self._table} WHERE doc_id = ?", [doc_id])
            if not rows:
                raise KeyError(doc_id)
            self._read[doc_id] = rows[0][0], json.loads(rows[0][0])
        return self._read[doc_id][1]

    def __setitem__(self, doc_id: int, document: Any) -> None:
        self._read[doc_id] = "", document

    def __delitem__(self, doc_id: int) -> None:
        self._read.pop(doc_id, None)
        self._execute(f"DELETE FROM {self._table} WHERE doc_id = ?", [doc_id])

    def __iter__(self) -> Iterator[int]:
        # One statement, so that another writer can't remove a row halfway through a scan.
        for doc_id, stored in self._execute(f"SELECT doc_id, doc FROM {self._table}"):
            self._read.setdefault(doc_id, (stored, json.loads(stored)))
            yield doc_id

    def __len__(self) -> int:
        return int(self._execute(f"SELECT count(*) FROM {self._table}")[0][0])

    def save(self) -> None:
        for doc_id, (stored, document) in self._read.items():
            if (current := json.dumps(document)) != stored:
                self._execute(
                    f"INSERT INTO {self._table} VALUES (?, ?) "
                    "ON CONFLICT (doc_id) DO UPDATE SET doc = excluded.doc",
                    [doc_id, current],
                )


class SqliteTable(Table):
    """A TinyDB table whose documents are SQLite rows, so a write touches only its own."""

    def __init__(self, database: Database, name: str) -> None:
        super().__init__(MemoryStorage(), name)  # type: ignore[no-untyped-call]
        self._database = database

    def insert(self, document: Mapping[str, Any]) -> int:
        with self._database.transaction():
            return super().insert(document)

    def search(self, cond: Any) -> list[Document]:
        # Not through TinyDB's cache, which can't see another process's writes.
        return [document for document in self if cond(document)]

    def _get_next_id(self) -> int:
        used = self._database.execute("SELECT seq FROM sqlite_sequence WHERE name = ?", [self.name])
        return int(used[0][0]) + 1 if used else 1

    def _read_table(self) -> Any:
        return _Rows(self._database, self.name)

    def _update_table(self, updater: Callable[[Any], None]) -> None:
        with self._database.transaction():
            rows = _Rows(self._database, self.name)
            updater(rows)
            rows.save()


R = TypeVar("R", bound=Record)


class Records(Generic[R]):
    """A table of typed records. Filters are keywords: `status="draft"`, or a list for any of
    several values. `post__id` reaches into a field."""

    def __init__(self, database: Database, table: str, shape: type[R]) -> None:
        self._database, self._shape = database, shape
        self._table = SqliteTable(database, table)

    def add(self, record: R) -> R:
        self._table.insert(record.to_json())
        return record

    def put(self, record: R) -> R:
        """Add it, in place of any that has its id."""
        with self._database.transaction():
            self.remove(id=record.id)
            return self.add(record)

    def get(self, record_id: str) -> R:
        if record := self.latest(id=record_id):
            return record
        raise NotFound(
            f"There is no {self._shape.__name__.lower()} with the id {record_id!r}.",
            "Check the id; the record may have been removed.",
            self._shape.__name__,
        )

    def find(
        self, *, newest_first: bool = False, limit: int = -1, offset: int = 0, **where: object
    ) -> list[R]:
        order = f"ORDER BY doc_id {'DESC' if newest_first else 'ASC'} LIMIT {offset:d}, {limit:d}"
        documents = self._select("doc", where, order)
        return [self._shape.model_validate(json.loads(document)) for document in documents]

    def latest(self, **where: Any) -> R | None:
        return next(iter(self.find(newest_first=True, limit=1, **where)), None)

    def ids(self, **where: object) -> list[str]:
        return self._select(field_sql("id"), where)

    def count(self, **where: object) -> int:
        return int(self._select("count(*)", where)[0])

    def change(self, record_id: str, **fields: object) -> R:
        with self._database.transaction():
            changed = self._shape.model_validate(dict(self.get(record_id)) | fields)
            self._table.update(changed.to_json(), doc_ids=self._select("doc_id", {"id": record_id}))
        return changed

    def remove(self, **where: object) -> int:
        with self._database.transaction():
            return len(self._table.remove(doc_ids=self._select("doc_id", where)))

    def erase(self, **where: object) -> int:
        """Remove what the user has deleted, and leave no byte of it."""
        with self._database.transaction():
            if removed := self.remove(**where):
                self._database.scrub()
        return removed

    def _select(self, column: str, where: dict[str, object], order: str = "") -> list[Any]:
        conditions = ["1"]
        values: list[object] = []
        for name, wanted in where.items():
            options = wanted if isinstance(wanted, list) else [wanted]
            field = ".".join(map(to_camel, name.split("__")))
            conditions.append(f"{field_sql(field)} IN ({','.join('?' * len(options))})")
            values += options
        sql = f"SELECT {column} FROM {self._table.name} WHERE {' AND '.join(conditions)} {order}"
        return [value for (value,) in self._database.execute(sql, values)]
