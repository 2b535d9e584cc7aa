"""Before a small model writes, it restates the post as a question and picks the excerpts that bear
on it. Told to write, it would answer anything, and from every line that it is shown.

Its own yes or no on whether they answer is little better than chance, so the entailment model
decides: it finds a question neutral when the text neither grants nor denies it.
"""

from dataclasses import replace

import regex

from rejoinder.drafting.analysis import PostLabels, keywords_for
from rejoinder.drafting.brief import Brief, briefly
from rejoinder.errors import ModelError
from rejoinder.models import Model
from rejoinder.models.recorder import Recorder
from rejoinder.notes import Hit, entailment
from rejoinder.progress import Progress
from rejoinder.prompts import prompt_for
from rejoinder.records.drafts import Coverage
from rejoinder.records.opportunities import NO_QUESTION, Analysis
from rejoinder.text.language import ENGLISH
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import sentences
from rejoinder.text.terms import content_words, terms

READING = lazy_pattern(
    r"""ask:[ ]*(?P<question>.*)\s+ (?:best[ ]lines?:(?P<lines>.*)\s+)?
    kind:[ ]*(?P<intent>question|problem|opinion|disagreement|thanks|banter|broadcast)
    \W*(?P<domain>.*)""",
    regex.IGNORECASE | regex.VERBOSE,
)
TOPIC_WORDS = 5
MOST_QUESTIONS = 2
# The probability that the excerpts settle a question. A low one will do, since the reply is then
# read against the question too; but only a high one can overrule the model's pick.
WORTH_WRITING, SETTLED = 0.02, 0.5
FEW_TERMS = 3


def read(
    brief: Brief, model: Model, recorder: Recorder, progress: Progress, *, with_entailment: bool
) -> Brief:
    """With only the excerpts that answer. A brief with no analysis gets one."""
    progress("Reading the post and your notes")
    lines = briefly(brief.passages)
    post = {"post": brief.disputed or brief.post, **brief.context.for_prompt(small_model=True)}
    request = prompt_for("reading", small_model=False).request({}, {"passages": lines, **post})
    with recorder.step("reading", model=model.name, request=request.to_json()) as details:
        completion = model.write(request, progress=progress)
        recorder.charge(completion, details)
        if not (said := READING.search(completion.text)):
            error = ModelError(
                f"{model.title} didn't answer in the form asked for.",
                "Try again, or choose another model in Settings.",
            )
            error.in_analysis = True
            raise error
        question = said["question"].strip() if said["lines"] else ""
        intent = said["intent"]
        if question and _is_made_up(question, brief):
            question, intent = "", "banter"
        if not brief.analysis.keywords:
            brief = replace(brief, analysis=_analysis(intent, question, said["domain"], brief.post))
        numbers = {int(number) for number in regex.findall(r"\d+", said["lines"] or "")}
        picked = [hit for n, hit in enumerate(brief.passages, 1) if n in numbers and question]
        asked = [span.of(question) for span in sentences(question)][:MOST_QUESTIONS]
        settled = dict.fromkeys(asked, float(bool(picked)))
        if with_entailment and asked and entailment.CLAIMS.available(progress):
            picked, settled = _weighed(asked, picked, brief.passages)
        details["settled"] = settled
    # A reply in another language can't be read against the question afterwards.
    least = WORTH_WRITING if brief.language == ENGLISH else SETTLED
    if not (answered := [each for each in asked if settled[each] >= least]) or brief.one_line:
        return replace(brief, passages=[], coverage="none")
    missing = " ".join(each for each in asked if each not in answered)
    coverage: Coverage = "partial" if missing else "full"
    return replace(brief, passages=picked, coverage=coverage, missing=missing, questions=answered)


def _weighed(
    asked: list[str], picked: list[Hit], excerpts: list[Hit]
) -> tuple[list[Hit], dict[str, float]]:
    """Where the model's pick leaves a question open, each other excerpt gets its turn."""
    settled = dict.fromkeys(asked, 0.0)
    if picked:
        settled |= zip(asked, _settle([(" ".join(briefly(picked)), q) for q in asked]), strict=True)
    others = [hit for hit in excerpts if hit not in picked]
    for question in [each for each in asked if settled[each] < SETTLED and others]:
        odds = _settle([(briefly([hit])[0], question) for hit in others])
        if max(odds) >= SETTLED:
            kept = picked if max(settled.values()) >= WORTH_WRITING else []
            picked, settled[question] = [others[odds.index(max(odds))], *kept], max(odds)
    return [hit for hit in excerpts if hit in picked], settled


def _settle(pairs: list[tuple[str, str]]) -> list[float]:
    return [round(each.entails + each.contradicts, 3) for each in entailment.CLAIMS.read(pairs)]


def _is_made_up(question: str, brief: Brief) -> bool:
    """Given a word or two that ask nothing, it makes a question out of the notes."""
    said = terms(" ".join((brief.post, *brief.context.texts)))
    short = len(said) < FEW_TERMS and "?" not in brief.post and brief.language == ENGLISH
    return short and said.isdisjoint(terms(question))


def _analysis(intent: str, question: str, domain: str, post: str) -> Analysis:
    subject = content_words(question or post)
    topic = " ".join(subject[:TOPIC_WORDS]) or domain.strip()
    labels = PostLabels(intent=intent, main_topic=topic, keywords=subject, domain=domain.strip())
    found = {"keywords": keywords_for(labels, post), "question": question or NO_QUESTION}
    return Analysis(**dict(labels) | found)
