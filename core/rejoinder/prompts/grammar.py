"""Grammars that llama.cpp holds a small model to."""

from collections.abc import Iterable

import regex

from rejoinder.text.terms import FUNCTION_WORDS

PLACEHOLDER = regex.compile(r"\{[^{}\n]+\}")
WORD = regex.compile(r"\w+(?:[-'’./]\w+)*%?")
# $1,000, 40°C, 700€, C++, f(x), a link
WITH_SIGNS = regex.compile(r"[^\s(\"'“‘*\[]*\w(?:\S*[\w%+#°`/\p{Sc}])?(?:(?<=\w\([^\s()]+)\))?")
ENDING = regex.compile(r"(?<=\w{2})(?:i?e[sd]|ing|i?ly|[esy]|['’]s)\Z")
_ENDINGS = "e s es d ed ing y ies ied ly er est 's"
_JOINING = "cannot instead often rather since try use usually without won't wouldn't shouldn't"
_WORDS = r'([^.!?\n{}] | "." [0-9a-z])+'


def filling(template: str) -> str:
    """GBNF for the template's own words, with the model's in place of each placeholder."""
    first, *rest = PLACEHOLDER.split(template.strip())
    # Where the template gives a placeholder no punctuation, it may be a whole sentence.
    gaps = (f"{_WORDS} {'' if text[:1].strip() else '[.!?]?'} {_literal(text)}" for text in rest)
    return " ".join((_literal(first), *gaps))


def any_word(texts: list[str]) -> str:
    """GBNF for one word of these texts in any of its forms, or a small word that joins them."""
    text = " ".join(texts)
    found = {*FUNCTION_WORDS, *_JOINING.split(), *WORD.findall(text), *WITH_SIGNS.findall(text)}
    stems = {stem for word in found - FUNCTION_WORDS for stem in _stems(word)}
    return f"({_any_of(found)} | {_any_of(stems)} {_any_of(_ENDINGS.split(), cased=False)}?)"


def _stems(word: str) -> set[str]:
    """Generous: a model doesn't pick a form that is no word, but it garbles one that is denied."""
    stem = ENDING.sub("", word)
    return {stem, regex.sub(r"(\w)\1\Z", r"\1", stem), word}


def _any_of(words: Iterable[str], *, cased: bool = True) -> str:
    forms = set(words)
    if cased:
        forms |= {form for word in forms for form in (word.lower(), word[0].upper() + word[1:])}
    return f"({' | '.join(map(_literal, sorted(forms)))})"


def _literal(text: str) -> str:
    return '"' + regex.sub(r'["\\\p{Cc}]', lambda mark: f"\\x{ord(mark[0]):02x}", text) + '"'
