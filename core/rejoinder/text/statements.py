"""Which sentences state something, and which only ask, greet or urge help."""

import regex

from rejoinder.text.spans import lazy_pattern
from rejoinder.text.words import FIRST_PERSON, terms, words

_FEELINGS = """amazing annoying awesome awful beautiful brilliant cool delicious exciting exhausting
fantastic fascinating frustrating fun good great heartbreaking horrible impressive interesting
lovely maddening nice painful promising rough sad scary stressful terrible tough tricky upsetting
wonderful worrying"""
COURTESY = lazy_pattern(
    r"""(?:(?:oh|ah|ha\w*|wow|well|aw+)\W+)?(?:I['’]m[ ]|I[ ]am[ ]|I[ ]|so[ ]|really[ ])*
    (?:thanks?(?![ ]to\b)|glad|sorry|congrat\w+|hop(?:e|ing)|enjoy|appreciate|cheers|hey|hi|hello
      |happy(?=\W*\Z|[ ](?:to|for|that|it|you\w*|birthday|new[ ]year|\w+ing)\b)
      |have[ ](?:an?[ ])?\L<feelings>|(?:good|best[ ]of)[ ]luck|fingers[ ]crossed|all[ ]the[ ]best
      |(?:you['’]re[ ])?welcome|well[ ]done|nice[ ](?:one|work|job|to)|what[ ]an?|your[ ]call
      |let[ ](?:me|us)[ ]know|keep[ ](?:me|us)[ ]posted|hang[ ]in[ ]there|take[ ]care(?=\W*\Z)
      |(?:don['’]t|no[ ]need[ ]to)[ ](?:give[ ]up|panic|worry)(?![ ]about|[ ]on)
      |curious|not[ ]sure|don['’]t[ ]know|(?:it['’]s[ ])?hard[ ]to[ ](?:say|tell)
      |thinking[ ]of|my[ ](?:heart|condolences)
      |(?:(?:that|this|it)[ ])?(?:sounds|looks|must[ ](?:be|have[ ]been)|that['’]s|that[ ]is)[ ]
        (?:(?:like|an?|so|such|really|very|pretty|lot[ ]of)[ ])*(?:\L<feelings>|hard(?=\W*\Z))
    )\b""",
    regex.VERBOSE | regex.IGNORECASE,
    feelings=_FEELINGS.split(),
)
URGES_HELP = lazy_pattern(
    r"""(?<!\b(?:not|never|don't|no[ ]need[ ]to)[ ])
    \b(?:call|dial|ring|phone|contact|text|get|go|head|seek|reach[ ]out|take)\b[^.!?\n]{0,80}?
    (?:\b(?:emergency|ambulance|hospital|ER|A&E|crisis|[hH]elp[ ]?line|hotline|lifeline|poison
      |police|fire[ ](?:service|brigade|department)|coast[ ]?guard|vet|911|999|112|988|000)
    | \b(?:help|doctor|medical)\b[^.!?\n]{0,30}?\b(?:now|immediately|urgently|away|once)\b)""",
    regex.VERBOSE | regex.IGNORECASE,
)
NAMES_HELP = lazy_pattern(  # in other languages. Where it fails, the user writes the reply.
    r"""emerg[eê]n|urg[eê]n|ambul[aâá]n|not(?:ruf|arzt|fall)|rettungs|nood|soccorso|скор|救急|急救
    |(?<!\d)(?:11[0289]|911|988|999|000)(?!\d)""",
    regex.VERBOSE | regex.IGNORECASE,
)
# "Sorry, but that kills them": the courtesy ends where a statement begins.
AFTER_COURTESY = lazy_pattern(
    r"(?:,? but\b|,(?: (?:and|though|because))? |[;:] | ?[—–]| -) ?(?=\w)"
)
CONDITION = lazy_pattern(r"(?:if|when|should|in case)\b", regex.IGNORECASE)
OPENING = lazy_pattern(
    r"""\A(?:(?: @\S+ | (?:yes|no|yep|nope|sure|well|so|oh|ah|actually|honestly|basically|sorry
      |unfortunately|sadly|luckily|also|however|good[ ]news|in[ ]short|short[ ]answer|thanks)
      [ ]?[,:—–-] | (?:and|but|so|plus)\b
      | I[ ](?:think|reckon|believe|suspect|guess|see[ ]it[ ](?:a[ ]\w+[ ])?differently[,:])
      | I(?:['’]d(?![ ](?:\w+[^\We]ed|been|bought|done|got|grown|had|lost|made|seen)\b)|[ ]would)
        (?:[ ](?:say|suggest|recommend))? | I[ ](?:suggest|recommend)
      | (?:it[ ])?(?:sounds|looks)[ ]like(?![ ](?:an?[ ])?\L<feelings>)
      | my[ ](?:guess|hunch|bet)[ ]is(?:[ ]that)? )[ ]*)+""",
    regex.VERBOSE | regex.IGNORECASE,
    feelings=_FEELINGS.split(),
)
TAKES_FOR_GRANTED = lazy_pattern(
    r"\b(?:did you know|since|now that|because|given|seeing as)\b", regex.IGNORECASE
)
# A sentence made only of these words says nothing that could be wrong.
REMARKS = terms(
    """afraid agree ah annoying answer bit catch cheers classic congrats congratulations depends
    differently disagree fair fun good great ha hmm huge idea interesting little luck nice
    nope oh ouch plenty point probably question quite right sadly see shame short shot soon
    sure tough tricky try way well wishes worries worth yep"""
)


def is_question(sentence: str) -> bool:
    return bool(regex.search(r"[?？]\W*\Z", sentence))


def statement_in(sentence: str) -> str:
    """The part that needs support: without a greeting, an "I think" or a courtesy before it."""
    if is_question(sentence):
        return ""
    clauses = AFTER_COURTESY.split(sentence)
    if any(map(URGES_HELP.search, clauses)):
        others = [c for c in clauses if not URGES_HELP.search(c) and not CONDITION.match(c)]
        return _beside_courtesy(", ".join(others))
    if courtesy := COURTESY.match(sentence):
        rest = AFTER_COURTESY.split(sentence[courtesy.end() :], maxsplit=1)[1:]
        return _beside_courtesy("".join(rest))
    statement = OPENING.sub("", sentence)
    if statement != sentence and COURTESY.match(statement):
        return statement_in(statement)
    return statement if terms(statement) - REMARKS else ""


def assumption_in(sentence: str, *, question_wanted: bool) -> str:
    """What a question or a courtesy takes for granted. One that was asked for may ask about
    anything, so only a clause that gives a reason or news counts there."""
    if URGES_HELP.search(sentence):
        return ""
    if question_wanted and is_question(sentence):
        return "".join(TAKES_FOR_GRANTED.split(sentence, maxsplit=1)[1:])
    return COURTESY.sub("", sentence)


def _beside_courtesy(rest: str) -> str:
    """One word there is a name, or an "everyone"."""
    return statement_in(rest) if len(words(rest)) > 1 and not URGES_HELP.search(rest) else ""


def is_personal(statement: str) -> bool:
    return bool(FIRST_PERSON.search(statement))
