"""One seat's answer in one round, with the searches that it asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import ConfigDict, Field, StringConstraints

from rejoinder.errors import (
    ConsentNeeded,
    DownloadFailed,
    IndexUnavailable,
    InvalidInput,
    ModelError,
)
from rejoinder.llm.backend import SMALL, ModelProfile
from rejoinder.llm.models import Model, Models
from rejoinder.llm.prompts import clipped, prompt_for
from rejoinder.llm.spending import Recorder
from rejoinder.notes.library import Notes
from rejoinder.progress import Progress
from rejoinder.roundtable.agreement import DRAFT_POSITIONS
from rejoinder.roundtable.seats import Mode, validate
from rejoinder.rules.brief import Context
from rejoinder.schema import Schema
from rejoinder.store.drafts import Citation, Round, SeatResponse
from rejoinder.store.posts import Opportunity
from rejoinder.store.profiles import DEFAULT_VOICE, Profile, Seat
from rejoinder.store.runs import Request

MAX_SEARCHES = 3
MAX_QUERY = 300
MAX_POSITION = 500

Line = Annotated[str, StringConstraints(strip_whitespace=True)]


def _all_required(schema: dict[str, Any]) -> None:
    """A model is asked for every field, in order. One that leaves a list out is forgiven."""
    schema["required"] = list(schema["properties"])


def _bounded(schema: dict[str, Any]) -> None:
    """llama.cpp holds a small model to these, so that it ends within its tokens."""
    _all_required(schema)
    fields = schema["properties"]
    for name, most in (("argument", 450), ("position", 140), ("change", 160)):
        fields[name]["maxLength"] = most
    for name in ("keyPoints", "counterArguments", "searches"):
        fields[name] |= {"maxItems": 2, "items": {"type": "string", "maxLength": 100}}
    fields["citations"]["maxItems"] = SMALL.seat_passages
    fields["confidence"] = {"enum": [tenths / 10 for tenths in range(11)]}


def _to_a_verdict(schema: dict[str, Any]) -> None:
    _all_required(schema)
    schema["properties"]["position"] = {"type": "string", "enum": list(DRAFT_POSITIONS.values())}


def _bounded_to_a_verdict(schema: dict[str, Any]) -> None:
    _bounded(schema)
    _to_a_verdict(schema)


class SeatAnswer(Schema):
    """A seat's position on a topic, and the case for it."""

    model_config = ConfigDict(json_schema_extra=_all_required)

    argument: Line  # Claude may refuse a field that asks for its reasoning
    key_points: list[Line] = Field(default_factory=list)
    counter_arguments: list[Line] = Field(default_factory=list)
    citations: list[int] = Field(default_factory=list)
    position: Annotated[Line, Field(min_length=1)]
    change: Line = Field(default_factory=str)
    confidence: float = Field(ge=0, le=1)
    searches: list[Line] = Field(default_factory=list)


class SeatVerdict(SeatAnswer):
    """A seat's verdict on a draft, and the case for it."""

    model_config = ConfigDict(json_schema_extra=_to_a_verdict)


class ShortAnswer(SeatAnswer):
    """A seat's position on a topic, in brief."""

    model_config = ConfigDict(json_schema_extra=_bounded)


class ShortVerdict(SeatAnswer):
    """A seat's verdict on a draft, in brief."""

    model_config = ConfigDict(json_schema_extra=_bounded_to_a_verdict)


@dataclass(frozen=True)
class RoundContext:
    """What the seats of one round have before them."""

    models: Models
    notes: Notes
    profile: Profile
    mode: Mode
    post: Opportunity | None
    now: Round
    before: Round | None
    findings: Sequence[str]  # of the support check

    def answer(self, seat: Seat, recorder: Recorder, progress: Progress) -> SeatResponse:
        """A seat that fails is absent."""
        response = SeatResponse(seat=seat.name, model=seat.model)
        try:
            model = self.models.named(seat.model)
            response = SeatResponse(seat=seat.name, model=model.name)
            response = self._answered(response, seat, model, recorder, progress)
        except (ModelError, ConsentNeeded, InvalidInput, DownloadFailed) as error:
            response = response.model_copy(update={"absent": True, "error": str(error)})
        searches = sum(step.stage == "search" for step in recorder.steps)
        spent = {"tokens": recorder.tokens, "cost": recorder.cost, "searches": searches}
        return response.model_copy(update=spent | {"milliseconds": recorder.milliseconds.total()})

    def _answered(
        self, blank: SeatResponse, seat: Seat, model: Model, recorder: Recorder, progress: Progress
    ) -> SeatResponse:
        (model.cleared_for(self.post) if self.post else model).load(progress)
        passages = self.now.passages[: model.profile.seat_passages]
        answer = self._ask(seat, model, passages, recorder, progress, searched=False)
        if queries := list(dict.fromkeys(filter(None, answer.searches)))[:MAX_SEARCHES]:
            found = [hit for query in queries for hit in self._search(query, seat, model, recorder)]
            passages = distinct([*passages, *found])
            answer = self._ask(seat, model, passages, recorder, progress, searched=True)
        numbered, cited = dict(enumerate(passages, 1)), dict.fromkeys(answer.citations)
        response = blank.model_copy(
            update={
                "position": " ".join(answer.position.split())[:MAX_POSITION],
                "reasoning": answer.argument,
                "key_points": list(filter(None, answer.key_points)),
                "counter_arguments": list(filter(None, answer.counter_arguments)),
                "change": answer.change if self.post else "",
                "citations": [numbered[number] for number in cited if number in numbered],
                "confidence": answer.confidence,
            }
        )
        validation = validate(
            response,
            self.mode.depth_for(model.profile),
            passages=len(passages),
            invented=[number for number in cited if number not in numbered],
            of_draft=bool(self.post),
        )
        return response.model_copy(update={"validation": validation})

    def _ask(
        self,
        seat: Seat,
        model: Model,
        passages: list[Citation],
        recorder: Recorder,
        progress: Progress,
        *,
        searched: bool,
    ) -> SeatAnswer:
        request = self._request(seat, passages, model.profile, searched=searched)
        on_a_draft, on_a_topic = (
            (ShortVerdict, ShortAnswer)
            if model.profile.short_prompts
            else (SeatVerdict, SeatAnswer)
        )
        shape = on_a_draft if self.post else on_a_topic
        with recorder.step("answering", seat=seat.name, request=request.to_json()) as details:
            answer, completion = model.extract(request, shape, progress)
            recorder.charge(completion, details)
        return answer

    def _request(
        self, seat: Seat, passages: list[Citation], model: ModelProfile, *, searched: bool
    ) -> Request:
        trusted = {
            "approach": "draft" if self.post else "topic",
            "principles": self.profile.principles.strip(),
            "voice": self.profile.voice.strip() or DEFAULT_VOICE,
            "mode": self.mode,
            "depth": self.mode.depth_for(model),
            "max_searches": MAX_SEARCHES,
            "seat": seat.name,
            "perspective": seat.perspective,
            "focus": self.now.focus,
            "later": bool(self.before),
            "searched": searched,
        }
        context = Context.of(self.post) if self.post else Context()
        untrusted = {
            "post": self.post.whole_text if self.post else "",
            "thread": context.for_prompt(model)["thread"],
            "subject": self.now.subject,
            "passages": [clipped(each.text, model.seat_passage_characters) for each in passages],
            "findings": self.findings if seat.checks_facts else (),
            "others": [
                {"own": other.seat == seat.name, "text": _retold(other, model)}
                for other in (self.before.present if self.before else ())
            ],
        }
        return prompt_for("seat", model).request(trusted, untrusted)

    def _search(self, query: str, seat: Seat, model: Model, recorder: Recorder) -> list[Citation]:
        found = search(
            self.notes,
            self.profile.id,
            [query[:MAX_QUERY]],
            recorder,
            condensed=model.profile.reads_first,
            seat=seat.name,
        )
        return found[: model.profile.seat_search_results]


def search(
    notes: Notes,
    profile_id: str,
    queries: list[str],
    recorder: Recorder,
    *,
    condensed: bool,
    seat: str = "",
) -> list[Citation]:
    """Without its notes, a table still meets."""
    with recorder.step("search", seat=seat, queries=queries) as details:
        try:
            hits = notes.evidence(profile_id, queries, condensed=condensed)
        except (IndexUnavailable, DownloadFailed) as error:
            hits, details["error"] = [], str(error)
        details["hits"] = [hit.to_json() for hit in hits]
    recorder.note_paths += [hit.source for hit in hits]
    return [Citation.model_validate(dict(hit)) for hit in hits]


def distinct(passages: Sequence[Citation]) -> list[Citation]:
    return list({(each.chunk_id, each.text): each for each in passages}.values())


def _retold(response: SeatResponse, model: ModelProfile) -> str:
    lead = f"{response.seat}: {response.position}"
    if model.short_prompts:
        return f"{lead} {clipped(response.reasoning, 200)}"
    points = (f"- {point}" for point in response.key_points)
    return "\n".join((f"{lead} (confidence {response.confidence})", response.reasoning, *points))
