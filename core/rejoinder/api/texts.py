"""Checking, comparing and searching: the routes that need no model that writes."""

from typing import Any

from fastapi import APIRouter

from rejoinder.api.calls import (
    Offsets,
    PlatformName,
    ProfileId,
    RequestBody,
    Slow,
    Text,
    TheDesk,
    Words,
    counted_in,
)
from rejoinder.api.errors import documented
from rejoinder.errors import DownloadFailed, IndexUnavailable
from rejoinder.notes.records import SearchResult
from rejoinder.rules.engine import Check, check
from rejoinder.text.diff import Diff, diff

router = APIRouter(tags=["Texts"])


class ToCheck(RequestBody):
    text: Text
    platform: PlatformName = "bluesky"


class ToCompare(RequestBody):
    original: Text
    suggested: Text


class ToFind(RequestBody):
    text: Words


@router.post("/check", response_model=Check, responses=documented(404))
def check_text(
    given: ToCheck, desk: TheDesk, profile_id: ProfileId, offsets: Offsets = "codepoints"
) -> Any:
    checked = check(given.text, given.platform, desk.rules.get(profile_id)).to_json()
    counted_in(offsets, given.text, checked["violations"])
    return checked


@router.post("/diff", response_model=Diff)
def compare_texts(given: ToCompare, offsets: Offsets = "codepoints") -> Any:
    compared = diff(given.original, given.suggested).to_json()
    counted_in(offsets, given.original, compared["changes"])
    return compared


@router.post("/notes/search", responses=documented(404))
async def search_notes(
    given: ToFind, desk: TheDesk, profile_id: ProfileId, slow: Slow
) -> SearchResult:
    """The best three notes, whether or not they answer."""
    try:
        return await slow.run(lambda: desk.notes.search(profile_id, given.text))
    except DownloadFailed as error:
        raise IndexUnavailable(*error.args) from None
