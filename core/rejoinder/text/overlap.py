"""How much of one text's wording is in another."""

from difflib import SequenceMatcher

from rapidfuzz.distance import Indel, Levenshtein

from rejoinder.text.terms import words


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
