from rejoinder.records.rules import Rulebook
from rejoinder.shapes import Record

DEFAULT_VOICE = "Professional, direct and calm."


class Template(Record):
    """A reply's shape, with {placeholders} for what changes."""

    name: str
    text: str


class Profile(Record):
    name: str
    principles: str = ""
    voice: str = ""  # empty means DEFAULT_VOICE
    rules: Rulebook = Rulebook()
    templates: list[Template] | None = None  # None means the built-in ones
