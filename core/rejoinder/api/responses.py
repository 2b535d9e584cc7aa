"""A post's drafts, which the API calls responses: reading, editing and dismissing."""

import re
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Header, Response

from rejoinder.api.calls import Debug, Offsets, RequestBody, Text, TheDesk, counted_in
from rejoinder.api.errors import documented
from rejoinder.debugging import Debuggable
from rejoinder.errors import InvalidStatus
from rejoinder.schema import Schema
from rejoinder.store.drafts import Draft, DraftMetadata, DraftStatus, Violation, etag_of

IfMatch = Annotated[str | None, Header(description="The `etag` of the text as you read it.")]

router = APIRouter(tags=["Replies"], responses=documented(404))


class Identified(Schema):
    response_id: str
    status: DraftStatus


class _WithText(Identified):
    text: str
    etag: str


class _Read(_WithText):
    posted_at: datetime | None = None
    platform_post_id: str | None = None
    platform_post_url: str | None = None
    dismissed_at: datetime | None = None


class Drafted(_Read, Debuggable):
    opportunity_id: str
    version: int
    generated_at: datetime
    metadata: DraftMetadata


class Listed(_Read):
    version: int
    generated_at: datetime


class Versions(Schema):
    responses: list[Listed]


class NewText(RequestBody):
    text: Text


class Edited(_WithText):
    updated_at: datetime
    violations: list[Violation]


class Dismissed(Identified):
    dismissed_at: datetime


@router.get(
    "/opportunities/{id}/responses", response_model=Versions, response_model_exclude_none=True
)
def list_responses(id: str, desk: TheDesk) -> Any:
    """Oldest first."""
    return {"responses": list(map(fields_of, desk.drafts.versions(desk.inbox.get(id).id)))}


@router.post("/opportunities/{id}/responses", status_code=201, response_model=Drafted)
def write_response(
    id: str, new: NewText, desk: TheDesk, response: Response, offsets: Offsets = "codepoints"
) -> Any:
    """A version in your own words, with no model."""
    draft = desk.drafts.write(desk.inbox.get(id).id, new.text)
    response.headers.update(etag_header(draft))
    return drafted(draft, offsets)


@router.get("/responses/{id}", response_model=Drafted)
def read_response(
    id: str, desk: TheDesk, debugging: Debug, response: Response, offsets: Offsets = "codepoints"
) -> Any:
    draft = desk.drafts.recheck(id)
    response.headers.update(etag_header(draft))
    return drafted(draft, offsets) | debugging.of_draft(draft)


@router.patch("/responses/{id}", response_model=Edited, responses=documented(409))
def edit_response(
    id: str,
    new: NewText,
    desk: TheDesk,
    response: Response,
    if_match: IfMatch = None,
    offsets: Offsets = "codepoints",
) -> Any:
    """The text is saved whatever rules it breaks."""
    with desk.database.transaction():
        if (draft := desk.drafts.get(id)).status == "sending":  # an edit would void its approval
            raise InvalidStatus("This draft is being sent.", "Undo that in the dashboard first.")
        require_match(if_match, draft.text)
        draft = desk.drafts.edit(id, new.text)
    response.headers.update(etag_header(draft))
    return fields_of(draft) | {"violations": drafted(draft, offsets)["metadata"]["violations"]}


@router.delete("/responses/{id}", response_model=Dismissed, responses=documented(409))
def dismiss_response(id: str, desk: TheDesk, reason: str = "") -> Any:
    return fields_of(desk.drafts.dismiss(id, reason))


def drafted(draft: Draft, offsets: str) -> dict[str, Any]:
    shown: dict[str, Any] = draft.to_response() | draft.to_receipt() | {"etag": draft.etag}
    shown |= draft.model_dump(mode="json", include={"dismissed_at"})
    for spans in ("violations", "ignored", "support"):
        counted_in(offsets, draft.text, shown["metadata"][spans])
    return shown


def etag_header(draft: Draft) -> dict[str, str]:
    return {"ETag": f'"{draft.etag}"'}


def fields_of(draft: Draft) -> dict[str, Any]:
    return dict(draft) | {"response_id": draft.id, "etag": draft.etag}


def require_match(if_match: str | None, text: str) -> None:
    if if_match is not None and not {"*", etag_of(text)} & set(re.findall(r"\*|\w+", if_match)):
        raise InvalidStatus("The text has changed since it was read.", "Read it again.")
