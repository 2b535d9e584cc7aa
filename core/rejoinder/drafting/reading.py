"""Before a small model writes, it restates the post as a question and picks the excerpts that bear
on it. Told to write, it would answer anything, and from every line that it is shown.

It seldom says that no line answers, so what counts is the probability that it gave to saying so.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import regex

from rejoinder.drafting.analysis import PostLabels, keywords_for
from rejoinder.errors import ModelError
from rejoinder.llm.encoders import Embedder, encoder_for
from rejoinder.llm.models import Model
from rejoinder.llm.prompts import built_in
from rejoinder.llm.spending import Recorder
from rejoinder.notes.records import Hit
from rejoinder.notes.search import RERANKER
from rejoinder.progress import Progress
from rejoinder.rules.brief import MUCH_DOUBT, SLIGHT_DOUBT, SOME_DOUBT, Brief, briefly
from rejoinder.store.posts import ASKING, NO_QUESTION, Analysis
from rejoinder.store.runs import Request
from rejoinder.text.spans import lazy_pattern, sentences, without_addresses
from rejoinder.text.words import ENGLISH, content_words, terms

READING = lazy_pattern(
    r"""ask:[ ]*(?P<question>.*)\s+ (?:best[ ]lines?:(?P<lines>.*)\s+)?
    kind:[ ]*(?P<intent>question|problem|opinion|disagreement|thanks|banter|broadcast)
    \W*(?P<domain>.*)""",
    regex.IGNORECASE | regex.VERBOSE,
)
ERROR_CODE = lazy_pattern(r"\b(\p{Lu}{1,3})\d{2,}\b")
TOPIC_WORDS = 5
ASKS_NOTHING = 0.12
NO_ANSWER = 0.8
WORDS = Embedder("sentence-transformers/all-MiniLM-L12-v2")  # half of the default embedder
CLOSE_FIT = 2  # the reranker's logit
FIT_WEIGHT, LOOSE_ODDS = 0.25, 0.25
SAME_QUESTION = 0.3  # a cosine
ALIKE = 0.42  # "mail" is that like "post", and "branch" is not that like "wood"


def reading_request(brief: Brief) -> Request:
    post = {"post": brief.disputed or brief.post, **brief.context.for_prompt(brief.model)}
    return built_in("reading").request({}, {"passages": briefly(brief.passages), **post})


def read(
    brief: Brief,
    model: Model,
    nearest: Callable[[str], list[Hit]],
    recorder: Recorder,
    progress: Progress,
) -> Brief:
    """With only the excerpts that answer. A brief with no analysis gets one. `nearest` finds the
    excerpts for a question, best first."""
    progress("Reading the post and your notes")
    request = reading_request(brief)
    with recorder.step("reading", model=model.name, request=request.to_json()) as details:
        request = request.model_copy(update={"with_chances": True})
        completion = model.write(request, progress=progress)
        recorder.charge(completion, details)
        if not (said := READING.search(completion.text)):
            error = ModelError(
                f"{model.title} didn't answer in the form asked for.",
                "Try again, or choose another model in Settings.",
                retryable=True,
                in_settings=True,
            )
            error.in_analysis = True
            raise error
        details["doubt"] = doubt = completion.chance("none", after="line:")
    question = said["question"].strip() if said["lines"] else ""
    intent = said["intent"]
    if "?" not in brief.post and completion.chance("nothing", after="ask:") >= ASKS_NOTHING:
        question, intent = "", "banter" if intent in ASKING else intent  # made out of the notes
    if not brief.analysis.keywords:
        brief = replace(brief, analysis=_analysis(intent, question, said["domain"], brief.post))
    asked = [span.of(question) for span in sentences(question)]
    lines = regex.findall(r"\d+|none", said["lines"] or "")
    picked = [hit for n, hit in enumerate(brief.passages, 1) if str(n) in lines]
    missing = [each for each, line in zip(asked, lines, strict=False) if line == "none"]
    if not picked or brief.point:  # which is meant to supply the rest
        missing = []
    elif lines[0] == "none":  # its doubt was of the other question
        doubt = MUCH_DOUBT
    answered = [each for each in asked if each not in missing]
    unanswered = replace(brief, passages=[], coverage="none")
    if not answered or doubt >= NO_ANSWER or brief.one_line:
        return unanswered
    question = " ".join(answered)
    searches = [nearest(each) for each in answered[:2]]
    passages = _evidence(brief.passages, picked, searches, doubt)
    brief = replace(brief, passages=passages, question=question, doubt=doubt)
    fit = _fit(brief)
    elsewhere = fit < CLOSE_FIT and _about_something_else(brief, searches[0], progress)
    if elsewhere or _only_other_codes(question, passages):
        return unanswered
    brief = replace(brief, loose_fit=_fits_loosely(brief, fit) or _has_drifted(brief))
    return replace(brief, coverage="partial" if missing else "full", missing=" ".join(missing))


def _evidence(
    shown: list[Hit], picked: list[Hit], searches: list[list[Hit]], doubt: float
) -> list[Hit]:
    """The model and the two searches each miss a different quarter of the answers."""
    nearest = [
        next((hit for hit in found if not any(each.may_replace(hit) for each in shown)), shown[0])
        for found in searches
    ]
    trusted = picked if doubt <= MUCH_DOUBT else []
    chosen = [*nearest, *trusted, *shown[: 1 if doubt < SLIGHT_DOUBT else 2]]
    chosen += [new for new in shown if any(map(new.may_replace, chosen))][:1]
    return list({hit.text: hit for hit in chosen}.values())


def _about_something_else(brief: Brief, near: list[Hit], progress: Progress) -> bool:
    """Notes on one fish seem to answer for another. What gives it away is a word of the question
    that no note has, and that is like no word of the evidence. A common word may be incidental,
    so it counts only if the model had its doubts."""
    if brief.point or brief.language != ENGLISH:
        return False
    noted = terms(" ".join(hit.in_context for hit in (*near, *brief.passages)))
    absent = terms(without_addresses(brief.post)) - noted
    unknown = [w for w in content_words(brief.question) if w.isalpha() and terms(w) <= absent]
    if unknown and brief.doubt < SOME_DOUBT:
        (encoder := encoder_for(WORDS.name)).load(progress)
        # A common word is one token, or its stem is.
        unknown = [w for w in unknown if all(len(encoder.token_ids(e)) > 1 for e in (w, *terms(w)))]
    evidence = list(set(content_words(" ".join(briefly(brief.passages)))))
    if not (unknown and evidence):
        return False
    likeness = WORDS.embed(unknown, progress, recall=True) @ WORDS.embed(evidence, recall=True).T
    return bool(likeness.max(axis=1).min() < ALIKE)


def _fit(brief: Brief) -> float:
    """Of the best excerpt to the question: the reranker's logit."""
    pairs = [(brief.question, line) for line in briefly(brief.passages)]
    return max(float(logit.item()) for logit in encoder_for(RERANKER).run_all(pairs))


def _fits_loosely(brief: Brief, fit: float) -> bool:
    """The model's doubt and the reranker's together. Either alone doubts too many sound answers."""
    odds = brief.doubt / (1 - brief.doubt)
    return not brief.point and odds * math.exp(-FIT_WEIGHT * fit) > LOOSE_ODDS


def _has_drifted(brief: Brief) -> bool:
    """With the notes before it, the model may restate the post as a question that they answer."""
    if (
        brief.point
        or brief.language != ENGLISH
        or brief.context.thread
        or brief.context.attachments
    ):
        return False
    post, question = Embedder().embed([brief.disputed or brief.post, brief.question], recall=True)
    return bool(post @ question < SAME_QUESTION)


def _only_other_codes(question: str, passages: list[Hit]) -> bool:
    """To every small model, E24 is as good as E23."""
    known = " ".join(hit.in_context for hit in passages)
    series = set(ERROR_CODE.findall(known))
    codes = [code[0] for code in ERROR_CODE.finditer(question) if code[1] in series]
    return bool(codes) and not any(code in known for code in codes)


def _analysis(intent: str, question: str, domain: str, post: str) -> Analysis:
    subject = content_words(question or post)
    topic = " ".join(subject[:TOPIC_WORDS]) or domain.strip()
    labels = PostLabels(intent=intent, main_topic=topic, keywords=subject, domain=domain.strip())
    found = {"keywords": keywords_for(labels, post), "question": question or NO_QUESTION}
    return Analysis(**dict(labels) | found)
