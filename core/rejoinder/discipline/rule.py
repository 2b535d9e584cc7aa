from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, Self, TypeVar

from rejoinder.platforms import Platform
from rejoinder.records.drafts import Fix
from rejoinder.records.rules import DEFAULT_RULES, Action, Rulebook
from rejoinder.text.spans import Span, sentences, verbatim

# Stands for each character of a link, handle, code or quotation, so that no pattern matches there.
MASK = "\ufffc"
PLAIN = str.maketrans("\xa0’", " '")


class Masked(str):
    """A text as the rules read it, with the same offsets as the `original`."""

    original: str
    platform: Platform
    rules: Rulebook

    def __new__(cls, original: str, platform: Platform, rules: Rulebook) -> Self:
        characters = list(original.translate(PLAIN))
        for start, end in verbatim(original):
            characters[start:end] = MASK * (end - start)
        masked = super().__new__(cls, "".join(characters))
        masked.original, masked.platform, masked.rules = original, platform, rules
        return masked

    @cached_property
    def sentences(self) -> list[Span]:
        return sentences(self.original)

    @property
    def whole(self) -> Span:
        return Span(0, len(self))


class Finding(NamedTuple):
    span: Span
    fix: Fix | None = None
    message: str = ""  # where it can say more than the rule's own
    action: Action | None = None  # where the profile's choice can't apply


Text = TypeVar("Text", bound=Masked)


@dataclass(frozen=True)
class Rule(Generic[Text]):
    id: str
    message: str  # read by the user, and by the model when it is asked again
    find: Callable[[Text], Iterable[Finding]]
    hits: tuple[str, ...]
    misses: tuple[str, ...]
    action: Action = "fix"  # until a profile chooses another
    given: Rulebook = DEFAULT_RULES  # under which the examples hold
    yields_to: tuple[str, ...] = ()  # earlier rules that say it better, where they overlap

    def action_in(self, rules: Rulebook) -> Action:
        return rules.actions.get(self.id, self.action)
