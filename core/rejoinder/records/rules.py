"""A profile's choices about the writing rules."""

from typing import Literal

from pydantic import Field

from rejoinder.shapes import Record, Shape

Action = Literal["off", "log", "fix", "reask", "block"]
Care = Literal["emergency", "grief", "abuse"]


class Lengths(Shape):
    """Beside the platform's own limit."""

    min_length: int = Field(0, ge=0, le=10_000)  # as the platform counts
    max_sentences: int = Field(5, ge=1, le=100)
    max_tokens: int = Field(120, ge=10, le=1000)


PRESETS = {
    "brief": Lengths(max_sentences=2, max_tokens=50),
    "normal": Lengths(),
    "detailed": Lengths(max_sentences=10, max_tokens=300),
}


class OwnRule(Record):
    find: str
    is_pattern: bool = False
    message: str = ""
    replacement: str | None = None  # None offers no fix; an empty one deletes

    @property
    def rule_id(self) -> str:
        return f"banned.own-{self.id[:6]}"


class Rulebook(Shape):
    actions: dict[str, Action] = Field(default_factory=dict)  # by rule, where not its default
    lengths: Lengths = Lengths()
    mastodon_limit: int = Field(500, ge=1, le=100_000)  # each server sets its own
    tone_hints: dict[str, str] = Field(default_factory=dict)  # by platform, where not its default
    follow_up: bool = False
    machine_phrases: list[str] | None = None  # None means the built-in list
    banned_terms: list[str] = Field(default_factory=list)
    own_rules: list[OwnRule] = Field(default_factory=list)


DEFAULT_RULES = Rulebook()
