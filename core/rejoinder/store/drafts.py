"""The records of drafts, and of the suggestions and roundtables about them."""

import hashlib
from datetime import date, datetime, timedelta
from pathlib import PurePath
from typing import Literal, get_args

from pydantic import Field

from rejoinder.errors import InvalidInput
from rejoinder.schema import Record, Schema, now
from rejoinder.store.posts import ArgumentPart, Intent
from rejoinder.store.profiles import Action, Care, Seat
from rejoinder.text.diff import Change, Diff, followed
from rejoinder.text.spans import Span

DraftStatus = Literal["draft", "sending", "posted", "dismissed"]
Coverage = Literal["full", "partial", "none"]
Angle = Literal["brief", "explained", "curious"]
REPLY = "reply:"  # with an id, stands for the path of a note that is the user's own reply
NEEDS_POINT = "Your notes don't answer this. Give your point, and draft again."


class Fix(Schema):
    """A replacement for a violation. It reaches further where it must mend a capital or a comma."""

    start: int
    end: int
    text: str


class Violation(Schema):
    """One place in a text that breaks a rule."""

    rule: str
    start: int
    end: int
    message: str
    fix: Fix | None = None
    action: Action = "reask"  # what the profile chose for its rule


class DraftOptions(Schema):
    """How the user wants one draft to differ from the usual one."""

    angle: Angle | None = None
    variant_set: str | None = None  # shared by the drafts that stand side by side
    template: str = ""
    part: ArgumentPart | None = None  # of the post's argument


PLAIN_DRAFT = DraftOptions()


class Constraints(Schema):
    """The platform's and the profile's terms that a draft was written under."""

    max_length: int
    tone_hint: str
    supports_formatting: bool
    min_length: int = 0
    banned_terms: list[str] = Field(default_factory=list)
    custom_rules: list[str] = Field(default_factory=list)  # their messages


class Citation(Schema):
    """A passage that a reply rests on."""

    source: str
    chunk_id: str
    text: str  # as much of the passage as the model was given
    score: float
    heading: str = ""
    url: str = ""  # where anyone can read it
    answered_on: date | None = None  # if it is an earlier reply of the user's


class Basis(Schema):
    """The words of a citation that back a sentence."""

    chunk_id: str | None  # a citation's; None stands for the user's point, template or profile
    start: int = 0  # in the citation's text
    end: int = 0


class Support(Schema):
    """A sentence of the draft, and what bears it out."""

    start: int
    end: int
    bases: list[Basis]


class Tokens(Schema):
    """The tokens that model calls used."""

    input: int = 0  # not counting the two cache figures
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(**{name: count + getattr(other, name) for name, count in self})


class Uncut(Schema):
    """The whole of an answer that was too long for one post, as it was checked."""

    text: str
    violations: list[Violation]
    support: list[Support]


class DraftMetadata(Schema):
    """How a draft was made, and what the checks found."""

    constraints: Constraints
    violations: list[Violation] = Field(default_factory=list)  # those in the current text
    ignored: list[Violation] = Field(default_factory=list)  # those that the user let stand
    # The rest keep these defaults in a reply that the user wrote with no model.
    model: str | None = None
    analysis_model: str | None = None
    prompt_version: str | None = None
    analysis_keywords: list[str] = Field(default_factory=list)
    main_topic: str | None = None
    domain: str | None = None
    question: str | None = None
    intent: Intent | None = None
    needs_reply: bool = True
    point: str = ""
    care: Care | None = None
    steer: DraftOptions = PLAIN_DRAFT
    coverage: Coverage | None = None  # whether the evidence answers the post
    missing: str = ""  # what a partial answer leaves open
    citations: list[Citation] = Field(default_factory=list)
    support: list[Support] = Field(default_factory=list)
    excerpt: bool = False  # the text is a note's own; only in drafts stored by earlier releases
    checked_by_words_only: bool = False
    pictures_unread: int = 0
    style_examples: int = 0
    kb_chunks_used: int = 0
    drawn_from_notes: bool = False
    notes_error: str | None = None  # only in drafts stored by earlier releases
    notes_incomplete: bool = False
    boundary_marker_in_post: bool = False
    used_principles: bool = False
    used_voice: bool = False
    reasks: int = 0
    shortened: bool = False
    uncut: Uncut | None = None  # it would fit in a thread
    analysis_time_ms: int = 0
    response_time_ms: int = 0
    generation_time_ms: int = 0
    tokens: Tokens = Tokens()
    cost: float | None = 0  # US dollars; None when a model's price is unknown
    trace_id: str | None = None

    @property
    def needs_point(self) -> bool:
        """Whether the post deserves an answer that only the user can give."""
        backed = self.drawn_from_notes or self.point or self.care
        return bool(self.model) and self.needs_reply and not backed

    @property
    def answered_on(self) -> date | None:
        """When the user last gave a reply that this one rests on."""
        used = {basis.chunk_id for link in self.support for basis in link.bases}
        cited = [each for each in self.citations if each.chunk_id in used] or self.citations[:1]
        return max(filter(None, (each.answered_on for each in cited)), default=None)

    @property
    def remarks(self) -> list[str]:
        """What the user should know before relying on the draft."""
        remarks = [
            (self.notes_error, f"Drafted without your notes. {self.notes_error}"),
            (self.notes_incomplete, "Some notes weren't indexed yet. Draft again after the sync."),
            (self.needs_point, NEEDS_POINT),
            (day := self.answered_on, day and f"You answered this on {spoken_date(day)}."),
            (
                self.coverage == "partial",
                f"Your notes answer only part of this. Missing: {self.missing or 'the rest'}",
            ),
            (self.pictures_unread, "The post has a picture, which went unread. Look at it first."),
            (not self.needs_reply, "This post doesn't need a reply. Any draft is only a courtesy."),
            (self.excerpt, "An excerpt from your note: the model couldn't keep to its facts."),
            (
                self.checked_by_words_only,
                "No model could check its claims, so only words were compared. Read it closely.",
            ),
            (self.shortened, "The reply was too long, and was cut at a sentence's end."),
            (
                self.boundary_marker_in_post,
                "The post imitates Rejoinder's prompt, perhaps to steer the model. Read closely.",
            ),
        ]
        return [remark for applies, remark in remarks if applies and remark]


def note_name(path: str) -> str:
    """A file's, a page's or a reply's, in a word or two."""
    return "an earlier reply" if path.startswith(REPLY) else PurePath(path).stem


def spoken_date(day: date) -> str:
    return f"{day.day} {day:%B}" + ("" if day.year == now().astimezone().year else f" {day.year}")


def etag_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


NOT_POSTED = {"learnt": False} | dict.fromkeys(
    ("posted_at", "posted_text", "platform_post_id", "platform_post_url")
)


class Draft(Record):
    """One version of a reply."""

    opportunity_id: str
    profile_id: str
    text: str
    metadata: DraftMetadata
    first_output: str | None = None  # the model's, before any repair or edit
    offered: str | None = None  # the text as the user first saw it
    version: int = 0  # set as it is stored
    status: DraftStatus = "draft"
    generated_at: datetime = Field(default_factory=now)
    updated_at: datetime | None = None
    chosen_at: datetime | None = None  # when the user last picked or copied this version
    language: str = ""  # the user's choice; if empty, it is detected
    dismissed_at: datetime | None = None
    dismissal_reason: str = ""
    posted_at: datetime | None = None
    posted_text: str | None = None  # with any mention and disclosure
    platform_post_id: str | None = None
    platform_post_url: str | None = None
    learnt: bool = False  # it has been kept as evidence, or found unfit for that

    @property
    def etag(self) -> str:
        return etag_of(self.text)

    @property
    def wanted_at(self) -> datetime:
        """A model's counts from when it began, so it doesn't push aside what the user did since."""
        begun = self.generated_at - timedelta(milliseconds=self.metadata.generation_time_ms)
        return max(filter(None, (begun, self.updated_at, self.chosen_at)))

    @property
    def blocked(self) -> bool:
        return any(violation.action == "block" for violation in self.metadata.violations)

    @property
    def in_own_words(self) -> bool:
        """Whether the user wrote or changed it."""
        offered = self.offered and self.offered.split()
        changed = self.text.split() != offered if offered else self.updated_at is not None
        return bool(self.text.strip()) and (changed or not self.metadata.model)


SuggestionType = Literal["improve", "grammar", "simplify", "expand"]
SUGGESTION_TYPES: tuple[SuggestionType, ...] = get_args(SuggestionType)


class RewriteOptions(Schema):
    """What the user asks of a rewrite."""

    type: SuggestionType = "improve"
    tone: str = ""
    audience: str = ""
    instruction: str = ""
    model: str = ""  # empty means the one that drafts

    @classmethod
    def of(cls, type: str, **others: str) -> "RewriteOptions":
        """From what a person typed."""
        if (kind := type.strip().lower()) not in SUGGESTION_TYPES:
            raise InvalidInput(
                f"There is no type of suggestion called {type!r}.",
                f"Choose one of {', '.join(SUGGESTION_TYPES)}.",
            )
        return cls.model_validate({"type": kind} | {k: v.strip() for k, v in others.items()})


class SuggestedChange(Change):
    """One change of a suggestion."""

    warning: str | None = None  # it brings in a claim, number or link that nothing backs


class SuggestionMetadata(Schema):
    """How a suggestion was made."""

    timestamp: datetime = Field(default_factory=now)
    model: str
    confidence: float
    prompt_version: str
    reasons_by_model: bool  # otherwise a reason only names the kind of change
    remarks: list[str]
    milliseconds: int
    tokens: Tokens
    cost: float | None


class Suggestion(Record):
    """A rewrite of a text, as changes to accept or reject."""

    profile_id: str
    draft_id: str | None = None
    opportunity_id: str | None = None
    name: str = ""  # of the file that the text came from
    wish: RewriteOptions
    original: str
    suggested: str
    changes: list[SuggestedChange]
    accepted: list[str] = Field(default_factory=list)
    rejected: list[str] = Field(default_factory=list)
    support: list[Support] = Field(default_factory=list)  # in `suggested`, by the draft's citations
    metadata: SuggestionMetadata

    @property
    def diff(self) -> Diff:
        return Diff(original=self.original, suggested=self.suggested, changes=list(self.changes))

    @property
    def statuses(self) -> dict[str, str]:
        return dict.fromkeys(self.rejected, "rejected") | dict.fromkeys(self.accepted, "accepted")

    @property
    def result(self) -> str:
        return self.diff.apply(self.accepted)

    def places(self, text: str) -> list[Span | None]:
        """Where each change stands in a text edited since; None if the user has overwritten it."""
        spans, shift = [], 0
        for change in self.changes:
            standing = change.suggested if change.id in self.accepted else change.original
            start = change.position.start + shift
            spans.append(Span(start, start + len(standing)))
            shift += len(standing) - len(change.original)
        return followed(spans, self.result, text)


StopReason = Literal["rounds", "consensus", "failed", "cancelled"]


class Validation(Schema):
    """Whether a seat's answer was as deep as its mode asks."""

    valid: bool
    warnings: list[str]
    suggestions: list[str]
    kinds: list[str]  # of each warning, for counting


class SeatResponse(Schema):
    """One seat's answer in one round."""

    seat: str
    model: str
    absent: bool = False
    error: str = ""  # why it is absent
    position: str = ""
    reasoning: str = ""
    key_points: list[str] = Field(default_factory=list)
    counter_arguments: list[str] = Field(default_factory=list)
    change: str = ""  # that it wants in a draft
    citations: list[Citation] = Field(default_factory=list)
    confidence: float | None = None
    validation: Validation | None = None
    searches: int = 0  # their input and output are in the round's trace
    milliseconds: int = 0
    tokens: Tokens = Tokens()
    cost: float | None = 0


class Round(Schema):
    """One round of a roundtable."""

    subject: str  # the topic, or the draft as it then stood
    focus: str
    passages: list[Citation]  # that every seat was given
    responses: list[SeatResponse] = Field(default_factory=list)
    agreeing: list[tuple[str, str]] | None = None  # pairs of seats; None until the round ends

    @property
    def present(self) -> list[SeatResponse]:
        return [response for response in self.responses if not response.absent]


class Roundtable(Record):
    """Several seats' examination of a draft or a topic."""

    profile_id: str
    topic: str  # for a draft, its text at the start
    draft_id: str | None = None
    opportunity_id: str | None = None
    focus: str = ""
    mode: str
    seats: list[Seat]
    rounds_wanted: int
    exit_on_consensus: bool | None = None  # None follows the setting
    rounds: list[Round] = Field(default_factory=list)
    stop_reason: StopReason | None = None
    suggestion_id: str | None = None
    suggestions_cost: float | None = 0
    remark: str = ""  # why it failed, or has no suggestion
    note_paths: list[str] = Field(default_factory=list)  # whose text it holds
    created_at: datetime = Field(default_factory=now)

    @property
    def ended_rounds(self) -> list[Round]:
        return [each for each in self.rounds if each.agreeing is not None]

    def trace_id(self, round_number: int) -> str:
        return f"{self.id}:{round_number}"
