"""The data format as numbered steps. Step N takes format N - 1 to N; never edit a released one."""

import json
import sqlite3
from collections.abc import Callable, Sequence

from rejoinder.store.derived import create_mirrors, create_tallies


def field_sql(field: str) -> str:
    """SQLite uses an index on an expression only when a query spells it the same way."""
    return f"json_extract(doc, '$.{field}')"


def _create_table(connection: sqlite3.Connection, table: str, *indexes: tuple[str, ...]) -> None:
    connection.execute(
        f"CREATE TABLE {table} (doc_id INTEGER PRIMARY KEY AUTOINCREMENT, doc TEXT NOT NULL)"
    )
    connection.execute(f"CREATE UNIQUE INDEX {table}_id ON {table} ({field_sql('id')})")
    for fields in indexes:
        _create_index(connection, table, fields)


def _create_index(connection: sqlite3.Connection, table: str, fields: Sequence[str]) -> None:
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


def _words_gaps_and_replies(connection: sqlite3.Connection) -> None:
    _create_table(connection, "replies", ("profileId",))
    unanswered = ", ".join(map(field_sql, ("profileId", "unanswered")))
    connection.execute(f"CREATE INDEX opportunities_unanswered ON opportunities ({unanswered})")
    connection.execute(f"CREATE INDEX drafts_profileId ON drafts ({field_sql('profileId')})")
    # An index of words that keeps no text. Passages are added and removed, never changed.
    words = "json_extract({0}.doc, '$.heading') || ' ' || json_extract({0}.doc, '$.text')".format
    add = "INSERT INTO passage_words (rowid, words)"
    for statement in (
        "CREATE VIRTUAL TABLE passage_words USING fts5(words, content='', tokenize=porter)",
        f"{add} SELECT doc_id, {words('passages')} FROM passages",
        f"""CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
            {add} VALUES (new.doc_id, {words("new")}); END""",
        f"""CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
            INSERT INTO passage_words (passage_words, rowid, words)
            VALUES ('delete', old.doc_id, {words("old")}); END""",
    ):
        connection.execute(statement)


def _accounts_and_deliveries(connection: sqlite3.Connection) -> None:
    _create_table(connection, "accounts", ("profileId",))
    _create_table(connection, "deliveries", ("opportunityId",), ("profileId",), ("status",))
    for name, fields in (("uri", ("profileId", "uri")), ("post", ("accountId", "post.id"))):
        columns = ", ".join(map(field_sql, fields))
        connection.execute(f"CREATE INDEX opportunities_{name} ON opportunities ({columns})")


def _lab_and_tallies(connection: sqlite3.Connection) -> None:
    _create_table(connection, "prompts", ("name",))
    _create_table(connection, "activations", ("name",))
    _create_table(connection, "prompt_edits")
    _create_table(connection, "spending")
    _create_table(connection, "case_sets", ("profileId",))
    _create_table(connection, "cases", ("profileId",), ("setId",))
    _create_table(connection, "experiments", ("profileId",), ("setId",))
    _create_table(connection, "cells", ("profileId",), ("experimentId",), ("caseId",), ("key",))
    for name, table, fields in (
        ("day", "generations", ("day", "profileId", "platform", "model", "promptVersion")),
        ("trace", "drafts", ("metadata.traceId",)),
    ):
        columns = ", ".join(map(field_sql, fields))
        connection.execute(f"CREATE INDEX {table}_{name} ON {table} ({columns})")
    # What an edited draft broke as it was offered is no longer known.
    connection.execute("""UPDATE generations SET doc = json_set(doc,
        '$.day', date(json_extract(doc, '$.createdAt'), 'localtime'),
        '$.remaining', json((SELECT json_extract(drafts.doc, '$.metadata.violations') FROM drafts
            WHERE json_extract(drafts.doc, '$.id') = json_extract(generations.doc, '$.draftId')
            AND json_extract(drafts.doc, '$.updatedAt') IS NULL)))""")
    connection.execute("""INSERT INTO spending (doc)
        SELECT json_object('id', month, 'known', total(cost)) FROM (
            SELECT substr(json_extract(doc, '$.day'), 1, 7) AS month,
                json_extract(doc, '$.cost') AS cost FROM generations
            UNION ALL
            SELECT strftime('%Y-%m', json_extract(doc, '$.metadata.timestamp'), 'localtime'),
                json_extract(doc, '$.metadata.cost') FROM suggestions) GROUP BY month""")
    create_tallies(connection)


def _roundtables(connection: sqlite3.Connection) -> None:
    _create_table(connection, "roundtables", ("profileId",), ("opportunityId",))


def _mirrors_dates_and_erasure(connection: sqlite3.Connection) -> None:
    # A round's trace has its roundtable's id, a colon and a number.
    owner = f"{field_sql('id')} = substr(json_extract(traces.doc, '$.id'), 1, 16)"
    connection.execute(f"""UPDATE traces SET doc = json_set(doc, '$.createdAt', coalesce(
        (SELECT {field_sql("createdAt")} FROM generations WHERE {owner}),
        (SELECT {field_sql("metadata.timestamp")} FROM suggestions WHERE {owner}),
        (SELECT {field_sql("createdAt")} FROM roundtables WHERE {owner}),
        strftime('%Y-%m-%dT%H:%M:%SZ')))""")
    for table, *fields in (
        ("traces", "createdAt"),
        ("jobs", "batch"),
        ("notes", "profileId", "path"),
        ("generations", "profileId"),
        ("deliveries", "profileId", "status"),
    ):
        _create_index(connection, table, fields)
    create_mirrors(connection)
    # Work that was under way when its profile was deleted must not bring any of it back.
    connection.execute("CREATE TABLE erased (profile PRIMARY KEY)")
    for table in record_tables(connection):
        connection.execute(f"""CREATE TRIGGER {table}_ownerless BEFORE INSERT ON {table}
            WHEN json_extract(new.doc, '$.profileId') IN erased BEGIN SELECT RAISE(IGNORE); END""")


def _typed_jobs(connection: sqlite3.Connection) -> None:
    """A job's arguments were all text, some of it JSON."""
    for doc_id, document in connection.execute("SELECT doc_id, doc FROM jobs").fetchall():
        job = json.loads(document)
        given = job["arguments"]
        given |= {
            k: json.loads(given[k]) for k in given.keys() & {"steer", "wish", "texts", "trial"}
        }
        if (mode := given.pop("mode", "")) in ("rescore", "rebuild"):
            given[mode] = True
        if "shelf" in given:
            given["inbox_list"] = given.pop("shelf") or None
        if given.pop("variants", None):
            job["kind"] = "variants"
        if "texts" in given:
            job["kind"] = "suggest_for_texts"
        if (job["kind"], job["status"]) == ("preview", "done"):
            job |= {"result": json.loads(job["message"]), "message": "Done."}
        given.pop("keys", None)
        connection.execute("UPDATE jobs SET doc = ? WHERE doc_id = ?", [json.dumps(job), doc_id])


UNLEARNT = f"{field_sql('status')} = 'posted' AND {field_sql('learnt')} IS NOT 1"


def _sites_and_own_replies(connection: sqlite3.Connection) -> None:
    _create_table(connection, "pages", ("profileId",), ("sourceId", "url"))
    connection.execute("""CREATE TRIGGER pages_ownerless BEFORE INSERT ON pages
        WHEN json_extract(new.doc, '$.profileId') IN erased BEGIN SELECT RAISE(IGNORE); END""")
    connection.execute(
        f"CREATE INDEX drafts_unlearnt ON drafts ({field_sql('profileId')}) WHERE {UNLEARNT}"
    )


def record_tables(connection: sqlite3.Connection) -> list[str]:
    """The rest are worked out from these."""
    rows = connection.execute("""SELECT each.name
        FROM sqlite_master AS each, pragma_table_info(each.name) AS column
        WHERE each.type = 'table' AND column.name = 'doc' ORDER BY each.name""")
    return [name for (name,) in rows]


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [
    _first_tables,
    _suggestions,
    _words_gaps_and_replies,
    _accounts_and_deliveries,
    _lab_and_tallies,
    _roundtables,
    _mirrors_dates_and_erasure,
    _typed_jobs,
    _sites_and_own_replies,
]
