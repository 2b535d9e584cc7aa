"""Why each change was made."""

from collections.abc import Sequence

import regex
from rapidfuzz.distance import OSA

from rejoinder.models import Completion, Model
from rejoinder.models.recorder import Recorder
from rejoinder.progress import Progress
from rejoinder.prompts import prompt_for
from rejoinder.records.suggestions import Wish
from rejoinder.shapes import Shape
from rejoinder.text.diff import Change
from rejoinder.text.terms import content_words, terms, words

CONTEXT_CHARACTERS = 40
MAX_EXPLAINED = 80  # in one call, within its deadline
TOKENS_EACH = 40
MAX_REASON = 160
ARTICLES = {"a", "an", "the"}
VERB_FORMS = set(words("am is are was were be been has have had do does did"))
AIMS = {
    "improve": "for clarity",
    "grammar": "for grammar",
    "simplify": "to be simpler",
    "expand": "to say more",
}


class _Reason(Shape):
    id: str
    reason: str


class ChangeReasons(Shape):
    reasons: list[_Reason]


def asked_of(
    model: Model,
    text: str,
    changes: Sequence[Change],
    wish: Wish,
    progress: Progress,
    recorder: Recorder | None = None,
) -> tuple[dict[str, str], Completion]:
    """By change id. The model is given our changes, so its reasons fit them exactly."""
    marked = [{"id": c.id, "marked": _marked(text, c)} for c in changes[:MAX_EXPLAINED]]
    request = prompt_for("reasons", small_model=False).request(dict(wish), {"changes": marked})
    room = request.max_tokens + TOKENS_EACH * len(marked)
    request, recorder = request.model_copy(update={"max_tokens": room}), recorder or Recorder()
    with recorder.step("reasons", request=request.to_json()) as details:
        answer, completion = model.extract(request, ChangeReasons, progress)
        recorder.charge(completion, details)
    reasons = {each.id: " ".join(each.reason.split())[:MAX_REASON] for each in answer.reasons}
    return reasons, completion


def kind_of(change: Change, wish: Wish) -> str:
    """What can be told from the change itself."""
    old, new = change.original, change.suggested
    old_words, new_words = words(old), words(new)
    if old.split() == new.split():
        return "Spacing"
    if old.lower().split() == new.lower().split():
        return "Capital letter"
    if _letters(old) == _letters(new):
        return "Punctuation" if old_words == new_words or "'" in old + new else "Spelling"
    if (differing := set(old_words) ^ set(new_words)) and differing <= ARTICLES:
        return "Article"
    if old_words and new_words and differing and differing <= VERB_FORMS:
        return "Verb form"
    if len(old_words) == len(new_words) == 1:
        if content_words(old) and terms(old) == terms(new):
            return "Word form"
        if len(old_words[0]) > 2 and OSA.normalized_similarity(old_words[0], new_words[0]) >= 0.7:
            return "Spelling"
    aim = "as you asked" if wish.instruction or wish.tone or wish.audience else AIMS[wish.type]
    if not old_words:
        return f"Added, {aim}"
    if not new_words:
        return f"Cut, {aim}"
    return f"{'Fewer words' if len(new_words) < len(old_words) else 'Reworded'}, {aim}"


def _letters(text: str) -> str:
    return regex.sub(r"\W", "", text.lower())


def _marked(text: str, change: Change) -> str:
    start, end = change.position.start, change.position.end
    before, after = (
        text[max(0, start - CONTEXT_CHARACTERS) : start],
        text[end:][:CONTEXT_CHARACTERS],
    )
    return f"{before}[-{change.original}-]{{+{change.suggested}+}}{after}"
