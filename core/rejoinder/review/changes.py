"""A rewrite as changes of which any choice leaves code, links and emphasis whole."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, pairwise

import regex

from rejoinder.text.diff import Change, differences, numbered
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import CODE, EMAIL, HANDLE, LINK, Span

TARGET = r"\((?:[^()\n]|\([^()\n]*\))*\)"
# Beside code and addresses, what must stay letter for letter.
EXACT = lazy_pattern(
    rf"(?<=\])(?:{TARGET}|\[[^\[\]\n]*\])|\[\[[^\[\]\n]+\]\]|\[\^\w+\]|</?[a-zA-Z][^<>\n]*>"
)
# What has two ends, and words between them that may change.
PAIRED = lazy_pattern(
    rf"""!?\[(?:[^\[\]]|\[[^\[\]]*\]){{0,500}}+\](?:{TARGET}|\[[^\[\]\n]*\])?
    | (?<![\w*])(?P<mark>\*{{1,3}}|_{{1,3}}|~~)
      (?=\S)(?:[^\n]|\n(?!\n)){{1,500}}?(?<=\S)(?P=mark)""",
    regex.VERBOSE,
)
MARKS = frozenset("[]()*_~`<>\\\n")
PRIVATE_USE = 0xF0000

Difference = tuple[Span, Span]  # in the original, and in the rewrite


def safe_changes(original: str, rewritten: str) -> list[Change]:
    found = _with_moves_joined(list(_around_whole_parts(original, rewritten)), original, rewritten)
    exact = _exact(original), _exact(rewritten)
    finer = [each for whole in found for each in _by_word(whole, original, rewritten, exact)]
    return numbered(finer, original, rewritten)


def _exact(text: str) -> list[Span]:
    patterns = (CODE, LINK, HANDLE, EMAIL, EXACT)
    return [Span(*match.span()) for pattern in patterns for match in pattern.finditer(text)]


def _around_whole_parts(original: str, rewritten: str) -> Iterator[Difference]:
    """Each part stands in the diff as one character, so no difference can end inside it."""
    unused = (chr(n) for n in count(PRIVATE_USE) if chr(n) not in original + rewritten)
    signs: dict[str, str] = {}

    def masked(text: str) -> tuple[str, list[int]]:
        parts = [*_exact(text), *(Span(*match.span()) for match in PAIRED.finditer(text))]
        inside = {at for part in parts for at in range(part.start + 1, part.end)}
        starts = [at for at in range(len(text) + 1) if at not in inside]
        pieces = [text[start:end] for start, end in pairwise(starts)]
        signs.update({each: next(unused) for each in set(pieces) - signs.keys() if len(each) > 1})
        return "".join(signs.get(each, each) for each in pieces), starts

    (old, old_at), (new, new_at) = masked(original), masked(rewritten)
    for before, after in differences(old, new):
        yield (
            Span(old_at[before.start], old_at[before.end]),
            Span(new_at[after.start], new_at[after.end]),
        )


def _with_moves_joined(found: list[Difference], original: str, rewritten: str) -> list[Difference]:
    """Taking only half of a move would drop what moved, or leave it there twice."""

    def held(text: str) -> Counter[str]:
        return Counter(span.of(text) for span in _exact(text))

    sides = [(held(old.of(original)), held(new.of(rewritten))) for old, new in found]
    joined_to_previous: set[int] = set()
    for part in {part for old, new in sides for part in old - new}:
        places = [n for n, (old, new) in enumerate(sides) if old[part] != new[part]]
        joined_to_previous.update(range(places[0] + 1, places[-1] + 1))
    joined: list[Difference] = []
    for number, (old, new) in enumerate(found):
        if number in joined_to_previous:
            first_old, first_new = joined.pop()
            old, new = Span(first_old.start, old.end), Span(first_new.start, new.end)
        joined.append((old, new))
    return joined


def _by_word(
    whole: Difference, original: str, rewritten: str, exact: tuple[list[Span], list[Span]]
) -> list[Difference]:
    """Where only plain words differ, as in a link's label, each can be decided by itself."""
    old, new = whole
    finer = [
        (Span(*(old.start + at for at in before)), Span(*(new.start + at for at in after)))
        for before, after in differences(old.of(original), new.of(rewritten))
    ]
    for pair in finer:
        for span, text, parts in zip(pair, (original, rewritten), exact, strict=True):
            reaches_in = any(span.start < part.end and part.start < span.end for part in parts)
            at_a_mark = MARKS & set(text[max(span.start - 1, 0) : span.end + 1])
            replaces_a_word = all(each.start < each.end for each in pair)
            if reaches_in or MARKS & set(span.of(text)) or (at_a_mark and not replaces_a_word):
                return [whole]
    return finer
