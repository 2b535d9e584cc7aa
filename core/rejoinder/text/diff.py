"""Word-level differences between two texts."""

from itertools import accumulate
from typing import Literal

import regex
from rapidfuzz.distance import Indel

from rejoinder.shapes import Shape
from rejoinder.text.limits import accept

# Built from whole graphemes. Scripts written without spaces diff a grapheme at a time.
TOKEN = regex.compile(
    r"""(?:(?=\s)\X)+
    | (?&letter)+ (?:['’](?&letter)+)*
    | \X
    (?(DEFINE)(?P<letter>
      (?=[\p{L}\p{N}_])(?![\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])\X))
    """,
    regex.VERBOSE,
)
ChangeType = Literal["addition", "deletion", "modification"]


class Position(Shape):
    start: int
    end: int


class Change(Shape):
    id: str
    type: ChangeType
    position: Position  # in the original
    original: str
    suggested: str
    reason: str


class Diff(Shape):
    original: str
    suggested: str
    changes: list[Change]


def diff(original: str, suggested: str) -> Diff:
    accept(original, "original text", may_be_empty=True)
    accept(suggested, "new text", may_be_empty=True)
    old, new = ([match[0] for match in TOKEN.finditer(text)] for text in (original, suggested))
    old_at, new_at = ([0, *accumulate(map(len, tokens))] for tokens in (old, new))

    changes: list[Change] = []
    old_from = new_from = 0
    for old_to, new_to in [*_kept(old, new), (len(old), len(new))]:
        # Between two kept words, the spaces at either end may be unchanged too.
        old_end, new_end = old_to, new_to
        while old_from < old_end and new_from < new_end and old[old_from] == new[new_from]:
            old_from, new_from = old_from + 1, new_from + 1
        while old_from < old_end and new_from < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
        if old_from < old_end or new_from < new_end:
            position = Position(start=old_at[old_from], end=old_at[old_end])
            replacement = suggested[new_at[new_from] : new_at[new_end]]
            changes.append(_change(len(changes) + 1, original, position, replacement))
        old_from, new_from = old_to + 1, new_to + 1
    return Diff(original=original, suggested=suggested, changes=changes)


def _kept(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Pairs of tokens that stay. Spaces don't vote, or they would outvote the words."""
    old_words, new_words = ([n for n, t in enumerate(side) if t.strip()] for side in (old, new))
    numbers: dict[str, int] = {}  # rapidfuzz compares hashes, which strings might share
    old_ids = [numbers.setdefault(old[n], len(numbers)) for n in old_words]
    new_ids = [numbers.setdefault(new[n], len(numbers)) for n in new_words]
    return [
        (old_words[block.a + step], new_words[block.b + step])
        for block in Indel.editops(old_ids, new_ids).as_matching_blocks()
        for step in range(block.size)
    ]


def _change(number: int, text: str, position: Position, replacement: str) -> Change:
    removed = text[position.start : position.end]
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
        position=position,
        original=removed,
        suggested=replacement,
        reason=reason,
    )
