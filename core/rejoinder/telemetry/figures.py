from collections import Counter
from typing import TYPE_CHECKING

from rejoinder.records import Tables
from rejoinder.records.traces import CANCELLED, Generation
from rejoinder.shapes import Shape

if TYPE_CHECKING:
    import pandas as pd


class Stats(Shape):
    drafts: int
    failed: int
    first_outputs: int  # a run that failed after the model wrote has one too
    violation_rate: float  # the share of first outputs that broke a rule
    by_rule: dict[str, int]  # violations in first outputs


class Figures:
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
        self._generations = tables.generations

    def figures(self, profile_id: str, *, with_examples: bool = False) -> Figures:
        kinds = [False, True] if with_examples else [False]
        return Figures(self._generations.find(profile_id=profile_id, example=kinds))

    def runs(self, profile_id: str, *, example: bool) -> int:
        return self._generations.count(profile_id=profile_id, example=example)
