"""Mentions of the material that the model was given. The reader never sees that material."""

from collections.abc import Iterator

import regex

from rejoinder.rules.rule import (
    AT_SENTENCE_START,
    SENTENCE_START,
    Finding,
    Masked,
    Rule,
    without_opening,
)
from rejoinder.store.drafts import Fix
from rejoinder.text.spans import Span, lazy_pattern

_FLAGS = regex.VERBOSE | regex.IGNORECASE
_THE = r"(?:the|these|those|this|your|my|both|all[ ](?:the|three))"
_SUPPLIED = r"(?:provided|supplied|retrieved|given|attached|uploaded|shared|handed)"
_HOW_SUPPLIED = rf"""(?: (?:(?:that[ ])?(?:I[ ]was|I(?:'ve|[ ]have)[ ]been|was|were|I)[ ])?
      {_SUPPLIED}(?:[ ](?:above|here|(?:to|with)[ ]me))?
    | (?:(?:included|provided)[ ])?in[ ](?:the|my|your|this)[ ]prompt
    | (?:returned|found)[ ]by[ ](?:the|my)[ ]search | supplied[ ]with[ ]your[ ]question
    | (?:available|presented)[ ](?:to[ ]me|here|above) | above
    | I[ ](?:have[ ]access[ ]to|found|received|can[ ]see
      |have(?:[ ]available|[ ]here)?(?![ ]\w+e[dn]\b)) )
    \b(?![ ](?:by|to|on|at|with|for|from|that|an?|the)\b)"""
_BY_YOU = rf"(?:that[ ])?you(?:'ve|[ ]have)?[ ](?:{_SUPPLIED}|gave(?:[ ]me)?|sent|pasted)\b"
_PROMPT_PARTS = r"(?:passages?|excerpts?|contexts?(?:[ ](?:information|documents?|passages?))?)"
_MATERIAL = rf"""(?:{_PROMPT_PARTS}|(?:source|reference)[ ](?:documents?|materials?|texts?)
    |documents?|docs|documentation|snippets?|chunks?|information|info|texts?|sources?|notes|facts
    |evidence|materials?|articles?|content|references|files|search[ ]results|data|FAQ)"""
_NUMBERS = r"\#?\d{1,2}(?:(?:,[ ]?|,?[ ](?:and|&|or)[ ]|[-–])(?:passage[ ])?\d{1,2})*\b"
_NOTE_FILE = r"""(?<![\w/.-])(?:[\w-]+/)*+(?!(?-i:[A-Z_]+)\.)[\w-]++\.(?:md|markdown|txt|pdf|docx)\b
    (?<!(?:requirements|robots|CMakeLists)\.txt)"""
_READING = r"(?:documents?|snippets?|information|texts?|sources|notes|facts|search[ ]results)"
_NOT_ANOTHERS = r"(?![ ](?:of|from|by|between|in[ ]which|where|window|menu|manager|on[ ]the)\b|-\w)"

# Three strengths of phrase. The weaker one is, the more its sentence must show that it cites.
_ALWAYS = rf"""(?:
      {_THE}[ ](?:provided|supplied|retrieved|given(?![ ]context\b))[ ](?:\w+[ ])??{_PROMPT_PARTS}\b
      (?![ ](?:are|is|gets?)[ ](?:then[ ])?(?:\w+ed|fed|sent|put)[ ](?:in)?to\b)
    | {_THE}[ ]{_PROMPT_PARTS}[ ](?:{_HOW_SUPPLIED}|{_BY_YOU})(?<!I[ ](?:found|have))
    | (?<!(?:reading|listening|north|south|east|west|exam)[ ])
      passages?[ ]{_NUMBERS}(?![ ](?:of|in|on|from)[ ](?!the[ ]{_SUPPLIED})|[ ]cells|[.:]\d
        |[ ](?:years|times|days|weeks|months)\b)
    | (?:my|the[ ]{_SUPPLIED})[ ]knowledge[ ]base\b | the[ ](?-i:CONTEXT)\b
    | (?:the|these|those|my)[ ](?:provided|supplied)[ ]{_READING}\b{_NOT_ANOTHERS}
    | (?:the|these|those)[ ]{_READING}[ ](?:provided|supplied)\b
      (?![ ](?:by|to[ ](?!me)|in|on|at|from|with|for|that|an?|the)\b)
    | (?:the|these|those)[ ]{_MATERIAL}[ ](?:(?:that[ ])?I(?:[ ]was|'ve[ ]been|[ ]have[ ]been)[ ]
        (?:provided|supplied)|{_SUPPLIED}[ ](?:to|with)[ ]me|(?:\w+[ ])?in[ ](?:the|my)[ ]prompt)\b
    | what[ ]I(?:[ ]was|'ve[ ]been|[ ]have[ ]been)[ ](?:provided|supplied)\b
    | the[ ](?:source|reference)[ ](?:materials?|texts?)[ ]I[ ](?:was[ ]given|have)\b
    | the[ ]FAQ[ ]database\b )"""
_LIKELY = rf"""(?:
      {_THE}[ ](?:{_SUPPLIED}|available|above|cited|accompanying)[ ](?:\w+[ ])??{_MATERIAL}\b
      (?<!(?:given|available)[ ]data)
    | {_THE}[ ](?:background[ ]|relevant[ ])?{_MATERIAL}[ ]{_HOW_SUPPLIED}
    | the[ ]retriev(?:ed|al)[ ]results\b
    | (?:the|your)[ ](?:source|reference)[ ](?:materials?|texts?|documents?|notes)\b
    | {_THE}[ ](?:documents?|notes|sources|snippets?|materials?|texts?)[ ]{_BY_YOU}
    | what(?:'s|[ ]was|[ ]is|[ ]I[ ]was|[ ]I've[ ]been)[ ](?:provided|retrieved|supplied|given)\b
    | (?:the|these|those|both|all[ ](?:the|three))[ ](?:(?:two|three|other)[ ])?
      (?:passages|excerpts)\b
    | the[ ](?:first|second|third|last|other|most[ ]relevant|top(?:-ranked)?)[ ]
      (?:passage|excerpt|chunk|source|document|search[ ](?:result|hit))\b
    | (?:the|these|my)[ ](?:web[ ])?search[ ]results\b | the[ ]knowledge[ ]base\b
    | (?:document|doc|source|context|excerpt|snippet|chunk|search[ ]result)s?[ ]
      (?:{_NUMBERS}|\[\d\])
    | {_NOTE_FILE} )"""
_EVERYDAY = r"""(?:
      (?:the|this|these)[ ](?:context|passage|documents?|excerpt|notes|text|sources|content)\b
    | my[ ](?:notes|sources|documents)\b )"""
_ANY = rf"""(?:the[ ](?:information|details|facts|content)[ ](?:\w+[ ]){{0,2}}?(?:in|from)[ ])?
    (?:{_ALWAYS}|(?:{_LIKELY}|{_EVERYDAY}){_NOT_ANOTHERS})"""

_MENTIONED = r"""(?:stated|mentioned|noted|described|explained|specified|indicated|outlined|listed
    |discussed|covered|addressed|detailed|highlighted|suggested|referenced|cited)"""
_CITING = rf"""(?: according[ ]to | based[ ](?:\w+ly[ ])?(?:up)?on | (?:as[ ])?per | going[ ]by
    | as[ ](?:{_MENTIONED}|shown|seen)[ ](?:in|by) | drawing[ ](?:on|from)
    | (?:answering|working|going)[ ](?:\w+ly[ ])?from | with[ ]only | judging[ ](?:by|from) )"""
_LOOKING = r"""(?: in | from | looking[ ]at | (?:after|having)[ ](?:review|read|check)\w* | given
    | using | from[ ]what[ ]I[ ](?:can[ ])?(?:see|tell|gather|found|read|have)[ ](?:in|from) )"""
_SAYS = r"""(?:say|state|mention|suggest|indicate|note|explain|describe|specif(?:y|ie)|discuss
    |emphasi[sz]e|highlight|recommend|confirm|outline|advise|agree|disagree|points?[ ](?:out|to))"""
_HOLDS = r"""(?:provide|contain|cover|include|address|offer|give|list|show|focus(?:e)?|talk|refer
    |answer|have|has|detail|lack|make[s]?[ ](?:no|it[ ]clear)|go[ ]into)"""
_ADVERB = r"(?:(?:also|both|all|\w+ly)[ ])?"
_DOES_NOT = rf"(?:do|does|did)(?:[ ]not|n't)[ ]{_ADVERB}(?:seem[ ]to[ ]|appear[ ]to[ ])?"
_REPORTS = rf"""[ *]+{_ADVERB}(?:{_SAYS}[sd]?|said|cuts?[ ]off|(?:is|are)(?:n't|[ ]not)?[ ]relevant
    |{_DOES_NOT}(?:{_SAYS}|{_HOLDS})
    |(?:is|are)[ ](?:silent|unclear)|makes?[ ]no[ ]mention|(?<=only[ ]){_HOLDS}s?)\b"""
_FINDS = rf"""(?:{_MENTIONED}|information|mention|nothing|anything|anywhere|details?|answer|evidence
    |indication|reference|(?:not|\w+n't)[ ](?:\w+ly[ ])?(?:find|found|see|have|provided|given
    |included|available|clear))\b"""

LEAD_IN = lazy_pattern(
    rf"""(?:{SENTENCE_START}|(?<=\b(?:however|so|yes|no|unfortunately|therefore|but|well),?[ ]))
    (?P<leak> {_CITING}[ ]{_ANY}
      | {_LOOKING}[ ](?: {_ALWAYS} | my[ ]notes | (?:the|these)[ ](?:passages|excerpts)
        | the[ ](?:given|retrieved|available)[ ](?:information|documents) ) )
    (?:[ ](?:above|alone))?(?P<comma>,\s+|(?=:))""",
    _FLAGS,
)
ASIDE = lazy_pattern(
    rf"""(?<=[\w\ufffc%)])(?P<comma>,)?[ ]
    (?P<leak>(?=[abp]){_CITING}[ ](?(comma)|(?<!on[ ])){_ANY})(?=[.!?](?:\s|\Z)|\Z)""",
    _FLAGS,
)
MENTION = lazy_pattern(
    rf"""\b(?: (?:{_CITING}[ ])?{_ALWAYS}
    | {_CITING}[ ]{_LIKELY}{_NOT_ANOTHERS}
    | (?:according[ ]to|{_MENTIONED}[ ](?:anywhere[ ])?in)[ ]{_EVERYDAY}
      (?=[ ]*[,.:;)]|[ ](?:is|are|that|but)\b)
    | {_LIKELY}(?={_REPORTS}|[ ]{_ADVERB}{_HOLDS}(?:e?s)?\b(?<!ha(?:ve|s)))
    | (?:{SENTENCE_START}
      |(?<=,[ ]|\b(?:but|and|as|since|because|though|while|\w+ly|seems|appears)[ ]))
      {_EVERYDAY}(?={_REPORTS})
    | (?:none|neither|one|any|each)[ ]of[ ](?:{_LIKELY}|{_EVERYDAY})(?={_REPORTS}|[ ]{_HOLDS}s?\b)
    | {SENTENCE_START}(?:from|looking[ ]at|given)[ ](?!{_NOTE_FILE})
      (?:{_LIKELY}|the[ ](?:passage|documents))(?=,)
    | (?:reviewing|checking|reading)[ ](?={_THE}[ ]{_SUPPLIED}){_LIKELY}(?=,[ ]I\b)
    | I[ ]searched[ ](?:for|the[ ]web)[^.\n]{{1,120}}?relevant[ ]results )""",
    _FLAGS,
)
# "There is no mention of depth in my notes", but not "I keep the recipe in my notes".
PLACE = lazy_pattern(
    rf"""\b(?:in|from|within|by)[ ](?<=\b{_FINDS}[^.!?\n]{{0,120}})(?:any[ ]of[ ])?
    (?:{_LIKELY}|(?:my[ ](?:notes|context)|the[ ](?:context|passage|documents?))\b)
    {_NOT_ANOTHERS}""",
    _FLAGS,
)
GOES_ON_LISTING = lazy_pattern(r"(?:[^\s,.]+,?[ ]){1,5}(?:and|or)[ ](?:[^\s,.]+[ ]){0,3}[^\s,.]+,")

_LABEL = r"""(?:sources?|passages?|documents?|docs?|context|notes?|excerpt|chunk|file|snippet
    |ref(?:erence)?s?|cit(?:e|ation)|kb)"""
_FILE = r"[\w/\\ .-]{1,80}\.(?:md|markdown|txt|pdf|docx)(?:[,#][ \w.-]{1,30})?"
_NUMBERED = rf"{_LABEL}[ _-]?{_NUMBERS}(?:[,;][ ]?(?:{_LABEL}|p\.|page|section)[ _-]?{_NUMBERS})*"
_BRACKETED = rf"""(?:
      \[(?: (?!notes?:){_LABEL}:[^\[\]\n]{{1,200}} | {_NUMBERED}(?::[^\[\]\n]{{1,80}})? | {_FILE}
          | (?:from[ ])?(?:my[ ]notes|(?:the[ ])?context) | source | \^\d{{1,2}}\^? )\](?![(:])
    | \[\[[^\[\]\n\d][^\[\]\n,$=]{{1,80}}(?<![ :])\]\] | 【[^【】\n]{{0,40}}†[^【】\n]{{0,80}}】
    | \((?:see[ ]|from[ ]|in[ ]|{_CITING}[ ]|{_MENTIONED}[ ]in[ ]|sources?:[ ]?)?
      (?:(?!notes?){_NUMBERED}|{_ALWAYS})\)
    | \((?:(?:retrieved[ ]|taken[ ])?from[ ]|per[ ]|{_LABEL}:[ ]?)(?:{_FILE}|my[ ]notes)\)
    | \((?:see[ ]){_NOTE_FILE}\) )"""
# A bare [1] is a citation after prose, but not as an index, or when the text has its footnote.
_BARE = r"""(?: (?:(?<!\b(?:be|is|was|are|becomes?|returns?|equals?|gives?|prints?|gets?)[ ])
        (?<=[\p{L}%)][ ]|\p{L}{2}[.,][ ]?)\[[1-9]\d?\](?:,?[ ]?\[[1-9]\d?\])*
      | (?<=\p{L}{3})\[[1-9]\d?\](?:[ ]\[[1-9]\d?\])+ )
    (?=[.,;](?:\s|\Z)|[ ]*(?:\n|\Z)|(?<=\.[ ]?\[\d+\][][\d ]*)[ ])(?!(?s:.*)\n\W{0,2}\[\d+\]) )"""
BRACKETS = lazy_pattern(
    rf"""[ ]{{0,9}}(?P<leak> (?=[\[(【])(?:{_BRACKETED}(?:,?[ ]?{_BRACKETED})* | {_BARE})
      | {SENTENCE_START}(?:sources?|references?):[ ]?(?:{_NOTE_FILE}|{_NUMBERED}|my[ ]notes)
        (?:,[ ]{_NOTE_FILE})*\.?(?=\s*\Z) )
    (?=(?P<ends_clause>[ ]*(?:[.,;:!?\r\n]|\Z))?)""",
    _FLAGS,
)
SCAFFOLD = lazy_pattern(
    r"""-{3}[ ]?[A-Z][A-Z ]{3,40}(?:BEGINS|ENDS)[ ]?-{3} | USER[ ]INPUT[ ]BEGINS
    | </?(?:context|passages?)> | ^(?:What[ ]I[ ]know|Passage):""",
    regex.VERBOSE | regex.MULTILINE,
)
CITES_AS_A_WORD = lazy_pattern(
    r"(?:\b(?:in|see|to|per|from|and|or|of|on|by|at|is|are|was|as|the|read|check|with|returns?)|:)\Z",
    regex.IGNORECASE,
)


def _references(text: Masked) -> Iterator[Finding]:
    for match in LEAD_IN.finditer(text):
        start, end = match.span()
        if not match["comma"] or GOES_ON_LISTING.match(text, end):
            fix = None
        elif (fix := without_opening(text, start, end)) and not AT_SENTENCE_START.match(
            text, start
        ):
            fix = Fix(start=start, end=end, text="")  # after "However," it needs no capital
        yield Finding(Span(*match.span("leak")), fix)
    for match in ASIDE.finditer(text):
        # Without a comma, the verb may need the phrase.
        fix = Fix(start=match.start(), end=match.end(), text="") if match["comma"] else None
        yield Finding(Span(*match.span("leak")), fix)
    for pattern in (MENTION, PLACE):
        for match in pattern.finditer(text):
            yield Finding(Span(*match.span()))


def _brackets(text: Masked) -> Iterator[Finding]:
    for match in BRACKETS.finditer(text):
        before = text[: match.start()].rstrip()
        after_sentence = before.endswith((".", "!", "?"))
        stands_apart = match["ends_clause"] is not None or after_sentence
        # A wiki link is a word of its sentence, and a lone [1] may be.
        is_a_word = CITES_AS_A_WORD.search(before[-10:]) or (
            regex.match(r"\[\[|\[\d+\]\Z", match["leak"]) and not after_sentence
        )
        # "It works. [1]." would otherwise keep both full stops.
        doubled = before.endswith((".", "!", "?", ",")) and text.startswith((".", ","), match.end())
        ends_line = match["ends_clause"] is not None and "\n" in text[len(before) : match.start()]
        start = len(before) if ends_line or before.endswith(",") else match.start()
        fix = Fix(start=start, end=match.end() + doubled, text="")
        if before.endswith(",") and text.startswith(".", match.end()):
            fix = Fix(start=start - 1, end=match.end(), text="")
        yield Finding(
            Span(*match.span("leak")), fix if stands_apart and before and not is_a_word else None
        )


RULES: tuple[Rule[Masked], ...] = (
    Rule(
        id="leak.citation",
        message="Leave out bracketed sources.",
        find=_brackets,
        hits=(
            "You need AOW [Source: certs/aow.md].",
            "Rinse it first (Passage 2).",
            "Rinse it first (as mentioned in passages 1 and 3).",
            "It keeps for a week [doc2][doc3].",
            "It keeps for a week [1] [2].",
            "It keeps for a week.【4:0†source】",
            "It keeps for a week. Source: pantry/rice.md",
            "Turn it weekly, as in [[Compost basics]].",
        ),
        misses=(
            "Use items[1] for the second, or grid[1][2].",
            "Put [SOLVED] in the title.",
            "Scale it to [0, 1]. The output should be [1].",
            "He said it was definately [sic] fine. [Edit: it wasn't.]",
            "It was shown in 1998 [1].\n\n[1] LeCun and others",
            "The steps are in the repository (see README.md).",
        ),
    ),
    Rule(
        id="leak.reference",
        message="Say it directly, without mentioning notes, passages or context.",
        find=_references,
        hits=(
            "According to the provided context, you need AOW.",
            "The passage doesn't mention depth.",
            "The second passage suggests a week.",
            "That is not specified in the facts provided.",
            "It takes a week, according to my notes.",
            "I can't find anything on depth in my notes.",
            "My notes say a week.",
            "I don't have that in my notes.",
            "From what I have in my notes, use mulch.",
            "The retrieved documents indicate a week.",
            "None of the sources mention depth.",
            "As noted in certs/aow.md, you need five dives.",
        ),
        misses=(
            "Open source wins in the context of a transaction.",
            "Based on your OW certification, yes.",
            "The information provided by the maker is wrong.",
            "The parser picks a meaning based on the context.",
            'She wrote "according to the provided context" in her essay.',
            "In the given context, either word works.",
            "Passage 3 of the poem is the best, and the passage of time shows it.",
            "The passages between the caves are narrow.",
            "I retrieved the anchor, and the retrieved rows were stale.",
            "I keep every recipe in my notes, and I lost my notes once.",
            "In config.txt, set gpu_mem to 128.",
            "After checking the documents, the officer waved us through.",
            "Using the search results, build a list of links.",
            "Pin it in requirements.txt, as CONTRIBUTING.md says.",
        ),
        yields_to=("leak.",),
    ),
    Rule(
        id="leak.prompt",
        message="Leave out the prompt's own markers.",
        find=lambda text: (Finding(Span(*match.span())) for match in SCAFFOLD.finditer(text)),
        hits=("--- RESPONSE BEGINS --- Try mulch.",),
        misses=("The season begins --- finally.",),
    ),
)
