"""The platform's limit, as that platform counts, and the profile's own bounds."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

import regex

from rejoinder.rules.platforms import Platform
from rejoinder.rules.rule import Finding, Masked, Rule
from rejoinder.store.drafts import Violation
from rejoinder.store.profiles import DEFAULT_RULES, Lengths, Rulebook
from rejoinder.text.spans import UNSPACED, Span, graphemes, lazy_pattern, sentences

TOO_LONG = "length.max"
TOO_SHORT = "length.min"
OVERLONG = (TOO_LONG, "length.sentences", "length.tokens")
SENTENCE_END = lazy_pattern(r"""(?<!^\d{1,2})[.!?…。！？]["'”’)\]]*\Z""", regex.MULTILINE)
# Each model has its own tokens. For English, words and runs of marks come close to them all.
ROUGH_TOKEN = lazy_pattern(rf"{UNSPACED}|[\w--{UNSPACED}]+|[^\w\s][^\s\p{{L}}\p{{N}}]*", regex.V1)


def too_long(text: str, platform: Platform) -> list[Violation]:
    """The violation covers what lies past the limit."""
    if not (excess := platform.excess(text)):
        return []
    ends = [0, *accumulate(map(len, graphemes(text)))]
    first_over = bisect_left(ends, True, key=lambda end: bool(platform.excess(text[:end])))
    return [Violation(rule=TOO_LONG, start=ends[first_over - 1], end=len(text), message=excess)]


def minimum(platform: Platform, rules: Rulebook) -> int:
    """One minimum serves every platform, and must leave room under the smallest limit."""
    return min(rules.lengths.min_length, platform.limit * 2 // 3)


def cut_to_fit(text: str, platform: Platform, rules: Rulebook = DEFAULT_RULES) -> str:
    """As many whole sentences as the platform allows, which may be none; fewer if the profile's
    own bounds can be met too."""
    beginnings = (text[: sentence.end] for sentence in reversed(sentences(text)))
    fitting = [b for b in beginnings if SENTENCE_END.search(b) and not platform.excess(b)]
    masked = Masked(text, platform, rules)
    enforced = [r for r in RULES if r.id in OVERLONG and r.action_in(rules) not in ("off", "log")]
    room = min((f.span.start for rule in enforced for f in rule.find(masked)), default=len(text))
    return next((b for b in fitting if len(b) <= room), fitting[-1] if fitting else "")


def _over_limit(text: Masked) -> Iterator[Finding]:
    for violation in too_long(text.original, text.platform):
        yield Finding(Span(violation.start, violation.end), message=violation.message)


def _under_minimum(text: Masked) -> Iterator[Finding]:
    least = minimum(text.platform, text.rules)
    if least and (count := text.platform.count(text.original)) < least:
        message = f"{count:,} characters is under the minimum of {least:,}."
        yield Finding(text.whole, message=message)


def _extra_sentences(text: Masked) -> Iterator[Finding]:
    most = text.rules.lengths.max_sentences * text.platform.posts
    prose = [span for span in text.sentences if regex.search(r"\p{L}", span.of(text))]
    if len(prose) > most:
        message = f"{len(prose)} sentences is over the most allowed, {most}."
        yield Finding(Span(prose[most].start, len(text)), message=message)


def rough_tokens(text: str) -> int:
    return len(ROUGH_TOKEN.findall(text))


def _extra_tokens(text: Masked) -> Iterator[Finding]:
    most = text.rules.lengths.max_tokens * text.platform.posts
    starts = [match.start() for match in ROUGH_TOKEN.finditer(text)]
    if len(starts) > most:
        message = f"About {len(starts):,} tokens is over the most allowed, {most:,}."
        yield Finding(Span(starts[most], len(text)), message=message)


RULES = (
    Rule(
        id=TOO_LONG,
        message="Keep within the platform's limit.",
        find=_over_limit,
        hits=("a" * 301,),
        misses=("a" * 300,),
        action="block",
    ),
    Rule(
        id=TOO_SHORT,
        message="Reach the minimum length, if you set one.",
        find=_under_minimum,
        hits=("Yes.",),
        misses=("Yes, once the last frost has passed.",),
        action="reask",
        given=Rulebook(lengths=Lengths(min_length=20)),
    ),
    Rule(
        id="length.sentences",
        message="Keep to a few sentences.",
        find=_extra_sentences,
        hits=("Dig. Sow. Water. Wait. Weed. Pick.",),
        misses=("Dig. Sow 2.5 cm deep, e.g. in April. Water. Wait. Pick. 🌱",),
        action="reask",
    ),
    Rule(
        id="length.tokens",
        message="Keep to the length that the profile allows.",
        find=_extra_tokens,
        hits=("Sow them thinly in a tray of damp compost on a warm sill.",),
        misses=("Sow them thinly: https://example.org/how/to/sow/a/tray/of/seeds",),
        action="reask",
        given=Rulebook(lengths=Lengths(max_tokens=10)),
        yields_to=(TOO_LONG,),
    ),
)
