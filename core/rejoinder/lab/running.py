"""Fills an experiment's cells in. Each is stored as it ends, so a run can stop at any moment."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from rejoinder.errors import ConsentNeeded, InvalidInput, ModelError
from rejoinder.lab import proposals
from rejoinder.lab.judging import graded
from rejoinder.lab.records import Arm, Experiment, LabTables
from rejoinder.lab.trials import Trials
from rejoinder.progress import Progress
from rejoinder.records.cases import Case, Cell

PROPOSAL = "the proposal"
# Any other error, such as the spending cap, would meet every cell alike, and stops the run.
OF_ONE_CELL = (ModelError, ConsentNeeded, InvalidInput)


@dataclass(frozen=True)
class Run:
    tables: LabTables
    trials: Trials
    progress: Progress
    give_way: Callable[[], None]  # between cells

    def finish(self, experiment: Experiment) -> None:
        if experiment.kind == "proposal" and len(experiment.arms) == 1:
            self._fill(experiment, experiment.shown_ids, "Finding failures: ")
            experiment = self._with_proposal(experiment)
        self._fill(experiment, experiment.case_ids)

    def _fill(self, experiment: Experiment, case_ids: list[str], prefix: str = "") -> None:
        # Case by case: a run that is cut short has whole pairs, and the embedded model reads less.
        places = list(product(case_ids, range(experiment.repeats), range(len(experiment.arms))))
        for number, (case_id, repeat, arm) in enumerate(places):
            self.give_way()
            self.progress(f"{prefix}Output {number + 1:,} of {len(places):,}", number / len(places))
            self.trials.notes.purge_case(experiment.profile_id, case_id)
            if case := self._case(case_id):
                self._store(
                    self._judged(self._cell(experiment, case, arm, repeat), experiment, case)
                )

    def _case(self, case_id: str) -> Case | None:
        """With the consent that its post has now."""
        case = self.tables.cases.latest(id=case_id)
        live = case and self.tables.opportunities.latest(id=case.post.id)
        if case and live and live.remote_allowed != case.post.remote_allowed:
            post = case.post.model_copy(update={"remote_allowed": live.remote_allowed})
            return self.tables.cases.change(case.id, post=post)
        return case

    def _cell(self, experiment: Experiment, case: Case, arm: int, repeat: int) -> Cell:
        about = experiment.arms[arm]
        place = {"experiment_id": experiment.id, "case_id": case.id, "arm": arm, "repeat": repeat}
        blank = Cell.model_validate(
            place
            | {"id": ":".join(map(str, place.values())), "profile_id": experiment.profile_id}
            | {"writer": (experiment.writer or about).model}
        )
        if done := self.tables.cells.latest(id=blank.id, error=""):
            return done
        try:
            if about.prompt.purpose == "drafting":
                case = self.trials.frozen(case, self._quietly)
            # An arm that is there twice is sampled twice, to show what chance alone does.
            twins = sum(
                (a.prompt, a.model) == (about.prompt, about.model) for a in experiment.arms[:arm]
            )
            key = self.trials.key(experiment, case, about, repeat) + "+" * twins
            among = {"experiment_id": experiment.id} if experiment.fresh else {}
            if twin := self.tables.cells.latest(
                key=key, error="", profile_id=experiment.profile_id, **among
            ):
                grade = (
                    twin.grade.model_copy(update={"cost": 0})
                    if twin.grade and experiment.rubric
                    else None
                )
                cell = twin.model_copy(
                    update=place | {"id": blank.id, "reused": True, "grade": grade}
                )
            else:
                keyed = blank.model_copy(update={"key": key})
                cell = self.trials.run(experiment, case, keyed, self._quietly)
        except OF_ONE_CELL as error:
            cell = blank.model_copy(update={"error": str(error)})
        return self._store(self.trials.scored(cell, case, experiment.profile, self._quietly))

    def _judged(self, cell: Cell, experiment: Experiment, case: Case) -> Cell:
        if cell.error or not experiment.rubric:
            return cell
        judge, grade = self.trials.models.named(experiment.judge), cell.grade
        same = grade and (grade.rubric, grade.judge) == (experiment.rubric, judge.name)
        if not (grade and same and grade.verdict != "error"):
            grade = graded(cell, case, experiment.rubric, judge, self._quietly)
        return cell.model_copy(update={"grade": grade})

    def _store(self, cell: Cell) -> Cell:
        with self.tables.transaction():
            self.tables.experiments.get(cell.experiment_id)  # it may have been deleted meanwhile
            if self.tables.cases.count(id=cell.case_id) and cell != self.tables.cells.latest(
                id=cell.id
            ):
                self.tables.cells.put(cell)
                self.trials.notes.purge_case(cell.profile_id, cell.case_id)
        return cell

    def _with_proposal(self, experiment: Experiment) -> Experiment:
        (base,) = experiment.arms
        cases = {case.id: case for case in self.tables.cases.find(id=experiment.shown_ids)}
        cells = self.tables.cells.find(experiment_id=experiment.id, case_id=list(cases))
        self.progress("Revising the prompt")
        prompt, reason = proposals.revised(
            base.prompt,
            [(cases[cell.case_id], cell) for cell in cells],
            self.trials.models.drafting(),
            self._quietly,
        )
        arms = [base, Arm(prompt=prompt, model=base.model, title=PROPOSAL)]
        return self.tables.experiments.change(experiment.id, arms=arms, reason=reason)

    def _quietly(self, message: str, fraction: float | None = None, /) -> None:
        """A download has a fraction, and is worth hiding the count of outputs for."""
        self.progress("" if fraction is None else message, fraction)
