from datetime import datetime
from typing import Any, Literal, get_args

from pydantic import Field

from rejoinder.errors import InvalidInput
from rejoinder.records.drafts import Support, Tokens
from rejoinder.shapes import Record, Shape, now
from rejoinder.text.diff import Change, Diff, followed
from rejoinder.text.spans import Span

SuggestionType = Literal["improve", "grammar", "simplify", "expand"]
SUGGESTION_TYPES: tuple[SuggestionType, ...] = get_args(SuggestionType)


class Wish(Shape):
    """What the user asks of a rewrite."""

    type: SuggestionType = "improve"
    tone: str = ""
    audience: str = ""
    instruction: str = ""
    model: str = ""  # empty means the one that drafts

    @classmethod
    def of(cls, type: str, **others: str) -> "Wish":
        """From what a person typed."""
        if (kind := type.strip().lower()) not in SUGGESTION_TYPES:
            raise InvalidInput(
                f"There is no type of suggestion called {type!r}.",
                f"Choose one of {', '.join(SUGGESTION_TYPES)}.",
            )
        return cls.model_validate({"type": kind} | {k: v.strip() for k, v in others.items()})


class SuggestedChange(Change):
    warning: str | None = None  # it brings in a claim, number or link that nothing backs


class SuggestionMetadata(Shape):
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
    profile_id: str
    draft_id: str | None = None
    opportunity_id: str | None = None
    name: str = ""  # of the file that the text came from
    wish: Wish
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

    def to_response(self) -> dict[str, Any]:
        """The shape in the public interface."""
        shown = self.model_dump(mode="json", exclude={"profile_id", "opportunity_id", "support"})
        return shown | {"result": self.result}
