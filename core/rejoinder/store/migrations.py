"""The data format, as numbered steps. Step N takes format N - 1 to N; never edit a released one."""

import sqlite3
from collections.abc import Callable


def field_sql(field: str) -> str:
    """SQLite uses an index on an expression only when a query spells it the same way."""
    return f"json_extract(doc, '$.{field}')"


def _create_table(connection: sqlite3.Connection, table: str, *indexes: tuple[str, ...]) -> None:
    connection.execute(
        f"CREATE TABLE {table} (doc_id INTEGER PRIMARY KEY AUTOINCREMENT, doc TEXT NOT NULL)"
    )
    connection.execute(f"CREATE UNIQUE INDEX {table}_id ON {table} ({field_sql('id')})")
    for fields in indexes:
        columns = ", ".join(map(field_sql, fields))
        connection.execute(f"CREATE INDEX {table}_{'_'.join(fields)} ON {table} ({columns})")


def _first_tables(connection: sqlite3.Connection) -> None:
    _create_table(connection, "profiles")
    _create_table(connection, "opportunities", ("profileId", "status"), ("profileId", "example"))
    _create_table(connection, "drafts", ("opportunityId",), ("profileId", "status"))
    _create_table(connection, "generations", ("profileId", "example"), ("opportunityId",))
    _create_table(connection, "traces", ("profileId",), ("opportunityId",))
    _create_table(connection, "sources", ("profileId",))
    _create_table(connection, "notes", ("profileId",), ("sourceId",))
    _create_table(connection, "passages", ("profileId",), ("noteId",))
    _create_table(connection, "jobs", ("lane", "status"), ("subject",))


def _suggestions(connection: sqlite3.Connection) -> None:
    _create_table(connection, "suggestions", ("profileId",), ("draftId",), ("opportunityId",))


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_first_tables, _suggestions]
