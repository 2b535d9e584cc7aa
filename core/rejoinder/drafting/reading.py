"""Before a small model writes, it restates the post as a question and quotes the line that
answers it. Told to write, it would answer anything, and from every line that it is shown.

It seldom says that no line answers, so what counts is the probability that it gave to saying so.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, cycle, groupby

import regex
from rapidfuzz import fuzz

from rejoinder.drafting.analysis import PostLabels, keywords_for
from rejoinder.errors import ModelError
from rejoinder.llm.backend import Completion
from rejoinder.llm.encoders import Embedder, encoder_for
from rejoinder.llm.models import Model
from rejoinder.llm.prompts import built_in
from rejoinder.llm.spending import Recorder
from rejoinder.notes.records import Hit
from rejoinder.notes.search import RERANKER
from rejoinder.progress import Progress
from rejoinder.rules.brief import MUCH_DOUBT, SOME_DOUBT, Brief, briefly, label_of
from rejoinder.store.posts import ASKING, NO_QUESTION, Analysis, Turn
from rejoinder.store.runs import Request
from rejoinder.text.spans import lazy_pattern, sentences, without_addresses
from rejoinder.text.words import ENGLISH, content_words, terms

READING = lazy_pattern(
    r"""ask:[ ]*(?P<question>.*)\s+ (?:notes[ ]say:(?P<lines>.*)\s+)?
    kind:[ ]*(?P<intent>question|problem|opinion|disagreement|thanks|banter|broadcast)
    \W*(?P<domain>.*)""",
    regex.IGNORECASE | regex.VERBOSE,
)
QUOTE = lazy_pattern(r'"(.+?)"(?= and (?:"|nothing\W*$)|[.\s]*$)|\bnothing\b')
SAME_QUOTE = 80  # out of 100: it may copy loosely
CURRENCY, PRICED = lazy_pattern(r"\p{Sc}"), terms("charge cost fee pay price")
VAGUE = terms("anybody bit kind lot people somebody sort stuff thing way")
TWO_QUESTIONS = lazy_pattern(
    r"""(?<=\A|[^\w\s]\s|@\S+[ ]|\b(?:hi|hey|so|ok|but)[ ])  # a clause begins
    (?&asks)(?:[ ][^\s.!?"“`]+){2,25}?
    (?P<between>[,?]?[ ](?:and|&)[ ](?:also,?[ ])?) (?=(?:if[ ](?!so\b)[^.!?]+[ ])?(?&asks)[ ]\w)
    (?(DEFINE)(?P<asks>
      (?:how|wh?at|when|where|which|who|why)(?:['’]?s\b|\b(?![ ](?:i|you|u|we|it|they)\b))
      |(?!do[ ]it\b)(?:can|could|do|does|did|is|are|will|should)
        [ ](?:i|you|u|we|it|they|there|the|my|your)\b))""",
    regex.IGNORECASE | regex.VERBOSE,
)
GOOD_IDEA = "Is that a good idea?"
READ_WHOLE = 600  # characters of a post, in the prompt
ERROR_CODE = lazy_pattern(r"\b(\p{Lu}{1,3})\d{2,}\b")
TOPIC_WORDS = 5
ASKS_NOTHING = 0.33
NO_ANSWER = 0.8
OPENING_TOKENS, SURE_PICK = 4, 0.4
WORDS = Embedder("sentence-transformers/all-MiniLM-L12-v2")  # half of the default embedder
CLOSE_FIT = 2  # the reranker's logit
SAME_QUESTION = 0.3  # a cosine
ALIKE = 0.42  # "mail" is that like "post", and "branch" is not that like "wood"


def reading_request(brief: Brief, put_as: str = "") -> Request:
    post = {"post": brief.disputed or brief.post, **brief.context.for_prompt(brief.model)}
    lines = []
    for (_, label), pieces in groupby(brief.passages, lambda hit: (hit.source, label_of(hit))):
        lines += [f"# {label}", *map(_as_read, pieces)]
    prompt = built_in("reading")  # whose last example takes the notes
    *examples, last = prompt.examples
    examples.append(last.model_copy(update={"given": last.given | {"notes": "\n".join(lines)}}))
    prompt = prompt.model_copy(update={"examples": examples})
    request = prompt.request({}, {"notes": "", "put_as": put_as} | post)
    return request.model_copy(update={"with_chances": True})


def _as_read(hit: Hit) -> str:
    """On one line, a stranger's question can't pass for a note."""
    return " ".join(hit.in_context.split()) if hit.asked else hit.text


def _quoted_from(quote: str, shown: list[Hit], near: list[Hit]) -> list[Hit]:
    """Of lines that have the words, the one that is nearest to the question."""
    places = {hit.text: place for place, hit in reversed(list(enumerate(near)))}

    def likeness(hit: Hit) -> float:
        line = " ".join(hit.in_context.split()).ljust(len(quote))  # or "No." is found in "not"
        return fuzz.partial_ratio(quote.lower(), line.lower())

    best = max(shown, key=lambda hit: (likeness(hit), -places.get(hit.text, len(near))))
    return [best] if likeness(best) >= SAME_QUOTE else []


def _reading(
    request: Request, model: Model, recorder: Recorder, progress: Progress
) -> tuple[regex.Match[str], Completion, float]:
    """What it said, and its doubt that any line answers."""
    progress("Reading the post and your notes")
    with recorder.step("reading", model=model.name, request=request.to_json()) as details:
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
        details["doubt"] = doubt = completion.chance("nothing", after="say:")
    return said, completion, doubt


def read(
    brief: Brief,
    model: Model,
    nearest: Callable[[str], list[Hit]],
    recorder: Recorder,
    progress: Progress,
) -> Brief:
    """With only the excerpts that answer. A brief with no analysis gets one. `nearest` finds the
    excerpts for a question, best first."""
    said, completion, doubt = _reading(reading_request(brief), model, recorder, progress)
    question = said["question"].strip() if said["lines"] else ""
    intent = said["intent"]
    if "?" not in brief.post and completion.chance("nothing", after="ask:") >= ASKS_NOTHING:
        question, intent = "", "banter" if intent in ASKING else intent  # made out of the notes
    if not brief.analysis.keywords:
        brief = replace(brief, analysis=_analysis(intent, question, said["domain"], brief.post))
    asked = [span.of(question) for span in sentences(question)]
    quotes = QUOTE.findall(said["lines"] or "")  # empty where it said "nothing"
    missing = [each for each, quote in zip(asked, quotes, strict=False) if not quote]
    if not any(quotes) or brief.point:  # which is meant to supply the rest
        missing = []
    elif not quotes[0]:  # its doubt was of the other question
        doubt = MUCH_DOUBT
    answered = [each for each in asked if each not in missing]
    unanswered = replace(brief, passages=[], coverage="none")
    if not answered or doubt >= NO_ANSWER or brief.one_line:
        return unanswered
    question = " ".join(answered)
    searches = [nearest(each) for each in answered[:2]]
    quoted = zip(filter(None, quotes), cycle(searches))
    found = [_quoted_from(quote, brief.passages, near) for quote, near in quoted]
    certainty = completion.certainty('say: "', OPENING_TOKENS) if any(found[:1]) else 0
    sure = certainty >= SURE_PICK and doubt <= MUCH_DOUBT
    passages = _evidence(brief, list(chain(*found)), searches, sure)
    brief = replace(brief, passages=passages, question=question, doubt=doubt)
    close = _fit(brief) >= CLOSE_FIT
    elsewhere = not close and _about_something_else(brief, searches[0], progress)
    if elsewhere or _only_other_codes(question, passages):
        return unanswered
    brief = replace(brief, loose_fit=not (sure or close or brief.point) or _has_drifted(brief))
    return replace(brief, coverage="partial" if missing else "full", missing=" ".join(missing))


def warning_for(brief: Brief, model: Model, recorder: Recorder, progress: Progress) -> list[Hit]:
    """The excerpt that speaks against what a remark plans, if the model is sure that one does."""
    said, _, doubt = _reading(reading_request(brief, GOOD_IDEA), model, recorder, progress)
    quote = next(iter(QUOTE.findall(said["lines"] or "")), "")
    sure = said["question"] == GOOD_IDEA and doubt < SOME_DOUBT  # a server may ignore the grammar
    return _quoted_from(quote, brief.passages, brief.passages) if sure else []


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


def following(brief: Brief, first: Brief, question: str, excerpts: list[Hit]) -> Brief:
    """For a second question, which may say "it" of the first or of its answer."""
    turns = [*brief.context.thread[-1:], Turn(handle="", text=first.post, own=False)]
    if not brief.context.thread:  # it is shown two turns
        turns += [Turn(handle="", text=hit.text, own=True) for hit in first.passages[:1]]
    passages = _once((*excerpts, *first.passages[:1]))
    context = replace(brief.context, thread=tuple(turns))
    return replace(brief, post=question, passages=passages, context=context)


def joined(brief: Brief, first: Brief, second: Brief) -> Brief:
    """The readings of a post's two questions, as one."""
    if not brief.analysis.keywords:
        asked = [each.analysis.question for each in (first, second)]
        question = " ".join(each for each in asked if each != NO_QUESTION)
        one = first.analysis if asked[0] != NO_QUESTION else second.analysis
        brief = replace(brief, analysis=_analysis(one.intent, question, one.domain, brief.post))
    answered = [each for each in (first, second) if each.passages]
    if not answered:
        return replace(brief, passages=[], coverage="none")
    missing = " ".join(each.missing if each.passages else each.post for each in (first, second))
    return replace(
        brief,
        passages=_once(hit for each in answered for hit in each.passages),
        question=" ".join(each.question for each in answered),
        doubt=max(each.doubt for each in answered),
        loose_fit=any(each.loose_fit for each in answered),
        coverage="partial" if missing.strip() else "full",
        missing=missing.strip(),
    )


def _evidence(brief: Brief, picked: list[Hit], searches: list[list[Hit]], sure: bool) -> list[Hit]:
    """It writes from every line that it is given, so a pick that it is sure of stands alone.
    Otherwise the model and the search each miss different answers."""
    shown = brief.passages
    nearest = [
        next((hit for hit in found if not any(each.may_replace(hit) for each in shown)), shown[0])
        for found in searches
    ]
    chosen = _once(picked) or shown[:1]
    if not (sure and len(chosen) >= len(searches) and brief.language == ENGLISH):
        chosen += nearest
    elif len(searches) == 1:  # it quotes a second line out of habit
        near = nearest[0].text
        chosen = [hit for hit in chosen if hit.chunk_id == chosen[0].chunk_id or hit.text == near]
    return _once(chosen + [new for new in shown if any(map(new.may_replace, chosen))][:1])


def _once(hits: Iterable[Hit]) -> list[Hit]:
    return list({hit.text: hit for hit in hits}.values())


def _about_something_else(brief: Brief, near: list[Hit], progress: Progress) -> bool:
    """Notes on one fish seem to answer for another. What gives it away is a word of the question
    that no note has, and that is like no word of the evidence. The model knows more synonyms,
    so that counts only if it had its doubts."""
    if brief.point or brief.language != ENGLISH or brief.doubt < SOME_DOUBT:
        return False
    noted = terms(" ".join(hit.in_context for hit in (*near, *brief.passages)))
    noted |= PRICED if any(CURRENCY.search(hit.text) for hit in brief.passages) else set()
    absent = terms(without_addresses(brief.post)) - noted - VAGUE
    unknown = [w for w in content_words(brief.question) if w.isalpha() and terms(w) <= absent]
    evidence = list(set(content_words(" ".join(briefly(brief.passages)))))
    if not (unknown and evidence):
        return False
    likeness = WORDS.embed(unknown, progress, recall=True) @ WORDS.embed(evidence, recall=True).T
    return bool(likeness.max(axis=1).min() < ALIKE)


def _fit(brief: Brief) -> float:
    """Of the best excerpt to the question: the reranker's logit."""
    pairs = [(brief.question, line) for line in briefly(brief.passages)]
    return max(float(logit.item()) for logit in encoder_for(RERANKER).run_all(pairs))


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
