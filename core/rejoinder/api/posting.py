"""Posting a reply. The request stands for the user's approval of it."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import ConfigDict, Field

from rejoinder.api.calls import Slow, TheDesk
from rejoinder.api.errors import documented
from rejoinder.api.refusals import Refusal
from rejoinder.api.responses import Identified, IfMatch, fields_of, require_match
from rejoinder.desk import Desk
from rejoinder.errors import (
    BadConfiguration,
    ConstraintViolation,
    HeldBack,
    InvalidInput,
    InvalidStatus,
    NotSent,
    PlatformError,
)
from rejoinder.social.outbox import Choices
from rejoinder.store.drafts import Draft
from rejoinder.store.posts import Delivery

router = APIRouter(tags=["Replies"])


class HowToPost(Choices):
    model_config = ConfigDict(extra="forbid")  # a misspelt `visibility` must not post in public

    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$")] | None = None


class Posted(Identified):
    posted_at: datetime
    platform_post_id: str
    platform_post_url: str


@router.post("/responses/{id}/post", response_model=Posted, responses=documented(404, 409, 422))
async def post_response(
    id: str, desk: TheDesk, slow: Slow, how: HowToPost | None = None, if_match: IfMatch = None
) -> Any:
    """This is your approval of this one reply. It goes at once, with no time to undo."""

    def send() -> Draft:
        delivery = _approved(desk, id, how or Choices(), if_match)
        try:
            return desk.outbox.deliver(delivery.id)
        except HeldBack:
            raise
        except (NotSent, PlatformError) as error:
            status = desk.drafts.get(id).status
            passing = status == "sending" or any(
                w in str(error) for w in ("again later", "Try again")
            )
            raise Refusal(
                500, "PlatformPostingFailed", str(error), {"status": status}, retryable=passing
            ) from None

    return fields_of(await slow.run(send))


def _approved(desk: Desk, draft_id: str, choices: Choices, if_match: str | None) -> Delivery:
    draft = desk.drafts.get(draft_id)
    require_match(if_match, draft.text)
    earlier = desk.outbox.latest(draft.opportunity_id)
    if earlier and (earlier.draft_id, earlier.status) == (draft.id, "trying") and earlier.error:
        if any(wanted not in (None, getattr(earlier.outgoing, name)) for name, wanted in choices):
            raise InvalidStatus(
                "This reply is already approved, with another language or visibility.",
                "Post it with neither, to learn what became of it.",
            )
        return earlier  # its outcome is unknown, so the server is asked first
    try:
        approval = desk.outbox.prepare(draft.id, choices)
        require_match(if_match, approval.reply)
        return desk.outbox.approve(approval, choices, at_once=True)
    except BadConfiguration:
        raise
    except (ConstraintViolation, NotSent, InvalidInput) as error:
        unfit, platform = (
            ConstraintViolation(*error.args),
            desk.drafts.platform(draft.opportunity_id),
        )
        unfit.length, unfit.limit = platform.count(draft.text), platform.limit
        raise unfit from None
