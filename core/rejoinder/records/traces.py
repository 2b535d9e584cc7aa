from datetime import date, datetime
from typing import Any

from pydantic import Field

from rejoinder.records.drafts import Coverage, Tokens, Violation
from rejoinder.shapes import Record, Shape, now

CANCELLED = "Cancelled"  # in place of an error's name
FAILURE = "failure"  # the last step of a run that failed, with its cause


class Step(Shape):
    stage: str
    milliseconds: int
    details: dict[str, Any]  # what went in and what came out


class Trace(Record):
    """Everything that one run of the pipeline saw. It shares its id with its generation or
    suggestion; a roundtable has one for each round."""

    profile_id: str
    opportunity_id: str  # or empty
    note_paths: list[str]  # whose text it holds, so that it can be purged
    steps: list[Step]
    created_at: datetime = Field(default_factory=now)


class Generation(Record):
    """The figures of one run, failed or not. The store tallies them by local day."""

    profile_id: str
    opportunity_id: str
    platform: str
    example: bool
    model: str
    prompt_version: str
    draft_id: str | None
    error: str | None
    violations: list[list[Violation]]  # for each of the model's outputs, the first one first
    stage_milliseconds: dict[str, int]
    tokens: Tokens
    cost: float | None
    remaining: list[Violation] | None = None  # in the draft, as it was offered
    coverage: Coverage | None = None  # of a draft for a question or a problem
    split: str = ""  # the A/B split that chose its prompt, if it is the post's first run
    created_at: datetime = Field(default_factory=now)
    day: date = Field(default_factory=lambda run: run["created_at"].astimezone().date())
