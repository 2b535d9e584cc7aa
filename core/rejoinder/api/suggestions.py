"""Rewrites of any text, their history, and taking some of their changes."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from rejoinder.api.calls import (
    AnyCase,
    Debug,
    Limited,
    Offsets,
    Page,
    PageSize,
    PageStart,
    ProfileId,
    RequestBody,
    TheDesk,
    Words,
    counted_in,
    page_of,
)
from rejoinder.api.errors import EVERY_ROUTE, NestedError, documented, refusal_for
from rejoinder.debugging import Debuggable
from rejoinder.drafting.suggestions import MAX_BATCH, MAX_OPTION
from rejoinder.errors import RejoinderError
from rejoinder.schema import Schema
from rejoinder.store.drafts import (
    RewriteOptions,
    SuggestedChange,
    Suggestion,
    SuggestionMetadata,
    SuggestionType,
)

Line = Annotated[str, Field(max_length=MAX_OPTION)]

router = APIRouter(
    prefix="/suggestions",
    tags=["Suggestions"],
    responses=documented(*EVERY_ROUTE, 404, shape=NestedError),
)


class Context(Schema):
    tone: Line | None = None
    audience: Line | None = None
    instruction: Line | None = None


class Asked(RequestBody):
    content: Annotated[Words, Field(pattern=r"\S")]
    type: Annotated[SuggestionType, AnyCase]
    context: Context | None = None

    @property
    def wish(self) -> RewriteOptions:
        return RewriteOptions.of(
            self.type, **{name: text or "" for name, text in self.context or Context()}
        )


class Batch(RequestBody):
    items: list[Asked] = Field(min_length=1, max_length=MAX_BATCH)


class Chosen(RequestBody):
    change_ids: list[str] = Field(description="These are accepted, and no others.")


class Suggested(Debuggable):
    id: str
    draft_id: str | None
    original: str
    suggested: str
    changes: list[SuggestedChange]
    accepted: list[str]
    result: str = Field(description="The original, with the accepted changes.")
    metadata: SuggestionMetadata


class BatchResults(Schema):
    results: list[Suggested | NestedError]


class History(Page):
    suggestions: list[Suggested]


@router.post("", response_model=Suggested, responses=documented(429, 500, shape=NestedError))
async def suggest_changes(
    asked: Asked,
    desk: TheDesk,
    profile_id: ProfileId,
    calls: Limited,
    debugging: Debug,
    offsets: Offsets = "codepoints",
) -> Any:
    return await calls.run(lambda: _answer(asked, desk, profile_id, debugging, offsets))


@router.post("/batch", response_model=BatchResults, responses=documented(429, shape=NestedError))
async def suggest_for_each(
    batch: Batch,
    desk: TheDesk,
    profile_id: ProfileId,
    calls: Limited,
    debugging: Debug,
    offsets: Offsets = "codepoints",
) -> Any:
    """One result for each item, in order. An item that fails has an error, and stops no other."""

    def suggest(asked: Asked) -> dict[str, Any]:
        try:
            return _answer(asked, desk, profile_id, debugging, offsets)
        except RejoinderError as error:
            return refusal_for(error, "/api/suggestions").nested()

    return {"results": await calls.run(lambda: list(map(suggest, batch.items)))}


@router.get("", response_model=History)
def list_suggestions(
    desk: TheDesk,
    profile_id: ProfileId,
    limit: PageSize = 50,
    offset: PageStart = 0,
    offsets: Offsets = "codepoints",
) -> Any:
    """Newest first."""
    found = [_shown(each, offsets) for each in desk.suggestions.newest(profile_id, limit, offset)]
    return {"suggestions": found} | page_of(desk.suggestions.count(profile_id), limit, offset)


@router.get("/{id}", response_model=Suggested)
def read_suggestion(
    id: str, desk: TheDesk, debugging: Debug, offsets: Offsets = "codepoints"
) -> Any:
    return _shown(desk.suggestions.get(id), offsets) | debugging.of_suggestion(id)


@router.post("/{id}/apply", response_model=Suggested, responses=documented(409, shape=NestedError))
def apply_changes(id: str, chosen: Chosen, desk: TheDesk, offsets: Offsets = "codepoints") -> Any:
    """A suggestion that was made for a draft changes that draft too."""
    return _shown(desk.suggestions.take(id, chosen.change_ids), offsets)


def _answer(
    asked: Asked, desk: TheDesk, profile_id: str, debugging: Debug, offsets: str
) -> dict[str, Any]:
    made = desk.suggestions.suggest(profile_id, asked.content, asked.wish)
    return _shown(made, offsets) | debugging.of_suggestion(made.id)


def _shown(suggestion: Suggestion, offsets: str) -> dict[str, Any]:
    shown = suggestion.to_response()
    counted_in(offsets, suggestion.original, shown["changes"])
    return shown
