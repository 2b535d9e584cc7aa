from datetime import datetime
from typing import Literal

from pydantic import Field

from rejoinder.records.drafts import Citation, Tokens
from rejoinder.shapes import Record, Shape, now

StopReason = Literal["rounds", "consensus", "failed", "cancelled"]


class Seat(Shape):
    name: str
    perspective: str
    model: str = ""  # empty means the one that drafts
    checks_facts: bool = False  # it is told what the support check finds in a draft


class Validation(Shape):
    valid: bool
    warnings: list[str]
    suggestions: list[str]
    kinds: list[str]  # of each warning, for counting


class SeatResponse(Shape):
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


class Round(Shape):
    subject: str  # the topic, or the draft as it then stood
    focus: str
    passages: list[Citation]  # that every seat was given
    responses: list[SeatResponse] = Field(default_factory=list)
    agreeing: list[tuple[str, str]] | None = None  # pairs of seats; None until the round ends

    @property
    def present(self) -> list[SeatResponse]:
        return [response for response in self.responses if not response.absent]


class Roundtable(Record):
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
