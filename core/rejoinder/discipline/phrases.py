"""Finding the words and phrases that a user lists."""

from functools import lru_cache

import regex

from rejoinder.discipline.rule import PLAIN
from rejoinder.text.spans import UNSPACED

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
