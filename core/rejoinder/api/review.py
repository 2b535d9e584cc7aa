"""Reviewing a text: checks, diffs, suggested changes and roundtables."""

from typing import Annotated, Self

from fastapi import APIRouter
from pydantic import Field, model_validator
from starlette.concurrency import run_in_threadpool

from rejoinder.api.dependencies import (
    AnyCase,
    Debug,
    Limited,
    Offsets,
    Page,
    PageSize,
    PageStart,
    PlatformName,
    ProfileId,
    RequestBody,
    Text,
    TheDesk,
    Words,
    counted_in,
)
from rejoinder.api.errors import EVERY_ROUTE, MODEL_ROUTE, NestedError, api_error, documented
from rejoinder.debugging import Debugging
from rejoinder.desk import Desk
from rejoinder.drafting.suggestions import MAX_BATCH, MAX_OPTION
from rejoinder.errors import RejoinderError
from rejoinder.roundtable.roundtables import DEFAULT_ROUNDS, MAX_FOCUS, MAX_ROUNDS
from rejoinder.roundtable.seats import DEFAULT_MODE, ModeName
from rejoinder.rules.engine import Check, check
from rejoinder.schema import Schema
from rejoinder.store.drafts import RewriteOptions, Suggestion, SuggestionType
from rejoinder.text.diff import Diff, diff
from rejoinder.views import RoundtableSummary, RoundtableView, SuggestionView

Line = Annotated[str, Field(max_length=MAX_OPTION)]
Rounds = Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
Focus = Annotated[str, Field(max_length=MAX_FOCUS)]

texts = APIRouter(tags=["Texts"])
suggestions = APIRouter(
    prefix="/suggestions",
    tags=["Suggestions"],
    responses=documented(*EVERY_ROUTE, 404, shape=NestedError),
)
roundtables = APIRouter(prefix="/roundtables", tags=["Roundtables"], responses=documented(404))


class CheckRequest(RequestBody):
    """A text to hold to the rules, and the platform that it is for."""

    text: Text
    platform: PlatformName = "bluesky"


class DiffRequest(RequestBody):
    """Two texts to compare."""

    original: Text
    suggested: Text


@texts.post("/check", responses=documented(404))
def check_text(
    given: CheckRequest, desk: TheDesk, profile_id: ProfileId, offsets: Offsets = "codepoints"
) -> Check:
    checked = check(given.text, given.platform, desk.rules.get(profile_id))
    return counted_in(offsets, given.text, checked)


@texts.post("/diff")
def compare_texts(given: DiffRequest, offsets: Offsets = "codepoints") -> Diff:
    return counted_in(offsets, given.original, diff(given.original, given.suggested))


class SuggestionContext(Schema):
    """The tone, audience and instruction for a rewrite."""

    tone: Line | None = None
    audience: Line | None = None
    instruction: Line | None = None


class SuggestionRequest(RequestBody):
    """A text to rewrite, and how."""

    content: Annotated[Words, Field(pattern=r"\S")]
    type: Annotated[SuggestionType, AnyCase]
    context: SuggestionContext | None = None


class BatchRequest(RequestBody):
    """Several texts to rewrite."""

    items: list[SuggestionRequest] = Field(min_length=1, max_length=MAX_BATCH)


class ApplyRequest(RequestBody):
    """The changes of a suggestion to accept."""

    change_ids: list[str] = Field(description="These are accepted, and no others.")


class BatchResults(Schema):
    """A suggestion or an error for each item of a batch."""

    results: list[SuggestionView | NestedError]


class SuggestionPage(Page):
    """One page of past suggestions."""

    suggestions: list[SuggestionView]


@suggestions.post("", responses=documented(429, 500, shape=NestedError))
async def suggest_changes(
    asked: SuggestionRequest,
    desk: TheDesk,
    profile_id: ProfileId,
    calls: Limited,
    debugging: Debug,
    offsets: Offsets = "codepoints",
) -> SuggestionView:
    return await calls.run(lambda: _view(_suggest(desk, profile_id, asked), offsets, debugging))


@suggestions.post("/batch", responses=documented(429, shape=NestedError))
async def suggest_for_each(
    batch: BatchRequest,
    desk: TheDesk,
    profile_id: ProfileId,
    calls: Limited,
    debugging: Debug,
    offsets: Offsets = "codepoints",
) -> BatchResults:
    """One result for each item, in order. An item that fails has an error, and stops no other."""

    def suggest(asked: SuggestionRequest) -> SuggestionView | NestedError:
        try:
            return _view(_suggest(desk, profile_id, asked), offsets, debugging)
        except RejoinderError as error:
            return api_error(error, "/api/suggestions").nested()

    return BatchResults(results=await calls.run(lambda: list(map(suggest, batch.items))))


@suggestions.get("")
def list_suggestions(
    desk: TheDesk,
    profile_id: ProfileId,
    limit: PageSize = 50,
    offset: PageStart = 0,
    offsets: Offsets = "codepoints",
) -> SuggestionPage:
    """Newest first."""
    found = [_view(each, offsets) for each in desk.suggestions.newest(profile_id, limit, offset)]
    total = desk.suggestions.count(profile_id)
    return SuggestionPage(suggestions=found, total=total, limit=limit, offset=offset)


@suggestions.get("/{id}")
def read_suggestion(
    id: str, desk: TheDesk, debugging: Debug, offsets: Offsets = "codepoints"
) -> SuggestionView:
    return _view(desk.suggestions.get(id), offsets, debugging)


@suggestions.post("/{id}/apply", responses=documented(409, shape=NestedError))
def apply_changes(
    id: str, chosen: ApplyRequest, desk: TheDesk, offsets: Offsets = "codepoints"
) -> SuggestionView:
    """A suggestion that was made for a draft changes that draft too."""
    return _view(desk.suggestions.take(id, chosen.change_ids), offsets)


def _suggest(desk: Desk, profile_id: str, asked: SuggestionRequest) -> Suggestion:
    context = {name: text or "" for name, text in asked.context or SuggestionContext()}
    options = RewriteOptions.of(asked.type, **context)
    return desk.suggestions.suggest(profile_id, asked.content, options)


def _view(made: Suggestion, offsets: Offsets, debugging: Debugging | None = None) -> SuggestionView:
    extras = debugging.of_suggestion(made.id) if debugging else {}
    return counted_in(offsets, made.original, SuggestionView.of(made, **extras))


class RoundtableRequest(RequestBody):
    """A topic or a draft to examine, and how."""

    topic: Words | None = None
    response_id: Words | None = None
    focus: Focus = ""
    mode: ModeName = DEFAULT_MODE
    rounds: Rounds = DEFAULT_ROUNDS
    exit_on_consensus: bool | None = None

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.topic is None) == (self.response_id is None):
            raise ValueError("give either topic or responseId")
        return self


class ContinueRequest(RequestBody):
    """How many more rounds to hold, and on what question."""

    rounds: Rounds = 1
    focus: Focus | None = None


class RoundtableList(Schema):
    """The latest roundtables, newest first."""

    roundtables: list[RoundtableSummary]


@roundtables.post("", responses=documented(*MODEL_ROUTE))
async def hold_roundtable(
    new: RoundtableRequest, desk: TheDesk, profile_id: ProfileId, calls: Limited, debugging: Debug
) -> RoundtableView:
    """The request lasts until the rounds are over."""

    def hold() -> RoundtableView:
        terms = new.model_dump(exclude={"topic", "response_id"}, by_alias=False)
        table = desk.roundtables.start(
            profile_id, new.topic or "", draft_id=new.response_id, **terms
        )
        outcome = desk.roundtables.run(table.id)
        return RoundtableView.of(outcome, **debugging.of_roundtable(table.id))

    if new.response_id is not None:
        await run_in_threadpool(desk.drafts.get, new.response_id)
    return await calls.run(hold)


@roundtables.get("")
def list_roundtables(desk: TheDesk, profile_id: ProfileId, limit: PageSize = 50) -> RoundtableList:
    """Newest first."""
    found = desk.roundtables.newest(profile_id, limit)
    return RoundtableList(roundtables=[RoundtableSummary.of(each) for each in found])


@roundtables.get("/{id}")
def read_roundtable(id: str, desk: TheDesk, debugging: Debug) -> RoundtableView:
    return RoundtableView.of(desk.roundtables.outcome(id), **debugging.of_roundtable(id))


@roundtables.post("/{id}/continue", responses=documented(409, *MODEL_ROUTE))
async def continue_roundtable(
    id: str, desk: TheDesk, calls: Limited, debugging: Debug, more: ContinueRequest | None = None
) -> RoundtableView:
    def hold() -> RoundtableView:
        desk.roundtables.reopen(id, **dict(more or ContinueRequest()))
        return RoundtableView.of(desk.roundtables.run(id), **debugging.of_roundtable(id))

    await run_in_threadpool(desk.roundtables.get, id)
    return await calls.run(hold)
