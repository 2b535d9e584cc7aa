"""Tables that SQLite's triggers keep in step with the records, so that no page reads them all.

The tallies are part of format 5 and the rest of format 7: change them only in a new step.
"""

import sqlite3

KEY = "measure, item, profile, day, platform, model, prompt, example, split"
CLOSED = "json_extract({}.doc, '$.status') IN ('posted', 'dismissed')".format

# Each selects a run's document, a measure, the item that it counts if it has any, and an amount.
_OF_RUNS = """
    SELECT run, measure.key AS measure, '' AS item, measure.value AS amount
    FROM {runs}, json_each(json_object(
        'runs', 1,
        'drafts', json_extract(run, '$.draftId') IS NOT NULL,
        'outputs', json_array_length(run, '$.violations') > 0,
        'broken', json_array_length(run, '$.violations[0]') > 0,
        'repair_known', json_type(run, '$.remaining') = 'array',
        'unrepaired', json_array_length(run, '$.remaining') > 0,
        'input', json_extract(run, '$.tokens.input') + json_extract(run, '$.tokens.cacheRead')
            + json_extract(run, '$.tokens.cacheWrite'),
        'output', json_extract(run, '$.tokens.output'),
        'cost', json_extract(run, '$.cost'),
        'unpriced', json_extract(run, '$.cost') IS NULL)) AS measure
    UNION ALL SELECT run, 'error', json_extract(run, '$.error'), 1
    FROM {runs} WHERE json_extract(run, '$.error') IS NOT NULL
    UNION ALL SELECT run, 'violations', json_extract(value, '$.rule'), 1
    FROM {runs}, json_each(run, '$.violations[0]')
    UNION ALL SELECT DISTINCT run, 'rule', json_extract(value, '$.rule'), 1
    FROM {runs}, json_each(run, '$.violations[0]')"""
_OF_DRAFTS = """
    SELECT run, measure.key AS measure, '' AS item, measure.value AS amount
    FROM {pairs}, json_each(json_object(
        'sent', 1,
        'unedited', coalesce(
            trim(json_extract(draft, '$.text'), char(10, 32)) = json_extract(draft, '$.offered'),
            json_extract(draft, '$.updatedAt') IS NULL))) AS measure
    WHERE json_extract(draft, '$.status') = 'posted'
    UNION ALL SELECT run, 'dismissed', substr(reason, 1, instr(reason, ': ') - 1), 1
    FROM (SELECT run, draft,
        coalesce(json_extract(draft, '$.dismissalReason'), '') || ': ' AS reason FROM {pairs})
    WHERE json_extract(draft, '$.status') = 'dismissed'"""
_TRACE_ID = "json_extract({}.doc, '$.metadata.traceId')".format
_ID = "json_extract({}.doc, '$.id')".format


def create_tallies(connection: sqlite3.Connection) -> None:
    connection.execute(f"CREATE TABLE tallies ({KEY}, amount, PRIMARY KEY ({KEY})) WITHOUT ROWID")
    connection.execute(_add(_OF_RUNS.format(runs="(SELECT doc AS run FROM generations)"), 1))
    connection.execute(_add(_OF_DRAFTS.format(pairs=_pairs("generations", "drafts")), 1))
    for table, changes in (("generations", _of_a_run), ("drafts", _of_a_draft)):
        for name, event, row, sign in (
            ("added", "INSERT", "new", 1),
            ("removed", "DELETE", "old", -1),
            ("changed_from", "UPDATE", "old", -1),
            ("changed_to", "UPDATE", "new", 1),
        ):
            when = f"WHEN {CLOSED(row)}" if table == "drafts" else ""
            body = "".join(f"{_add(each, sign)};" for each in changes(row))
            connection.execute(
                f"CREATE TRIGGER {table}_{name} AFTER {event} ON {table} {when} BEGIN {body} END"
            )


def _of_a_run(row: str) -> list[str]:
    return [
        _OF_RUNS.format(runs=f"(SELECT {row}.doc AS run)"),
        _OF_DRAFTS.format(pairs=_pairs(row, "drafts")),
    ]


def _of_a_draft(row: str) -> list[str]:
    return [_OF_DRAFTS.format(pairs=_pairs("generations", row))]


def _pairs(runs: str, drafts: str) -> str:
    """Each is a table, or a trigger's own row."""
    tables = ", ".join(each for each in (drafts, runs) if each not in ("old", "new"))
    return f"""(SELECT {runs}.doc AS run, {drafts}.doc AS draft FROM {tables}
        WHERE {_ID(runs)} = {_TRACE_ID(drafts)})"""


def _add(amounts: str, sign: int) -> str:
    fields = ("profileId", "day", "platform", "model", "promptVersion", "example")
    key = ", ".join(f"json_extract(run, '$.{field}')" for field in fields)
    return f"""INSERT INTO tallies
        SELECT measure, item, {key}, coalesce(json_extract(run, '$.split'), ''), {sign} * amount
        FROM ({amounts}) WHERE amount
        ON CONFLICT ({KEY}) DO UPDATE SET amount = amount + excluded.amount"""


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


def create_mirrors(connection: sqlite3.Connection) -> None:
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
