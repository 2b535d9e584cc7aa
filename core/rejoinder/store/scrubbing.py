"""Takes what was deleted from the store out of its backups too."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from rejoinder.store.migrations import record_tables

QUOTING_NOTES = ("traces", "drafts", "cases", "roundtables")
# Those of a record's fields that name a note whose text it holds.
NAMED_NOTES = """SELECT json_group_array(value) FROM json_tree({}.doc)
    WHERE type = 'text' AND (key = 'source' OR path LIKE '%.notePaths')"""
ID = "json_extract({}.doc, '$.id')".format
SHARED_PROFILES = f"""SELECT 1 FROM main.profiles AS old WHERE {ID("old")} IN store.erased
    OR {ID("old")} IN (SELECT {ID("kept")} FROM store.profiles AS kept)"""


def compact(connection: sqlite3.Connection) -> bool:
    """Leaves no deleted byte in the file or its log. False if a reader still needs the log."""
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'passage_words'").fetchall():
        # Until its pieces are merged, the word index keeps the words of deleted passages.
        connection.execute("INSERT INTO passage_words (passage_words) VALUES ('optimize')")
    connection.execute("VACUUM")  # secure_delete misses the copies that moving rows leaves
    ((busy, _, _),) = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    return not busy


def scrub_backup(backup: Path, store: Path) -> None:
    """It keeps the records that the store still has, and stays usable in its own format."""
    try:
        with closing(sqlite3.connect(backup, isolation_level=None)) as connection:
            tables = record_tables(connection)
            connection.execute("ATTACH ? AS store", [str(store)])
            if not connection.execute(SHARED_PROFILES).fetchall():
                return  # of a store that was lost, and may be wanted back
            connection.execute("BEGIN")
            for table in tables:
                _follow(connection, table)
            _drop_what_depends(connection)
            connection.execute("COMMIT")
            connection.execute("DETACH store")
            compact(connection)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
            raise
        backup.unlink()  # it can be neither restored nor cleared


def _follow(connection: sqlite3.Connection, table: str) -> None:
    kept = f"SELECT {ID('kept')} FROM store.{table} AS kept"
    connection.execute(f"DELETE FROM main.{table} AS old WHERE {ID('old')} NOT IN ({kept})")
    if table not in QUOTING_NOTES:
        return
    pairs = f"""SELECT old.doc_id, ({NAMED_NOTES.format("old")}), ({NAMED_NOTES.format("kept")}),
        kept.doc FROM main.{table} AS old JOIN store.{table} AS kept
        ON {ID("old")} = {ID("kept")}"""
    purged = [
        (document, number)
        for number, named, still_named, document in connection.execute(pairs)
        if set(json.loads(named)) - set(json.loads(still_named))
    ]
    connection.executemany(f"UPDATE main.{table} SET doc = ? WHERE doc_id = ?", purged)


def _drop_what_depends(connection: sqlite3.Connection) -> None:
    # A note that was read again has a new id, and the backup's next sync reads it again too.
    orphans = connection.execute(f"""DELETE FROM main.passages
        WHERE json_extract(doc, '$.noteId') NOT IN (SELECT {ID("notes")} FROM main.notes)""")
    if orphans.rowcount:
        connection.execute("UPDATE main.sources SET doc = json_remove(doc, '$.signature')")
    if connection.execute("SELECT 1 FROM main.sqlite_master WHERE name = 'tallies'").fetchall():
        connection.execute("DELETE FROM main.tallies WHERE profile IN store.erased")
