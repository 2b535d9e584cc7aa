"""Which sentences state something, and which only ask, greet or urge help."""

import regex

from rejoinder.text.terms import FIRST_PERSON, terms

COURTESY = regex.compile(
    r"""(?:(?:oh|ah|ha\w*|wow|well|aw+)\W+)?(?:I['’]m[ ]|I[ ]am[ ]|I[ ]|so[ ]|really[ ])*
    (?:thank|glad|sorry|congrat|happy|good[ ]luck|best[ ]of[ ]luck|hope|enjoy|appreciate|have[ ]a
      |you['’]re[ ]welcome|well[ ]done|nice[ ](?:one|work|job|to)|cheers|what[ ]an?[ ]
      |curious|not[ ]sure|don['’]t[ ]know|thinking[ ]of|my[ ](?:heart|condolences)
      |(?:that[ ]|this[ ]|it[ ])?(?:sounds|looks|must)
        (?![ ]like[ ](?:the|your|you[ ](?:have|need))\b))""",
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
# "Sorry, but that kills them": the courtesy ends where a statement begins.
AFTER_COURTESY = regex.compile(r"(?:,? but|, (?:and|though|because)|[;:]| ?[—–]| -) ?(?=\w)")
OPENING = regex.compile(
    r"""\A(?:(?: @\S+ | (?:yes|no|yep|nope|sure|well|so|oh|ah|actually|honestly|basically|sorry
      |unfortunately|sadly|luckily|also|however|good[ ]news|in[ ]short|short[ ]answer|thanks)
      [ ]?[,:—–-] | (?:and|but|so|plus)\b
      | I[ ](?:think|reckon|believe|suspect|guess|see[ ]it[ ](?:a[ ]\w+[ ])?differently[,:])
      | I(?:['’]d|[ ]would)(?:[ ](?:say|suggest|recommend))? | I[ ](?:suggest|recommend) )[ ]*)+""",
    regex.VERBOSE | regex.IGNORECASE,
)
# A sentence made only of these words says nothing that could be wrong.
REMARKS = terms(
    """afraid agree ah annoying answer bit catch cheers classic depends differently disagree fair
    fun good great ha hmm idea interesting little luck nice nope oh ouch plenty point
    probably question quite right
    sadly see shame short shot sure tricky tough try way worries worth yep"""
)


def statement_in(sentence: str) -> str:
    """The part that needs support: without a greeting, an "I think" or a courtesy before it."""
    if regex.search(r"[?？]\W*\Z", sentence) or URGES_HELP.search(sentence):
        return ""
    if COURTESY.match(sentence):
        rest = AFTER_COURTESY.split(sentence, maxsplit=1)[1:] or sentence.split("Sorry, ", 1)[1:]
        return statement_in(rest[0]) if rest else ""
    statement = OPENING.sub("", sentence)
    return statement if terms(statement) - REMARKS else ""


def is_personal(statement: str) -> bool:
    return bool(FIRST_PERSON.search(statement))
