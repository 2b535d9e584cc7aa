"""A model's judgement of one reply against the user's rubric."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from rejoinder.errors import ConsentNeeded, ModelError
from rejoinder.models import Model
from rejoinder.progress import Progress
from rejoinder.prompts import prompt_for
from rejoinder.records.cases import Case, Cell, Grade
from rejoinder.shapes import Shape

SMALL_PASSAGES = 6


class Judgement(Shape):
    reason: str
    verdict: Annotated[Literal["pass", "fail"], BeforeValidator(lambda v: str(v).strip().lower())]


def graded(cell: Cell, case: Case, rubric: str, judge: Model, progress: Progress) -> Grade:
    """The judge isn't told which prompt wrote the reply."""
    grade = Grade(rubric=rubric, judge=judge.name, verdict="fail", reason="There is no reply.")
    if not cell.text:
        return grade
    passages = [passage.text for passage in cell.grounds.whole] if cell.grounds else []
    passages = passages[: SMALL_PASSAGES if judge.small else None]
    request = prompt_for("judge", small_model=False).request(
        {"rubric": rubric}, {"post": case.post.text, "passages": passages, "reply": cell.text}
    )
    try:
        judgement, completion = judge.cleared_for(case.post).extract(request, Judgement, progress)
    except (ModelError, ConsentNeeded) as error:
        return grade.model_copy(update={"verdict": "error", "reason": str(error)})
    return grade.model_copy(update=dict(judgement) | {"cost": completion.cost})
