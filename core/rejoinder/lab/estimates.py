"""What a run will take, and what it can show, before it starts."""

from statistics import fmean
from typing import Any

from rejoinder.lab.records import Arm, Experiment, LabTables
from rejoinder.models import Model, Models
from rejoinder.models.prices import USUAL_ANALYSIS, USUAL_DRAFT, total
from rejoinder.models.spending import taking
from rejoinder.records.drafts import Tokens
from rejoinder.shapes import Shape
from rejoinder.telemetry.intervals import detectable

RECENT = 50
USUAL_SECONDS = {True: 20, False: 5}  # by whether the model is small
USUAL_RATE = 0.25
SHORT_CALL = 0.5  # of a draft's time: an analysis, or a judgement
USUAL_REVISION = Tokens(input=5000, output=1000)


class Estimate(Shape):
    outputs: int
    seconds: float
    cost: float | None  # None when a price is unknown
    detectable: float | None  # None when no difference could be shown
    downloads: list[str]

    @property
    def summary(self) -> str:
        about = taking(self.seconds, self.cost)
        lines = [f"{self.outputs:,} outputs {about}; less where earlier ones can be reused."]
        if self.detectable:
            points = f"{self.detectable * 100:.0f} points"
            lines.append(f"The smallest difference in violations that it can detect is {points}.")
        else:
            lines.append("It has too few cases to detect any difference in violations.")
        return " ".join((*lines, *self.downloads))


def estimate(experiment: Experiment, tables: LabTables, models: Models) -> Estimate:
    cases = tables.cases.find(id=[*experiment.case_ids, *experiment.shown_ids])
    each, arms = len(experiment.case_ids) * experiment.repeats, experiment.arms
    calls: list[tuple[float, float, float | None]] = []  # how many, seconds each, dollars each
    used: list[Model] = []

    def short_calls(count: int, model: Model, tokens: Tokens = USUAL_ANALYSIS) -> None:
        if count:
            used.append(model)
            calls.append((count, SHORT_CALL * USUAL_SECONDS[model.small], model.price(tokens)))

    counts = [(arm, each) for arm in arms]
    if experiment.kind == "proposal":
        counts = [(arms[0], 2 * each + len(experiment.shown_ids))]
        short_calls(1, models.drafting(), USUAL_REVISION)
    for arm, count in counts:
        used.append(models.named((experiment.writer or arm).model))
        calls.append((count, *_one_output(experiment.writer or arm, experiment, tables, models)))
        short_calls(count if experiment.writer else 0, models.named(arm.model))
    outputs = sum(count for _, count in counts)
    if arms[0].prompt.purpose == "drafting":
        short_calls(sum(not (c.grounds or c.post.analysis) for c in cases), models.analysis())
    short_calls(outputs if experiment.rubric else 0, models.named(experiment.judge))
    runs = tables.generations.find(
        profile_id=experiment.profile_id, newest_first=True, limit=RECENT
    )
    broken = [bool(run.violations[0]) for run in runs if run.violations]
    rate = (sum(broken) + 10 * USUAL_RATE) / (len(broken) + 10)
    return Estimate(
        outputs=outputs,
        seconds=sum(count * seconds for count, seconds, _ in calls),
        cost=total(cost and count * cost for count, _, cost in calls),
        detectable=detectable(len(experiment.case_ids), experiment.repeats, rate),
        downloads=list(dict.fromkeys(filter(None, (model.missing() for model in used)))),
    )


def judging_summary(experiment: Experiment, judge: Model) -> str:
    calls = len(experiment.case_ids) * len(experiment.arms) * experiment.repeats
    seconds, cost = SHORT_CALL * USUAL_SECONDS[judge.small], judge.price(USUAL_ANALYSIS)
    return f"{calls:,} judgements {taking(calls * seconds, cost and calls * cost)}."


def _one_output(
    arm: Arm, experiment: Experiment, tables: LabTables, models: Models
) -> tuple[float, float | None]:
    """By the model's latest cells, else its latest drafts, else what is usual."""
    model = models.named(arm.model)
    mine: dict[str, Any] = {"profile_id": experiment.profile_id}
    cells = tables.cells.find(newest_first=True, limit=RECENT, writer=model.name, error="", **mine)
    runs = tables.generations.find(newest_first=True, limit=RECENT, model=model.name, **mine)
    past = [(cell.milliseconds, cell.cost) for cell in cells] or [
        (sum(run.stage_milliseconds.values()), run.cost) for run in runs if run.draft_id
    ]
    usual = model.price(USUAL_DRAFT)
    if not past:
        return USUAL_SECONDS[model.small], usual
    costs = [cost for _, cost in past if cost]
    return fmean(took for took, _ in past) / 1000, fmean(costs) if usual and costs else usual
