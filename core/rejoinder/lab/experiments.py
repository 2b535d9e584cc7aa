"""Each prompt on each model, over a test set."""

from collections.abc import Callable, Sequence

from rejoinder.errors import InvalidInput
from rejoinder.files import lock_when_free
from rejoinder.lab import proposals
from rejoinder.lab.estimates import Estimate, estimate, judging_summary
from rejoinder.lab.records import Arm, Experiment, LabTables
from rejoinder.lab.results import Results
from rejoinder.lab.running import Run
from rejoinder.lab.trials import Trials
from rejoinder.progress import Progress, unreported
from rejoinder.prompts import Prompt, Prompts, Version
from rejoinder.prompts.prompt import name_for
from rejoinder.prompts.versions import MAX_NOTE
from rejoinder.text.limits import accept

MAX_ARMS = 12
MAX_REPEATS = 100
MAX_OUTPUTS = 20_000
MAX_RUBRIC = 2000


class Experiments:
    def __init__(self, tables: LabTables, trials: Trials) -> None:
        self._tables, self._trials = tables, trials
        self._models, self._prompts = trials.models, Prompts(tables.database)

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
        shown, held_out = proposals.divided(self._tables.cases.find(set_id=set_id))
        self._prompts.keep(version_id)
        title = f"A proposal for {planned.title}"
        return planned.model_copy(
            update={"kind": "proposal", "title": title, "shown_ids": shown, "case_ids": held_out}
        )

    def over(self, profile_id: str, set_id: str, title: str, arms: list[Arm]) -> Experiment:
        writer = None
        if arms[0].prompt.purpose == "analysis":
            model = self._models.drafting()
            prompt = self._prompts.active("drafting", small_model=model.small)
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
            for version in versions
            or [self._prompts.in_use(name_for("drafting", small_model=model.small))]
        ]
        mixed = len({version.name for version, _ in pairs}) > 1
        return [
            Arm(
                prompt=version.prompt,
                model=model.name,
                title=f"{version.name} " * mixed
                + version.title
                + f" with {model.name}" * (len(models) > 1)
                + " again" * sum((v.id, m) == (version.id, model) for v, m in pairs[:number]),
            )
            for number, (version, model) in enumerate(pairs)
        ]

    def _judging(self, rubric: str, judge: str) -> dict[str, str]:
        rubric = accept(rubric, "rubric", may_be_empty=True, limit=MAX_RUBRIC).strip()
        return {"rubric": rubric, "judge": self._models.named(judge).name if rubric else ""}
