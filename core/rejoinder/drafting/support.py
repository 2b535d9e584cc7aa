"""What a reply states without evidence.

The examples answer "Why are my seedlings floppy?". Any note says that they are short of light.
"""

from collections.abc import Iterator

import regex

from rejoinder.discipline.rule import Finding, Rule
from rejoinder.drafting import particulars
from rejoinder.drafting.brief import Brief
from rejoinder.drafting.claims import Outcome
from rejoinder.drafting.output import Output
from rejoinder.drafting.sentence_kinds import statement_in
from rejoinder.text.language import ENGLISH
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import Span
from rejoinder.text.terms import terms

FAMILY = "support."
UNSUPPORTED = "support.claim"
TAKES_SIDE = "support.side"
BORROWED = "support.first_person"
FAULTS = {
    "unsupported": "Nothing backs “{}”.",
    "contradicted": "The evidence says otherwise than “{}”.",
}
TAKES_A_SIDE = lazy_pattern(
    r"""\A(?:yes|absolutely|exactly|indeed|agreed|true)\b
    |\Ano\b(?![ ](?!(?:it|I|you|they|that|way)\b)\w)  # but not "no research shows"
    |\bI[ ](?:\w+ly[ ])?(?:dis)?agree\b|\byou(?:['’]re|[ ]are)[ ](?:\w+[ ])?(?:right|wrong)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
SUPPORTIVE = lazy_pattern(
    r"\b(?:deserve|fault|alone|sorry|support|helpline|hotline|someone you trust|thoughts)", regex.I
)
CLAIM_TERMS = 4  # in small talk, a sentence with fewer content words is a remark, not a claim
BARE_CLAIM_TERMS = 3  # "Lovely quilt!" acknowledges; to a question, any statement is an answer
NAMED_CHARACTERS = 60


def _claims(text: Output) -> Iterator[Finding]:
    brief, unchecked = text.brief, []
    for span, sentence in _written(text):
        if not (verdict := text.verdict(span)):
            unchecked.append((span, sentence))
        elif verdict.outcome in FAULTS:
            yield Finding(span, message=FAULTS[verdict.outcome].format(_opening(sentence)))
    if not (brief.has_evidence or brief.approach == "emergency" or brief.language != ENGLISH):
        yield from _bare_claims(brief, unchecked)


def _bare_claims(brief: Brief, written: list[tuple[Span, str]]) -> Iterator[Finding]:
    """With no evidence and no model to judge, any statement is one too many."""
    for span, sentence in written:
        said = terms(statement_in(sentence))
        if brief.approach in ("courtesy", "comfort"):  # these may play with the post's words
            claims = len(said - terms(brief.post)) >= CLAIM_TERMS
        else:
            claims = len(said) >= (1 if brief.approach == "ask" else BARE_CLAIM_TERMS)
        if claims and not (brief.approach == "comfort" and SUPPORTIVE.search(sentence)):
            message = f"Nothing backs “{_opening(sentence)}”: only ask, or acknowledge."
            yield Finding(span, message=message)


def _opening(sentence: str) -> str:
    if len(sentence) <= NAMED_CHARACTERS:
        return sentence.rstrip(".!")
    return f"{sentence[:NAMED_CHARACTERS].rsplit(' ', 1)[0]}…"


def _borrowed(text: Output) -> Iterator[Finding]:
    return map(Finding, _with(text, "borrowed"))


def _with(text: Output, *outcomes: Outcome) -> list[Span]:
    verdicts = ((span, text.verdict(span)) for span in text.sentences)
    return [span for span, verdict in verdicts if verdict and verdict.outcome in outcomes]


def _sides(text: Output) -> Iterator[Finding]:
    """An answer may agree, as long as it goes on to a reason that is not itself flagged."""
    reasoned = _with(text, "supported", "unsure")
    if text.brief.approach in ("ask", "acknowledge", "answer") and not reasoned:
        yield from (Finding(span) for span, said in _written(text) if TAKES_A_SIDE.search(said))


def _written(text: Output) -> Iterator[tuple[Span, str]]:
    """The sentences that are the model's, and not the user's template's."""
    for span in text.sentences:
        if span.of(text.original) not in text.brief.steer.template:
            yield span, span.of(text.original)


RULES: tuple[Rule[Output], ...] = (
    *particulars.RULES,
    Rule(
        id=TAKES_SIDE,
        message="Nothing backs this: don't agree or disagree.",
        find=_sides,
        hits=("I completely agree.",),
        misses=("What makes you think so?",),
        action="reask",
    ),
    Rule(
        id=BORROWED,
        message="That comes from reference material: don't tell it as your own experience.",
        find=_borrowed,
        hits=("I gave my seedlings a lamp.",),
        misses=("I think they are short of light.",),
        action="reask",
    ),
    Rule(
        id=UNSUPPORTED,
        message="Nothing backs this; say only what is known.",
        find=_claims,
        hits=("Cheap imported seed carries fungal diseases.", "It sounds like the roots have rot."),
        misses=("Sorry to hear that. Where do they stand?",),
        action="reask",
        yields_to=(TAKES_SIDE,),
    ),
)
