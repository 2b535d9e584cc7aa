"""One row for each run, as CSV that a spreadsheet can open without running anything."""

import csv
import io

import regex

from rejoinder.store import Database
from rejoinder.telemetry.scope import Scope, of_draft, of_run

# After a semicolon or a line break too: a spreadsheet in another locale may start a cell there.
FORMULA = regex.compile(
    r"""(?<=\A|[;\t\r\n])(?=[\s"\p{Cc}\p{Cf}]{0,100}+(?:[=+\-@＝＋－＠]|[\s"\p{Cc}\p{Cf}]))"""
)
RULES = "(SELECT group_concat(json_extract(value, '$.rule'), ' ') FROM json_each(run.doc, '$.{}'))"
COLUMNS = {
    "time": of_run("createdAt"),
    "run": of_run("id"),
    "profile": "json_extract(profile.doc, '$.name')",
    **{name: of_run(name) for name in ("platform", "model", "prompt", "error")},
    "violations": RULES.format("violations[0]"),
    "after_repair": RULES.format("remaining"),
    "status": of_draft("status"),
    "dismissal_reason": of_draft("dismissalReason"),
    "milliseconds": "(SELECT sum(value) FROM json_each(run.doc, '$.stageMilliseconds'))",
    "input_tokens": " + ".join(of_run(f"tokens.{n}") for n in ("input", "cacheRead", "cacheWrite")),
    "output_tokens": of_run("tokens.output"),
    "cost": f"coalesce(round({of_run('cost')}, 8), 'unknown')",
    "post": "json_extract(post.doc, '$.text')",
    "first_output": of_draft("firstOutput"),
    "draft": of_draft("text"),
    "coverage": of_draft("metadata.coverage"),
}


def as_csv(database: Database, scope: Scope) -> bytes:
    where, values = scope.as_sql(of_run)
    joins = (
        f"LEFT JOIN {table} AS {name} ON json_extract({name}.doc, '$.id') = {of_run(field)}"
        for table, name, field in (
            ("drafts", "draft", "draftId"),
            ("opportunities", "post", "opportunityId"),
            ("profiles", "profile", "profileId"),
        )
    )
    sql = f"SELECT {', '.join(COLUMNS.values())} FROM generations AS run {' '.join(joins)}"
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    for row in database.execute(f"{sql} WHERE {where} ORDER BY run.doc_id", values):
        writer.writerow(FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in row)
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses a code page
