from pydantic import Field

from rejoinder.records.roundtables import Seat
from rejoinder.records.rules import OwnRule, Rulebook
from rejoinder.shapes import Record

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


class Profile(Record):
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
    seats: list[Seat] | None = None  # None means the built-in ones
