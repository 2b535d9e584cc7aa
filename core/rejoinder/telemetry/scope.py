"""Which runs a figure is about, and how to reach them without reading the rest."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import Any

from rejoinder.shapes import Shape, now
from rejoinder.store import Database

RUN_FIELDS = {"profile": "profileId", "prompt": "promptVersion"}  # where a tally's name differs


class Scope(Shape):
    """None lets everything through. Days are local, and both ends count."""

    profile: str | None = None
    platform: str | None = None
    model: str | None = None
    prompt: str | None = None
    split: str | None = None
    since: date | None = None
    until: date | None = None
    with_examples: bool = False

    def but(self, **changes: object) -> "Scope":
        return self.model_copy(update=changes)

    def as_sql(self, column: Callable[[str], str] = str) -> tuple[str, list[object]]:
        tests: list[tuple[str, str, object]] = [
            *((name, "=", getattr(self, name)) for name in ("profile", "platform", "model")),
            *((name, "=", getattr(self, name)) for name in ("prompt", "split")),
            ("day", ">=", self.since and self.since.isoformat()),
            ("day", "<=", self.until and self.until.isoformat()),
            ("example", "=", None if self.with_examples else False),
        ]
        given = [test for test in tests if test[2] is not None]
        sql = " AND ".join(("1", *(f"{column(name)} {sign} ?" for name, sign, _ in given)))
        return sql, [value for *_, value in given]


def days_ago(days: int) -> date:
    """The start of a period of that many days, which ends today."""
    return now().astimezone().date() - timedelta(days=days - 1)


def of_run(name: str) -> str:
    return f"json_extract(run.doc, '$.{RUN_FIELDS.get(name, name)}')"


def of_draft(name: str) -> str:
    return f"json_extract(draft.doc, '$.{name}')"


def newest(
    database: Database,
    scope: Scope,
    columns: str,
    tally: tuple[str, str],
    limit: int,
    *,
    joined: str = "",
    where: str = "1",
    values: Sequence[object] = (),
) -> list[Any]:
    """Rows of `run`, read only from the days on which the tally's measure and item occur."""
    tallied, wanted = scope.as_sql()
    days = database.execute(
        f"""SELECT day, total(amount) FROM tallies WHERE measure = ? AND item = ? AND {tallied}
        GROUP BY day HAVING total(amount) > 0 ORDER BY day DESC LIMIT ?""",
        [*tally, *wanted, limit],
    )
    enough, counted = [], 0
    for day, amount in days:
        if counted < limit:
            enough.append(day)
        counted += amount
    return database.execute(
        f"""SELECT {columns} FROM generations AS run INDEXED BY generations_day {joined}
        WHERE {of_run("day")} IN ({",".join("?" * len(enough))})
        AND {scope.as_sql(of_run)[0]} AND {where}
        ORDER BY {of_run("day")} DESC, run.doc_id DESC LIMIT ?""",
        [*enough, *wanted, *values, limit],
    )


# CROSS keeps SQLite from starting with the drafts.
WITH_DRAFTS = f"CROSS JOIN drafts AS draft ON {of_draft('metadata.traceId')} = {of_run('id')}"
