"""Telemetry's queries: reports, the runs behind a bar, changes of prompt, and the CSV export."""

import csv
import io
from collections import Counter
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import regex

from rejoinder.llm.prompt_versions import Prompts
from rejoinder.llm.prompts import built_in
from rejoinder.schema import Schema
from rejoinder.settings import Configuration, Settings
from rejoinder.store.database import Database
from rejoinder.store.drafts import Draft, Violation
from rejoinder.store.posts import Opportunity
from rejoinder.store.runs import FAILURE, Generation, Trace
from rejoinder.store.tables import Tables
from rejoinder.telemetry.intervals import Difference, Rate, unpaired
from rejoinder.telemetry.report import (
    SAMPLE,
    WITH_DRAFTS,
    Report,
    Scope,
    newest,
    of_draft,
    of_run,
    stage_seconds,
)

if TYPE_CHECKING:
    pass

Chart = Literal["rule", "time", "error", "dismissed", "stage"]


class Bar(NamedTuple):
    """One bar of one chart."""

    chart: Chart
    item: str
    days: int = 1  # that a bar over time covers


class RunDetail(NamedTuple):
    """A run with its post, draft and trace."""

    run: Generation
    post: Opportunity | None  # a voice preview's is not stored
    draft: Draft | None
    trace: Trace | None

    @property
    def first_output(self) -> str | None:
        if self.draft:
            return self.draft.first_output
        steps = self.trace.steps if self.trace else []
        return next((step.details["output"] for step in steps if "output" in step.details), None)

    @property
    def cause(self) -> str:
        """Of its failure."""
        steps = self.trace.steps if self.trace else []
        return next((step.details.get("cause", "") for step in steps if step.stage == FAILURE), "")

    @property
    def violations(self) -> list[Violation]:
        return next(iter(self.run.violations), [])


def behind(tables: Tables, scope: Scope, bar: Bar, limit: int) -> list[RunDetail]:
    """Newest first; but over time those that broke a rule lead, and for a stage the slowest."""
    ids = dict.fromkeys(_ids(tables, scope, bar, limit))
    return [_run_detail(tables, tables.generations.get(each)) for each in list(ids)[:limit]]


def runs_behind(tables: Tables, scope: Scope, bar: Bar, limit: int) -> list[str]:
    """The ids of those whose post is stored, one for each post."""
    runs = tables.generations.find(id=_ids(tables, scope, bar, limit))
    stored = set(tables.opportunities.ids(id=[run.opportunity_id for run in runs]))
    return list(
        {run.opportunity_id: run.id for run in runs if run.opportunity_id in stored}.values()
    )


def _ids(tables: Tables, scope: Scope, bar: Bar, limit: int) -> list[str]:
    def ids(tally: tuple[str, str], where: str, *values: object, joined: str = "") -> list[str]:
        rows = newest(
            tables.database,
            scope,
            of_run("id"),
            tally,
            limit,
            joined=joined,
            where=where,
            values=values,
        )
        return [run_id for (run_id,) in rows]

    match bar.chart:
        case "rule":
            broken = (
                "SELECT json_extract(value, '$.rule') FROM json_each(run.doc, '$.violations[0]')"
            )
            return ids(("rule", bar.item), f"? IN ({broken})", bar.item)
        case "error":
            return ids(("error", bar.item), f"{of_run('error')} = ?", bar.item)
        case "dismissed":
            reason = f"coalesce({of_draft('dismissalReason')}, '') || ': '"
            where = f"{of_draft('status')} = 'dismissed' AND instr({reason}, ? || ': ') = 1"
            return ids(("dismissed", bar.item), where, bar.item, joined=WITH_DRAFTS)
        case "time":
            start = date.fromisoformat(bar.item)
            end = start + timedelta(days=bar.days - 1)
            scope = scope.but(
                since=max(start, scope.since or start), until=min(end, scope.until or end)
            )
            broke = "json_array_length(run.doc, '$.violations[0]')"
            return ids(("broken", ""), f"{broke} > 0") + ids(("outputs", ""), f"{broke} >= 0")
        case "stage":
            timed = newest(
                tables.database,
                scope,
                f"{of_run('id')}, {of_run('stageMilliseconds')}",
                ("drafts", ""),
                SAMPLE,
                where=f"{of_run('draftId')} IS NOT NULL",
            )
            took = {run_id: stage_seconds(stages).get(bar.item) for run_id, stages in timed}
            ran = {run_id: seconds for run_id, seconds in took.items() if seconds is not None}
            return sorted(ran, key=ran.__getitem__, reverse=True)


def _run_detail(tables: Tables, run: Generation) -> RunDetail:
    return RunDetail(
        run,
        tables.opportunities.latest(id=run.opportunity_id),
        tables.drafts.latest(id=run.draft_id),
        tables.traces.latest(id=run.id),
    )


SPLIT_MEASURES = {
    "answered": "Questions answered",
    "broken": "First output breaks a rule",
    "unedited": "Sent unedited",
    "dismissed": "Dismissed",
}


class Mark(NamedTuple):
    """A change of prompt, on the chart over time."""

    day: date
    text: str


class Sides(Schema):
    """One measure, on both sides of a split."""

    title: str
    active: Rate
    rival: Rate
    difference: Difference
    verdict: str


class Split(Schema):
    """How an A/B split is going."""

    active: str
    rival: str
    share: float
    since: date
    running: bool
    measures: dict[str, Sides]


def marks(database: Database, first_days: dict[str, date]) -> list[Mark]:
    """Each activation, and the first use of a built-in prompt that an upgrade brought."""
    prompts, found, chosen = Prompts(database), [], set()
    for each in prompts.activations():
        version = each.version or built_in(each.name).version
        text = prompts.title(version)
        if each.rival:
            text = f"{text} against {prompts.get(each.rival).title}"
        found.append(Mark(each.created_at.astimezone().date(), text))
        chosen |= {version, each.rival}
    names, upgrades = set(), []
    for version, day in sorted(first_days.items(), key=lambda first: first[1]):
        if (name := version.partition("@")[0]) in names and version not in chosen:
            upgrades.append(Mark(day, prompts.title(version)))
        names.add(name)
    return sorted([*upgrades, *found], key=lambda mark: mark.day)  # within a day, as they came


def latest_split(database: Database, scope: Scope, settings: Settings) -> Split | None:
    """Over all its days, and only the first draft of each post."""
    prompts = Prompts(database)
    split = next((each for each in reversed(prompts.activations()) if each.rival), None)
    if not (split and split.version and split.rival):
        return None
    scope = scope.but(split=split.id, since=None, until=None)
    reports = [
        Report(database, scope.but(prompt=v), settings) for v in (split.version, split.rival)
    ]
    measures = {}
    for name, title in SPLIT_MEASURES.items():
        active, rival = (getattr(report, name) for report in reports)
        difference = unpaired(active, rival)
        better = difference.sign * (1 if name in ("answered", "unedited") else -1)
        verdict = {1: "better", -1: "worse", 0: "no clear difference"}[better]
        measures[name] = Sides(
            title=title, active=active, rival=rival, difference=difference, verdict=verdict
        )
    return Split(
        active=prompts.title(split.version),
        rival=prompts.title(split.rival),
        share=split.share,
        since=split.created_at.astimezone().date(),
        running=prompts.split_of(split.name) == split,
        measures=measures,
    )


LATEST = 100


class SeatFigures(Schema):
    """How often the roundtables' answers were deep enough."""

    roundtables: int
    valid: Rate
    absent: Rate
    warnings: dict[str, int]  # by kind
    suggestions: dict[str, str]  # the same


def seat_figures(tables: Tables, scope: Scope) -> SeatFigures:
    """By profile, period and model."""
    mine: dict[str, Any] = {"profile_id": scope.profile} if scope.profile else {}
    held = [
        table
        for table in tables.roundtables.find(newest_first=True, limit=LATEST, **mine)
        if (day := table.created_at.astimezone().date()) >= (scope.since or day)
        and day <= (scope.until or day)
    ]
    responses = [
        response
        for table in held
        for each in table.rounds
        for response in each.responses
        if scope.model in (None, response.model)
    ]
    checked = [response.validation for response in responses if response.validation]
    return SeatFigures(
        roundtables=len(held),
        valid=Rate(count=sum(each.valid for each in checked), total=len(checked)),
        absent=Rate(count=len(responses) - len(checked), total=len(responses)),
        warnings=dict(Counter(kind for each in checked for kind in each.kinds).most_common()),
        suggestions={
            k: s for each in checked for k, s in zip(each.kinds, each.suggestions, strict=True)
        },
    )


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


FILTERS = ("platform", "model", "prompt")


class Telemetry:
    """Answers questions about the recorded runs."""

    def __init__(self, tables: Tables, configuration: Configuration) -> None:
        self._tables, self._database = tables, tables.database
        self._configuration = configuration

    def report(self, scope: Scope) -> Report:
        return Report(self._database, scope, self._configuration.load())

    def behind(self, scope: Scope, bar: Bar, limit: int = 10) -> list[RunDetail]:
        return behind(self._tables, scope, bar, limit)

    def runs_behind(self, scope: Scope, bar: Bar, limit: int) -> list[str]:
        return runs_behind(self._tables, scope, bar, limit)

    def csv(self, scope: Scope) -> bytes:
        return as_csv(self._database, scope)

    def split(self, scope: Scope) -> Split | None:
        return latest_split(self._database, scope, self._configuration.load())

    def seats(self, scope: Scope) -> SeatFigures:
        return seat_figures(self._tables, scope)

    def marks(self) -> list[Mark]:
        return marks(self._database, self._first_days("prompt"))

    def options(self) -> dict[str, list[str]]:
        """What each filter can be set to."""
        return {name: sorted(self._first_days(name)) for name in FILTERS}

    def runs(self, profile_id: str | None, *, example: bool) -> int:
        where, values = Scope(profile=profile_id, with_examples=True).as_sql()
        sql = (
            f"SELECT total(amount) FROM tallies WHERE measure = 'runs' AND example = ? AND {where}"
        )
        return int(self._database.execute(sql, [example, *values])[0][0])

    def _first_days(self, column: str) -> dict[str, date]:
        rows = self._database.execute(
            f"SELECT {column}, min(day) FROM tallies WHERE measure = 'runs' AND amount GROUP BY 1"
        )
        return {value: date.fromisoformat(day) for value, day in rows if value}
