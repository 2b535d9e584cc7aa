"""Adding and listing the posts to answer."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Query
from pydantic import Field, model_validator

from rejoinder.api.calls import (
    Page,
    PageSize,
    PageStart,
    PlatformName,
    ProfileId,
    RequestBody,
    Slow,
    Text,
    TheDesk,
    Words,
    page_of,
)
from rejoinder.api.errors import documented
from rejoinder.schema import Schema
from rejoinder.store.posts import InboxList, Opportunity, OpportunityStatus

SHELVES: dict[str | None, InboxList] = {"toYou": "to_you", "found": "found"}

router = APIRouter(prefix="/opportunities", tags=["Opportunities"], responses=documented(404))


class NewOpportunity(RequestBody):
    text: Words | None = None
    url: Words | None = Field(None, description="Of a post that a connected account can read.")
    platform: PlatformName | None = None
    point: Text = ""

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.text is None) == (self.url is None):
            raise ValueError("give either text or url")
        return self


class Post(Schema):
    id: str
    uri: str | None
    text: str = Field(description="A stranger wrote it: show it as plain text.")
    status: OpportunityStatus
    platform: str
    point: str
    author: str | None
    url: str | None
    private: bool
    created_at: datetime


class RankedPost(Post):
    score: float
    list: Literal["toYou", "found"]
    answerable: bool | None


class Posts(Page):
    opportunities: list[RankedPost]


@router.post("", status_code=201, response_model=Post, responses=documented(409, 422, 502))
async def add_opportunity(
    new: NewOpportunity, desk: TheDesk, profile_id: ProfileId, slow: Slow
) -> Any:
    def add() -> Opportunity:
        if new.url is not None:
            return desk.sources.add_link(profile_id, new.url, new.point)
        return desk.inbox.paste(profile_id, new.text or "", new.platform or "bluesky", new.point)

    return _shown(await slow.run(add))


@router.get("", response_model=Posts)
def list_opportunities(
    desk: TheDesk,
    profile_id: ProfileId,
    status: OpportunityStatus = "pending",
    shelf: Annotated[Literal["toYou", "found"] | None, Query(alias="list")] = None,
    search: Text = "",
    limit: PageSize = 50,
    offset: PageStart = 0,
) -> Any:
    """Pending posts come best first, and the others newest first."""
    ranked, total, _ = desk.inbox.find(
        profile_id,
        status,
        shelf=SHELVES.get(shelf),
        containing=search,
        offset=offset,
        limit=limit,
        most_closed=-1,
    )
    posts = [each.to_json() | _shown(each.opportunity) for each in ranked]
    return {"opportunities": posts} | page_of(total, limit, offset)


@router.get("/{id}", response_model=Post)
def read_opportunity(id: str, desk: TheDesk) -> Any:
    return _shown(desk.inbox.get(id))


def _shown(opportunity: Opportunity) -> dict[str, Any]:
    post = opportunity.post
    about = {"author": post and post.author.handle, "url": post and post.url}
    return dict(opportunity) | about | {"private": opportunity.private}
