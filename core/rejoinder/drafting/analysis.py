"""What a post is about, what its author wants, and how its argument runs."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rejoinder.llm.backend import ModelProfile
from rejoinder.llm.encoders import CLAIMS, Embedder
from rejoinder.llm.models import Model
from rejoinder.llm.prompts import Prompt, clipped, prompt_for
from rejoinder.llm.spending import Recorder
from rejoinder.progress import Progress
from rejoinder.rules.brief import NO_CONTEXT, Context
from rejoinder.schema import Schema
from rejoinder.store.posts import (
    ASKING,
    NO_QUESTION,
    SMALL_TALK,
    Analysis,
    Argument,
    Intent,
    Opportunity,
)
from rejoinder.store.runs import Request
from rejoinder.text.spans import lazy_pattern, sentences, without_addresses
from rejoinder.text.statements import is_question
from rejoinder.text.words import ENGLISH, content_words, language_name

MIN_KEYWORDS, MAX_KEYWORDS = 3, 5
MAX_QUESTION = 300
TOPIC_WORDS = 5
ASKS = lazy_pattern(  # with no question mark
    r"(?i)(?:.*, )?(?:how|what|when|where|which|why)(?:['’]?s| (?:do|does|can|is|should)) [^!]+\Z"
)
READ_WHOLE = 600  # characters of a post
# The labeller was trained on these wordings.
INTENTS: dict[Intent, str] = {
    "question": "The writer asks for information.",
    "problem": "The writer wants help with a problem.",
    "opinion": "The writer states a plan or a belief.",
    "disagreement": "The writer objects.",
    "thanks": "The writer gives thanks or praise.",
    "banter": "The writer is only joking.",
    "broadcast": "The writer shares news.",
}
SURELY_SMALL_TALK = 0.7  # a courtesy in answer to a question is the worse mistake
FIELDS = """animals art baking books business cars cooking crafts cycling drinks education
    electronics family fashion film finance fitness games gardening health history home language
    law music nature outdoors pets photography politics programming science shopping software
    sport travel weather work""".split()  # noqa: SIM905


def _asked(**bounds: Any) -> Any:
    """llama.cpp holds a model to these bounds and Claude doesn't, so they are not validated."""
    return Field(json_schema_extra=bounds)


class PostLabels(Schema):
    """A post's intent, topic, keywords and field."""

    intent: Annotated[Intent, BeforeValidator(lambda value: str(value).strip().lower())]
    main_topic: Annotated[str, _asked(maxLength=60)]
    keywords: Annotated[
        list[Annotated[str, _asked(maxLength=32)]],
        _asked(minItems=MIN_KEYWORDS, maxItems=MAX_KEYWORDS),
    ]
    domain: Annotated[str, _asked(maxLength=32)]


class PostAnalysis(PostLabels):
    """A post's labels, and the question that it asks."""

    question: str


def _needs_restating(post: str, context: Context, model: ModelProfile) -> bool:
    """For search, which reads neither a thread nor another language well."""
    return bool(context.thread) or (model.short_prompts and language_name(post) != ENGLISH)


def request_for(post: str, context: Context, prompt: Prompt, model: ModelProfile) -> Request:
    return prompt.request(
        {"approach": "thread" if _needs_restating(post, context, model) else None},
        {"post": post, **context.for_prompt(model)},
    ).showing(context.pictures)


def analyse(
    post: str,
    model: Model,
    recorder: Recorder,
    progress: Progress,
    context: Context = NO_CONTEXT,
    prompt: Prompt | None = None,
) -> Analysis:
    prompt = prompt or prompt_for("analysis", model.profile)
    request = request_for(post, context, prompt, model.profile)
    with recorder.step(
        "analysis", model=model.name, promptVersion=prompt.version, request=request.to_json()
    ) as details:
        restates = _needs_restating(post, context, model.profile)
        shape = PostLabels if model.profile.short_prompts and not restates else PostAnalysis
        proposed, completion = model.extract(request, shape, progress)
        recorder.charge(completion, details)
    if isinstance(proposed, PostAnalysis):
        intent, question = proposed.intent, proposed.question.strip()
        if (
            not model.profile.discerning
            and intent == "question"
            and question.lower() == NO_QUESTION
        ):
            question = f"{proposed.main_topic.strip()}: {_read_from_post(post, intent)[1]}"
    else:  # a small model takes seconds to copy the question out, and often drops it
        intent, question = _read_from_post(post, proposed.intent)
    return Analysis(
        intent=intent,
        main_topic=proposed.main_topic.strip(),
        keywords=keywords_for(proposed, post),
        domain=proposed.domain.strip(),
        question=NO_QUESTION if question.lower().strip(".") in ("", "none", "n/a") else question,
    )


def label(post: str, noted: Sequence[str]) -> Analysis:
    """A quick analysis, with no language model: two labels, and the post's own words. A post
    seldom names its field, so some of what the user has `noted` counts too."""
    text = clipped(without_addresses(post).strip(), READ_WHOLE)
    intent, question = _read_from_post(post, "question" if _telling(post) else _intent_of(text))
    fields, about = (Embedder().embed(each, recall=True) for each in (FIELDS, [text, *noted]))
    domain = FIELDS[(fields @ (about[0] / 4 + about.mean(axis=0))).argmax()]
    subject = content_words(text if question == NO_QUESTION else without_addresses(question))
    topic = " ".join(subject[:TOPIC_WORDS]) or domain
    labels = PostLabels(intent=intent, main_topic=topic, keywords=subject, domain=domain)
    return Analysis(**dict(labels) | {"keywords": keywords_for(labels, post), "question": question})


def _intent_of(text: str) -> Intent:
    chances = dict(zip(INTENTS, CLAIMS.which(text, list(INTENTS.values())), strict=True))
    chatty = sum(chances[each] for each in SMALL_TALK) >= SURELY_SMALL_TALK
    return max(
        (each for each in INTENTS if (each in SMALL_TALK) == chatty), key=chances.__getitem__
    )


def _questions(post: str) -> list[str]:
    said = (span.of(post) for span in sentences(post))
    return [each for each in said if is_question(each) or ASKS.match(each)]


def _telling(post: str) -> list[str]:
    """Not "Any ideas?", which stands for what came before it."""
    return [question for question in _questions(post) if len(content_words(question)) > 1]


def _read_from_post(post: str, intent: Intent) -> tuple[Intent, str]:
    telling = _telling(post)
    if intent == "thanks" and telling:  # thanks, and then the next question
        intent = "question"
    if intent not in ASKING or not (_questions(post) or intent == "question"):
        return intent, NO_QUESTION
    return intent, clipped(" ".join(telling[:1] or post.split()), MAX_QUESTION)


def keywords_for(proposed: PostLabels, post: str) -> list[str]:
    keywords = list(dict.fromkeys(filter(None, map(str.strip, proposed.keywords))))
    for spare in (proposed.main_topic, *content_words(post), proposed.domain, proposed.intent):
        if len(keywords) < MIN_KEYWORDS and spare and spare not in keywords:
            keywords.append(spare)
    return keywords[:MAX_KEYWORDS]


def queries(post: Opportunity, analysis: Analysis, disputed: str = "") -> list[str]:
    """What to search for: the post's own words, those with its thread, and what was made of it."""
    question = "" if analysis.question == NO_QUESTION else analysis.question
    labels = ", ".join(filter(None, (analysis.main_topic, *analysis.keywords, analysis.domain)))
    found = " ".join(filter(None, (question, labels, post.point)))
    wanted = (disputed,) if disputed else (post.searchable, post.with_thread)
    return list(dict.fromkeys(filter(None, (*wanted, found))))


NOTHING = ("none", "n/a", "not stated", "not given", "null")


def set_out(post: str, model: Model, progress: Progress) -> Argument:
    request = prompt_for("argument", model.profile).request({}, {"post": post})
    proposed, _ = model.extract(request, Argument, progress)
    parts = {name: " ".join(text.split()) for name, text in proposed}
    return Argument(
        **{name: "" if text.lower().strip(".") in NOTHING else text for name, text in parts.items()}
    )
