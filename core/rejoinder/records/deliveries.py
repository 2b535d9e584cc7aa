from datetime import datetime
from typing import Literal

from pydantic import Field

from rejoinder.records.posts import Visibility
from rejoinder.shapes import Record, Shape, now

# waiting: approved, and can be undone. trying: a request may have reached the server.
DeliveryStatus = Literal["waiting", "trying", "sent", "failed", "undone", "deleted"]
UNDER_WAY = ["waiting", "trying"]


class Outgoing(Shape):
    text: str  # the reply, with any mention before it and disclosure after it
    language: str
    visibility: Visibility
    warning: str = ""
    local_only: bool = False


class Delivery(Record):
    """One approval of one reply, and what came of it."""

    draft_id: str
    opportunity_id: str
    profile_id: str
    account_id: str
    reply: str  # the draft's text, as approved
    outgoing: Outgoing
    # The record key or idempotency key. All tries at one post share it until a reply is deleted,
    # so that one that arrives late can't stand beside the next.
    key: str
    author_uri: str
    follow_up: bool
    status: DeliveryStatus = "waiting"
    approved_at: datetime = Field(default_factory=now)
    due_at: datetime
    requests: int = 0
    unanswered_at: datetime | None = None  # when the last request that got no clear answer left
    error: str = ""
    held_back: bool = False  # it failed on a change that a person should see
    in_doubt: bool = False  # it was given up, though the reply may be on the platform
    ask_at: datetime | None = None  # when to ask the server again what happened
    post_id: str = ""
    seen: bool = False  # the user knows how it ended
