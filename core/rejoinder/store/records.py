"""Typed records in a table. Writes go through TinyDB; look-ups use SQLite's indexes."""

import json
from typing import Any, Generic, TypeVar

from pydantic.alias_generators import to_camel

from rejoinder.errors import NotFound
from rejoinder.shapes import Record
from rejoinder.store.database import Database
from rejoinder.store.migrations import field_sql
from rejoinder.store.table import SqliteTable

R = TypeVar("R", bound=Record)


class Records(Generic[R]):
    """Filters are keywords: `status="draft"`, or a list for any of several values.
    `post__id` reaches into a field."""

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
