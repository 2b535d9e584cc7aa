"""Has a model revise a prompt from its failures."""

import random
from collections.abc import Sequence
from typing import Literal

import regex

from rejoinder.errors import InvalidInput, ModelError
from rejoinder.models import Model
from rejoinder.progress import Progress
from rejoinder.prompts import Prompt, prompt_for
from rejoinder.prompts.layers import from_texts, texts_of
from rejoinder.prompts.prompt import SYSTEM_LAYERS
from rejoinder.records.cases import Case, Cell
from rejoinder.shapes import Shape
from rejoinder.telemetry.intervals import FEWEST_PAIRS
from rejoinder.text.overlap import longest_run

SHOWN, SHOWN_TO_SMALL_MODELS = 12, 5
MOST_STUDIED = 30
QUOTED_WORDS = 8


class Revision(Shape):
    reason: str
    layer: Literal["role", "contract", "quality", "structure", "verification", "task"]
    text: str


class Addition(Shape):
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
    ][: SHOWN_TO_SMALL_MODELS if model.small else SHOWN]
    if not failures:
        if failed := next((cell.error for _, cell in outputs if cell.error), None):
            raise ModelError(
                f"No failure could be studied, as outputs are missing. {failed}", "Then resume."
            )
        raise InvalidInput(
            "This version broke no rule on the cases set aside for learning.",
            "Add cases where it fails, from Telemetry or from your history.",
        )
    reviser, texts = prompt_for("revision", small_model=model.small), texts_of(prompt)
    layers = [(name, texts[name]) for name in (*SYSTEM_LAYERS, "task")]
    request = reviser.request({"layers": layers}, {"failures": failures})
    for _ in range(2):
        answer: Revision | Addition
        if model.small:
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
