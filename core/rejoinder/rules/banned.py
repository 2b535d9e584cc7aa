"""Banned terms, and the user's own rules."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from rejoinder.errors import InvalidInput
from rejoinder.rules.rule import MASK, PLAIN, Finding, Masked, Rule, any_of, replaced
from rejoinder.store.profiles import OwnRule, Rulebook
from rejoinder.text.spans import Span

TERM = "banned.term"
PATTERN_SECONDS = 0.1  # for one search
ALL_PATTERNS_SECONDS = 1.0  # for those that run out of time, in one check
MAX_REPEATS = 10_000  # counted repeats are written out as a pattern compiles, with no timeout
MAX_FINDINGS = 200


def compiled(own: OwnRule) -> regex.Pattern[str]:
    if not own.is_pattern:
        return any_of(own.find)
    counts = (regex.sub(r"\D", "", count) for count in regex.findall(r"\{([^,}]*)", own.find))
    if math.prod(int(count) or 1 for count in counts if count) > MAX_REPEATS:
        raise InvalidInput("The pattern's counted repeats are too large.", "Use + or * instead.")
    try:
        return regex.compile(own.find.translate(PLAIN), regex.IGNORECASE | regex.MULTILINE)
    except (regex.error, ValueError, KeyError, RecursionError) as error:
        raise InvalidInput(
            f"The pattern can't be read: {error}.", "Correct it, or save it as a plain phrase."
        ) from None


def replacement_for(own: OwnRule, match: regex.Match[str]) -> str:
    r"""In a pattern's replacement, \1 to \9 stand for its groups."""
    if not own.is_pattern:
        return own.replacement or ""
    return regex.sub(r"\\([1-9])", lambda group: match[int(group[1])] or "", own.replacement or "")


@dataclass
class _Searches:
    """The user's patterns, each given up after its first timeout."""

    rules: list[OwnRule]
    slow: set[str] = field(default_factory=set)
    wasted: float = 0

    def matches(self, own: OwnRule, text: str) -> list[regex.Match[str]]:
        if own.is_pattern and self.wasted > ALL_PATTERNS_SECONDS:
            self.slow.add(own.id)
        if own.id in self.slow:
            return []
        pattern, started = compiled(own), time.monotonic()
        try:
            found = pattern.finditer(text, timeout=PATTERN_SECONDS if own.is_pattern else None)
            return [match for match in found if match[0].strip() and MASK not in match[0]]
        except (TimeoutError, MemoryError):
            self.slow.add(own.id)
            return []
        finally:
            self.wasted += time.monotonic() - started

    def findings(self, own: OwnRule, text: Masked) -> Iterator[Finding]:
        for match in self.matches(own, text)[:MAX_FINDINGS]:
            span, new = Span(*match.span()), replacement_for(own, match)
            # A replacement that breaks a rule itself would be replaced for ever.
            settles = own.replacement is not None and not any(
                again[0] != replacement_for(other, again)
                for other in self.rules
                for again in self.matches(other, new)
            )
            fix = replaced(text, span, new) if settles else None
            if not (fix and fix.text == text.original[fix.start : fix.end]):  # "github" → "GitHub"
                yield Finding(span, fix)
        if own.id in self.slow:
            message = f"Your pattern {own.find} took too long, and was skipped. Simplify it."
            yield Finding(text.whole, message=message, action="log")


def avoiding(own: OwnRule) -> str:
    return f"Avoid what matches “{own.find}”." if own.is_pattern else f"Avoid “{own.find}”."


def own_rules(rules: Rulebook) -> list[Rule[Masked]]:
    searches = _Searches(rules.own_rules)

    def rule(own: OwnRule) -> Rule[Masked]:
        return Rule(
            id=own.rule_id,
            message=own.message or avoiding(own),
            find=lambda text: searches.findings(own, text),
            hits=(),
            misses=(),
        )

    return [rule(own) for own in rules.own_rules]


def _banned_terms(text: Masked) -> Iterator[Finding]:
    for match in any_of(*text.rules.banned_terms).finditer(text):
        yield Finding(Span(*match.span()), message=f"Don't use “{match[0]}”.")


RULES = (
    Rule(
        id=TERM,
        message="Don't use a banned term.",
        find=_banned_terms,
        hits=("It's CHEAP, too.", "We guaranteed it."),
        misses=("The cheapest is fine.", "Run `cheap --all`, as @cheap.example said."),
        action="block",
        given=Rulebook(banned_terms=["cheap", "guarantee*"]),
    ),
)
