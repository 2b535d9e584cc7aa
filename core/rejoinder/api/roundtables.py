"""Holding and reading roundtables. A request lasts until its rounds are over."""

from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter
from pydantic import Field, model_validator
from starlette.concurrency import run_in_threadpool

from rejoinder.api.calls import Debug, Limited, PageSize, ProfileId, RequestBody, TheDesk, Words
from rejoinder.api.errors import MODEL_ROUTE, documented
from rejoinder.debugging import DebuggableOutcome
from rejoinder.roundtable.roundtables import DEFAULT_ROUNDS, MAX_FOCUS, MAX_ROUNDS
from rejoinder.roundtable.seats import DEFAULT_MODE, ModeName
from rejoinder.schema import Schema

Rounds = Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
Focus = Annotated[str, Field(max_length=MAX_FOCUS)]

router = APIRouter(prefix="/roundtables", tags=["Roundtables"], responses=documented(404))


class NewRoundtable(RequestBody):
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


class MoreRounds(RequestBody):
    rounds: Rounds = 1
    focus: Focus | None = None


class ListedRoundtable(Schema):
    id: str
    topic: str
    draft_id: str | None
    created_at: datetime


class Roundtables(Schema):
    roundtables: list[ListedRoundtable]


@router.post("", response_model=DebuggableOutcome, responses=documented(*MODEL_ROUTE))
async def hold_roundtable(
    new: NewRoundtable, desk: TheDesk, profile_id: ProfileId, calls: Limited, debugging: Debug
) -> Any:
    def hold() -> dict[str, Any]:
        terms = new.model_dump(exclude={"topic", "response_id"}, by_alias=False)
        table = desk.roundtables.start(
            profile_id, new.topic or "", draft_id=new.response_id, **terms
        )
        return dict(desk.roundtables.run(table.id)) | debugging.of_roundtable(table.id)

    if new.response_id is not None:
        await run_in_threadpool(desk.drafts.get, new.response_id)
    return await calls.run(hold)


@router.get("", response_model=Roundtables)
def list_roundtables(desk: TheDesk, profile_id: ProfileId, limit: PageSize = 50) -> Any:
    """Newest first."""
    return {"roundtables": list(map(dict, desk.roundtables.newest(profile_id, limit)))}


@router.get("/{id}", response_model=DebuggableOutcome)
def read_roundtable(id: str, desk: TheDesk, debugging: Debug) -> Any:
    return dict(desk.roundtables.outcome(id)) | debugging.of_roundtable(id)


@router.post(
    "/{id}/continue", response_model=DebuggableOutcome, responses=documented(409, *MODEL_ROUTE)
)
async def continue_roundtable(
    id: str, desk: TheDesk, calls: Limited, debugging: Debug, more: MoreRounds | None = None
) -> Any:
    def hold() -> dict[str, Any]:
        desk.roundtables.reopen(id, **dict(more or MoreRounds()))
        return dict(desk.roundtables.run(id)) | debugging.of_roundtable(id)

    await run_in_threadpool(desk.roundtables.get, id)
    return await calls.run(hold)
