"""Before a small model writes, it says whether the excerpts answer the post.

That word is how its reply begins, so the writing finds the excerpts already read. It leans towards
answering, so what counts is the probability that it gave to saying that they don't.
"""

from dataclasses import replace

import regex

from rejoinder.llm.models import Model
from rejoinder.llm.prompts import prompt_for
from rejoinder.llm.spending import Recorder
from rejoinder.progress import Progress
from rejoinder.rules.brief import Brief
from rejoinder.store.drafts import PLAIN_DRAFT
from rejoinder.store.posts import NO_QUESTION
from rejoinder.store.runs import Request
from rejoinder.text.spans import lazy_pattern
from rejoinder.text.words import ENGLISH

TWO_QUESTIONS = lazy_pattern(
    r"""(?<=\A|[^\w\s]\s|@\S+[ ]|\b(?:hi|hey|so|ok|but)[ ])  # a clause begins
    (?&asks)(?:[ ][^\s.!?"“`]+){2,25}?
    (?P<between>(?:[,?]?[ ](?:and|&)|\?)[ ](?:also,?[ ])?)
    (?=(?:if[ ](?!so\b)[^.!?]+[ ])?(?&asks)[ ]\w)
    (?(DEFINE)(?P<asks>
      (?:how|wh?at|when|where|which|who|why)(?:['’]?s\b|\b(?![ ](?:i|you|u|we|it|they)\b))
      |(?!do[ ]it\b)(?:can|could|do|does|did|is|are|will|should)
        [ ](?:i|you|u|we|s?he|it|they|there|the|my|your)\b))""",
    regex.IGNORECASE | regex.VERBOSE,
)
READ_WHOLE = 600  # characters of a post
ERROR_CODE = lazy_pattern(r"\b(\p{Lu}{1,3})\d{2,}\b")
NO_ANSWER, MAY_BE_CHAT = 0.3, 0.15


def reading_request(brief: Brief) -> Request:
    """The plain draft's, by the built-in prompt: the doubt means nothing under another."""
    asking = brief.analysis.model_copy(update={"intent": "question"})
    plain = replace(brief, analysis=asking, point="", care=None, steer=PLAIN_DRAFT, again=False)
    request = plain.request(prompt_for("drafting", brief.model))
    grammar = 'root ::= "Answer" | "Unknown" | "Chat"'
    return request.model_copy(update={"grammar": grammar, "max_tokens": 4, "with_chances": True})


def _doubt(brief: Brief, model: Model, recorder: Recorder, progress: Progress) -> float:
    """Its probability that the excerpts don't answer, or that the post needs no answer."""
    if _only_other_codes(brief):
        return 1
    progress("Reading your notes")
    request = reading_request(brief)
    with recorder.step("reading", model=model.name, request=request.to_json()) as details:
        completion = model.write(request, progress=progress)
        recorder.charge(completion, details)
        chats = completion.chance("Chat") >= MAY_BE_CHAT
        details["doubt"] = doubt = 1 if chats else completion.chance("Unknown", "Chat")
    return doubt


def read(brief: Brief, model: Model, recorder: Recorder, progress: Progress) -> Brief:
    """With its coverage, and no excerpts if that is none. A joke that they answer is meant."""
    whole = brief.disputed or brief.post
    if brief.language != ENGLISH and not brief.disputed and brief.analysis.question != NO_QUESTION:
        whole = brief.analysis.question  # in English
    doubts = {
        question: _doubt(replace(brief, question=question), model, recorder, progress)
        for question in two_questions(brief) or [whole]
    }
    joking = brief.intent == "banter"
    if not (answered := [question for question, doubt in doubts.items() if doubt < NO_ANSWER]):
        return replace(brief, passages=[], coverage="none")
    missing = " ".join(question for question in doubts if question not in answered)
    return replace(
        brief,
        analysis=brief.analysis.model_copy(update={"intent": "opinion"} if joking else {}),
        question=" ".join(answered),
        halves=answered if len(answered) > 1 else (),
        doubt=doubts[answered[0]],
        coverage="partial" if missing else "full",
        missing=missing,
    )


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
