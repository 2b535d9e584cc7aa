"""Planning, estimating and starting experiments: each prompt on each model, over a test set."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from rejoinder.errors import InvalidInput
from rejoinder.files import lock_when_free
from rejoinder.lab.records import Arm, Experiment, LabTables
from rejoinder.lab.results import Results
from rejoinder.lab.running import Run, divided
from rejoinder.lab.trials import Trials
from rejoinder.llm.models import Model, Models
from rejoinder.llm.prompt_versions import MAX_NOTE, Version
from rejoinder.llm.prompts import Prompt, name_for
from rejoinder.llm.spending import USUAL_ANALYSIS, USUAL_DRAFT, taking, total
from rejoinder.progress import Progress, unreported
from rejoinder.schema import Schema
from rejoinder.store.drafts import Tokens
from rejoinder.telemetry.intervals import detectable
from rejoinder.text.input import accept

RECENT = 50
USUAL_RATE = 0.25
SHORT_CALL = 0.5  # of a draft's time: an analysis, or a judgement
USUAL_REVISION = Tokens(input=5000, output=1000)


class Estimate(Schema):
    """What an experiment will take, and the smallest difference that it can show."""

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
            calls.append((count, SHORT_CALL * model.profile.usual_seconds, model.price(tokens)))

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
    seconds, cost = SHORT_CALL * judge.profile.usual_seconds, judge.price(USUAL_ANALYSIS)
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
        return model.profile.usual_seconds, usual
    costs = [cost for _, cost in past if cost]
    return fmean(took for took, _ in past) / 1000, fmean(costs) if usual and costs else usual


MAX_ARMS = 12
MAX_REPEATS = 100
MAX_OUTPUTS = 20_000
MAX_RUBRIC = 2000


class Experiments:
    """Plans, runs and reads experiments."""

    def __init__(self, tables: LabTables, trials: Trials) -> None:
        self._tables, self._trials = tables, trials
        self._models, self._prompts = trials.models, trials.prompts

    def plan(
        self,
        set_id: str,
        version_ids: Sequence[str] = (),
        models: Sequence[str] = (),
        *,
        repeats: int = 1,
        rubric: str = "",
        judge: str = "",
        fresh: bool = False,
    ) -> Experiment:
        """Not stored until it is started. With no version, each model has its active prompt."""
        chosen, cases = self._tables.sets.get(set_id), self._tables.cases.ids(set_id=set_id)
        arms = self._arms([self._prompts.get(each) for each in version_ids], models)
        if not cases:
            raise InvalidInput(f"{chosen.name} has no cases.", "Add some, or choose another set.")
        outputs = len(cases) * len(arms) * repeats
        if len(arms) > MAX_ARMS or not 0 < repeats <= MAX_REPEATS or outputs > MAX_OUTPUTS:
            raise InvalidInput(
                f"An experiment may have {MAX_ARMS} pairs of prompt and model, 1 to {MAX_REPEATS} "
                f"repeats, and {MAX_OUTPUTS:,} outputs.",
                "Make it smaller.",
            )
        title = f"{', '.join(arm.title for arm in arms)} on {chosen.name}"
        planned = self.over(chosen.profile_id, set_id, title, arms)
        return planned.model_copy(
            update={"repeats": repeats, "fresh": fresh, **self._judging(rubric, judge)}
        )

    def plan_proposal(self, set_id: str, version_id: str, model: str = "") -> Experiment:
        planned = self.plan(set_id, [version_id], [model] if model else [])
        if planned.writer:
            raise InvalidInput(
                "An analysis prompt writes no reply, so it has no failures to learn from.",
                "Edit it by hand, and compare the versions in an experiment.",
            )
        shown, held_out = divided(self._tables.cases.find(set_id=set_id))
        self._prompts.keep(version_id)
        title = f"A proposal for {planned.title}"
        return planned.model_copy(
            update={"kind": "proposal", "title": title, "shown_ids": shown, "case_ids": held_out}
        )

    def over(self, profile_id: str, set_id: str, title: str, arms: list[Arm]) -> Experiment:
        writer = None
        if arms[0].prompt.purpose == "analysis":
            model = self._models.drafting()
            prompt = self._prompts.active("drafting", model.profile)
            writer = Arm(prompt=prompt, model=model.name, title="")
        return Experiment(
            profile_id=profile_id,
            profile=self._tables.profiles.get(profile_id),
            set_id=set_id,
            title=title,
            case_ids=[case.id for case in self._tables.cases.find(set_id=set_id)],
            arms=arms,
            writer=writer,
        )

    def model_for(self, prompt: Prompt) -> str:
        """The one that does this prompt's job."""
        analyses = prompt.purpose == "analysis"
        return (self._models.analysis() if analyses else self._models.drafting()).name

    def estimate(self, planned: Experiment) -> Estimate:
        return estimate(planned, self._tables, self._models)

    def estimate_judging(self, experiment: Experiment, judge: str) -> str:
        return judging_summary(experiment, self._models.named(judge))

    def start(self, planned: Experiment) -> Experiment:
        return self._tables.experiments.add(planned)

    def run(
        self,
        experiment_id: str,
        progress: Progress = unreported,
        give_way: Callable[[], None] = lambda: None,
    ) -> Results:
        """Also resumes: finished cells stay, and failed ones are tried again."""
        experiment = self.get(experiment_id)
        waiting = "Waiting for this run to end in another process"
        with lock_when_free(
            self._tables.database.lock_for(experiment.id), lambda: progress(waiting)
        ):
            Run(self._tables, self._trials, progress, give_way).finish(self.get(experiment.id))
        if experiment.kind == "try":  # it has taken what it needs from those before it
            for earlier in self._tables.experiments.find(set_id=experiment.set_id):
                if earlier.title == experiment.title and earlier.created_at < experiment.created_at:
                    self.remove(earlier.id)
        return self.results(experiment_id)

    def get(self, experiment_id: str) -> Experiment:
        return self._tables.experiments.get(accept(experiment_id, "run's id").strip())

    def all(self, profile_id: str, limit: int = 50) -> list[Experiment]:
        """Newest first."""
        kinds = ["experiment", "proposal"]
        return self._tables.experiments.find(
            profile_id=profile_id, kind=kinds, newest_first=True, limit=limit
        )

    def results(self, experiment_id: str) -> Results:
        experiment = self.get(experiment_id)
        cases = {case.id: case for case in self._tables.cases.find(id=experiment.case_ids)}
        tested = [cases[each] for each in experiment.case_ids if each in cases]
        return Results(experiment, tested, self._tables.cells.find(experiment_id=experiment.id))

    def rescore(self, experiment_id: str, progress: Progress = unreported) -> Results:
        """Under today's rules. The model isn't called, so what it repaired stays as it was."""
        experiment = self.get(experiment_id)
        rules = self._tables.profiles.get(experiment.profile_id).rules
        profile = experiment.profile.model_copy(update={"rules": rules})
        cells, scored = self._tables.cells.find(experiment_id=experiment.id), []
        for number, cell in enumerate(cells):
            progress("Scoring again", number / len(cells))
            if case := self._tables.cases.latest(id=cell.case_id):
                scored.append(self._trials.scored(cell, case, profile, progress))
        with self._tables.transaction():
            self._tables.experiments.change(experiment.id, profile=profile)
            for cell in scored:
                if self._tables.cells.count(id=cell.id):  # it may have been purged meanwhile
                    self._tables.cells.put(cell)
        return self.results(experiment.id)

    def set_rubric(self, experiment_id: str, rubric: str, judge: str = "") -> Experiment:
        """The next run judges the outputs that it has."""
        judging = self._judging(accept(rubric, "rubric"), judge)
        with self._tables.transaction():
            for cell in self._tables.cells.find(experiment_id=experiment_id):
                if cell.grade and [cell.grade.rubric, cell.grade.judge] != list(judging.values()):
                    self._tables.cells.change(cell.id, grade=None)
            return self._tables.experiments.change(experiment_id, **judging)

    def choose(self, experiment_id: str, pair_key: str, arm: int | None) -> None:
        """The user's blind choice. None is a tie."""
        with self._tables.transaction():
            choices = self.get(experiment_id).choices | {pair_key: arm}
            self._tables.experiments.change(experiment_id, choices=choices)

    def adopt(self, experiment_id: str) -> Version:
        """Save a proposal as a version, if it isn't one yet. It isn't activated."""
        experiment = self.get(experiment_id)
        if experiment.kind != "proposal" or len(experiment.arms) < 2:
            raise InvalidInput("This run has no proposal.", "Resume it, or start a proposal.")
        base, proposed = (arm.prompt for arm in experiment.arms)
        with self._tables.transaction():
            note = f"Proposed by a model: {experiment.reason}"[:MAX_NOTE]
            return self._prompts.holding(proposed) or self._prompts.save(
                proposed, base.version, note
            )

    def remove(self, experiment_id: str) -> None:
        with self._tables.transaction():
            if self._tables.experiments.count(id=experiment_id, kind=["experiment", "proposal"]):
                self._tables.database.scrub()  # but not for each try that the next replaces
            self._tables.cells.remove(experiment_id=experiment_id)
            self._tables.experiments.remove(id=experiment_id)
            self._tables.drop_unused_cases()

    def _arms(self, versions: list[Version], names: Sequence[str]) -> list[Arm]:
        if len({version.prompt.purpose for version in versions}) > 1:
            raise InvalidInput(
                "These prompts do different jobs, so they can't be compared.",
                "Choose drafting, analysis or suggestions prompts alone.",
            )
        usual = self.model_for(versions[0].prompt) if versions else ""
        models = {model.name: model for model in map(self._models.named, names or [usual])}
        pairs = [
            (version, model)
            for model in models.values()
            for version in versions or [self._prompts.in_use(name_for("drafting", model.profile))]
        ]
        mixed = len({version.name for version, _ in pairs}) > 1
        return [
            Arm(
                prompt=version.prompt,
                model=model.name,
                title=(f"{version.name} " if mixed else "")
                + version.title
                + (f" with {model.name}" if len(models) > 1 else "")
                + " again" * sum((v.id, m) == (version.id, model) for v, m in pairs[:number]),
            )
            for number, (version, model) in enumerate(pairs)
        ]

    def _judging(self, rubric: str, judge: str) -> dict[str, str]:
        rubric = accept(rubric, "rubric", may_be_empty=True, limit=MAX_RUBRIC).strip()
        return {"rubric": rubric, "judge": self._models.named(judge).name if rubric else ""}
