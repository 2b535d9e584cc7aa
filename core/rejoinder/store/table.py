"""A TinyDB table whose documents are SQLite rows, so a write touches only what it changes."""

import json
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from tinydb.storages import MemoryStorage
from tinydb.table import Document, Table

from rejoinder.store.database import Database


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
    def __init__(self, database: Database, name: str) -> None:
        super().__init__(MemoryStorage(), name)  # type: ignore[no-untyped-call]
        self._database = database

    def insert(self, document: Mapping[str, Any]) -> int:
        with self._database.transaction():
            return super().insert(document)

    def insert_multiple(self, documents: Any) -> list[int]:
        with self._database.transaction():
            return [self.insert(document) for document in documents]

    def upsert(self, document: Mapping[str, Any], cond: Any = None) -> list[int]:
        with self._database.transaction():
            return super().upsert(document, cond)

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
