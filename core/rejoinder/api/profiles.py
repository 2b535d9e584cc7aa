"""Profiles, with their notes and their figures."""

from typing import Annotated

from fastapi import APIRouter, Query

from rejoinder.api.dependencies import (
    PlatformName,
    ProfileId,
    RequestBody,
    Slow,
    Text,
    TheDesk,
    Words,
)
from rejoinder.api.errors import documented
from rejoinder.errors import DownloadFailed, IndexUnavailable
from rejoinder.notes.records import SearchResult
from rejoinder.schema import Schema
from rejoinder.telemetry.report import Scope, days_ago
from rejoinder.text.input import accept
from rejoinder.views import ProfileView, StatsView

router = APIRouter(tags=["Profiles"])


class ProfileList(Schema):
    """Every profile, with the default one first."""

    profiles: list[ProfileView]


class ProfileChanges(RequestBody):
    """The fields of a profile to change."""

    name: Words | None = None
    principles: Text | None = None
    voice: Text | None = None


class ProfileRequest(ProfileChanges):
    """A profile to add."""

    name: Words


class SearchRequest(RequestBody):
    """A post or a question to search the notes for."""

    text: Words


@router.get("/profiles")
def list_profiles(desk: TheDesk) -> ProfileList:
    return ProfileList(profiles=[ProfileView.of(each) for each in desk.profiles.all()])


@router.post("/profiles", status_code=201)
def add_profile(new: ProfileRequest, desk: TheDesk) -> ProfileView:
    with desk.database.transaction():
        return ProfileView.of(desk.profiles.update(desk.profiles.create(new.name).id, **dict(new)))


@router.get("/profiles/{id}", responses=documented(404))
def read_profile(id: str, desk: TheDesk) -> ProfileView:
    return ProfileView.of(desk.profiles.find(accept(id, "profile's id")))


@router.patch("/profiles/{id}", responses=documented(404))
def change_profile(id: str, changes: ProfileChanges, desk: TheDesk) -> ProfileView:
    found = desk.profiles.find(accept(id, "profile's id"))
    return ProfileView.of(desk.profiles.update(found.id, **dict(changes)))


@router.post("/notes/search", responses=documented(404))
async def search_notes(
    given: SearchRequest, desk: TheDesk, profile_id: ProfileId, slow: Slow
) -> SearchResult:
    """The best three notes, whether or not they answer."""
    try:
        return await slow.run(lambda: desk.notes.search(profile_id, given.text))
    except DownloadFailed as error:
        raise IndexUnavailable(*error.args) from None


@router.get("/stats", responses=documented(404))
def read_stats(
    desk: TheDesk,
    profile_id: ProfileId,
    days: Annotated[int | None, Query(ge=1, le=100_000, description="Default: all time.")] = None,
    platform: PlatformName | None = None,
    model: str | None = None,
    prompt: str | None = None,
) -> StatsView:
    since = days_ago(days) if days else None
    scope = Scope(profile=profile_id, since=since, platform=platform, model=model, prompt=prompt)
    return StatsView.within(desk.telemetry, scope)
