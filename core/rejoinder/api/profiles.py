"""Profiles, and their figures."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from rejoinder.api.calls import PlatformName, ProfileId, RequestBody, Text, TheDesk, Words
from rejoinder.api.errors import documented
from rejoinder.schema import Schema
from rejoinder.telemetry.report import Headline, Scope, days_ago
from rejoinder.text.input import accept

router = APIRouter(tags=["Profiles"])


class ProfileShown(Schema):
    id: str
    name: str
    principles: str
    voice: str


class Profiles(Schema):
    profiles: list[ProfileShown]


class ProfileChanges(RequestBody):
    name: Words | None = None
    principles: Text | None = None
    voice: Text | None = None


class NewProfile(ProfileChanges):
    name: Words


@router.get("/profiles", response_model=Profiles)
def list_profiles(desk: TheDesk) -> Any:
    return {"profiles": list(map(dict, desk.profiles.all()))}


@router.post("/profiles", status_code=201, response_model=ProfileShown)
def add_profile(new: NewProfile, desk: TheDesk) -> Any:
    with desk.database.transaction():
        return dict(desk.profiles.update(desk.profiles.create(new.name).id, **dict(new)))


@router.get("/profiles/{id}", response_model=ProfileShown, responses=documented(404))
def read_profile(id: str, desk: TheDesk) -> Any:
    return dict(desk.profiles.find(accept(id, "profile's id")))


@router.patch("/profiles/{id}", response_model=ProfileShown, responses=documented(404))
def change_profile(id: str, changes: ProfileChanges, desk: TheDesk) -> Any:
    found = desk.profiles.find(accept(id, "profile's id"))
    return dict(desk.profiles.update(found.id, **dict(changes)))


@router.get("/stats", responses=documented(404))
def read_stats(
    desk: TheDesk,
    profile_id: ProfileId,
    days: Annotated[int | None, Query(ge=1, le=100_000, description="Default: all time.")] = None,
    platform: PlatformName | None = None,
    model: str | None = None,
    prompt: str | None = None,
) -> Headline:
    since = days_ago(days) if days else None
    scope = Scope(profile=profile_id, since=since, platform=platform, model=model, prompt=prompt)
    return desk.telemetry.report(scope).headline()
