"""What one reply has to do, and what it may draw on."""

from dataclasses import dataclass
from typing import Literal

from rejoinder import discipline
from rejoinder.drafting.context import NO_CONTEXT, Context
from rejoinder.notes import Hit
from rejoinder.platforms import Platform
from rejoinder.prompts import Prompt
from rejoinder.records.drafts import UNSTEERED, Constraints, Steer
from rejoinder.records.opportunities import ASKING, SMALL_TALK, Analysis, Intent
from rejoinder.records.profiles import DEFAULT_VOICE, Profile
from rejoinder.records.requests import Request
from rejoinder.records.rules import Care, Lengths
from rejoinder.text.terms import words

Approach = Literal["point", "answer", "ask", "acknowledge", "courtesy", "emergency", "comfort"]
USUAL_TOKENS = Lengths().max_tokens  # which the prompts are written for
LONGEST_TARGET = 400  # at that length, however much room the platform gives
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
    care: Care | None = None
    steer: Steer = UNSTEERED
    disputed: str = ""  # the words of the steer's part of the argument
    variants: tuple[str, ...] = ()  # written so far, for this one to differ from
    most_alike: float = 1
    least_entailment: float = 0  # at 0, support is judged by words alone
    style: tuple[str, ...] = ()  # the user's past replies that are most like the post
    context: Context = NO_CONTEXT

    @property
    def approach(self) -> Approach:
        if self.care == "emergency":
            return "emergency"
        if self.point:
            return "point"
        if self.care and not self.passages:
            return "comfort"
        if self.one_line:
            return "courtesy"
        if self.passages:
            return "answer"
        return "ask" if self.intent in ASKING else "acknowledge"

    @property
    def intent(self) -> Intent:
        return intent_to_meet(self.analysis, self.care, self.steer)

    @property
    def has_evidence(self) -> bool:
        return self.approach in ("point", "answer")

    @property
    def one_line(self) -> bool:
        return self.intent in SMALL_TALK

    @property
    def follow_up(self) -> bool:
        """Whether a question follows the answer. Without evidence, the reply is the question."""
        wanted = self.profile.rules.follow_up or self.steer.angle == "curious"
        return (
            wanted and self.has_evidence and not (self.care or self.one_line or self.steer.template)
        )

    @property
    def plain(self) -> bool:
        """Whether one sentence from the notes is all that is asked for."""
        extras = (self.care, self.follow_up, self.steer.angle, self.steer.template)
        longer = self.constraints.min_length or self.target_length > LONGEST_TARGET
        return self.approach == "answer" and not (any(extras) or longer)

    @property
    def constraints(self) -> Constraints:
        return discipline.constraints(self.platform, self.profile.rules)

    @property
    def needs_reply(self) -> bool:
        unprompted = self.approach == "acknowledge" and self.intent == "broadcast"
        return not unprompted and self.approach != "courtesy"

    @property
    def target_length(self) -> int:
        longest = LONGEST_TARGET * self.profile.rules.lengths.max_tokens // USUAL_TOKENS
        wanted = max(longest, int(self.constraints.min_length / TARGET_SHARE))
        return min(
            int(max(0, self.platform.limit - self.platform.count("")) * TARGET_SHARE), wanted
        )

    def request(self, prompt: Prompt) -> Request:
        trusted = {
            "principles": self.profile.principles.strip(),
            "voice": self.profile.voice.strip() or DEFAULT_VOICE,
            "platform": self.platform.title,
            "target_length": self.target_length,
            "approach": self.approach,
            "intent": self.intent,  # one of a fixed few, unlike the rest of the analysis
            "plain": self.plain,
            "one_line": self.one_line,
            "personal": not FIRST_PERSON.isdisjoint(words(self.post)),
            "point": self.point,
            "style": list(self.style),
            "continues": any(turn.own for turn in self.context.thread),
            "care": self.care,
            "follow_up": self.follow_up,
            "angle": self.steer.angle,
            "template": "" if self.approach == "emergency" else self.steer.template,
            "part": self.steer.part,
            "max_sentences": self.profile.rules.lengths.max_sentences,
            **dict(self.constraints),
        }
        passages = [
            f"{hit.heading}: {hit.text}" if hit.heading else hit.text for hit in self.passages
        ]
        untrusted = {
            "post": self.post,
            "passages": passages,
            "reference": [hit.reference for hit in self.passages],
            "disputed": self.disputed,
            "variants": list(self.variants),
            **self.context.for_prompt(small_model=self.small_model),
        }
        request = prompt.request(trusted, untrusted)
        room = request.max_tokens * max(self.target_length, LONGEST_TARGET) // LONGEST_TARGET
        return request.model_copy(update={"max_tokens": room, "temperature": VARIETY * self.again})


def intent_to_meet(analysis: Analysis, care: Care | None, steer: Steer) -> Intent:
    """The post's own, unless care or the user calls for more than a courtesy."""
    if care:
        return "problem"
    if steer.part or (steer.template and analysis.intent in SMALL_TALK):
        return "opinion"
    return analysis.intent
