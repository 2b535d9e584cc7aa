"""The SQLite file: its connections, transactions and format version."""

import logging
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from rejoinder.errors import StoreUnavailable
from rejoinder.files import replacing
from rejoinder.store.migrations import MIGRATIONS, record_tables
from rejoinder.store.scrubbing import compact, scrub_backup

FILE_NAME = "rejoinder.db"
BUSY_SECONDS = 30

logger = logging.getLogger(__name__)


class _Connection(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()  # with its thread; newer Pythons warn about a connection left open


class Database:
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
        """After a deletion, so that no byte of it stays in the store, its log or its backups.
        In a transaction, it waits for the end. It rewrites those files whole."""
        with suppress(OSError):
            self._scrub_mark.touch()
        if self._connection.in_transaction:
            self._thread.scrub = True
            return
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
