"""What one reply has to do, and what it may draw on."""

from dataclasses import dataclass
from typing import Literal

from rejoinder.notes import Hit
from rejoinder.platforms import Platform
from rejoinder.prompts import Prompt
from rejoinder.records.opportunities import ASKING, SMALL_TALK, Analysis
from rejoinder.records.profiles import DEFAULT_VOICE, Profile
from rejoinder.records.requests import Request
from rejoinder.text.terms import words

Approach = Literal["point", "answer", "ask", "acknowledge", "courtesy"]
LONGEST_TARGET = 400  # a reply stays short, however much room its platform gives
FIRST_PERSON = frozenset(("i", "i'm", "i've", "i'll", "my", "we", "we're", "we've", "our"))
VARIETY = 0.7  # at a temperature of 0, every version would be the same
TARGET_SHARE = 0.85  # models overshoot a length that they are asked for


@dataclass(frozen=True)
class Brief:
    post: str
    point: str
    analysis: Analysis
    passages: list[Hit]
    profile: Profile
    platform: Platform
    small_model: bool
    again: bool  # the user has seen a reply to this brief, and wants another

    @property
    def approach(self) -> Approach:
        if self.point:
            return "point"
        if self.one_line:
            return "courtesy"
        if self.passages:
            return "answer"
        return "ask" if self.analysis.intent in ASKING else "acknowledge"

    @property
    def has_evidence(self) -> bool:
        return self.approach in ("point", "answer")

    @property
    def one_line(self) -> bool:
        return self.analysis.intent in SMALL_TALK

    @property
    def needs_reply(self) -> bool:
        unprompted = self.approach == "acknowledge" and self.analysis.intent == "broadcast"
        return not unprompted and self.approach != "courtesy"

    @property
    def target_length(self) -> int:
        return min(int(self.platform.limit * TARGET_SHARE), LONGEST_TARGET)

    def request(self, prompt: Prompt) -> Request:
        trusted = {
            "principles": self.profile.principles.strip(),
            "voice": self.profile.voice.strip() or DEFAULT_VOICE,
            "platform": self.platform.title,
            "target_length": self.target_length,
            "approach": self.approach,
            "intent": self.analysis.intent,  # one of a fixed few, unlike the rest of the analysis
            "one_line": self.one_line,
            "personal": not FIRST_PERSON.isdisjoint(words(self.post)),
            "point": self.point,
            **dict(self.platform.constraints),
        }
        passages = [
            f"{hit.heading}: {hit.text}" if hit.heading else hit.text for hit in self.passages
        ]
        request = prompt.request(trusted, {"post": self.post, "passages": passages})
        return request.model_copy(update={"temperature": VARIETY}) if self.again else request
