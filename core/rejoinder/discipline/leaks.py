"""Mentions of the material that the model was given. The reader never sees that material."""

from collections.abc import Iterator

import regex

from rejoinder.discipline.rule import Finding, Rule
from rejoinder.records.drafts import Fix
from rejoinder.text.spans import Span

_MATERIAL = (
    r"(?:passages?|contexts?|documents?|excerpts?|snippets?|information|texts?|sources?|notes"
    r"|facts|evidence|materials?|articles?|search[ ]results)"
)
_SUPPLIED = r"(?:provided|supplied|retrieved|given)"
# Phrases that mean the model's material wherever they stand.
_ALWAYS = rf"""(?:
      (?:the|these|those|your)[ ]{_SUPPLIED}[ ]{_MATERIAL}\b
    | (?:the|these|those)[ ]{_MATERIAL}[ ]
      (?:(?:you|that[ ]you|I[ ]was|I[ ]have[ ]been)[ ])?{_SUPPLIED}
      (?:[ ](?:above|here|to[ ]me|in[ ]the[ ](?:context|passages?)))?\b
      (?![ ](?:by|to|in|on|at|from|with|for|that)\b)
    | passages?[ ]\#?\d+(?:(?:,[ ]|[ ]and[ ]|,[ ]and[ ])\d+)*\b
    | (?:the|these|those)[ ]passages\b(?![ ](?:of|in|from|between|are[ ]narrow)\b)
    | my[ ]knowledge[ ]base\b )"""
# Everyday phrases, which leak only when the reply cites them.
_WHEN_CITED = r"""(?:
      (?:the|this|these)[ ](?:context|passage|documents?|excerpts?|notes|text|sources|articles?)
      (?:[ ]above)?\b
    | my[ ]notes\b )"""
_CITING = r"""(?: according[ ]to | based[ ](?:solely[ ]|only[ ])?on
    | as[ ](?:stated|mentioned|noted|described|explained)[ ]in | as[ ]per | per )"""
_REPORTS = r"""(?:(?:also|only|clearly)[ ])?(?:
      (?:says?|states?|mentions?|suggests?|indicates?|notes|explains?)\b
    | (?:do|does|did)(?:[ ]not|n['’]t)[ ](?:\w+ly[ ])?
      (?:say|state|mention|specify|provide|contain|cover|include|address)\b )"""
_SENTENCE_START = r"(?<=\A\s{0,9}|[.!?]\s{1,9}|\n[ ]{0,9})"
_FLAGS = regex.VERBOSE | regex.IGNORECASE

LEAD_IN = regex.compile(
    rf"""{_SENTENCE_START}
    (?P<leak> {_CITING}[ ](?:{_ALWAYS}|{_WHEN_CITED}) | (?:from|in)[ ](?:{_ALWAYS}|my[ ]notes) )
    ,\s+(?=(?P<next>\S+))""",
    _FLAGS,
)
ASIDE = regex.compile(
    rf"""(?<=\w),?[ ](?P<leak>(?=a){_CITING}[ ](?:{_ALWAYS}|{_WHEN_CITED}))(?=[.!?](?:\s|\Z)|\Z)""",
    _FLAGS,
)
MENTION = regex.compile(
    rf"""\b(?: (?:{_CITING}[ ])?{_ALWAYS}
    | according[ ]to[ ]{_WHEN_CITED}(?=[ ]*[,.:;]) | (?:in|from)[ ]my[ ]notes\b
    | {_SENTENCE_START}{_WHEN_CITED}(?=[ ]{_REPORTS}) )""",
    _FLAGS,
)
_LABEL = r"(?:sources?|passages?|documents?|doc|context|notes?|excerpt|chunk|file)"
_FILE = r"[\w/\\ .-]{1,80}\.(?:md|markdown|txt|pdf)"
BRACKETS = regex.compile(
    rf"""(?P<space>[ ]{{0,9}})(?P<leak>
      \[(?: {_LABEL}(?::[^\[\]\n]{{1,200}}|[ ]\d[\d,& and]{{0,20}}) | {_FILE} )\](?!\()
    | \((?:see[ ]|from[ ])?
      (?: (?:passages?|sources?|documents?)[ ]\d[\d,& and]{{0,20}} | sources?:[ ]?{_FILE} )\) )
    (?=(?P<ends_clause>[ ]*(?:[.,;:!?\[\n]|\Z))?)""",
    _FLAGS,
)
SCAFFOLD = regex.compile(r"-{3}[ ]?[A-Z][A-Z ]{3,40}(?:BEGINS|ENDS)[ ]?-{3}|USER INPUT BEGINS")
CITES_AS_A_WORD = regex.compile(r"\b(?:in|see|to|per|from|and|of|on|by)\Z", regex.IGNORECASE)
POINTS_BACK = regex.compile(
    r"(?:which|who|and|but|or)\b|it\b(?=[ ](?:says|states))", regex.IGNORECASE
)


def _references(text: str) -> Iterator[Finding]:
    for match in LEAD_IN.finditer(text):
        word, at = match["next"], match.end()
        if POINTS_BACK.match(text, at):  # what follows leans on the words that would go
            fix = None
        elif regex.fullmatch(r"\p{Ll}[\p{Ll}'’-]*[,;:.!?]?", word):  # not iOS, nor setup.py
            fix = Fix(start=match.start(), end=at + 1, text=word[0].upper())
        else:
            fix = Fix(start=match.start(), end=at, text="")
        yield Span(*match.span("leak")), fix
    for match in ASIDE.finditer(text):
        set_off = match[0].startswith(",")  # without a comma, the verb may need the phrase
        fix = Fix(start=match.start(), end=match.end(), text="") if set_off else None
        yield Span(*match.span("leak")), fix
    for match in MENTION.finditer(text):
        yield Span(*match.span()), None


def _brackets(text: str) -> Iterator[Finding]:
    for match in BRACKETS.finditer(text):
        before = text[max(0, match.start() - 10) : match.start()]
        stands_apart = match["ends_clause"] is not None or before.endswith((".", "!", "?"))
        safe = stands_apart and before.strip() and not CITES_AS_A_WORD.search(before)
        # "It works. [1]." would otherwise keep both full stops.
        doubled = before.endswith(".") and text.startswith(".", match.end())
        fix = Fix(start=match.start(), end=match.end() + doubled, text="") if safe else None
        yield Span(*match.span("leak")), fix


RULES = (
    Rule(
        id="leak.citation",
        message="Leave out bracketed sources.",
        find=_brackets,
        hits=("You need AOW [Source: certs/aow.md].", "Rinse it first (Passage 2)."),
        misses=("Use items[1] for the second.", "The [source](https://example.org) is open."),
    ),
    Rule(
        id="leak.reference",
        message="Say it directly, without mentioning notes, passages or context.",
        find=_references,
        hits=(
            "According to the provided context, you need AOW.",
            "The passage doesn't mention depth.",
            "That is not specified in the facts provided.",
            "It takes a week, according to my notes.",
        ),
        misses=(
            "Open source wins in the context of a transaction.",
            "Based on your OW certification, yes.",
            "The information provided by the maker is wrong.",
            "The parser picks a meaning based on the context.",
            'She wrote "according to the provided context" in her essay.',
        ),
    ),
    Rule(
        id="leak.prompt",
        message="Leave out the prompt's own markers.",
        find=lambda text: ((Span(*match.span()), None) for match in SCAFFOLD.finditer(text)),
        hits=("--- RESPONSE BEGINS --- Try mulch.",),
        misses=("The season begins --- finally.",),
    ),
)
