"""A text's words: which carry its meaning, how many another shares, and their language."""

from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import Any

import regex
import Stemmer
from rapidfuzz.distance import Indel, Levenshtein

from rejoinder.text.spans import lazy_pattern, without_addresses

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


def longest_run(text: str, source: str) -> int:
    """The most words in a row that they share."""
    return (
        SequenceMatcher(None, words(text), words(source), autojunk=False).find_longest_match().size
    )


def is_copied(text: str, source: str) -> bool:
    return longest_run(text, source) > len(words(text)) / 2


def closeness(text: str, other: str) -> float:
    return Indel.normalized_similarity(words(text), words(other))


def words_changed(before: str, after: str) -> int:
    """Added, removed or replaced."""
    return Levenshtein.distance(before.split(), after.split())


ENGLISH = "English"
LANGUAGE_CODE = regex.compile(r"[a-z]{2,3}(?:-[A-Za-z0-9]{2,8})*")
LIKELY_LEAD = 6  # of log-probability: a few words fit many languages
# Those that other languages have too are left out.
ONLY_ENGLISH = {word for word in FUNCTION_WORDS if len(word) > 2} - {"also", "was", "will", "her"}
TELLING_WORDS = 4
ENGLISH_LEAD = 18
COMMON = ("en", "de", "es", "fr", "it", "nl", "pt")  # or Dutch would pass for Afrikaans


def language_code(text: str, likely: str = "", by: float = LIKELY_LEAD) -> str:
    likely = likely.partition("-")[0].lower()
    if not (plain := without_addresses(text)) or not regex.search(r"\p{L}", plain):
        return likely if LANGUAGE_CODE.fullmatch(likely) else "en"
    scores = dict(_identifier().rank(plain))
    lead = dict.fromkeys(COMMON, LIKELY_LEAD / 2) | {likely: by}
    return str(max(scores, key=lambda code: scores[code] + lead.get(code, 0)))


def language_name(text: str, declared: str = "") -> str:
    """Slang and jargon pass for many languages, so English has the benefit of the doubt."""
    said = words(without_addresses(text))
    too_short = len(said) < TELLING_WORDS and "".join(said).isascii() and not declared
    if too_short or len(ONLY_ENGLISH.intersection(said)) * 5 >= len(said):
        return ENGLISH
    from babel import Locale

    code = language_code(text, declared) if declared else language_code(text, "en", ENGLISH_LEAD)
    return str(Locale("en").languages.get(code, ENGLISH))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages([code for code in identifier.labels if len(code) == 2])
    return identifier
