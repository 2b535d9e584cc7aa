"""Word-level differences between two texts."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Literal

import regex
from rapidfuzz.distance import Indel

from rejoinder.errors import InvalidInput
from rejoinder.schema import Schema
from rejoinder.text.input import accept
from rejoinder.text.spans import UNSPACED, Span, lazy_pattern

_LETTER = rf"[[\p{{L}}\p{{N}}_]--{UNSPACED}]"
_LETTERS = rf"(?:{_LETTER}*(?={_LETTER})\X)+"  # \X takes the last letter's accents with it
_SPACE = r"(?:(?=\s)\X(?<=\s))*+"  # not a space that bears an accent
SPACE = lazy_pattern(rf"\A{_SPACE}")
# A word, or any other grapheme, with the space before it. Unspaced scripts go by graphemes.
TOKEN = lazy_pattern(rf"{_SPACE}(?:{_LETTERS}(?:['’]{_LETTERS})*|\X|\Z)", regex.VERSION1)
# Far cheaper than TOKEN, which then has to read each different chunk only once.
CHUNK = re.compile(r"\s*\S+|\s+")
PLAIN_WORD = re.compile(r" ?[A-Za-z0-9]+")
JOINS_A_SPACE = lazy_pattern(r"\p{Grapheme_Cluster_Break=Prepend}\s")
ChangeType = Literal["addition", "deletion", "modification"]


class Position(Schema):
    """A stretch of the original text."""

    start: int
    end: int


class Change(Schema):
    """One word-level difference."""

    id: str
    type: ChangeType
    position: Position  # in the original
    original: str
    suggested: str
    reason: str


class Diff(Schema):
    """Two texts, and the changes that turn one into the other."""

    original: str
    suggested: str
    changes: list[Change]

    def apply(self, ids: Collection[str]) -> str:
        """The original, with those changes made and no others."""
        if unknown := set(ids) - {change.id for change in self.changes}:
            raise InvalidInput(
                f"There is no change with the id {min(unknown)!r}.",
                "Use the ids that the changes are listed with.",
            )
        return applied(self.original, (change for change in self.changes if change.id in ids))


def diff(original: str, suggested: str) -> Diff:
    accept(original, "original text", may_be_empty=True)
    accept(suggested, "new text", may_be_empty=True)
    return Diff(original=original, suggested=suggested, changes=changes(original, suggested))


def changes(original: str, suggested: str) -> list[Change]:
    return numbered(differences(original, suggested), original, suggested)


def numbered(found: Iterable[tuple[Span, Span]], original: str, suggested: str) -> list[Change]:
    return [_change(n, original, old, new.of(suggested)) for n, (old, new) in enumerate(found, 1)]


def applied(text: str, chosen: Iterable[Change]) -> str:
    pieces, done = [], 0
    for change in chosen:
        pieces += [text[done : change.position.start], change.suggested]
        done = change.position.end
    return "".join((*pieces, text[done:]))


def followed(spans: Sequence[Span], old: str, new: str) -> list[Span | None]:
    """Where each span of the old text is in the new one; None if an edit reached into it."""
    found = list(differences(old, new)) if spans and old != new else []

    def follow(span: Span) -> Span | None:
        shift = 0
        for before, after in found:
            if before.start < span.end and span.start < before.end:
                return None
            if before.end <= span.start:
                shift = after.end - before.end
        return Span(span.start + shift, span.end + shift)

    return [follow(span) for span in spans]


def differences(original: str, suggested: str) -> Iterator[tuple[Span, Span]]:
    """Each stretch between two kept words on which the texts disagree."""
    old, new = _tokens(original), _tokens(suggested)
    old_at, new_at = ([0, *accumulate(map(len, tokens))] for tokens in (old, new))
    for old_from, old_to, new_from, new_to in _gaps(old, new):
        # The gap takes in the space before the next kept word. Space that is the same stays out.
        old_last, new_last = _space(old[old_to]), _space(new[new_to])
        old_start, old_end = old_at[old_from], old_at[old_to] + len(old_last)
        new_start, new_end = new_at[new_from], new_at[new_to] + len(new_last)
        if (first := _space(old[old_from])) == _space(new[new_from]):
            old_start, new_start = old_start + len(first), new_start + len(first)
        if old_last == new_last and old_start < old_end and new_start < new_end:
            old_end, new_end = old_end - len(old_last), new_end - len(new_last)
        yield Span(old_start, old_end), Span(new_start, new_end)


def _tokens(text: str) -> list[str]:
    """The last is the space at the end, which may be none."""
    chunks = [text] if JOINS_A_SPACE.search(text) else CHUNK.findall(text)
    split = {c: [c] if PLAIN_WORD.fullmatch(c) else TOKEN.findall(c)[:-1] for c in set(chunks)}
    tokens = list(chain.from_iterable(map(split.__getitem__, chunks)))
    return tokens if tokens and tokens[-1] == _space(tokens[-1]) else [*tokens, ""]


def _space(token: str) -> str:
    if token.isascii():  # only quicker
        return token[: len(token) - len(token.lstrip(" \t\n\v\f\r"))]
    return str(SPACE.findall(token)[0])


def _gaps(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """Runs of tokens to replace. Spaces don't vote, or they would outvote the words."""
    words: dict[str, int] = {}  # rapidfuzz compares hashes, which strings might share
    number = {t: words.setdefault(t.removeprefix(_space(t)), len(words)) for t in {*old, *new}}
    edits = Indel.editops(*(list(map(number.__getitem__, side[:-1])) for side in (old, new)))
    old_from = new_from = 0
    for a, b, size in edits.as_matching_blocks():  # the last is empty, and stands at the end
        if (old_from, new_from) != (a, b) or old[a] != new[b]:
            yield old_from, a, new_from, b
        old_from, new_from = a + size, b + size
        if old[a:old_from] != new[b:new_from]:
            for n in range(1, size):
                if old[a + n] != new[b + n]:  # the same word, after another space
                    yield a + n, a + n, b + n, b + n


def _change(number: int, text: str, span: Span, replacement: str) -> Change:
    removed = span.of(text)
    kind: ChangeType
    if not removed:
        kind, reason = "addition", "Added"
    elif not replacement:
        kind, reason = "deletion", "Removed"
    else:
        kind, reason = "modification", "Replaced"
    return Change(
        id=str(number),
        type=kind,
        position=Position(start=span.start, end=span.end),
        original=removed,
        suggested=replacement,
        reason=reason,
    )
