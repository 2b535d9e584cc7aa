"""The words that carry a text's meaning."""

from functools import lru_cache

import Stemmer

from rejoinder.text.patterns import lazy_pattern

WORD = lazy_pattern(r"\w+(?:['’]\w+)*")
FIRST_PERSON = lazy_pattern(
    r"\b(?:I(?!\.e\b|/O)|i(?= |['’])|us|(?i:my|mine|myself|me|we|our|ours))\b"
    r"|\A(?i:been|bought|got|grew|had|lost|spent|tried|went) "  # with the "I" left out
)
_FUNCTION_WORDS = """
a about after again all also am an and any anyone anything are aren't as at be because been before
being between both but by can can't could did didn't do does doesn't doing don't each even for
from get got had has have having he her here him his how i i'd i'll i'm i've if in into is isn't
it it's its just like may me might more most much must my no not now of off on one only or other
our out over really same she should so some something still such than that that's the their them
then there there's these they they're this those through to too under up us very was wasn't we
were what what's when where whether which while who why will with won't would yes yet you you'd
you'll you're you've your
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())


def words(text: str) -> list[str]:
    return [word.lower().replace("’", "'") for word in WORD.findall(text)]


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in FUNCTION_WORDS]


def terms(text: str) -> set[str]:
    """Stemmed, so that "frames" meets "frame"."""
    return set(_terms(text))


@lru_cache(maxsize=512)  # a draft asks for those of the same passages many times
def _terms(text: str) -> frozenset[str]:
    return frozenset(map(_stem, content_words(text)))


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads can't share one.
    return str(Stemmer.Stemmer("english").stemWord(word))
