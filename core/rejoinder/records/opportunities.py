from datetime import datetime
from typing import Literal

from pydantic import Field

from rejoinder.shapes import Record, Shape, now

Intent = Literal["question", "problem", "opinion", "disagreement", "thanks", "banter", "broadcast"]
OpportunityStatus = Literal["pending", "responded", "dismissed", "expired"]
ArgumentPart = Literal["claim", "grounds", "warrant", "backing", "rebuttal"]
ASKING = ("question", "problem")
SMALL_TALK = ("thanks", "banter")
NO_QUESTION = "none"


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


class Opportunity(Record):
    profile_id: str
    platform: str
    text: str
    status: OpportunityStatus = "pending"
    point: str = ""
    analysis: Analysis | None = None
    analysis_model: str | None = None
    argument: Argument | None = None
    care_waived: bool = False  # the user says that the care flag is wrong
    unanswered: bool = False  # it asks something, and no note answered
    searched_in: str = ""  # the state of the notes when that was last so
    example: bool = False
    created_at: datetime = Field(default_factory=now)
