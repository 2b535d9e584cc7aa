"""The records of posts, the accounts that they came through, and replies on their way."""

from datetime import datetime
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from rejoinder.schema import Record, Schema, now
from rejoinder.store.profiles import Care
from rejoinder.text.input import MAX_CHARACTERS
from rejoinder.text.words import content_words

Visibility = Literal["public", "unlisted", "private", "direct"]
VISIBILITIES: tuple[Visibility, ...] = get_args(Visibility)  # the widest first
PRIVATE = ("private", "direct")

# A post can't be turned away as typed text can, so it is cut and mended instead.
Foreign = Annotated[
    str, AfterValidator(lambda text: text[:MAX_CHARACTERS].encode(errors="replace").decode())
]
WebLink = Annotated[
    Foreign, AfterValidator(lambda url: url if url.startswith(("https://", "http://")) else "")
]


class Author(Schema):
    """Who wrote a post."""

    uri: str  # the same from any server, and after a change of handle
    handle: Foreign
    name: Foreign = ""
    bio: Foreign = ""


class Post(Schema):
    """A post as its platform has it. All of its text is a stranger's."""

    uri: str
    id: str  # what the account's server knows it by
    url: WebLink = ""
    author: Author
    text: Foreign
    posted_at: datetime
    parent_id: str = ""
    alt_texts: list[Foreign] = Field(default_factory=list)
    pictures: list[WebLink] = Field(default_factory=list)  # their addresses on the platform
    quoted: Foreign = ""
    link_title: Foreign = ""
    warning: Foreign = ""  # Mastodon's content warning
    language: str = ""
    visibility: Visibility = "public"
    local_only: bool = False  # it doesn't leave its server
    home: str = ""  # the domain of the Mastodon account that read it
    reach: int = 0  # likes, reposts and replies
    muted: bool = False  # or its author is, or a block stands between
    followed: bool = False  # the user follows its author
    takes_replies: bool = True
    vets_replies: bool = False  # a reply shows only once its author accepts it
    cid: str = ""  # Bluesky's hash of it
    root: dict[str, str] | None = None  # Bluesky's reference to the thread's first post

    @property
    def private(self) -> bool:
        return self.visibility in PRIVATE or self.local_only

    def short_handle(self, handle: str) -> str:
        """One spelling for each account: on the user's own server, @bob@home is @bob."""
        name, _, server = handle.lower().lstrip("@").partition("@")
        local_author = "@" not in self.author.handle and urlsplit(self.author.uri).netloc
        return f"@{name}" if server in ("", self.home, local_author) else f"@{name}@{server}"

    @property
    def picture_count(self) -> int:
        return max(len(self.pictures), len(self.alt_texts))

    @property
    def attachments(self) -> list[tuple[str, str]]:
        """What it shows beside its text, each with a label of ours."""
        labelled = [
            ("Content warning", self.warning),
            *(("Image", text) for text in self.alt_texts),
            ("Quoted post", self.quoted),
            ("Link", self.link_title),
        ]
        return [(label, text) for label, text in labelled if text.strip()]


class Turn(Schema):
    """An earlier post of the thread."""

    handle: str
    text: str
    own: bool  # the user wrote it
    private: bool = False


class Account(Record):
    """A connected account. Its id comes from whose it is, so it outlasts a reconnection."""

    profile_id: str
    platform: str
    server: str
    handle: str
    user_uri: str  # as in an Author
    user_id: str
    max_characters: int | None = None
    error: str = ""  # why the last poll failed
    signed_out: bool = False  # the server refused the secret, so it is not tried again
    wait_until: datetime | None = None  # the server's rate limit
    poll_after: datetime | None = None  # the same, while some requests are left for sending
    connected_at: datetime = Field(default_factory=now)
    polled_at: datetime | None = None
    read_until: dict[str, datetime] = Field(default_factory=dict)  # for each feed and search

    @property
    def title(self) -> str:
        return f"@{self.handle}"


Intent = Literal["question", "problem", "opinion", "disagreement", "thanks", "banter", "broadcast"]
OpportunityStatus = Literal["pending", "responded", "dismissed", "expired"]
ArgumentPart = Literal["claim", "grounds", "warrant", "backing", "rebuttal"]
Origin = Literal["pasted", "link", "file", "search", "thread", "reply", "mention"]
InboxList = Literal["to_you", "found"]
Outcome = Literal["sent", "copied", "elsewhere", "liked"]
ADDRESSED = ("reply", "mention")
ASKING = ("question", "problem")
SMALL_TALK = ("thanks", "banter")
NO_QUESTION = "none"
STANDS_ALONE_WORDS = 10
TURN_CHARACTERS = 300


class Analysis(Schema):
    """What a post is about, and what its author wants."""

    intent: Intent
    main_topic: str
    keywords: list[str]
    domain: str
    question: str


class Argument(Schema):
    """A post's reasoning, in Toulmin's terms. A part that the post lacks is empty."""

    claim: str
    grounds: str
    warrant: str
    backing: str
    rebuttal: str


class Fit(Schema):
    """How well the notes answer a post."""

    score: float
    answerable: bool
    note: str  # the best one's path
    notes_state: str
    care: dict[Care, float] | None = None  # scored in the same pass


class Opportunity(Record):
    """A post that could be answered, with its thread."""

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
    group: str = ""  # shared by waiting posts that ask the same thing
    threaded: bool = False  # its reply may take several posts

    @property
    def inbox_list(self) -> InboxList:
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


# waiting: approved, and can be undone. trying: a request may have reached the server.
# continuing, stalled: the first post of several is there.
DeliveryStatus = Literal[
    "waiting", "trying", "continuing", "stalled", "sent", "failed", "undone", "deleted"
]
UNSENT = ["waiting", "trying"]
UNDER_WAY = [*UNSENT, "continuing"]
ARRIVED = ["continuing", "stalled", "sent"]


class Card(Schema):
    """What Bluesky shows for a link."""

    url: str
    title: str


class Outgoing(Schema):
    """A reply exactly as it is sent."""

    text: str  # the reply, with any mention before it and disclosure after it
    language: str
    visibility: Visibility
    warning: str = ""
    local_only: bool = False
    rest: list[str] = Field(default_factory=list)  # the posts after the first, in a thread
    card: Card | None = None

    @property
    def texts(self) -> list[str]:
        return [self.text, *self.rest]

    def part(self, number: int) -> "Outgoing":
        text = self.texts[number]
        card = self.card if self.card and self.card.url in text else None
        return self.model_copy(update={"text": text, "rest": [], "card": card})


class Part(Schema):
    """What has become of one post of a thread."""

    key: str
    requests: int = 0  # since a person last asked for it
    unanswered_at: datetime | None = None
    post: Post | None = None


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
    retryable: bool = False  # its failure may pass
    held_back: bool = False  # it failed on a change that a person should see
    in_doubt: bool = False  # it was given up, though the reply may be on the platform
    ask_at: datetime | None = None  # when to ask the server again what happened
    post_id: str = ""
    parts: list[Part] = Field(default_factory=list)  # of a thread, once its first has arrived
    seen: bool = False  # the user knows how it ended
