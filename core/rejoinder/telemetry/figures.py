"""The ways in to the figures."""

from collections import Counter
from datetime import date
from typing import TYPE_CHECKING

from rejoinder.records import Tables
from rejoinder.records.traces import CANCELLED, Generation
from rejoinder.settings import Configuration
from rejoinder.telemetry import changes
from rejoinder.telemetry.behind import Bar, Exhibit, behind, runs_behind
from rejoinder.telemetry.export import as_csv
from rejoinder.telemetry.report import Report
from rejoinder.telemetry.report import Stats as Stats
from rejoinder.telemetry.scope import Scope
from rejoinder.telemetry.seats import SeatFigures, seat_figures

if TYPE_CHECKING:
    import pandas as pd

FILTERS = ("platform", "model", "prompt")


class Figures:
    """For programs that use it. The page and `stats` read a Report."""

    def __init__(self, generations: list[Generation]) -> None:
        self._generations = generations
        self._written = [run for run in generations if run.violations]

    def stats(self) -> Stats:
        drafts = sum(run.draft_id is not None for run in self._generations)
        firsts = [run.violations[0] for run in self._written]
        return Stats(
            drafts=drafts,
            failed=sum(run.error not in (None, CANCELLED) for run in self._generations),
            first_outputs=len(firsts),
            violation_rate=sum(map(bool, firsts)) / len(firsts) if firsts else 0,
            by_rule=dict(Counter(v.rule for first in firsts for v in first).most_common()),
        )

    def by_day(self) -> "pd.DataFrame":
        """For each local day: first outputs, how many broke a rule, and that as a rate."""
        import pandas as pd

        rows = [(r.created_at.astimezone().date(), bool(r.violations[0])) for r in self._written]
        broken = pd.DataFrame(rows, columns=["day", "broken"]).groupby("day")["broken"]
        return broken.agg(outputs="size", broken="sum", rate="mean").reset_index()

    def by_stage(self) -> "pd.DataFrame":
        """For each stage, in the order that they run: how often it ran, and its median time."""
        import pandas as pd

        rows = [
            (stage, milliseconds / 1000)
            for run in self._generations
            if run.draft_id
            for stage, milliseconds in run.stage_milliseconds.items()
        ]
        times = pd.DataFrame(rows, columns=["stage", "time"]).groupby("stage", sort=False)["time"]
        return times.agg(runs="size", seconds="median").reset_index()


class Telemetry:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._database = tables, tables.database
        self._configuration = Configuration(tables.database.path.parent)

    def report(self, scope: Scope) -> Report:
        return Report(self._database, scope, self._configuration.load())

    def behind(self, scope: Scope, bar: Bar, limit: int = 10) -> list[Exhibit]:
        return behind(self._tables, scope, bar, limit)

    def runs_behind(self, scope: Scope, bar: Bar, limit: int) -> list[str]:
        return runs_behind(self._tables, scope, bar, limit)

    def csv(self, scope: Scope) -> bytes:
        return as_csv(self._database, scope)

    def split(self, scope: Scope) -> changes.Split | None:
        return changes.latest_split(self._database, scope, self._configuration.load())

    def seats(self, scope: Scope) -> SeatFigures:
        return seat_figures(self._tables, scope)

    def marks(self) -> list[changes.Mark]:
        return changes.marks(self._database, self._first_days("prompt"))

    def options(self) -> dict[str, list[str]]:
        """What each filter can be set to."""
        return {name: sorted(self._first_days(name)) for name in FILTERS}

    def runs(self, profile_id: str | None, *, example: bool) -> int:
        where, values = Scope(profile=profile_id, with_examples=True).as_sql()
        sql = (
            f"SELECT total(amount) FROM tallies WHERE measure = 'runs' AND example = ? AND {where}"
        )
        return int(self._database.execute(sql, [example, *values])[0][0])

    def figures(self, profile_id: str, *, with_examples: bool = False) -> Figures:
        """From every run's own record, so slower than a report as they grow."""
        kinds = [False, True] if with_examples else [False]
        return Figures(self._tables.generations.find(profile_id=profile_id, example=kinds))

    def _first_days(self, column: str) -> dict[str, date]:
        rows = self._database.execute(
            f"SELECT {column}, min(day) FROM tallies WHERE measure = 'runs' AND amount GROUP BY 1"
        )
        return {value: date.fromisoformat(day) for value, day in rows if value}
