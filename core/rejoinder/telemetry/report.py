"""The figures of one scope. Counts come from the store's tallies; spreads from the latest runs."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from rejoinder.rules.length import rough_tokens
from rejoinder.schema import Schema, now
from rejoinder.settings import Settings
from rejoinder.store.database import Database
from rejoinder.store.runs import CANCELLED
from rejoinder.telemetry.intervals import Rate
from rejoinder.text.words import words_changed

if TYPE_CHECKING:
    import pandas as pd

RUN_FIELDS = {"profile": "profileId", "prompt": "promptVersion"}  # where a tally's name differs


class Scope(Schema):
    """Which runs a figure is about. None lets all through; days are local, and both ends count."""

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


SAMPLE = 1000
WEEKS_FROM_DAYS = 62
OUTPUTS_A_BAR = 5
WHOLE_RUN = "whole draft"

TargetStatus = Literal["too few", "on target", "above target", "alarm"]


class Spread(Schema):
    """A median and a 95th percentile."""

    count: int
    median: float
    p95: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self | None:
        import numpy as np

        if not values:
            return None
        median, p95 = np.percentile(values, [50, 95])
        return cls(count=len(values), median=median, p95=p95)


class Headline(Schema):
    """The main figures of one scope."""

    drafts: int
    failed: int
    first_outputs: int  # a run that failed after the model wrote has one too
    violation_rate: float  # the share of first outputs that broke a rule
    by_rule: dict[str, int]  # violations in first outputs
    broken: Rate
    standing: TargetStatus
    unrepaired: Rate
    answered: Rate  # of the latest questions and problems, fully or in part
    coverage: dict[str, int]  # of the same
    unedited: Rate
    dismissed: Rate
    words_changed: Spread | None
    length_tokens: Spread | None
    seconds: dict[str, Spread]  # by stage
    input_tokens: int
    output_tokens: int
    cost: float | None  # None when a price is unknown
    known_cost: float
    unpriced: int  # runs
    errors: dict[str, int]
    dismissals: dict[str, int]  # by reason


class Report:
    """Works out the figures of one scope."""

    def __init__(self, database: Database, scope: Scope, settings: Settings) -> None:
        self._database, self.scope, self._settings = database, scope, settings

    def headline(self) -> Headline:
        errors, unpriced = self._items("error"), self._count("unpriced")
        errors.pop(CANCELLED, None)
        known_cost = round(self._totals["cost"][""], 8)
        seconds, lengths = self._latest_drafts()
        return Headline(
            drafts=self._count("drafts"),
            failed=sum(errors.values()),
            first_outputs=self.broken.total,
            violation_rate=self.broken.share or 0,
            by_rule=self._items("violations"),
            broken=self.broken,
            standing=self.standing,
            unrepaired=self._rate("unrepaired", "repair_known"),
            answered=self.answered,
            coverage=self._coverage,
            unedited=self.unedited,
            dismissed=self.dismissed,
            words_changed=Spread.of(self._words_changed()),
            length_tokens=Spread.of(lengths),
            seconds={stage: each for stage in seconds if (each := Spread.of(seconds[stage]))},
            input_tokens=self._count("input"),
            output_tokens=self._count("output"),
            cost=None if unpriced else known_cost,
            known_cost=known_cost,
            unpriced=unpriced,
            errors=errors,
            dismissals=self._items("dismissed"),
        )

    @property
    def broken(self) -> Rate:
        return self._rate("broken", "outputs")

    @property
    def answered(self) -> Rate:
        total = self._coverage.total()
        return Rate(count=total - self._coverage["none"], total=total)

    @cached_property
    def _coverage(self) -> Counter[str]:
        rows = newest(self._database, self.scope, of_run("coverage"), ("drafts", ""), SAMPLE)
        return Counter(coverage for (coverage,) in rows if coverage)

    @property
    def unedited(self) -> Rate:
        return self._rate("unedited", "sent")

    @property
    def dismissed(self) -> Rate:
        drafts = self._count("drafts")  # an edit that was kept as a version can be dismissed too
        return Rate(count=min(sum(self._items("dismissed").values()), drafts), total=drafts)

    @property
    def standing(self) -> TargetStatus:
        share, settings = self.broken.share or 0, self._settings
        if self.broken.total < settings.alarm_drafts:
            return "too few"
        if share > settings.violation_alarm:
            return "alarm"
        return "on target" if not share or share < settings.violation_target else "above target"

    def by_rule(self) -> "pd.DataFrame":
        """The share of first outputs that broke each rule, commonest first."""
        outputs = self._count("outputs")
        return _rates(
            {rule: Rate(count=n, total=outputs) for rule, n in self._items("rule").items()}
        )

    def over_time(self) -> "pd.DataFrame":
        """The share that broke any rule. Each row's item is the first day of its `bar_days`."""
        counts: dict[date, Counter[str]] = defaultdict(Counter)
        for day, measure, amount in self._daily:
            counts[self.bar_of(day)][measure] += amount
        return _rates(
            {str(day): Rate(count=n["broken"], total=n["outputs"]) for day, n in counts.items()}
        )

    @property
    def bar_days(self) -> int:
        """A week, where days would be too many, or have too few outputs to mean much."""
        days = (self._daily[-1][0] - self._daily[0][0]).days if self._daily else 0
        sparse = days >= 21 and self.broken.total < OUTPUTS_A_BAR * days
        return 7 if sparse or days >= WEEKS_FROM_DAYS else 1

    def bar_of(self, day: date) -> date:
        return day - timedelta(days=day.weekday() % self.bar_days)

    @cached_property
    def _daily(self) -> list[tuple[date, str, int]]:
        where, values = self.scope.as_sql()
        rows = self._database.execute(
            f"""SELECT day, measure, sum(amount) FROM tallies
            WHERE measure IN ('outputs', 'broken') AND {where}
            GROUP BY day, measure HAVING sum(amount) ORDER BY day""",
            values,
        )
        return [(date.fromisoformat(day), measure, amount) for day, measure, amount in rows]

    @cached_property
    def _totals(self) -> dict[str, dict[str, float]]:
        where, values = self.scope.as_sql()
        totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        sql = f"SELECT measure, item, total(amount) FROM tallies WHERE {where} GROUP BY 1, 2"
        for measure, item, amount in self._database.execute(sql, values):
            totals[measure][item] = amount
        return totals

    def _count(self, measure: str) -> int:
        return round(self._totals[measure][""])

    def _rate(self, measure: str, among: str) -> Rate:
        return Rate(count=self._count(measure), total=self._count(among))

    def _items(self, measure: str) -> dict[str, int]:
        counts = Counter({item: round(amount) for item, amount in self._totals[measure].items()})
        return dict((+counts).most_common())

    def _latest_drafts(self) -> tuple[dict[str, list[float]], list[int]]:
        rows = newest(
            self._database,
            self.scope,
            f"{of_run('stageMilliseconds')}, coalesce({of_draft('offered')}, {of_draft('text')})",
            ("drafts", ""),
            SAMPLE,
            joined=WITH_DRAFTS,
            where=f"{of_draft('id')} = +{of_run('draftId')}",
        )
        seconds: dict[str, list[float]] = defaultdict(list)
        for stages, _ in rows:
            for stage, took in stage_seconds(stages).items():
                seconds[stage].append(took)
        return seconds, [rough_tokens(text) for _, text in rows]

    def _words_changed(self) -> list[int]:
        rows = newest(
            self._database,
            self.scope,
            f"{of_draft('offered')}, {of_draft('text')}",
            ("sent", ""),
            SAMPLE // 4,
            joined=WITH_DRAFTS,
            where=f"{of_draft('status')} = 'posted'",
        )
        return [words_changed(offered, text) for offered, text in rows if offered is not None]


def stage_seconds(stored: str) -> dict[str, float]:
    stages = {stage: milliseconds / 1000 for stage, milliseconds in json.loads(stored).items()}
    return {WHOLE_RUN: sum(stages.values())} | stages


def _rates(rates: dict[str, Rate]) -> "pd.DataFrame":
    import pandas as pd

    rows = [(item, r.count, r.total, r.share, *r.interval, str(r)) for item, r in rates.items()]
    return pd.DataFrame(rows, columns=["item", "count", "total", "share", "low", "high", "label"])
