"""Endings that could close any reply, and so add nothing to this one."""

from collections.abc import Iterator

import regex

from rejoinder.discipline.rule import MASK, Finding, Rule
from rejoinder.records.drafts import Fix
from rejoinder.text.spans import Span, sentences
from rejoinder.text.terms import terms

_INVITES = r"""(?:let[ ]me[ ]know|feel[ ]free[ ]to[ ](?:ask|reach|contact|let)
    |(?:don't|do[ ]not)[ ]hesitate
    |just[ ]ask(?![ ](?!me|us|if|away)\w)|reach[ ]out(?![ ]to[ ](?!me|us))
    |(?:here|happy|glad)[ ]to[ ](?:help|assist))"""
_ANY_NEED = r"""(?:anything[ ](?:else|more)|(?:any|other|more|further|additional)[ ](?:\w+[ ]){0,2}
    (?:questions?|help|assistance|clarifications?|details|info|information|concerns)
    |(?:any[ ]other|more|further|additional)\b(?<=(?:need|like|want)[ ][\w ]{4,12})
    |have[ ]questions|(?:that|this)[ ]helps|can[ ](?:help|assist))\b"""
CLOSER = regex.compile(
    rf"""(?:(?:and|so|anyway|as[ ]always),?[ ])?(?:
      (?:I[ ])?(?:really[ ])?hope(?:fully)?[ ](?:this|that|it|these|you[ ]f[io]u?nd[ ]th\w+)
        (?:[ ]\w+){{0,2}}[ ](?:helps?|helped|helpful|useful|clarifies|clears|answers)
        (?:[ ][\w']+){{0,6}}
        (?:[,;][ ](?:and[ ]|but[ ])?(?:please[ ])?(?:{_INVITES}|good[ ]luck).*)?
    | (?:please[ ]|just[ ])?{_INVITES}.{{0,40}}?{_ANY_NEED}.*
    | (?:if|should)[ ](?:you|there).{{0,30}}?{_ANY_NEED}.{{0,80}}?{_INVITES}.*
    | is[ ]there[ ]anything[ ]else[ ](?:I[ ]can|you(?:'d|[ ]would)[ ]like|you[ ]need).*
    | (?:would[ ]you[ ]like|do[ ]you[ ](?:want|need))[ ]
        (?:to[ ]know[ ]more|more[ ](?:details|information)|me[ ]to[ ](?:elaborate|explain)).*
    | do[ ]you[ ]have[ ]any[ ](?:other|more|further)[ ]questions
    | (?:please[ ])?(?:feel[ ]free|don't[ ]hesitate)[ ]to[ ](?:ask|reach[ ]out)
    | (?:I'm[ ]|I[ ]am[ ])(?:always[ ])?here[ ]to[ ]help
    )\W*""",
    regex.VERBOSE | regex.IGNORECASE,
)

STOCK_WORDS = """additional always answers anyway ask assist assistance clarification clarifies
concerns details elaborate else explain feel find free further glad good happy help helpful hesitate
hope hopefully info information know let luck need please questions reach useful want"""
TOPIC_TERMS = 3  # "…any more questions about sourdough starters" is still only a closer


def _closers(text: str) -> Iterator[Finding]:
    kept = sentences(text)
    closing: list[Span] = []
    while kept and CLOSER.fullmatch(kept[-1].of(text).replace("’", "'")):
        closing.insert(0, kept.pop())
    if closing:
        span = Span(closing[0].start, closing[-1].end)
        # Not if nothing would be left, nor if a link, a handle or some advice would go with it.
        particular = terms(span.of(text)) - terms(STOCK_WORDS)
        safe = kept and MASK not in span.of(text) and len(particular) <= TOPIC_TERMS
        yield span, Fix(start=kept[-1].end, end=len(text), text="") if safe else None


RULES = (
    Rule(
        id="closer.generic",
        message="End when the point is made, with no general offer of help.",
        find=_closers,
        hits=(
            "You need AOW. Let me know if you need anything else!",
            "Try mulch. I hope this helps! If you have any more questions, feel free to ask.",
            "Try mulch. Is there anything else I can help with?",
        ),
        misses=(
            "Update first. Let me know if it still crashes on 2.3.",
            "I hope this frost ends soon.",
            "Which version are you on?",
            "Restart it. Reach out to support, they can help with refunds.",
            "Run it. If you need more details, use --help or just ask in the forum.",
        ),
    ),
)
