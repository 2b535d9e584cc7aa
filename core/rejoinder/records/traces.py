from datetime import datetime
from typing import Any

from pydantic import Field

from rejoinder.records.drafts import Tokens, Violation
from rejoinder.shapes import Record, Shape, now

CANCELLED = "Cancelled"  # in place of an error's name


class Step(Shape):
    stage: str
    milliseconds: int
    details: dict[str, Any]  # what went in and what came out


class Trace(Record):
    """Everything that one run of the pipeline saw. It shares its id with its generation."""

    profile_id: str
    opportunity_id: str
    note_paths: list[str]  # whose text it holds, so that it can be purged
    steps: list[Step]


class Generation(Record):
    """The figures of one run, failed or not: small, so that telemetry can read them all."""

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
    created_at: datetime = Field(default_factory=now)
