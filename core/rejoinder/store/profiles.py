"""The records of a profile: its voice, its choices about the rules, and its past replies."""

from typing import Literal

from pydantic import Field

from rejoinder.schema import Record, Schema

Action = Literal["off", "log", "fix", "reask", "block"]
Care = Literal["emergency", "grief", "abuse"]


class Lengths(Schema):
    """A profile's bounds on a reply's length, beside the platform's limit."""

    min_length: int = Field(0, ge=0, le=10_000)  # as the platform counts
    max_sentences: int = Field(5, ge=1, le=100)
    max_tokens: int = Field(120, ge=10, le=1000)


PRESETS = {
    "brief": Lengths(max_sentences=2, max_tokens=50),
    "normal": Lengths(),
    "detailed": Lengths(max_sentences=10, max_tokens=300),
}


class OwnRule(Record):
    """A phrase or a pattern that the user has ruled out."""

    find: str
    is_pattern: bool = False
    message: str = ""
    replacement: str | None = None  # None offers no fix; an empty one deletes

    @property
    def rule_id(self) -> str:
        return f"banned.own-{self.id[:6]}"


class Rulebook(Schema):
    """A profile's choices about the rules."""

    actions: dict[str, Action] = Field(default_factory=dict)  # by rule, where not its default
    lengths: Lengths = Lengths()
    mastodon_limit: int = Field(500, ge=1, le=100_000)  # each server sets its own
    tone_hints: dict[str, str] = Field(default_factory=dict)  # by platform, where not its default
    follow_up: bool = False
    links: bool = True  # whether a draft may give one
    machine_phrases: list[str] | None = None  # None means the built-in list
    banned_terms: list[str] = Field(default_factory=list)
    own_rules: list[OwnRule] = Field(default_factory=list)


DEFAULT_RULES = Rulebook()


DEFAULT_VOICE = "Professional, direct and calm."


class Template(Record):
    """A reply's shape, with {placeholders} for what changes."""

    name: str
    text: str


class Lesson(Record):
    """A change to the voice or the rules that the user's own writing suggests.

    Its id comes from its pattern, so what was declined is not proposed again.
    """

    title: str
    line: str = ""  # for the voice
    rule: OwnRule | None = None
    replaces: str = ""  # the line of an earlier lesson on the same matter
    accepted: bool = False

    @property
    def change(self) -> str:
        if not self.rule:
            return f"A line of voice: {self.line}"
        if self.rule.replacement:
            return f"A rule: write “{self.rule.replacement}” for “{self.rule.find}”."
        return f"A rule: avoid “{self.rule.find}”."


class Seat(Schema):
    """One point of view at a roundtable."""

    name: str
    perspective: str
    model: str = ""  # empty means the one that drafts
    checks_facts: bool = False  # it is told what the support check finds in a draft


class Profile(Record):
    """A person's name, principles, voice and rules."""

    name: str
    principles: str = ""
    voice: str = ""  # empty means DEFAULT_VOICE
    rules: Rulebook = Rulebook()
    templates: list[Template] | None = None  # None means the built-in ones
    lessons: list[Lesson] = Field(default_factory=list)  # accepted or declined
    searches: list[str] = Field(default_factory=list)  # words, or a #hashtag
    muted_words: list[str] = Field(default_factory=list)
    disclosure: str = "(Drafted with AI help.)"
    disclose: bool = False
    forgotten_replies: list[str] = Field(default_factory=list)  # ids, which no import brings back
    seats: list[Seat] | None = None  # None means the built-in ones


class PastReply(Record):
    """Something that the user really wrote. It shows their style."""

    profile_id: str
    text: str
    vector: str  # base64 of float16, from the fixed embedder, so no setting outdates it
