"""Grammars that llama.cpp holds a small model to."""

import regex

PLACEHOLDER = regex.compile(r"\{[^{}\n]+\}")
_WORDS = r'([^.!?\n{}] | "." [0-9a-z])+'


def filling(template: str) -> str:
    """GBNF for the template's own words, with the model's in place of each placeholder."""
    first, *rest = PLACEHOLDER.split(template.strip())
    # Where the template gives a placeholder no punctuation, it may be a whole sentence.
    gaps = (f"{_WORDS} {'' if text[:1].strip() else '[.!?]?'} {_literal(text)}" for text in rest)
    return " ".join((_literal(first), *gaps))


def _literal(text: str) -> str:
    return '"' + regex.sub(r'["\\\p{Cc}]', lambda mark: f"\\x{ord(mark[0]):02x}", text) + '"'
