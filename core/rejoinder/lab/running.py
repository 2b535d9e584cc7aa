"""Fills an experiment's cells in and judges them, and has a model revise a failing prompt."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal

import regex
from pydantic import BeforeValidator

from rejoinder.errors import ConsentNeeded, InvalidInput, ModelError
from rejoinder.lab.records import Arm, Experiment, LabTables
from rejoinder.lab.trials import Trials
from rejoinder.llm.models import Model
from rejoinder.llm.prompt_editing import from_texts, texts_of
from rejoinder.llm.prompts import SYSTEM_LAYERS, Prompt, built_in, prompt_for
from rejoinder.progress import Progress
from rejoinder.schema import Schema
from rejoinder.store.runs import Case, Cell, Grade
from rejoinder.telemetry.intervals import FEWEST_PAIRS
from rejoinder.text.words import longest_run


class Judgement(Schema):
    """Whether a reply passes the rubric."""

    reason: str
    verdict: Annotated[Literal["pass", "fail"], BeforeValidator(lambda v: str(v).strip().lower())]


def graded(cell: Cell, case: Case, rubric: str, judge: Model, progress: Progress) -> Grade:
    """The judge isn't told which prompt wrote the reply."""
    grade = Grade(rubric=rubric, judge=judge.name, verdict="fail", reason="There is no reply.")
    if not cell.text:
        return grade
    passages = [passage.text for passage in cell.grounds.whole] if cell.grounds else []
    passages = passages[: judge.profile.judged_passages]
    request = built_in("judge").request(
        {"rubric": rubric}, {"post": case.post.text, "passages": passages, "reply": cell.text}
    )
    try:
        judgement, completion = judge.cleared_for(case.post).extract(request, Judgement, progress)
    except (ModelError, ConsentNeeded) as error:
        return grade.model_copy(update={"verdict": "error", "reason": str(error)})
    return grade.model_copy(update=dict(judgement) | {"cost": completion.cost})


MOST_STUDIED = 30
QUOTED_WORDS = 8


class Revision(Schema):
    """A new text for one layer of a prompt."""

    reason: str
    layer: Literal["role", "contract", "quality", "structure", "verification", "task"]
    text: str


class Addition(Schema):
    """One instruction to add to a prompt."""

    reason: str
    instruction: str


def divided(cases: Sequence[Case]) -> tuple[list[str], list[str]]:
    """The ids of those to learn from, and of those to test on. No post is on both sides."""
    posts = sorted({case.post.text for case in cases})
    if len(posts) < 2 * FEWEST_PAIRS:
        raise InvalidInput(
            f"A proposal needs {2 * FEWEST_PAIRS} different posts, and this set has {len(posts)}.",
            "Add some, or use the starter set.",
        )
    shown = random.Random(0).sample(posts, min(len(posts) // 2, MOST_STUDIED))
    return (
        [case.id for case in cases if case.post.text in shown],
        [case.id for case in cases if case.post.text not in shown],
    )


def revised(
    prompt: Prompt, outputs: Sequence[tuple[Case, Cell]], model: Model, progress: Progress
) -> tuple[Prompt, str]:
    """With the model's reason."""
    failures = [
        {"post": case.post.text, "reply": cell.first_output, "faults": faults}
        for case, cell in outputs
        if cell.first_output is not None and model.may_read(case.post) and (faults := _faults(cell))
    ][: model.profile.failures_shown]
    if not failures:
        if failed := next((cell.error for _, cell in outputs if cell.error), None):
            raise ModelError(
                f"No failure could be studied, as outputs are missing. {failed}", "Then resume."
            )
        raise InvalidInput(
            "This version broke no rule on the cases set aside for learning.",
            "Add cases where it fails, from Telemetry or from your history.",
        )
    reviser, texts = prompt_for("revision", model.profile), texts_of(prompt)
    layers = [(name, texts[name]) for name in (*SYSTEM_LAYERS, "task")]
    request = reviser.request({"layers": layers}, {"failures": failures})
    for _ in range(2):
        answer: Revision | Addition
        if model.profile.short_prompts:
            answer, completion = model.extract(request, Addition, progress)
            line = regex.sub(r"[{}]", "", " ".join(answer.instruction.split()))
            changed = {"verification": f"{line}\n{prompt.verification}".lstrip()}
        else:
            answer, completion = model.extract(request, Revision, progress)
            changed = {answer.layer: answer.text}
        try:
            return _checked(prompt, changed, outputs), " ".join(answer.reason.split())
        except InvalidInput as error:
            refusal = error
            request = reviser.corrected(request, completion.text, [str(error)])
    raise ModelError(
        f"{model.title} proposed nothing usable. {refusal.cause}", "Resume, to ask it again."
    )


def _faults(cell: Cell) -> str:
    failed = [cell.grade.reason] if cell.grade and cell.grade.verdict == "fail" else []
    return " ".join(dict.fromkeys([*(violation.message for violation in cell.violations), *failed]))


def _checked(
    prompt: Prompt, changed: dict[str, str], outputs: Sequence[tuple[Case, Cell]]
) -> Prompt:
    texts = texts_of(prompt)
    ((layer, text),) = changed.items()
    if text.split() == texts[layer].split():
        raise InvalidInput("It changes nothing.", "Change the wording.")
    for case, cell in outputs:  # a stranger's words would come to stand before the marker
        for source in (case.post.text, cell.first_output or ""):
            if longest_run(text, source) >= max(
                QUOTED_WORDS, longest_run(texts[layer], source) + 1
            ):
                raise InvalidInput("It quotes a post or a reply.", "Use general words.")
    return from_texts(prompt.name, texts | changed)


PROPOSAL = "the proposal"
# Any other error, such as the spending cap, would meet every cell alike, and stops the run.
OF_ONE_CELL = (ModelError, ConsentNeeded, InvalidInput)


@dataclass(frozen=True)
class Run:
    """Fills in an experiment's cells. Each is stored as it ends, so it can stop at any moment."""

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
        prompt, reason = revised(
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
