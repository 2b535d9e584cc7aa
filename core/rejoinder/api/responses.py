"""A post's drafts, which the API calls responses: reading, editing, posting and dismissing."""

import re
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Header, Response

from rejoinder.api.calls import Debug, Offsets, Slow, TheDesk
from rejoinder.api.errors import documented
from rejoinder.api.refusals import Refusal
from rejoinder.api.shapes import Text, counted_in
from rejoinder.debugging import Debuggable
from rejoinder.desk import Desk
from rejoinder.errors import (
    ConstraintViolation,
    InvalidInput,
    InvalidStatus,
    NotSent,
    PlatformError,
)
from rejoinder.records.deliveries import Delivery
from rejoinder.records.drafts import Draft, DraftMetadata, DraftStatus, Violation, etag_of
from rejoinder.sending import Choices
from rejoinder.shapes import Shape

IfMatch = Annotated[str | None, Header(description="The `etag` of the text as you read it.")]

router = APIRouter(tags=["Replies"], responses=documented(404))


class _Identified(Shape):
    response_id: str
    status: DraftStatus


class _WithText(_Identified):
    text: str
    etag: str


class Drafted(_WithText, Debuggable):
    opportunity_id: str
    version: int
    generated_at: datetime
    metadata: DraftMetadata


class Listed(_WithText):
    version: int
    generated_at: datetime
    posted_at: datetime | None = None
    dismissed_at: datetime | None = None


class Versions(Shape):
    responses: list[Listed]


class NewText(Shape):
    text: Text


class Edited(_WithText):
    updated_at: datetime
    violations: list[Violation]


class Posted(_Identified):
    posted_at: datetime
    platform_post_id: str
    platform_post_url: str


class Dismissed(_Identified):
    dismissed_at: datetime


@router.get(
    "/opportunities/{id}/responses", response_model=Versions, response_model_exclude_none=True
)
def list_responses(id: str, desk: TheDesk) -> Any:
    """Oldest first."""
    return {"responses": list(map(_fields, desk.drafts.versions(desk.inbox.get(id).id)))}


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
        _require(if_match, desk.drafts.get(id).text)
        draft = desk.drafts.edit(id, new.text)
    response.headers.update(etag_header(draft))
    return _fields(draft) | {"violations": drafted(draft, offsets)["metadata"]["violations"]}


@router.post("/responses/{id}/post", response_model=Posted, responses=documented(409, 422, 500))
async def post_response(
    id: str, desk: TheDesk, slow: Slow, choices: Choices | None = None, if_match: IfMatch = None
) -> Any:
    """This is your approval of this one reply. It goes at once, with no time to undo."""

    def send() -> Draft:
        delivery = _approved(desk, id, choices or Choices(), if_match)
        try:
            return desk.outbox.deliver(delivery.id)
        except (NotSent, PlatformError) as error:
            details = {"status": desk.drafts.get(id).status}
            raise Refusal(
                500, "PlatformPostingFailed", str(error), details, retryable=True
            ) from None

    return _fields(await slow.run(send))


@router.delete("/responses/{id}", response_model=Dismissed, responses=documented(409))
def dismiss_response(id: str, desk: TheDesk, reason: str = "") -> Any:
    return _fields(desk.drafts.dismiss(id, reason))


def drafted(draft: Draft, offsets: str) -> dict[str, Any]:
    shown = draft.to_response() | {"etag": draft.etag}
    for spans in ("violations", "ignored", "support"):
        counted_in(offsets, draft.text, shown["metadata"][spans])
    return shown


def etag_header(draft: Draft) -> dict[str, str]:
    return {"ETag": f'"{draft.etag}"'}


def _fields(draft: Draft) -> dict[str, Any]:
    return dict(draft) | {"response_id": draft.id, "etag": draft.etag}


def _require(if_match: str | None, text: str) -> None:
    if if_match is not None and not {"*", etag_of(text)} & set(re.findall(r"\*|\w+", if_match)):
        raise InvalidStatus("The text has changed since it was read.", "Read it again.")


def _approved(desk: Desk, draft_id: str, choices: Choices, if_match: str | None) -> Delivery:
    draft = desk.drafts.get(draft_id)
    _require(if_match, draft.text)
    earlier = desk.outbox.latest(draft.opportunity_id)
    if earlier and (earlier.draft_id, earlier.status) == (draft.id, "trying") and earlier.error:
        return earlier  # its outcome is unknown, so the server is asked first
    try:
        approval = desk.outbox.prepare(draft.id, choices)
        _require(if_match, approval.reply)
        return desk.outbox.approve(approval, at_once=True)
    except (ConstraintViolation, NotSent, InvalidInput) as error:
        held_back, platform = (
            ConstraintViolation(*error.args),
            desk.drafts.platform(draft.opportunity_id),
        )
        held_back.length, held_back.limit = platform.count(draft.text), platform.limit
        raise held_back from None
