"""Beginnings that flatter the author, and delay the answer."""

from collections.abc import Iterator

import regex

from rejoinder.discipline.mend import without_opening
from rejoinder.discipline.rule import MASK, Finding, Masked, Rule
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import Span

_GLOWING = r"""(?:great|excellent|fantastic|wonderful|brilliant|fascinating|insightful|thoughtful
    |amazing|awesome|terrific|lovely|astute|thought-provoking|profound)"""
_WARM = rf"(?:{_GLOWING}|good|interesting|important|intriguing|smart|nice|fun)"
_VERY = r"(?:(?:really|very|truly|super|absolutely)[ ])?"
FLATTERY = lazy_pattern(
    rf"""\A(?:\s|{MASK}+(?=\s))*+(?P<flattery>
      (?:(?:oh|ah|wow|ooh|hey),?[ ])?
      (?: (?:(?:that|this|it)(?:'s|[ ]is)[ ](?:such[ ])?an?[ ] | (?:what|such)[ ]an?[ ]
          | you(?:'ve)?[ ](?:raised?|make|made|ask(?:ed)?|bring[ ]up)[ ](?:an?|some)[ ])?
        {_VERY}(?: {_WARM}(?:[ ]and[ ]\w+)?[ ]questions?
          | {_GLOWING}[ ](?:points?|observation|insight) )
      | (?:I[ ])?love[ ](?:this|that|the|your)[ ]question
      | (?:thanks|thank[ ]you)(?:[ ]so[ ]much)?[ ]for[ ]
        (?: asking(?:[ ]such[ ]an?[ ]{_WARM}[ ]question)?
          | (?:the|your|this|such[ ]an?)[ ]{_VERY}(?:{_WARM}[ ])?question )
      | (?:I'm[ ])?(?:so[ ])?glad[ ]you[ ]asked
      | (?:(?:sure|certainly|of[ ]course|absolutely)[,!][ ])?
        I(?:'d|[ ]would)[ ]be[ ](?:happy|glad|delighted)[ ]to[ ]help(?:[ ]with[ ]that)? ))
    (?: (?P<gap> (?:[.!]+|[,:;]|[ ]?[—–]|[ ]-)[\s\p{{Extended_Pictographic}}\ufe0f]*+ )(?=\S)
      | [ ](?=about\b) )""",
    regex.VERBOSE | regex.IGNORECASE,
)
# "Great question, Sam!" would leave a name standing alone.
CLAUSE = lazy_pattern(r"(?:[^\s.!?]+[ ]){2}")


def _flattery(text: Masked) -> Iterator[Finding]:
    if match := FLATTERY.match(text):
        span, gap = Span(*match.span("flattery")), match["gap"]
        stands_apart = gap and (gap[0] in ".!" or CLAUSE.match(text, match.end()))
        yield Finding(
            span, without_opening(text, span.start, match.end()) if stands_apart else None
        )


RULES = (
    Rule(
        id="opener.flattery",
        message="Start with the answer, not with praise for the question.",
        find=_flattery,
        hits=(
            "Great question! Use mulch.",
            "@ada.example That's a really insightful point, mulch keeps soil damp.",
            "What a fascinating question about mulch. It keeps soil damp.",
        ),
        misses=(
            "Good point, I hadn't tried mulch.",
            "Great tomatoes! What did you feed them?",
            "Great questions take years to answer.",
        ),
    ),
)
