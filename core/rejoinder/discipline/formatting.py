"""Marks that would reach the reader as they are."""

from collections.abc import Iterator

import regex

from rejoinder.discipline.rule import MASK, Finding, Masked, Rule
from rejoinder.records.drafts import Fix
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import Span

EMPHASIS = lazy_pattern(
    r"""(?<![\w*\\/)\]])(?: (\*{2,3})(?P<words>[^\s*.,/](?:[^*\n]*[^\s*/])?)\1
    | __(?P<words>\w[^_\n]*[ ][^_\n]*[^\s_])__
    | (?<=\w[ ])\*(?P<words>\p{L}[\p{L}' -]*\p{L})\*(?=[ ]\w|[.,!?]) )(?![\w*])""",
    regex.VERBOSE,
)
LINK = lazy_pattern(rf"(?<![\w!\]])\[(?P<words>[^\[\]\n]+)\]\((?P<address>{MASK}+)\)")
STRUCTURE = lazy_pattern(
    rf"""^\#{{1,6}}[ ]\S.* | ^\|?[ :]*-{{3,}}[ :]*\|[-|: ]* | ~~[^~\n]+~~
    | !\[[^\[\]\n]*\]\({MASK}+\) | <(b|i|em|strong|u|p)>[^<\n]+</\1> | <br[ ]?/?>""",
    regex.VERBOSE | regex.MULTILINE,
)
PLACEHOLDER = lazy_pattern(
    r"""(?<![\w$\\^_{}/=])\{\p{L}[\p{L}' -]{2,60}\}(?![\w}/])
    | \[(?i:your|insert|their)[ ][\p{L}' ]{2,40}\](?!\()""",
    regex.VERBOSE,
)


def _markdown(text: Masked) -> Iterator[Finding]:
    if text.platform.supports_formatting:
        return
    message = f"{text.platform.title} would show this formatting as plain marks."
    for pattern in (EMPHASIS, LINK):
        for match in pattern.finditer(text):
            plain = Span(*match.span("words")).of(text.original)
            if pattern is LINK and (address := Span(*match.span("address")).of(text.original)):
                plain = address if plain == address else f"{plain} ({address})"
            fix = Fix(start=match.start(), end=match.end(), text=plain)
            yield Finding(Span(*match.span()), fix, message)
    for match in STRUCTURE.finditer(text):
        yield Finding(Span(*match.span()), message=message)


RULES: tuple[Rule[Masked], ...] = (
    Rule(
        id="format.markdown",
        message="Use no formatting that the platform can't show.",
        find=_markdown,
        hits=("Water it **weekly**.", "See [the guide](https://example.org).", "## Steps\nDig."),
        misses=("It's 2*3*4, or 2**3 and 4**2.", "Edit __init__.py #gardening", "*sigh* Slugs."),
        action="reask",  # people type these marks on purpose, so the fix is only offered
    ),
    Rule(
        id="format.placeholder",
        message="Fill in the placeholder, or remove it.",
        find=lambda text: (Finding(Span(*match.span())) for match in PLACEHOLDER.finditer(text)),
        hits=("Thanks for the report. {what happens next}", "Regards, [Your name]"),
        misses=("Call /users/{name} with ${HOME} set.", "The set {a, b} has two members."),
        action="reask",
    ),
)
