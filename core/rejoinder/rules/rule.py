"""What a rule is, and the helpers for finding phrases and mending a sentence."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Generic, NamedTuple, Self, TypeVar

import regex

from rejoinder.rules.platforms import Platform
from rejoinder.store.drafts import Fix
from rejoinder.store.profiles import DEFAULT_RULES, Action, Rulebook
from rejoinder.text.spans import UNSPACED, Span, lazy_pattern, sentences, verbatim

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
    """A place where a rule is broken, perhaps with a fix."""

    span: Span
    fix: Fix | None = None
    message: str = ""  # where it can say more than the rule's own
    action: Action | None = None  # where the profile's choice can't apply


Text = TypeVar("Text", bound=Masked)


@dataclass(frozen=True)
class Rule(Generic[Text]):
    """A check on text, with examples that are its tests."""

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


_JOINED = rf"(?-i:[\w--{UNSPACED}])"  # folding the case of this set would slow compiling tenfold


@lru_cache(maxsize=256)
def any_of(*phrases: str) -> regex.Pattern[str]:
    """Whole words, in any letter case and spacing. A * at a word's end stands for any ending."""
    longest_first = sorted(filter(str.strip, phrases), key=len, reverse=True)
    return regex.compile("|".join(map(_phrase, longest_first)) or "(?!)", regex.I | regex.V1)


def _phrase(phrase: str) -> str:
    words = phrase.translate(PLAIN).split()
    body = r"\s+".join(
        regex.escape(word[:-1]) + r"\w*" if regex.fullmatch(r"\w+\*", word) else regex.escape(word)
        for word in words
    ).replace(r",\s+", r",?\s+")
    before = rf"(?<!{_JOINED})" if regex.match(_JOINED, words[0], flags=regex.V1) else ""
    return rf"{before}{body}(?!(?<={_JOINED}){_JOINED})"


SENTENCE_START = r"""(?<=\A\s{0,9}|(?<!\b(?:e\.g|i\.e|vs|cf))[.!?]['"”)]?\s{1,9}|\n[ ]{0,9})"""
AT_SENTENCE_START = lazy_pattern(SENTENCE_START)
PLAIN_WORD = lazy_pattern(r"\p{Ll}[\p{Ll}'-]*+(?=[,;:.!?]*(?:\s|\Z))")  # not iOS, nor setup.py
# What follows would lean on the words that went.
LEANS_BACK = lazy_pattern(
    r"""(?:which|who|and|but|or|nor|not(?![ ](?:all|every|really))|though|as[ ]well[ ]as|plus|namely
      |specifically|especially|particularly|mainly|including|such[ ]as|rather|at[ ]least
      |(?:one|something)[ ](?:I|that|we|which|worth))\b
    | it\b(?=[ ](?:says|states)) | [^\w\ufffc*\[(] | \Z""",
    regex.VERBOSE | regex.IGNORECASE,
)
LINE_START = lazy_pattern(r"(?<=^[^\p{L}\n]{0,80})", regex.MULTILINE)  # after a bullet or a handle
ARTICLE = lazy_pattern(r"(?<=(?<![\w'-])(an?) )", regex.IGNORECASE)
VOWEL_SOUND = lazy_pattern(
    r"(?!eu|ewe|once|one\b)[aeio]|u(?![bstr][aeiou]|ni[^mnd]|k)|h(?:our|onest|ono|eir)|8|1[18]\b",
    regex.IGNORECASE,
)
NEXT_SENTENCE = lazy_pattern(r"\s+\p{Lu}|\s*\Z")
AFTER_OPENING = lazy_pattern(r"[,:]?[ ]*")
AT_SENTENCE_END = lazy_pattern(r"[.!?]|[ ]*(?:\r?\n|\Z)")
WHOLE_SENTENCE = lazy_pattern(r"(?:(?<=[.!?])|[.!?]+|(?=\r?\n|\Z))(?:\s+|\Z)")


def without_opening(text: Masked, start: int, end: int) -> Fix | None:
    """Drops a sentence's first words, up to where its next word starts."""
    if LEANS_BACK.match(text, end):
        return None
    if PLAIN_WORD.match(text, end):
        return Fix(start=start, end=end + 1, text=text[end].upper())
    return Fix(start=start, end=end, text="")


def replaced(text: Masked, span: Span, replacement: str) -> Fix | None:
    if not replacement:
        return _deleted(text, span)
    old = span.of(text)
    if old.endswith(".") and replacement[-1].isalnum() and NEXT_SENTENCE.match(text, span.end):
        replacement += "."  # "etc." also ended the sentence
    if replacement[0] in ",.;:!? ":
        span = Span(len(text[: span.start].rstrip(" ")), span.end)
    if replacement.endswith(" ") and text.startswith(" ", span.end):
        replacement = replacement[:-1]
    if old.isupper() and len(old) > 4:  # shouted, not an abbreviation
        replacement = replacement.upper()
    elif old[0].isupper() and any(
        p.match(text, span.start) for p in (AT_SENTENCE_START, LINE_START)
    ):
        word = regex.match(r"\w*", replacement)
        if word and word[0].islower():
            replacement = replacement[0].upper() + replacement[1:]
    return _after_article(text, span, replacement, replacement)


def _deleted(text: Masked, span: Span) -> Fix | None:
    start, end = span
    before = text[:start].rstrip(" ")
    if AT_SENTENCE_START.match(text, start):
        if rest := WHOLE_SENTENCE.match(text, end):
            if rest.end() < len(text):
                return Fix(start=start, end=rest.end(), text="")
            return (
                Fix(start=len(before.rstrip()), end=len(text), text="") if before.strip() else None
            )
        gap = AFTER_OPENING.match(text, end)
        return without_opening(text, start, gap.end() if gap else end)
    if AT_SENTENCE_END.match(text, end):
        return Fix(start=len(before.rstrip(",;:–— ")), end=end, text="")
    if before.endswith(",") and text.startswith(",", end):
        return None  # one comma may have to stay, or none
    if text.startswith(" ", end) and len(before) < start:
        return _after_article(text, Span(start, end + 1), "", text.original[end + 1 :])
    if text.startswith((",", ";", ":", ")"), end) and before[-1:].isalnum():
        return Fix(start=len(before), end=end, text="")
    return None


def _after_article(text: Masked, span: Span, replacement: str, following: str) -> Fix:
    """With "a" or "an" to suit the word that will follow it."""
    if not (article := ARTICLE.match(text, span.start)):
        return Fix(start=span.start, end=span.end, text=replacement)
    named = article[1] == "A" and not AT_SENTENCE_START.match(text, article.start(1))  # plan A
    wanted = article[1] if named else article[1][0] + ("n" if VOWEL_SOUND.match(following) else "")
    return Fix(start=article.start(1), end=span.end, text=f"{wanted} {replacement}")
