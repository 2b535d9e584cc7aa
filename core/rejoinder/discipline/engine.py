"""Runs the rules over a text."""

from rejoinder.discipline import closers, leaks
from rejoinder.discipline.length import too_long
from rejoinder.discipline.rule import MASK
from rejoinder.platforms import DEFAULT_PLATFORM, Platform, platform_named
from rejoinder.records.drafts import Violation
from rejoinder.shapes import Shape
from rejoinder.text.limits import accept
from rejoinder.text.spans import verbatim

RULES = (*leaks.RULES, *closers.RULES)


class Check(Shape):
    length: int
    limit: int
    violations: list[Violation]
    cleaned: str


def check(text: str, platform: str = DEFAULT_PLATFORM) -> Check:
    """`cleaned` has the safe fixes applied, and is never shortened to fit."""
    accept(text, "text", may_be_empty=True)
    where = platform_named(platform)
    return Check(
        length=where.count(text),
        limit=where.limit,
        violations=violations(text, where),
        cleaned=clean(text),
    )


def violations(text: str, platform: Platform) -> list[Violation]:
    return [*_wording(text), *too_long(text, platform)]


def clean(text: str) -> str:
    # One fix can uncover another. Each shortens the text, so this ends.
    while fixes := [violation.fix for violation in _wording(text) if violation.fix]:
        untouched = len(text)
        for fix in sorted(fixes, key=lambda fix: -fix.start):
            if fix.end <= untouched:
                text, untouched = text[: fix.start] + fix.text + text[fix.end :], fix.start
    return text


def _wording(text: str) -> list[Violation]:
    """Where two findings overlap, the earlier rule's stands."""
    characters = list(text.replace("\xa0", " "))
    for start, end in verbatim(text):
        characters[start:end] = MASK * (end - start)
    masked = "".join(characters)
    found: list[Violation] = []
    for rule in RULES:
        for (start, end), fix in rule.find(masked):
            if not any(start < v.end and v.start < end for v in found):
                found.append(
                    Violation(rule=rule.id, start=start, end=end, message=rule.message, fix=fix)
                )
    return sorted(found, key=lambda violation: violation.start)
