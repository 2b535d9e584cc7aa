"""What a post is about, what its author wants, and how its argument runs."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rejoinder.llm.backend import ModelProfile
from rejoinder.llm.models import Model
from rejoinder.llm.prompts import Prompt, prompt_for
from rejoinder.llm.spending import Recorder
from rejoinder.progress import Progress
from rejoinder.rules.brief import NO_CONTEXT, Context
from rejoinder.schema import Schema
from rejoinder.store.posts import ASKING, NO_QUESTION, Analysis, Argument, Intent, Opportunity
from rejoinder.store.runs import Request
from rejoinder.text.spans import sentences
from rejoinder.text.words import content_words

MIN_KEYWORDS, MAX_KEYWORDS = 3, 5
MAX_QUESTION = 300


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


def request_for(post: str, context: Context, prompt: Prompt, model: ModelProfile) -> Request:
    return prompt.request(
        {"approach": "thread" if context.thread else None},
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
        shape = PostLabels if model.profile.short_prompts and not context.thread else PostAnalysis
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


def _read_from_post(post: str, intent: Intent) -> tuple[Intent, str]:
    said = [span.of(post) for span in sentences(post)]
    asked = [sentence for sentence in said if sentence.rstrip("!").endswith(("?", "？"))]
    # "Any ideas?" stands for what came before it.
    telling = [question for question in asked if len(content_words(question)) > 1]
    if intent == "thanks" and telling:  # thanks, and then the next question
        intent = "question"
    if intent not in ASKING or not (asked or intent == "question"):
        return intent, NO_QUESTION
    return intent, (telling or said)[0][:MAX_QUESTION]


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
