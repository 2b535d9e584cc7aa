"""Checks that need the post and the evidence as well as the reply."""

from collections.abc import Iterator
from pathlib import PurePath

import regex

from rejoinder.drafting.brief import Brief
from rejoinder.records.drafts import Violation
from rejoinder.text.spans import HANDLE, LINK, Span, sentences
from rejoinder.text.terms import terms, words

ECHO = "repeat.post"
UNSUPPORTED = "support.claim"
TAKES_SIDE = "support.side"
MADE_UP_LINK = "support.link"
LOST_POINT = "focus.point"
ONE_LINE_CHARACTERS = 140
NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
NAME = regex.compile(r"(?<=[\w,] )\p{Lu}\w+(?: \p{Lu}\w+)*")
COURTESY = regex.compile(
    r"""(?:(?:oh|ah|ha\w*|wow|well|aw+)\W+)?(?:I['’]m[ ]|I[ ]am[ ]|I[ ]|so[ ]|really[ ])*
    (?:thank|glad|sorry|congrat|happy|good[ ]luck|best[ ]of[ ]luck|hope|enjoy|appreciate|have[ ]a
      |you['’]re[ ]welcome|well[ ]done|nice[ ](?:one|work|job|to)|cheers|what[ ]an?[ ]
      |curious|not[ ]sure|don['’]t[ ]know
      |(?:that[ ]|this[ ]|it[ ])?(?:sounds|looks|must))""",
    regex.VERBOSE | regex.IGNORECASE,
)
TAKES_A_SIDE = regex.compile(
    r"""\A(?:yes|no(?![ ](?:problem|worries))|absolutely|exactly|indeed|agreed|true)\b
    |\bI[ ](?:\w+ly[ ])?(?:dis)?agree\b|\byou(?:['’]re|[ ]are)[ ](?:\w+[ ])?(?:right|wrong)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
POINTER = regex.compile(
    r"""\b(?:like[ ]this[ ]one|this[ ](?:link|page|chart|table|post|answer|thread)
    |(?:see|shown|listed|mentioned|described|link|chart|table|list)[ ](?:above|below|here))\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
CLAIM_TERMS = 4  # a sentence with fewer content words is a remark, not a claim
BARE_CLAIM_TERMS = 3  # with no evidence, even "Add nitrogen fertiliser" says too much
DIRECTION = regex.compile(
    r"""\A(?:(?:dis)?agree|thank|decline|apologi[sz]e|congratulate|encourage|push|be|say[ ]no)\b
    |\b(?:politely|gently|kindly|firmly|briefly)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)


def misfits(text: str, brief: Brief) -> list[Violation]:
    checks = (
        _echo,
        _lost_point,
        _file_names,
        _pointers,
        _invented,
        _invented_names,
        _claims_without_evidence,
        _strays,
        _more_than_a_line,
    )
    return [violation for check in checks for violation in check(text, brief)]


def _violation(rule: str, span: tuple[int, int], message: str) -> Violation:
    return Violation(rule=rule, start=span[0], end=span[1], message=message)


def _echo(text: str, brief: Brief) -> Iterator[Violation]:
    said = " ".join(words(text))
    if len(words(text)) > 3 and said in " ".join(words(brief.post)):
        yield _violation(ECHO, (0, len(text)), "Don't repeat the post; reply to it.")


def _lost_point(text: str, brief: Brief) -> Iterator[Violation]:
    """Its numbers must be there; and one of its words, unless the model can paraphrase well."""
    point = brief.point
    numbers_lost = any(number not in text for number in NUMBER.findall(point))
    in_its_words = brief.small_model and terms(point) and not DIRECTION.search(point)
    if numbers_lost or (in_its_words and terms(point).isdisjoint(terms(text))):
        yield _violation(LOST_POINT, (0, len(text)), f"The reply must make the point: {point}")


def _file_names(text: str, brief: Brief) -> Iterator[Violation]:
    for name in {PurePath(hit.source).name for hit in brief.passages}:
        if name in text and name not in _known(brief):
            at = text.index(name)
            yield _violation("leak.file", (at, at + len(name)), "Leave out the note's file name.")


def _pointers(text: str, brief: Brief) -> Iterator[Violation]:
    for match in POINTER.finditer(text):
        if any(match[0].lower() in hit.text.lower() for hit in brief.passages):
            message = f'The reader can\'t see what "{match[0]}" points to; leave it out.'
            yield _violation("leak.pointer", match.span(), message)


def _invented(text: str, brief: Brief) -> Iterator[Violation]:
    known = _known(brief)
    for match in (*LINK.finditer(text), *HANDLE.finditer(text)):
        if match[0] not in known:
            yield _violation(MADE_UP_LINK, match.span(), "Leave out made-up links and handles.")
    numbers = {number.replace(",", "") for number in NUMBER.findall(known)}
    for match in NUMBER.finditer(text):
        if match[0].replace(",", "") not in numbers:
            message = f"Nothing backs the number {match[0]}; leave it out."
            yield _violation("support.number", match.span(), message)


def _invented_names(text: str, brief: Brief) -> Iterator[Violation]:
    if not brief.small_model:
        return
    known = words(_known(brief))
    # Run together, so that a hashtag backs the names in it, and a phrase its initials.
    letters = "".join((*known, *(word[0] for word in known)))
    for start, end in sentences(text):
        for match in NAME.finditer(text, start + 1, end):
            if any(word.removesuffix("s") not in letters for word in words(match[0])):
                message = f"Nothing backs the name {match[0]}; leave it out."
                yield _violation("support.name", match.span(), message)


def _strays(text: str, brief: Brief) -> Iterator[Violation]:
    """A small model is told to keep to the evidence's words, so new ones mean its own ideas."""
    if not (brief.small_model and brief.has_evidence):
        return
    evidence = terms(" ".join((brief.point, *(f"{h.heading} {h.text}" for h in brief.passages))))
    for span in sentences(text):
        said = terms(span.of(text))
        own = said - terms(brief.post)
        new = own - evidence
        from_memory = len(new) >= CLAIM_TERMS and len(new) > len(own) / 2
        # The question turned into a statement, with nothing of the evidence in it.
        guessed = not brief.point and own == new and len(said & evidence) <= len(said) / 2
        if _is_claim(span.of(text)) and (from_memory or guessed):
            yield _violation(UNSUPPORTED, span, "Nothing backs this; say only what is known.")


def _claims_without_evidence(text: str, brief: Brief) -> Iterator[Violation]:
    if brief.has_evidence:
        return
    for span in sentences(text):
        sentence = span.of(text)
        if brief.approach == "courtesy":  # it may play with the post's words, and say "exactly"
            claims = _is_claim(sentence) and len(terms(sentence) - terms(brief.post)) >= CLAIM_TERMS
        else:
            claims = _is_claim(sentence, BARE_CLAIM_TERMS)
        if brief.approach != "courtesy" and TAKES_A_SIDE.search(sentence):
            yield _violation(TAKES_SIDE, span, "Nothing backs this: don't agree or disagree.")
        elif claims:
            yield _violation(UNSUPPORTED, span, "Nothing backs this: only ask, or acknowledge.")


def _is_claim(sentence: str, least_terms: int = CLAIM_TERMS) -> bool:
    harmless = "?" in sentence[-3:] or COURTESY.match(sentence)
    return not harmless and len(terms(sentence)) >= least_terms


def _more_than_a_line(text: str, brief: Brief) -> Iterator[Violation]:
    if brief.approach == "courtesy" and (
        "\n" in text or "?" in text or len(text) > ONE_LINE_CHARACTERS
    ):
        message = "One short line is enough here, with no question."
        yield _violation("focus.one_line", Span(0, len(text)), message)


def _known(brief: Brief) -> str:
    notes = (f"{hit.heading}\n{hit.text}" for hit in brief.passages)
    profile = brief.profile
    return "\n".join((brief.post, brief.point, profile.principles, profile.voice, *notes))
