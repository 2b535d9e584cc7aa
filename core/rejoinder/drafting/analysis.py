"""What a post is about, what its author wants, and how its argument runs."""

from collections.abc import Sequence
from statistics import mode
from typing import Annotated, Any, cast, get_args

from pydantic import BeforeValidator, Field

from rejoinder.llm.backend import ModelProfile
from rejoinder.llm.models import Model
from rejoinder.llm.prompts import Prompt, built_in, prompt_for
from rejoinder.llm.spending import Recorder
from rejoinder.progress import Progress
from rejoinder.rules.brief import NO_CONTEXT, Context
from rejoinder.schema import Schema
from rejoinder.store.posts import ASKING, NO_QUESTION, Analysis, Argument, Intent, Opportunity
from rejoinder.store.runs import Request
from rejoinder.text.spans import lazy_pattern, sentences, without_addresses
from rejoinder.text.words import ENGLISH, content_words, language_name

MIN_KEYWORDS, MAX_KEYWORDS = 3, 5
MAX_QUESTION = 300
TOPIC_WORDS = 5
MAY_BE_ASKING = 0.3
LABELS = lazy_pattern(rf"kind: (?P<intent>{'|'.join(get_args(Intent))}), (?P<domain>.+)")
QUESTION_OPENS = r"""(?:
    (?!which[ ](?:is|are|do|does|did|can|should|will|would)\b|who(?:['’]s|[ ](?:is|are|did|does))\b)
    (?:how|wh?at|when|where|which|who|why)
      (?: (?:[ ]time)?['’]?s | [ ]happens | (?<=how)[ ](?:much|many|long|often)(?![ ](?:i|we)\b)
        | (?![ ](?:an?|i|you|u|we|it|they|s?he|th(?:e|is|ese|at)|my|your|and)\b)
          (?:(?<!when|where|who|why)(?:[ ][\w-]+){1,4}?)?
          [ ](?:is|are|do|does|did|can|should|will|would) )
    | (?:can|could|do|did|will|would|should|is|are|does)
      [ ](?:i|you|u|we|they|(?<!(?:do|did)[ ])(?:it|there|the(?![ ](?:job|trick))|my|your))
      (?![ ](?:just[ ])?(?:say|believe|look[ ]at)\b)
    | does[ ](?!the\b|wonders\b)\S+[ ]\w+ | any[ ](?:way[ ]to|tips?|tricks?|plans|chance) )\b"""
ASKS = lazy_pattern(  # with no question mark
    rf"""(?ix) (?!.*!) (?:
      (?: (?:@\S+[ ])* (?:(?:and|so|ok|but|also|hi|hey)[ ])* | .*[,:\p{{Emoji_Presentation}}][ ] )
        {QUESTION_OPENS}
      | (?:\S+[ ]){{4,}}  # a plan, and a tag that asks whether it holds
        (?: yeah | innit | (?:is|are|does|do|wo)n['’]?t[ ](?:it|they|you)
          | (?<!\b(?:all|is|are|was|were|be|just|not|so|\w+['’](?:s|re)|it|you|the)[ ])right )
        \W*\Z )"""
)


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


def labels_request(post: str, context: Context, model: ModelProfile) -> Request:
    request = built_in("labels").request({}, {"post": post, **context.for_prompt(model)})
    return request.model_copy(update={"with_chances": True})


def label(
    post: str, model: Model, recorder: Recorder, progress: Progress, context: Context
) -> Analysis:
    """A quick analysis: the model gives two labels, and the rest is the post's own words."""
    request = labels_request(post, context, model.profile)
    with recorder.step("analysis", model=model.name, request=request.to_json()) as details:
        completion = model.write(request, progress=progress)
        recorder.charge(completion, details)
    if not (said := LABELS.search(completion.text.lower())):  # a server may ignore the grammar
        return analyse(post, model, recorder, progress, context)
    intent = cast(Intent, said["intent"])
    # A courtesy in answer to a question is the worse mistake, and the reading can still decline.
    asking = completion.chance(*ASKING, after="Kind:")
    if intent not in ASKING and (asking >= MAY_BE_ASKING or _telling(post)):
        intent = "question"
    return _from_labels(post, intent, said["domain"].strip())


def outright_question(post: str, earlier: Sequence[Opportunity]) -> Analysis | None:
    """A label would take seconds, and tell only the field, which is most likely the usual one."""
    if not _telling(post):
        return None
    fields = [each.analysis.domain for each in earlier if each.analysis and not _telling(each.text)]
    return _from_labels(post, "question", mode(fields)) if fields else None


def _from_labels(post: str, intent: Intent, domain: str) -> Analysis:
    intent, question = _read_from_post(post, intent)
    subject = content_words(without_addresses(post if question == NO_QUESTION else question))
    topic = " ".join(subject[:TOPIC_WORDS]) or domain
    labels = PostLabels(intent=intent, main_topic=topic, keywords=subject, domain=domain)
    return Analysis(**dict(labels) | {"keywords": keywords_for(labels, post), "question": question})


def _questions(post: str) -> list[str]:
    said = (span.of(post) for span in sentences(post))
    return [each for each in said if each.rstrip("!").endswith(("?", "？")) or ASKS.match(each)]


def _telling(post: str) -> list[str]:
    """Not "Any ideas?", which stands for what came before it."""
    return [question for question in _questions(post) if len(content_words(question)) > 1]


def _read_from_post(post: str, intent: Intent) -> tuple[Intent, str]:
    said, telling = [span.of(post) for span in sentences(post)], _telling(post)
    if intent == "thanks" and telling:  # thanks, and then the next question
        intent = "question"
    if intent not in ASKING or not (_questions(post) or intent == "question"):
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
