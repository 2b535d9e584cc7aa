"""From a post to its reply: adding posts, drafting, editing and posting.

The API calls a post an opportunity, and a draft a response.
"""

import asyncio
import logging
import re
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from rejoinder.api.dependencies import (
    Debug,
    Limited,
    Offsets,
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
    counted_in,
)
from rejoinder.api.errors import MODEL_ROUTE, ApiError, FlatError, api_error, documented
from rejoinder.desk import Desk
from rejoinder.errors import (
    BadConfiguration,
    ConstraintViolation,
    HeldBack,
    InvalidInput,
    InvalidStatus,
    NotSent,
    PlatformError,
    RejoinderError,
)
from rejoinder.llm.backend import OnText
from rejoinder.progress import Cancelled, Progress, unreported
from rejoinder.schema import Schema
from rejoinder.social.inbox import as_point
from rejoinder.social.outbox import Choices
from rejoinder.store.drafts import Draft, etag_of
from rejoinder.store.posts import Delivery, InboxList, Opportunity, OpportunityStatus
from rejoinder.views import (
    DismissedDraft,
    DraftReceipt,
    DraftSummary,
    DraftView,
    EditedDraft,
    OpportunityView,
    RankedOpportunity,
)

LISTS: dict[str | None, InboxList] = {"toYou": "to_you", "found": "found"}
IfMatch = Annotated[str | None, Header(description="The `etag` of the text as you read it.")]

logger = logging.getLogger(__name__)
opportunities = APIRouter(
    prefix="/opportunities", tags=["Opportunities"], responses=documented(404)
)
drafts = APIRouter(tags=["Replies"], responses=documented(404))


class OpportunityRequest(RequestBody):
    """A post to add, as its text or its link."""

    text: Words | None = None
    url: Words | None = Field(None, description="Of a post that a connected account can read.")
    platform: PlatformName | None = None
    point: Text = ""

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.text is None) == (self.url is None):
            raise ValueError("give either text or url")
        return self


class OpportunityPage(Page):
    """One page of the inbox."""

    opportunities: list[RankedOpportunity]


@opportunities.post("", status_code=201, responses=documented(409, 422, 502))
async def add_opportunity(
    new: OpportunityRequest, desk: TheDesk, profile_id: ProfileId, slow: Slow
) -> OpportunityView:
    def add() -> Opportunity:
        if new.url is not None:
            return desk.sources.add_link(profile_id, new.url, new.point)
        return desk.inbox.paste(profile_id, new.text or "", new.platform or "bluesky", new.point)

    return OpportunityView.of(await slow.run(add))


@opportunities.get("")
def list_opportunities(
    desk: TheDesk,
    profile_id: ProfileId,
    status: OpportunityStatus = "pending",
    list_name: Annotated[Literal["toYou", "found"] | None, Query(alias="list")] = None,
    search: Text = "",
    limit: PageSize = 50,
    offset: PageStart = 0,
) -> OpportunityPage:
    """Pending posts come best first, and the others newest first."""
    ranked, total, _ = desk.inbox.find(
        profile_id,
        status,
        inbox_list=LISTS.get(list_name),
        containing=search,
        offset=offset,
        limit=limit,
        most_closed=-1,
    )
    posts = [RankedOpportunity.ranked(each) for each in ranked]
    return OpportunityPage(opportunities=posts, total=total, limit=limit, offset=offset)


@opportunities.get("/{id}")
def read_opportunity(id: str, desk: TheDesk) -> OpportunityView:
    return OpportunityView.of(desk.inbox.get(id))


class DraftRequest(RequestBody):
    """What a new draft should say."""

    point: Text | None = Field(None, description="What you want to say. It is saved with the post.")


class ProgressEvent(Schema):
    """The stage that a streamed draft has reached."""

    message: str
    fraction: float | None


class TextEvent(Schema):
    """All of a streamed draft's text so far, not yet checked."""

    text: str


EventData = ProgressEvent | TextEvent | DraftView | FlatError
WriteDraft = Callable[[OnText, Progress], DraftView]


def _writer(
    id: str,
    desk: TheDesk,
    calls: Limited,
    debugging: Debug,
    wanted: DraftRequest | None = None,
    offsets: Offsets = "codepoints",
) -> WriteDraft:
    """Checks and counts the request here, as a stream that has begun can't change its status."""
    point = wanted.point if wanted else None
    desk.inbox.get(id)
    as_point(point or "")
    calls.count()

    def write(on_text: OnText, progress: Progress) -> DraftView:
        if point is not None:
            desk.inbox.set_point(id, point)
        draft = desk.drafting.draft(id, on_text=on_text, progress=progress)
        return counted_in(offsets, draft.text, DraftView.of(draft, **debugging.of_draft(draft)))

    return write


Writer = Annotated[WriteDraft, Depends(_writer)]


@drafts.post("/opportunities/{id}/suggest", responses=documented(422, *MODEL_ROUTE))
async def draft_reply(write: Writer, slow: Slow, response: Response) -> DraftView:
    draft = await slow.run(lambda: write(lambda so_far: None, unreported))
    _set_etag(response, draft.etag)
    return draft


@drafts.post(
    "/opportunities/{id}/suggest/stream",
    response_class=EventSourceResponse,
    responses=documented(429),
)
async def stream_reply(
    write: Writer, slow: Slow
) -> AsyncIterator[SkipJsonSchema[ServerSentEvent] | EventData]:
    """Server-sent events: `progress` and `text` (all of it so far, unchecked), then one `draft`
    or one `error`. Hanging up cancels it."""
    loop, gone = asyncio.get_running_loop(), threading.Event()
    events = asyncio.Queue[ServerSentEvent]()

    def emit(name: str, data: Schema | None) -> None:
        if gone.is_set():
            raise Cancelled
        if data:
            # A dict is sent in ASCII, and some clients would end a line at a raw U+2028.
            event = ServerSentEvent(event=name, data=data.to_json())
            loop.call_soon_threadsafe(events.put_nowait, event)

    def progress(message: str, fraction: float | None = None, /) -> None:
        emit("progress", ProgressEvent(message=message, fraction=fraction) if message else None)

    def work() -> None:
        with suppress(Cancelled):
            try:
                emit("draft", write(lambda text: emit("text", TextEvent(text=text)), progress))
            except Exception as error:
                if not isinstance(error, RejoinderError):
                    logger.exception("A streamed draft failed")
                emit("error", api_error(error, "").flat())

    working = asyncio.create_task(slow.run(work))
    try:
        while (event := await events.get()).event not in ("draft", "error"):
            yield event
        yield event
    finally:
        gone.set()
        working.cancel()


class DraftList(Schema):
    """A post's drafts, oldest first."""

    responses: list[DraftSummary]


class DraftText(RequestBody):
    """A draft's text, in the user's own words."""

    text: Text


@drafts.get("/opportunities/{id}/responses", response_model_exclude_none=True)
def list_responses(id: str, desk: TheDesk) -> DraftList:
    """Oldest first."""
    versions = desk.drafts.versions(desk.inbox.get(id).id)
    return DraftList(responses=[DraftSummary.of(each) for each in versions])


@drafts.post("/opportunities/{id}/responses", status_code=201)
def write_response(
    id: str, new: DraftText, desk: TheDesk, response: Response, offsets: Offsets = "codepoints"
) -> DraftView:
    """A version in your own words, with no model."""
    draft = desk.drafts.write(desk.inbox.get(id).id, new.text)
    _set_etag(response, draft.etag)
    return counted_in(offsets, draft.text, DraftView.of(draft))


@drafts.get("/responses/{id}")
def read_response(
    id: str, desk: TheDesk, debugging: Debug, response: Response, offsets: Offsets = "codepoints"
) -> DraftView:
    draft = desk.drafts.recheck(id)
    _set_etag(response, draft.etag)
    return counted_in(offsets, draft.text, DraftView.of(draft, **debugging.of_draft(draft)))


@drafts.patch("/responses/{id}", responses=documented(409))
def edit_response(
    id: str,
    new: DraftText,
    desk: TheDesk,
    response: Response,
    if_match: IfMatch = None,
    offsets: Offsets = "codepoints",
) -> EditedDraft:
    """The text is saved whatever rules it breaks."""
    with desk.database.transaction():
        if (draft := desk.drafts.get(id)).status == "sending":  # an edit would void its approval
            raise InvalidStatus("This draft is being sent.", "Undo that in the dashboard first.")
        _require_match(if_match, draft.text)
        draft = desk.drafts.edit(id, new.text)
    _set_etag(response, draft.etag)
    return counted_in(offsets, draft.text, EditedDraft.of(draft))


@drafts.delete("/responses/{id}", responses=documented(409))
def dismiss_response(id: str, desk: TheDesk, reason: str = "") -> DismissedDraft:
    return DismissedDraft.of(desk.drafts.dismiss(id, reason))


UNFINISHED = ("trying", "continuing", "stalled")


class PostingOptions(Choices):
    """The language and visibility to post a reply with."""

    model_config = ConfigDict(extra="forbid")  # a misspelt `visibility` must not post in public

    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$")] | None = None


@drafts.post("/responses/{id}/post", responses=documented(409, 422))
async def post_response(
    id: str, desk: TheDesk, slow: Slow, how: PostingOptions | None = None, if_match: IfMatch = None
) -> DraftReceipt:
    """This is your approval of this one reply. It goes at once, with no time to undo."""

    def send() -> Draft:
        delivery = _approved(desk, id, how or Choices(), if_match)
        try:
            return desk.outbox.deliver(delivery.id)
        except HeldBack:
            raise
        except (NotSent, PlatformError) as error:
            details = {"status": desk.drafts.get(id).status}
            raise ApiError(
                500, "PlatformPostingFailed", str(error), details, retryable=error.retryable
            ) from None

    return DraftReceipt.of(await slow.run(send))


def _approved(desk: Desk, draft_id: str, choices: Choices, if_match: str | None) -> Delivery:
    draft = desk.drafts.get(draft_id)
    _require_match(if_match, draft.text)
    earlier = desk.outbox.latest(draft.opportunity_id)
    if earlier and earlier.draft_id == draft.id and earlier.error and earlier.status in UNFINISHED:
        if any(wanted not in (None, getattr(earlier.outgoing, name)) for name, wanted in choices):
            raise InvalidStatus(
                "This reply is already approved, with another language or visibility.",
                "Post it with neither, to learn what became of it.",
            )
        return desk.outbox.unfinished(draft) or earlier  # the server is asked first
    try:
        approval = desk.outbox.prepare(draft.id, choices)
        _require_match(if_match, approval.reply)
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


def _set_etag(response: Response, etag: str) -> None:
    response.headers["ETag"] = f'"{etag}"'


def _require_match(if_match: str | None, text: str) -> None:
    if if_match is not None and not {"*", etag_of(text)} & set(re.findall(r"\*|\w+", if_match)):
        raise InvalidStatus("The text has changed since it was read.", "Read it again.")
