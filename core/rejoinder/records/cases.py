"""What the lab keeps of a post and its evidence. Here, so that an excluded note can be purged."""

from datetime import date
from typing import Literal

from pydantic import Field

from rejoinder.records.drafts import Citation, Coverage, Tokens, Violation
from rejoinder.records.opportunities import Analysis, Opportunity
from rejoinder.records.rules import Care
from rejoinder.shapes import Record, Shape

Manner = Literal["answers", "copies", "asks", "remarks", "nothing"]


class FrozenPassage(Citation):
    heading: str = ""
    reference: bool = False
    dated: date | None = None
    saved: date | None = None


class Grounds(Shape):
    """All that is worked out before a reply is written."""

    analysis: Analysis
    care: Care | None
    whole: list[FrozenPassage]  # a case's candidates, or what a cell's model was given of them

    @property
    def note_paths(self) -> set[str]:
        return {passage.source for passage in self.whole}


class Case(Record):
    set_id: str
    profile_id: str
    post: Opportunity  # as it was when it was added
    label: str = ""  # why it is in the set
    failure: bool = False  # it was picked out, and its draft broke a rule
    sent: str = ""  # what the user finally sent
    given: list[FrozenPassage] | None = None  # evidence that came with it, in place of a search
    grounds: Grounds | None = None  # frozen by its first run

    @property
    def note_paths(self) -> set[str]:
        given = {passage.source for passage in self.given or ()}
        return given | (self.grounds.note_paths if self.grounds else set())


class Grade(Shape):
    rubric: str
    judge: str
    verdict: Literal["pass", "fail", "error"]
    reason: str
    cost: float | None = 0


class Cell(Record):
    """One output: of one case, under one prompt and model."""

    experiment_id: str
    profile_id: str
    case_id: str
    arm: int
    repeat: int
    writer: str  # the model that wrote it
    key: str = ""  # of all that shaped the output; a finished cell with the same one is reused
    reused: bool = False
    error: str = ""
    grounds: Grounds | None = None
    first_output: str | None = None
    cut_off: bool = False
    violations: list[Violation] = Field(default_factory=list)  # in the first output
    text: str = ""  # as it would be offered
    remaining: list[Violation] = Field(default_factory=list)
    coverage: Coverage | None = None
    manner: Manner = "nothing"
    backed: float | None = None  # the share of its claims that the check confirmed
    milliseconds: int = 0
    tokens: Tokens = Tokens()
    cost: float | None = 0
    grade: Grade | None = None
