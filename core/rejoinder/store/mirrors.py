"""Narrow tables that SQLite keeps in step with the records, so that what is asked often needn't
parse them all. Part of format 7: change them only in a new step."""

import sqlite3

# `{row}` is the record, and `{rows}` the table that it comes from, if it is not a trigger's own.
_FIELD = "json_extract({{row}}.doc, '$.{}')".format
_TO_YOU = f"{_FIELD('origin')} IS 'reply' OR {_FIELD('origin')} IS 'mention'"
_CREATED = f"julianday({_FIELD('createdAt')})"
_POSTED = f"min({_CREATED}, coalesce(julianday({_FIELD('post.postedAt')}), {_CREATED}))"

WAITING = {  # what ranks a pending post
    "id": _FIELD("id"),
    "profile": _FIELD("profileId"),
    "platform": _FIELD("platform"),
    "origin": f"coalesce({_FIELD('origin')}, 'pasted')",
    "to_you": _TO_YOU,
    "answerable": f"coalesce({_FIELD('fit.answerable')}, 0)",
    "fit": f"coalesce({_FIELD('fit.score')}, 0)",
    "notes_state": _FIELD("fit.notesState"),
    "created": _CREATED,
    "posted": _POSTED,
    "reach": f"coalesce({_FIELD('post.reach')}, 0)",
    "follow_up": f"coalesce({_FIELD('thread[#-1].own')}, 0)",
    "kept": f"coalesce({_FIELD('kept')}, 0)",
    "intent": _FIELD("analysis.intent"),
    "text": f"iif({_TO_YOU}, {_FIELD('text')}, '')",
}
_OWNER = {"id": _FIELD("id"), "profile": _FIELD("profileId"), "post": _FIELD("opportunityId")}
CITED = _OWNER | {"path": "json_extract(each.value, '$.source')", "at": _FIELD("generatedAt")}
TRACED = _OWNER | {"path": "each.value"}


def create(connection: sqlite3.Connection) -> None:
    pending = f"WHERE {_FIELD('status')} = 'pending'"
    citations = ", json_each({row}.doc, '$.metadata.citations') AS each"
    paths = ", json_each({row}.doc, '$.notePaths') AS each"
    _mirror(connection, "waiting", "opportunities", WAITING, pending, "profile, to_you")
    _mirror(connection, "cited", "drafts", CITED, citations, "profile, path, post, at")
    _mirror(connection, "traced", "traces", TRACED, paths, "profile, path")
    for name in ("cited", "traced"):
        connection.execute(f"CREATE INDEX {name}_post ON {name} (post)")


def _mirror(
    connection: sqlite3.Connection,
    name: str,
    source: str,
    columns: dict[str, str],
    clause: str,
    index: str,
) -> None:
    values = ", ".join(columns.values())
    add = f"INSERT INTO {name} SELECT {{row}}.doc_id, {values} FROM {{rows}} {clause};".format
    added = add(row="new", rows="(SELECT 1)")
    removed = f"DELETE FROM {name} WHERE doc_id = old.doc_id;"
    for statement in (
        f"CREATE TABLE {name} (doc_id, {', '.join(columns)})",
        add(row=source, rows=source),
        f"CREATE INDEX {name}_doc_id ON {name} (doc_id)",
        f"CREATE INDEX {name}_profile ON {name} ({index})",
        f"CREATE TRIGGER {name}_added AFTER INSERT ON {source} BEGIN {added} END",
        f"CREATE TRIGGER {name}_changed AFTER UPDATE ON {source} BEGIN {removed} {added} END",
        f"CREATE TRIGGER {name}_removed AFTER DELETE ON {source} BEGIN {removed} END",
    ):
        connection.execute(statement)
