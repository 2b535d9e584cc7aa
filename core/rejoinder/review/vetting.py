"""How far a rewrite can be trusted."""

from collections.abc import Callable, Iterator, Sequence

import regex
from rapidfuzz import fuzz, process

from rejoinder.discipline.engine import run
from rejoinder.drafting import support
from rejoinder.drafting.claims import Checker
from rejoinder.drafting.output import Output
from rejoinder.text.diff import Change
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import EMAIL, HANDLE, LINK, NUMBER, Span, sentences
from rejoinder.text.terms import terms

SAME_WORD = 80  # out of 100: near enough to be a corrected spelling
OTHER_LINK = lazy_pattern(r"(?<=\]\()[^\s()]+|\b(?:[\w-]++\.)+[a-z]{2,}/[\w/-]+")
LIST_NUMBER = lazy_pattern(r"(?<=^[ \t>]*)\d+(?=[.)] )", regex.MULTILINE)


def warnings(
    suggested: str, changes: Sequence[Change], known: str, notes_on: Callable[[str], str]
) -> dict[str, str]:
    """By change id, for each number, link or handle that is neither `known` nor in the notes."""
    found: dict[str, str] = {}
    backed = {value for _, _, value in _facts(known)}
    said = sentences(suggested)
    for span, kind, value in _facts(suggested):
        if value in backed:
            continue
        sentence = next(each.of(suggested) for each in said if span.start < each.end)
        if all(value != noted for _, _, noted in _facts(notes_on(sentence))):
            warning = f"The {kind} {span.of(suggested)} is in neither your text nor your notes."
            for change_id in _changes_at(span, changes):
                found[change_id] = f"{found.get(change_id, '')} {warning}".lstrip()
    return found


def unbacked(suggested: str, changes: Sequence[Change], checker: Checker) -> dict[str, str]:
    """By change id, for those that reach into what the evidence doesn't bear out."""
    checker.check(suggested)
    return {
        change_id: violation.message
        for violation in run(support.RULES, Output(suggested, checker.brief, checker.verdicts))
        if violation.rule != support.TAKES_SIDE  # the user may have taken it
        for change_id in _changes_at(Span(violation.start, violation.end), changes)
    }


def confidence(original: str, suggested: str, doubts: int) -> float:
    """The share of content words that the two texts have in common, halved for each doubt."""
    old, new = terms(original), terms(suggested)
    shared = sum(
        term in other
        or bool(process.extractOne(term, other, scorer=fuzz.ratio, score_cutoff=SAME_WORD))
        for own, other in ((old, new), (new, old))
        for term in own
    )
    return round((shared / (len(old) + len(new)) if old or new else 1) * 0.5**doubts, 2)


def _facts(text: str) -> Iterator[tuple[Span, str, str]]:
    kinds = {LINK: "link", OTHER_LINK: "link", EMAIL: "address", HANDLE: "handle", LIST_NUMBER: ""}
    for pattern, kind in kinds.items():
        yield from ((Span(*m.span()), kind, m[0]) for m in pattern.finditer(text) if kind)
        text = pattern.sub(lambda match: " " * len(match[0]), text)
    for match in NUMBER.finditer(text):
        yield Span(*match.span()), "number", regex.sub(r",(?=\d{3}\b)", "", match[0])


def _changes_at(span: Span, changes: Sequence[Change]) -> Iterator[str]:
    """Those that reach into a span of the suggested text."""
    shift = 0
    for change in changes:
        start = change.position.start + shift
        end = start + len(change.suggested)
        shift = end - change.position.end
        if (start < span.end and span.start < end) or span.start <= start == end <= span.end:
            yield change.id
