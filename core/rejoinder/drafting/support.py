"""What a reply states without evidence.

The examples answer "Why are my seedlings floppy?". Any note says that they are short of light.
"""

from collections.abc import Iterator

import regex

from rejoinder.discipline.rule import Finding, Rule
from rejoinder.drafting.output import Output
from rejoinder.text.spans import HANDLE, LINK, NUMBER, Span
from rejoinder.text.terms import terms, words

UNSUPPORTED = "support.claim"
TAKES_SIDE = "support.side"
MADE_UP_LINK = "support.link"
EMERGENCY_NUMBERS = "000 111 112 911 988 999"
NAME = regex.compile(r"(?<=[\w,] )\p{Lu}\w+(?: \p{Lu}\w+)*")
COURTESY = regex.compile(
    r"""(?:(?:oh|ah|ha\w*|wow|well|aw+)\W+)?(?:I['’]m[ ]|I[ ]am[ ]|I[ ]|so[ ]|really[ ])*
    (?:thank|glad|sorry|congrat|happy|good[ ]luck|best[ ]of[ ]luck|hope|enjoy|appreciate|have[ ]a
      |you['’]re[ ]welcome|well[ ]done|nice[ ](?:one|work|job|to)|cheers|what[ ]an?[ ]
      |curious|not[ ]sure|don['’]t[ ]know|thinking[ ]of|my[ ](?:heart|condolences)
      |(?:that[ ]|this[ ]|it[ ])?(?:sounds|looks|must)
        (?![ ]like[ ](?:the|your|you[ ](?:have|need))\b))""",
    regex.VERBOSE | regex.IGNORECASE,
)
TAKES_A_SIDE = regex.compile(
    r"""\A(?:yes|no(?![ ](?:problem|worries))|absolutely|exactly|indeed|agreed|true)\b
    |\bI[ ](?:\w+ly[ ])?(?:dis)?agree\b|\byou(?:['’]re|[ ]are)[ ](?:\w+[ ])?(?:right|wrong)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
URGES_HELP = regex.compile(
    r"""(?<!\b(?:not|never|don't|no[ ]need[ ]to)[ ])
    \b(?:call|dial|ring|phone|contact|text|get|go|head|seek|reach[ ]out|take)\b[^.!?\n]{0,80}?
    (?:\b(?:emergency|ambulance|hospital|ER|A&E|crisis|[hH]elp[ ]?line|hotline|lifeline|poison
      |police|fire[ ](?:service|brigade|department)|coast[ ]?guard|vet|911|999|112|988|000)
    | \b(?:help|doctor|medical)\b[^.!?\n]{0,30}?\b(?:now|immediately|urgently|away|once)\b)""",
    regex.VERBOSE | regex.IGNORECASE,
)
SUPPORTIVE = regex.compile(
    r"\b(?:deserve|fault|alone|sorry|support|helpline|hotline|someone you trust|thoughts)", regex.I
)
CLAIM_TERMS = 4  # a sentence with fewer content words is a remark, not a claim
BARE_CLAIM_TERMS = 3  # with no evidence, even "Add nitrogen fertiliser" says too much


def _links(text: Output) -> Iterator[Finding]:
    for match in (*LINK.finditer(text.original), *HANDLE.finditer(text.original)):
        if match[0] not in text.known:
            yield Finding(Span(*match.span()))


def _numbers(text: Output) -> Iterator[Finding]:
    known = f"{text.known} {EMERGENCY_NUMBERS if text.brief.care else ''}"
    numbers = {number.replace(",", "") for number in NUMBER.findall(known)}
    for match in NUMBER.finditer(text.original):
        if match[0].replace(",", "") not in numbers:
            message = f"Nothing backs the number {match[0]}; leave it out."
            yield Finding(Span(*match.span()), message=message)


def _names(text: Output) -> Iterator[Finding]:
    if not text.brief.small_model or text.brief.approach == "emergency":
        return
    known = words(text.known)
    # Run together, so that a hashtag backs the names in it, and a phrase its initials.
    letters = "".join((*known, *(word[0] for word in known)))
    for start, end in text.sentences:
        for match in NAME.finditer(text.original, start + 1, end):
            if any(word.removesuffix("s") not in letters for word in words(match[0])):
                message = f"Nothing backs the name {match[0]}; leave it out."
                yield Finding(Span(*match.span()), message=message)


def _claims(text: Output) -> Iterator[Finding]:
    brief = text.brief
    if brief.has_evidence:
        yield from _strays(text) if brief.small_model else ()
        return
    # Advice to get help needs no support.
    for span, sentence in _written(text) if brief.approach != "emergency" else ():
        if brief.approach in ("courtesy", "comfort"):  # these may play with the post's words
            claims = _is_claim(sentence) and len(terms(sentence) - terms(brief.post)) >= CLAIM_TERMS
        else:
            claims = _is_claim(sentence, BARE_CLAIM_TERMS)
        if claims and not (brief.approach == "comfort" and SUPPORTIVE.search(sentence)):
            yield Finding(span, message="Nothing backs this: only ask, or acknowledge.")


def _strays(text: Output) -> Iterator[Finding]:
    """A small model is told to keep to the evidence's words, so new ones mean its own ideas."""
    brief = text.brief
    notes = (f"{hit.heading} {hit.text}" for hit in brief.passages)
    evidence = terms(" ".join((brief.point, brief.steer.template, *notes)))
    for span, sentence in _written(text):
        said = terms(sentence)
        own = said - terms(brief.post)
        new = own - evidence
        from_memory = len(new) >= CLAIM_TERMS and len(new) > len(own) / 2
        # The question turned into a statement, with nothing of the evidence in it.
        guessed = not brief.point and own == new and len(said & evidence) <= len(said) / 2
        if _is_claim(sentence) and (from_memory or guessed):
            yield Finding(span)


def _sides(text: Output) -> Iterator[Finding]:
    if text.brief.approach in ("ask", "acknowledge"):
        yield from (Finding(span) for span, said in _written(text) if TAKES_A_SIDE.search(said))


def _written(text: Output) -> Iterator[tuple[Span, str]]:
    """The sentences that are the model's, and not the user's template's."""
    for span in text.sentences:
        if span.of(text.original) not in text.brief.steer.template:
            yield span, span.of(text.original)


def _is_claim(sentence: str, least_terms: int = CLAIM_TERMS) -> bool:
    harmless = "?" in sentence[-3:] or COURTESY.match(sentence) or URGES_HELP.search(sentence)
    return not harmless and len(terms(sentence)) >= least_terms


RULES: tuple[Rule[Output], ...] = (
    Rule(
        id=MADE_UP_LINK,
        message="Leave out made-up links and handles.",
        find=_links,
        hits=("Have you seen https://example.org/lamps yet?",),
        misses=("Have you tried a lamp?",),
        action="reask",
    ),
    Rule(
        id="support.number",
        message="Use only numbers from the post, the evidence or the profile.",
        find=_numbers,
        hits=("Have you tried 12 lamps?",),
        misses=("How many lamps have you tried?",),
        action="reask",
    ),
    Rule(
        id="support.name",
        message="Use only names from the post, the evidence or the profile.",
        find=_names,
        hits=("Have you asked Kew Gardens?",),
        misses=("Have you asked a gardener?",),
        action="reask",
    ),
    Rule(
        id=TAKES_SIDE,
        message="Nothing backs this: don't agree or disagree.",
        find=_sides,
        hits=("I completely agree.",),
        misses=("What makes you think so?",),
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
