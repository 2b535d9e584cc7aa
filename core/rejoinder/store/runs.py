"""The records of what models were asked and what came of it, in drafting and in the lab."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, Literal

from pydantic import Field

from rejoinder.schema import Record, Schema, now
from rejoinder.store.drafts import Citation, Coverage, Tokens, Violation
from rejoinder.store.posts import Analysis, Opportunity
from rejoinder.store.profiles import Care


class Message(Schema):
    """One turn of a request."""

    role: Literal["user", "assistant"]
    content: str
    pictures: list[str] = Field([], exclude=True)  # JPEG in base64; too large for a trace


class Request(Schema):
    """What a model is sent."""

    system: str  # the same from post to post, so it is cached
    notes: str = Field("", exclude=True)  # come before the messages, cached too, and not traced
    messages: list[Message]
    max_tokens: int  # of visible text; a model that thinks is given more
    temperature: float = 0  # Claude takes none
    grammar: str | None = None  # GBNF; only llama.cpp holds a model to it
    with_chances: bool = Field(False, exclude=True)  # of the tokens that it might have written
    with_adapter: bool = Field(False, exclude=True)

    def showing(self, pictures: Sequence[str]) -> "Request":
        last = self.messages[-1].model_copy(update={"pictures": list(pictures)})
        return self.model_copy(update={"messages": [*self.messages[:-1], last]})


CANCELLED = "Cancelled"  # in place of an error's name
FAILURE = "failure"  # the last step of a run that failed, with its cause


class Step(Schema):
    """One stage of a run, with what went in and what came out."""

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


Manner = Literal["answers", "copies", "asks", "remarks", "nothing"]


class FrozenPassage(Citation):
    """A passage as a test case keeps it."""

    heading: str = ""
    reference: bool = False
    dated: date | None = None
    saved: date | None = None


class FrozenEvidence(Schema):
    """All that is worked out before a reply is written."""

    analysis: Analysis
    care: Care | None
    whole: list[FrozenPassage]  # a case's candidates, or what a cell's model was given of them

    @property
    def note_paths(self) -> set[str]:
        return {passage.source for passage in self.whole}


class Case(Record):
    """A post in a test set."""

    set_id: str
    profile_id: str
    post: Opportunity  # as it was when it was added
    label: str = ""  # why it is in the set
    failure: bool = False  # it was picked out, and its draft broke a rule
    sent: str = ""  # what the user finally sent
    given: list[FrozenPassage] | None = None  # evidence that came with it, in place of a search
    grounds: FrozenEvidence | None = None  # frozen by its first run

    @property
    def note_paths(self) -> set[str]:
        given = {passage.source for passage in self.given or ()}
        return given | (self.grounds.note_paths if self.grounds else set())


class Grade(Schema):
    """A judge's verdict on one output."""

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
    grounds: FrozenEvidence | None = None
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
