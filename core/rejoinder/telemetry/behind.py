"""The runs behind one bar of a chart."""

from datetime import date, timedelta
from typing import Literal, NamedTuple

from rejoinder.records import Tables
from rejoinder.records.drafts import Draft, Violation
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.traces import FAILURE, Generation, Trace
from rejoinder.telemetry.report import SAMPLE, stage_seconds
from rejoinder.telemetry.scope import WITH_DRAFTS, Scope, newest, of_draft, of_run

Chart = Literal["rule", "time", "error", "dismissed", "stage"]


class Bar(NamedTuple):
    chart: Chart
    item: str
    days: int = 1  # that a bar over time covers


class Exhibit(NamedTuple):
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


def behind(tables: Tables, scope: Scope, bar: Bar, limit: int) -> list[Exhibit]:
    """Newest first; but over time those that broke a rule lead, and for a stage the slowest."""
    ids = dict.fromkeys(_ids(tables, scope, bar, limit))
    return [_exhibit(tables, tables.generations.get(each)) for each in list(ids)[:limit]]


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


def _exhibit(tables: Tables, run: Generation) -> Exhibit:
    return Exhibit(
        run,
        tables.opportunities.latest(id=run.opportunity_id),
        tables.drafts.latest(id=run.draft_id),
        tables.traces.latest(id=run.id),
    )
