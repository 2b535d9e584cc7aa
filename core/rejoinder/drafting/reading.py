"""Before a small model writes, it says whether the excerpts answer the post.

That word is how its reply begins, so the writing finds the excerpts already read. It leans towards
answering, so what counts is the probability that it gave to saying that they don't, together with
the odds of the reader that chose them.
"""

from dataclasses import replace
from math import exp

import regex

from rejoinder.drafting.analysis import READ_WHOLE
from rejoinder.llm.encoders import CLAIMS
from rejoinder.llm.models import Model
from rejoinder.llm.prompts import clipped, prompt_for
from rejoinder.llm.spending import Recorder
from rejoinder.notes.excerpts import LIKELY_ANSWERS
from rejoinder.progress import Progress
from rejoinder.rules.brief import Brief
from rejoinder.settings import Settings
from rejoinder.store.drafts import PLAIN_DRAFT
from rejoinder.store.posts import NO_QUESTION, Intent
from rejoinder.store.runs import Request
from rejoinder.text.spans import lazy_pattern, without_addresses
from rejoinder.text.words import ENGLISH

TWO_QUESTIONS = lazy_pattern(
    r"""(?<=\A|[^\w\s]\s|@\S+[ ]|\b(?:hi|hey|so|ok|but)[ ])  # a clause begins
    (?&asks)(?:[ ][^\s.!?"“`]+){2,25}?
    (?P<between>(?:[,?]?[ ](?:and|&)|,[ ]also|\?)[ ](?:also,?[ ])?)
    (?=(?:if[ ](?!so\b)[^.!?]+[ ])?(?&asks)[ ]\w)
    # Or the second has no question word of its own.
    | (?: \bwhat['’]?s(?&clause) (?P<between>,[ ]and[ ])(?&second)
      | \b(?:want|need)(?&clause) (?P<between>,[ ]and[ ]|[ ]and[ ](?=.*\bboth\b))(?&second)
        (?=.*[.!?].*\b(?:both|doable|possible|how[ ]do)\b) )
    (?(DEFINE)(?P<clause>(?:[ ][^\s,.!?"“`]+){3,25}?)
      (?P<second>(?!(?:i|it|its|we|s?he|they|you|my|our|there|now|then|thanks|sorry|if|both)\b)
        (?=(?:[^\s.!?]+[ ]){3}))
      (?P<asks>
      (?:how|wh?at|when|where|which|who|why)(?:['’]?s\b|\b(?![ ](?:i|you|u|we|it|they)\b))
      |(?!do[ ]it\b)(?:can|could|do|does|did|is|are|will|should)
        [ ](?:i|you|u|we|s?he|it|they|there|the|my|your)\b))""",
    regex.IGNORECASE | regex.VERBOSE,
)
READ_OF_THE_REST = 150  # of each earlier turn, and of an attachment
ERROR_CODE = lazy_pattern(r"\b(\p{Lu}{1,3})\d{2,}\b")
NO_ANSWER, MAY_BE_CHAT = 0.3, 0.15
NO_JOKE = 3  # log-odds, which jokes seldom get from the reader
TRUSTED = 0.7  # of the reader's log-odds in favour: it can be very sure of a near miss


def has_reader(settings: Settings, progress: Progress) -> bool:
    return bool(settings.min_entailment) and CLAIMS.available(progress)


def _taken_as(intent: Intent, brief: Brief) -> Brief:
    return replace(brief, analysis=brief.analysis.model_copy(update={"intent": intent}))


def reading_request(brief: Brief) -> Request:
    """The plain draft's, by the built-in prompt: the doubt means nothing under another."""
    plain = replace(
        _taken_as("question", brief), point="", care=None, steer=PLAIN_DRAFT, again=False
    )
    request = plain.request(prompt_for("drafting", brief.model))
    grammar = 'root ::= "Answer" | "Unknown" | "Chat"'
    return request.model_copy(update={"grammar": grammar, "max_tokens": 4, "with_chances": True})


def _doubt(brief: Brief, model: Model, recorder: Recorder, progress: Progress) -> float:
    """Its probability that the excerpts don't answer, or that the post needs no answer."""
    request = reading_request(brief)
    with recorder.step("reading", model=model.name, request=request.to_json()) as details:
        completion = model.write(request, progress=progress)
        recorder.charge(completion, details)
        chats = completion.chance("Chat") >= MAY_BE_CHAT
        details["doubt"] = doubt = 1 if chats else completion.chance("Unknown", "Chat")
    return doubt


def read(
    brief: Brief, model: Model, recorder: Recorder, progress: Progress, *, with_reader: bool
) -> Brief:
    """With its coverage, and no excerpts if that is none. Chat that they answer is meant."""
    doubts, odds, texts = {}, {}, [hit.in_context for hit in brief.passages]
    for half in two_questions(brief) or [""]:
        asking = replace(brief, question=(question := half or _in_english(brief)))
        doubts[question] = 1.0
        if not texts or _only_other_codes(asking):
            continue
        odds[question] = CLAIMS.answering(as_asked(brief, half), texts).max() if with_reader else 0
        if brief.wants_an_answer or odds[question] >= LIKELY_ANSWERS:  # a joke may come near a note
            doubt = _doubt(asking, model, recorder, progress)
            backing = exp(min(odds[question], TRUSTED * odds[question]))
            doubts[question] = doubt / (doubt + (1 - doubt) * backing)
    if not (answered := [question for question, doubt in doubts.items() if doubt < NO_ANSWER]):
        if brief.one_line and max(odds.values(), default=0) >= NO_JOKE:
            brief = _taken_as("problem", brief)  # a courtesy would laugh off a complaint
        return replace(brief, passages=[], coverage="none")
    missing = " ".join(question for question in doubts if question not in answered)
    return replace(
        _taken_as("opinion", brief) if brief.one_line else brief,
        question=" ".join(answered),
        halves=answered if len(answered) > 1 else (),
        doubt=doubts[answered[0]],
        faint=any(odds[question] < LIKELY_ANSWERS for question in answered),
        coverage="partial" if missing else "full",
        missing=missing,
    )


def _in_english(brief: Brief) -> str:
    restated = brief.language != ENGLISH and brief.analysis.question != NO_QUESTION
    return brief.disputed or (brief.analysis.question if restated else brief.post)


def as_asked(brief: Brief, half: str) -> list[str]:
    """For the reader: the post, between the turns that it follows and what is attached to it.
    Then the half that is wanted, which alone may not say what it is about."""
    context = brief.context
    earlier = (clipped(turn.text, READ_OF_THE_REST) for turn in context.thread[-2:])
    attached = (clipped(text, READ_OF_THE_REST) for _, text in context.attachments[:1])
    whole = " ".join((*earlier, clipped(_in_english(brief), READ_WHOLE), *attached))
    return [without_addresses(each).strip() for each in (whole, half) if each]


def two_questions(brief: Brief) -> tuple[str, str] | None:
    """The post up to its second question, and from there on."""
    post = brief.post
    if brief.point or brief.disputed or brief.language != ENGLISH or len(post) > READ_WHOLE:
        return None
    if not (found := TWO_QUESTIONS.search(post)):
        return None
    first, rest = post[: found.start("between")], post[found.end("between") :]
    in_quotes = sum(map(first.count, '"“”`')) % 2
    return None if in_quotes else (f"{first.rstrip(',')}?", rest if "?" in rest else f"{rest}?")


def _only_other_codes(brief: Brief) -> bool:
    """To every small model, E24 is as good as E23."""
    known = " ".join(hit.in_context for hit in brief.passages)
    series = set(ERROR_CODE.findall(known))
    codes = [code[0] for code in ERROR_CODE.finditer(brief.question) if code[1] in series]
    return bool(codes) and not any(code in known for code in codes)
