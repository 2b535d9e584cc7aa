from datetime import datetime
from typing import Literal

from pydantic import Field

from rejoinder.records.posts import Post, Turn, Visibility
from rejoinder.records.rules import Care
from rejoinder.shapes import Record, Shape, now
from rejoinder.text.limits import MAX_CHARACTERS
from rejoinder.text.terms import content_words

Intent = Literal["question", "problem", "opinion", "disagreement", "thanks", "banter", "broadcast"]
OpportunityStatus = Literal["pending", "responded", "dismissed", "expired"]
ArgumentPart = Literal["claim", "grounds", "warrant", "backing", "rebuttal"]
Origin = Literal["pasted", "link", "file", "search", "thread", "reply", "mention"]
Shelf = Literal["to_you", "found"]
Outcome = Literal["sent", "copied", "elsewhere", "liked"]
ADDRESSED = ("reply", "mention")
ASKING = ("question", "problem")
SMALL_TALK = ("thanks", "banter")
NO_QUESTION = "none"
STANDS_ALONE_WORDS = 10
TURN_CHARACTERS = 300


class Analysis(Shape):
    intent: Intent
    main_topic: str
    keywords: list[str]
    domain: str
    question: str


class Argument(Shape):
    """A post's reasoning, in Toulmin's terms. A part that the post lacks is empty."""

    claim: str
    grounds: str
    warrant: str
    backing: str
    rebuttal: str


class Fit(Shape):
    """How well the notes answer a post."""

    score: float
    answerable: bool
    note: str  # the best one's path
    notes_state: str
    care: dict[Care, float] | None = None  # scored in the same pass


class Opportunity(Record):
    profile_id: str
    platform: str
    text: str
    status: OpportunityStatus = "pending"
    point: str = ""
    analysis: Analysis | None = None
    analysis_model: str | None = None
    analysis_prompt: str = ""  # the user's version, if it wasn't a built-in one
    argument: Argument | None = None
    care_waived: bool = False  # the user says that the care flag is wrong
    unanswered: bool = False  # it asks something, and no note answered
    searched_in: str = ""  # the state of the notes when that was last so
    ruled_out: list[str] = Field(default_factory=list)  # passages that were read, and don't answer
    example: bool = False
    created_at: datetime = Field(default_factory=now)
    origin: Origin = "pasted"
    search: str = ""  # the saved search that found it
    uri: str | None = None
    account_id: str | None = None  # that can answer it
    max_characters: int | None = None  # on that account's server
    post: Post | None = None
    thread: list[Turn] = Field(default_factory=list)  # what came before it, oldest first
    fit: Fit | None = None
    kept: bool = False  # the user restored it, so it doesn't expire and isn't muted
    own_replies: list[str] = Field(
        default_factory=list
    )  # from other apps, that the user was told of
    outcome: Outcome | None = None  # how it was responded to
    remote_allowed: bool = False  # though it is private, the user lets a remote model read it
    disclose: bool | None = None  # None follows the profile
    visibility: Visibility | None = None  # chosen for its reply, whichever version

    @property
    def shelf(self) -> Shelf:
        return "to_you" if self.origin in ADDRESSED else "found"

    @property
    def restorable(self) -> bool:
        return self.status in ("dismissed", "expired") or self.outcome in ("liked", "elsewhere")

    @property
    def posted_at(self) -> datetime:
        return min(self.post.posted_at, self.created_at) if self.post else self.created_at

    @property
    def private(self) -> bool:
        return bool(self.post and self.post.private) or any(turn.private for turn in self.thread)

    @property
    def may_leave(self) -> bool:
        """Whether a remote model, or an MCP client, may read it and its replies."""
        return self.remote_allowed or not self.private

    @property
    def follow_up(self) -> bool:
        """Whether it answers something that the user said."""
        return bool(self.thread) and self.thread[-1].own

    @property
    def attachments(self) -> list[tuple[str, str]]:
        return self.post.attachments if self.post else []

    @property
    def whole_text(self) -> str:
        return "\n".join((self.text, *(text for _, text in self.attachments)))

    @property
    def searchable(self) -> str:
        """A few words in a thread mean little without the turns before them."""
        return self.with_thread if len(content_words(self.text)) < STANDS_ALONE_WORDS else self.text

    @property
    def with_thread(self) -> str:
        earlier = [turn.text[:TURN_CHARACTERS] for turn in self.thread[-2:]]
        return "\n".join((self.whole_text, *earlier))[:MAX_CHARACTERS]
