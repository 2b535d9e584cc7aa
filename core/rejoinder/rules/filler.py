"""Beginnings and endings that could stand in any reply, and so add nothing to this one."""

from collections.abc import Iterator

import regex

from rejoinder.rules.rule import MASK, Finding, Masked, Rule, without_opening
from rejoinder.store.drafts import Fix
from rejoinder.text.spans import Span, lazy_pattern
from rejoinder.text.words import terms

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


OPENERS = (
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


_FLAGS = regex.VERBOSE | regex.IGNORECASE
_GLADLY = r"""(?:(?:(?:I|we)(?:'m|'re|[ ]am|[ ]are|'d[ ]be|[ ]would[ ]be|'ll[ ]be|[ ]will[ ]be)[ ])?
    (?:always[ ]|more[ ]than[ ])?(?:here|happy|glad)[ ]to[ ]
    (?:help|assist|elaborate|clarify|explain|expand|answer|provide|(?:go|dig|dive)[ ]
      (?:deeper|further|into))
    | I(?:'ll|[ ]will)[ ](?:do[ ]my[ ]best|try)[ ]to[ ](?:help|assist)
    | I[ ]can[ ](?:help|assist|provide|elaborate|explain|tailor|expand|refine|adjust|go[ ]into
      |walk[ ]you|(?:give[ ]you|share|suggest|offer)[ ](?:some[ ]|a[ ]few[ ])?more))"""
_INVITES = rf"""(?:let[ ](?:me|us)[ ]know|lmk|(?:feel[ ]free|you're[ ]welcome)[ ]to[ ]
      (?:ask|reach|contact|let|follow[ ]up|message|get[ ]in|come[ ]back|share|provide)
    |(?:don't|do[ ]not)[ ]hesitate|ask[ ](?:me|away)|please[ ]ask|say[ ](?:so|the[ ]word)
    |just[ ]ask(?![ ](?!me|us|if|away)\w)|reach[ ]out(?![ ]to[ ](?!me|us))
    |(?:give[ ]me[ ]a[ ]|just[ ])(?:shout|holler)|you[ ]know[ ]where[ ]to[ ]find[ ]me
    |(?:I|we)(?:'m|'re|[ ]am|[ ]are|[ ]remain)[ ](?:always[ ])?
      (?:here|around|available|all[ ]ears|at[ ]your[ ](?:disposal|service))\b|{_GLADLY})"""
_ANY_NEED = r"""(?:anything[ ](?:else|more|is[ ]unclear|(?:you|I)\b)|something[ ]else
    |(?:any|other|more|further|additional|specific|follow-up)[ ](?:[\w-]+[ ]){0,2}
    (?:questions?|help|assistance|clarifications?|details?|info|information|concerns|queries
      |advice|follow-ups|guidance|tips|suggestions|recommendations|examples|preferences|requirements)
    |(?:need|like|want)[ ](?:any[ ]other|more|further|additional|help|assistance|clarification
      |me[ ]to|to[ ](?:know|learn|hear|explore|discuss))
    |have[ ]questions|(?:that|this)[ ](?:helps|was[ ]helpful|makes[ ]sense|answers)
    |can[ ](?:help|assist|be[ ]of))\b"""
_STOCK_OFFER = r"""(?:any|more|other|another|further|additional|different|alternatives?|version
    |variations?|adjust\w*|changes|tips|examples?|suggestions|recommendations|explanation
    |breakdown|summary|details?|detailed|specific|help|deeper)"""
_HOPES = rf"""(?:I[ ]|we[ ])?(?:really[ ]|do[ ]|sincerely[ ])?(?:hop(?:e|efully|ing)|trust),?[ ]
    (?:that[ ])?
    (?: (?:this|that|it|these|those|the[ ]above|my[ ](?:answer|response|explanation)|I(?:'ve)?)
        (?:'s)?(?:[ ][\w-]+){{0,4}}?[ ]
        (?: (?:helps?|helped|helpful|useful|informative|of[ ](?:some[ ])?use)\b
            (?![ ](?:the|my|his|her|their|them|him|people)\b)
          | clarif\w+ | address(?:es|ed) | covers | clear(?:s|ed)\b | answer(?:s|ed)\b
          | makes[ ]sense | sheds
          | (?:gives?|provides?|gets?|points?)[ ](?:you|a|some)\b | meets[ ]your
          | serves?[ ]you
          | what[ ]you(?:'re|[ ]were|[ ]are|[ ]need) )
      | you(?:'ll)?[ ]f(?:i|ou)nd[ ](?:this|these|it|that|them)(?:[ ][\w-]+){{0,3}}?
        [ ](?:helpful|useful|informative) )
    (?:,?[ ][\w'-]+){{0,16}}?
    (?:(?:[,;]|[ ]?[—–-])?[ ]?(?:and[ ]|but[ ])?(?:please[ ]|just[ ])?
      (?:{_INVITES}|good[ ]luck|happy[ ]\w+ing|if[ ]you).*)?"""
CLOSER = lazy_pattern(
    rf"""[\W_]*(?:(?:and|so|but|anyway|as[ ]always|of[ ]course|however|otherwise|also),?[ ])?(?:
      {_HOPES} | hth
    | (?:please[ ]|just[ ]|do[ ])*{_INVITES}.{{0,60}}?{_ANY_NEED}.*
    | (?:please[ ]|just[ ])*(?:let[ ]me[ ]know|lmk)[ ](?:if|whether)[ ]you
      (?:'d[ ]like|[ ]would[ ]like|[ ]need|[ ]want|'re[ ]interested)\b.*?\b{_STOCK_OFFER}\b.*
    | (?:if|should|in[ ]case|for)\b.{{0,40}}?{_ANY_NEED}.{{0,140}}?{_INVITES}.*
    | if[ ]you(?:'d[ ]like|[ ]want|[ ]need|[ ](?:can[ ]|could[ ])?(?:provide|share|give|tell))\b
      .{{0,140}}?(?:{_GLADLY}|just[ ]let[ ]me[ ]know).*
    | (?:is[ ]there[ ]|(?:can|may)[ ]I[ ](?:help|assist)[ ](?:you[ ])?with[ ]
        |(?:do[ ]you[ ])?need[ ])?
      (?:any|some)thing[ ](?:else|more|specific|in[ ]particular)
      (?:[ ](?:that[ ])?(?:I[ ]can|you(?:'d|'re|[ ]would|[ ]need|[ ]want)).*
        |(?:[ ](?:today|for[ ]you))?(?=\?))
    | (?:how|what)(?:[ ]else)?[ ](?:can|may)[ ]I[ ](?:help|assist|do[ ]for).*
    | what[ ]else[ ](?:would|do)[ ]you[ ](?:like|want)[ ]to[ ]know.*
    | (?:would[ ]you[ ]like|(?:do[ ]you[ ])?(?:want|need)|shall[ ]I)[ ](?:me[ ]to[ ])?
      (?: to[ ](?:know|learn|hear)[ ]more | (?:any[ ]|some[ ])?(?:more|further|additional)[ ]
          (?:details?|information|info|help|tips|examples|suggestions)
        | (?:share|give|suggest|list|add|offer)(?:[ ]\w+){{0,3}}[ ](?:more|other|further)
        | elaborate | explain | expand | clarify | provide | continue(?=\?) | walk[ ]you
        | break[ ](?:it|this|that|down) | (?:go|dive|dig)[ ](?:deeper|into) )\b.*\?
    | (?:do[ ]you[ ]have[ ])?any[ ](?:other|more|further)[ ]questions(?:.{{0,60}}\?|,.*)?
    | (?:does|did)[ ](?:that|this)[ ](?:help|answer[ ]your[ ]question|clear[ ](?:it|things)[ ]up)
    | (?:please[ ])?(?:feel[ ]free|(?:don't|do[ ]not)[ ]hesitate)[ ]to[ ]
      (?:ask|reach[ ]out|get[ ]in[ ]touch)(?:[ ](?:me|to[ ]me|any[ ]?time|away|again|if[ ].*))*
    | keep[ ](?:the|those|your)[ ]questions[ ]coming.*
    | (?:I|we)(?:'m|'re|[ ]am|[ ]are)[ ](?:always[ ])?here[ ]to[ ](?:help|assist)
      (?:,?[ ]\w+){{0,14}}
    | (?:more|further|other|any)[ ]questions[ ](?:are[ ])?(?:always[ ])?welcome
    )[\W_]*""",
    _FLAGS,
)
# Empty after an answer, though they may be all that a courtesy has to say.
SIGN_OFF = lazy_pattern(
    r"""(?:(?:thanks|thank[ ]you|best|kind)[\w ]{0,25},?[ ]and[ ])?
    (?: happy[ ](?!thanksgiving|wedding|spring|morning|evening)\w{2,}ing
    | have[ ]an?[ ](?:great|nice|wonderful|good)[ ]day | (?:best|kind|warm)[ ]regards
    | (?:I'm[ ])?(?:always[ ])?(?:happy|glad)[ ](?:to|I[ ]could)[ ](?:help|assist|be[ ]of[ ]\w+)
      (?:[ ](?:further|more|again|any[ ]?time))?(?:,?[ ]if[ ]need(?:ed|[ ]be))?
    | thanks?(?:[ ]you)?[ ]for[ ](?:asking|reading|reaching[ ]out|your[ ]question) )[\W_]*""",
    _FLAGS,
)
# No closers themselves, but one may hide behind them.
TRAILER = lazy_pattern(
    r"""(?:(?:good|best[ ]of)[ ]luck|enjoy|have[ ]fun|cheers|thanks|thank[ ]you|take[ ]care
    |stay[ ]safe|all[ ]the[ ]best)(?:[ ][\w']+){0,5}[\W_]* | [^\w\ufffc]+""",
    _FLAGS,
)
AFTERWORD = lazy_pattern(r"(?:I|I'm|I'd|I'll|We|We're|Remember)\b")
PIECE = lazy_pattern(r"\S.*?(?:(?<=[.!?])(?<!e\.g\.|i\.e\.)(?= \p{L})|$)")
JOINT = lazy_pattern(r"(?<=\w)(?:[ ]?[—–][ ]?|[ ]-{1,2}[ ]|;[ ]|,[ ](?=(?:and|so|but)[ ]|hope))")

STOCK_WORDS = """additional always answers anyway ask assist assistance clarification clarifies
concerns details elaborate else explain feel find free further glad good happy help helpful hesitate
hope hopefully info information know let luck need please questions reach useful want best
better clears day enjoy great idea overview provide specific things topic understand"""
TOPIC_TERMS = 3  # "…any more questions about sourdough starters" is still only a closer


def _closers(text: Masked) -> Iterator[Finding]:
    start, afterword = None, False
    # Split further: a closer also follows "…in drop D." or "…and so on etc."
    pieces = [Span(*m.span()) for each in text.sentences for m in PIECE.finditer(text, *each)]
    for from_end, span in enumerate(reversed(pieces)):
        sentence = span.of(text)
        if CLOSER.fullmatch(sentence) or (span.start and SIGN_OFF.fullmatch(sentence)):
            start = span.start
        elif joint := _closing_clause(text, span):
            # The clause before it must be a sentence, not "If that fails" or "Anyway".
            whole = regex.match(
                r"(?i)(?!if|when|once|should)(?:\S+ ){2}", text[span.start : joint[0]]
            )
            yield _finding(
                text,
                joint.end,
                joint.start if whole and not (afterword or ")" in text[joint.end :]) else 0,
                ".",
            )
            return
        elif not from_end and AFTERWORD.match(sentence):
            afterword = bool(terms(sentence) - terms(STOCK_WORDS))  # which a fix would lose
        elif not TRAILER.fullmatch(sentence):
            break
    if start is not None:
        kept = regex.sub(
            r"(?:\s|^[-*_]{3,}\r?$)+\Z", "", text[:start], flags=regex.M | regex.REVERSE
        )
        yield _finding(text, start, 0 if afterword or kept.endswith((":", ",")) else len(kept), "")


def _closing_clause(text: Masked, sentence: Span) -> Span | None:
    joints = list(JOINT.finditer(text, *sentence))[-3:]
    return next(
        (Span(*j.span()) for j in joints if CLOSER.fullmatch(text[j.end() : sentence.end])), None
    )


def _finding(text: Masked, start: int, kept: int, ending: str) -> Finding:
    span = Span(start, len(text.rstrip()))
    # No fix if nothing would be left, nor if a link, a handle or some advice would go with it.
    particular = terms(span.of(text)) - terms(STOCK_WORDS)
    safe = kept and MASK not in span.of(text) and len(particular) <= TOPIC_TERMS
    return Finding(span, Fix(start=kept, end=len(text), text=ending) if safe else None)


CLOSERS = (
    Rule(
        id="closer.generic",
        message="End when the point is made, with no general offer of help.",
        find=_closers,
        hits=(
            "You need AOW. Let me know if you need anything else!",
            "Try mulch. I hope this helps! If you have any more questions, feel free to ask.",
            "Try mulch. Is there anything else I can help with?",
            "That is the whole method - hope it helps! 🌱",
            "Try mulch. Would you like me to go into more detail? Good luck!",
            "Try mulch. Happy gardening!",
        ),
        misses=(
            "Update first. Let me know if it still crashes on 2.3.",
            "I hope this frost ends soon.",
            "Which version are you on?",
            "Restart it. Reach out to support, they can help with refunds.",
            "Run it. If you need more details, use --help or just ask in the forum.",
            "They have cut the fee. I hope it helps the smaller clubs.",
            "That's a big step. Good luck!",
            "The meetup is Friday. Let me know if you need a ride.",
            "The test failed at step 3. Should I continue the rollout?",
            "Check the logs. Is there anything else running?",
        ),
    ),
)
