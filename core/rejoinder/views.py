"""The JSON shapes that REST, MCP and the command line return.

A result that is already public as it stands, such as a check or a diff, needs no view.
"""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field

from rejoinder.lab.results import Comparison, Results, Summary
from rejoinder.roundtable.outcome import Outcome
from rejoinder.schema import Schema
from rejoinder.social.inbox import Ranked
from rejoinder.store.drafts import (
    Draft,
    DraftMetadata,
    DraftStatus,
    RewriteOptions,
    Roundtable,
    SuggestedChange,
    SuggestionMetadata,
    Violation,
)
from rejoinder.store.posts import Opportunity, OpportunityStatus
from rejoinder.store.profiles import Action
from rejoinder.telemetry.queries import SeatFigures, Split, Telemetry
from rejoinder.telemetry.report import Headline, Scope


class View(Schema):
    """The public shape of a record."""

    @classmethod
    def of(cls, record: Any, /, **given: Any) -> Self:
        """A field that isn't given is the record's attribute of the same name."""
        names = (name for name in cls.model_fields if hasattr(record, name))
        return cls.model_validate({name: getattr(record, name) for name in names} | given)


def _is_none(value: object) -> bool:
    return value is None


class Debuggable(View):
    """A result that may carry debug mode's additions."""

    debug: dict[str, Any] | None = Field(
        None,
        alias="_debug",
        exclude_if=_is_none,
        description="In debug mode: `calls`, `retrieval`, `milliseconds`, `seats` and `toolCalls`.",
    )


class DraftState(View):
    """Which draft it is, and its status."""

    response_id: str
    status: DraftStatus

    @classmethod
    def of(cls, draft: Draft, /, **given: Any) -> Self:
        return super().of(draft, response_id=draft.id, **given)


class DraftReceipt(DraftState):
    """When and where a draft was posted, if it was."""

    posted_at: datetime | None = None
    platform_post_id: str | None = None
    platform_post_url: str | None = None


class DraftSummary(DraftReceipt):
    """A draft without its metadata."""

    opportunity_id: str
    text: str
    etag: str
    version: int
    generated_at: datetime
    dismissed_at: datetime | None = None


class DraftView(Debuggable, DraftSummary):
    """A draft, with how it was made and what the checks found."""

    metadata: DraftMetadata


class EditedDraft(DraftState):
    """A draft's new text, and the rules that it breaks."""

    text: str
    etag: str
    updated_at: datetime
    violations: list[Violation]

    @classmethod
    def of(cls, draft: Draft, /, **given: Any) -> Self:
        return super().of(draft, violations=draft.metadata.violations, **given)


class DismissedDraft(DraftState):
    """A draft that was just dismissed."""

    dismissed_at: datetime


class OpportunityState(View):
    """Which post it is, and its status."""

    id: str
    status: OpportunityStatus


class OpportunityView(OpportunityState):
    """A post that could be answered."""

    uri: str | None
    text: str = Field(description="A stranger wrote it: show it as plain text.")
    platform: str
    point: str
    author: str | None
    url: str | None
    private: bool
    created_at: datetime

    @classmethod
    def of(cls, opportunity: Opportunity, /, **given: Any) -> Self:
        post = opportunity.post
        author, url = (post.author.handle, post.url) if post else (None, None)
        return super().of(opportunity, author=author, url=url, **given)


class RankedOpportunity(OpportunityView):
    """A post in the inbox, with the reasons for its place."""

    score: float
    reasons: list[str]
    list: Literal["toYou", "found"]
    answerable: bool | None

    @classmethod
    def ranked(cls, ranked: Ranked) -> Self:
        post = ranked.opportunity
        return cls.of(
            post,
            score=round(ranked.score, 4),
            reasons=ranked.reasons,
            list="toYou" if post.inbox_list == "to_you" else "found",
            answerable=post.fit and post.fit.answerable,
        )


class SuggestionView(Debuggable):
    """A rewrite of a text, as changes to accept or reject."""

    id: str
    draft_id: str | None
    name: str = Field(description="Of the file that the text came from, if any.")
    wish: RewriteOptions
    original: str
    suggested: str
    changes: list[SuggestedChange]
    accepted: list[str]
    rejected: list[str]
    result: str = Field(description="The original, with the accepted changes.")
    metadata: SuggestionMetadata


class RoundtableSummary(View):
    """A roundtable, as it is listed."""

    id: str
    topic: str
    draft_id: str | None
    rounds_run: int
    created_at: datetime

    @classmethod
    def of(cls, table: Roundtable, /, **given: Any) -> Self:
        return super().of(table, rounds_run=len(table.ended_rounds), **given)


class RoundtableView(Debuggable, Outcome):
    """All that a roundtable came to."""

    consensus_summary_full: str | None = Field(None, exclude_if=_is_none)


class ProfileView(View):
    """A profile's name, principles and voice."""

    id: str
    name: str
    principles: str
    voice: str


class AccountView(View):
    """A connected account, with the cause of any failure."""

    id: str
    platform: str
    server: str
    handle: str
    error: str
    polled_at: datetime | None


class SourceView(View):
    """A file, folder or site of notes."""

    path: str
    notes: int
    exclude: list[str]
    left_out: dict[str, int]  # the number of notes, for each exclusion
    reference: bool
    address: str


class RuleView(View):
    """A rule, with the action that the profile chose for it."""

    id: str
    action: Action
    message: str


class PromptView(View):
    """One version of a prompt."""

    id: str
    name: str
    title: str
    parent: str | None
    note: str
    active: bool


class StatsView(View, Headline):
    """Telemetry's figures, with those of a split between two prompts and of roundtables."""

    split: Split | None
    roundtables: SeatFigures

    @classmethod
    def within(cls, telemetry: Telemetry, scope: Scope) -> Self:
        headline = telemetry.report(scope).headline()
        return cls.of(headline, split=telemetry.split(scope), roundtables=telemetry.seats(scope))


class RunView(View):
    """A lab run's scores, in which each arm is compared with the first."""

    run_id: str
    cases: int
    unfinished: int
    results: list[Summary]
    comparisons: list[Comparison]
    failures: dict[str, int]

    @classmethod
    def of(cls, run: Results, /, **given: Any) -> Self:
        arms = range(len(run.experiment.arms))
        return super().of(
            run,
            run_id=run.experiment.id,
            cases=len(run.cases),
            results=[run.summary(arm) for arm in arms],
            comparisons=[run.compare(0, arm) for arm in arms[1:]],
            failures=run.errors,
            **given,
        )
