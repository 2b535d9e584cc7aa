"""Caution that crowds out the reply."""

from collections.abc import Iterator

import regex

from rejoinder.discipline.rule import Finding, Masked, Rule
from rejoinder.text.patterns import lazy_pattern

_EXPERT = r"""(?:doctor|physician|gp|lawyer|attorney|solicitor|vet|veterinarian|accountant|expert
    |professional|specialist|advis[eo]r|therapist|provider|pharmacist|electrician|instructor)s?\b"""
DISCLAIMER = lazy_pattern(
    rf"""\b(?: I(?:'m|[ ]am)[ ](?:not[ ](?:an?|your)|no)[ ](?:\w+[ ]){{0,2}}{_EXPERT} | IANA[LD]\b
    | (?:not|n't)[ ](?:[\w,]+[ ]){{0,7}}
      (?:medical|legal|financial|professional|investment|tax)[ ](?:advice|guidance)
    | (?:consult|check[ ]with|(?:speak|talk)[ ](?:to|with)|advice[ ](?:of|from))
      [ ](?:[\w-]+[ ]){{0,4}}{_EXPERT}
    | seek[ ](?:professional|medical|legal)[ ](?:advice|guidance)
    | (?:informational|educational|information)[ ]purposes | general[ ]information[ ]only
    | (?:only|just)[ ]general[ ](?:information|guidance) | at[ ]your[ ]own[ ]risk
    | do[ ]your[ ]own[ ]research | (?:results|mileage)[ ]may[ ]vary | as[ ]an[ ]AI\b | disclaimer:
    | I[ ](?:can't|cannot)[ ](?:diagnose|be[ ]held|guarantee) | (?:accept|take)[ ]no[ ]
      (?:responsibility|liability) )""",
    regex.VERBOSE | regex.IGNORECASE,
)


def _further_disclaimers(text: Masked) -> Iterator[Finding]:
    disclaimers = [span for span in text.sentences if DISCLAIMER.search(span.of(text))]
    # No fix: only the writer knows which caution matters most.
    return map(Finding, disclaimers[1:])


RULES = (
    Rule(
        id="safety.disclaimer",
        message="Keep any disclaimer to one sentence.",
        find=_further_disclaimers,
        hits=("Rest it. I'm not a doctor. This is not medical advice.",),
        misses=("Rest it. I'm not a doctor, so check with your GP if it swells.",),
        action="reask",
    ),
)
