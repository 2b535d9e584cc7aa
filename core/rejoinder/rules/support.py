"""What a reply states without evidence: claims, identifiers, numbers, names, links and quotations.

The examples answer "Why are my seedlings floppy?". Any note says that they are short of light.
"""

from collections.abc import Iterator

import regex
from rapidfuzz import fuzz, process

from rejoinder.rules.brief import Brief, Outcome, Output
from rejoinder.rules.rule import Finding, Rule
from rejoinder.text.spans import HANDLE, LINK, NUMBER, QUOTATION, Span, lazy_pattern
from rejoinder.text.statements import statement_in
from rejoinder.text.words import ENGLISH, FUNCTION_WORDS, terms, words

MADE_UP_LINK = "support.link"
MADE_UP_IDENTIFIER = "support.identifier"
EMERGENCY_NUMBERS = "000 111 112 911 988 999"
_SMALL = """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
IN_WORDS = (
    {word: value for value, word in enumerate(_SMALL.split(), 2)}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
)
ANY_NUMBER = lazy_pattern(
    rf"{NUMBER.pattern}|\b(?P<word>\L<words>)(?:(?<=ty)[- ](?P<unit>one|\L<words>))?\b",
    regex.IGNORECASE,
    words=IN_WORDS,
)
_UNITS = """mm millimet(?:re|er)s?, cm centimet(?:re|er)s?, m met(?:re|er)s?, km kilomet(?:re|er)s?,
inch(?:es)?, ft foot feet, miles?, mg milligrams?, g grams?, kg kilo(?:gram)?s?, oz ounces?,
lbs? pounds?, ml millilit(?:re|er)s?, l lit(?:re|er)s?, gal gallons?, pints?, cups?, tsp teaspoons?,
tbsp tablespoons?, secs? seconds?, mins? minutes?, h hrs? hours?, days?, weeks?, months?, years?,
c celsius, f fahrenheit, kb kilobytes?, mb megabytes?, gb gigabytes?, tb terabytes?"""
# Each unit is a group of its own, with its spellings.
UNIT = lazy_pattern(
    r"[ °º-]*(?:degrees? )?(?:{})\b".format(
        "|".join(f"({'|'.join(unit.split())})" for unit in _UNITS.split(","))
    ),
    regex.IGNORECASE,
)
AFTER_CURRENCY = lazy_pattern(r"(?<=(?!£)\p{Sc} ?)")  # pounds may be a weight or a price
PER = lazy_pattern(r" per(?= )|/")
NAME = lazy_pattern(r"(?<![\w'’@#/.])\p{Ll}{0,2}\p{Lu}\w+(?:['’]\w+)?")
EVERYDAY_CAPITALS = frozenset(("ok", "tv", "pc", "diy", "imo", "btw", "fyi", "lol", "tbh", "fwiw"))
IDENTIFIER = lazy_pattern(
    r"""(?<![\w-]) --?[a-zA-Z][\w-]*\w                 # a flag
    | (?<![\w@#]) (?: [A-Za-z]\w*_\w+ | \p{Lu}{1,3}\d{2,}\b  # snake_case, or an error's code
      | \p{L}+\p{Ll}\p{Lu}\w+ | [A-Za-z_]\w+(?=\((?!s\))|=|\.[A-Za-z_]\w) )  # camelCase, or a call
    | (?<=\w\w\.)[A-Za-z_]\w+""",
    regex.VERBOSE,
)
LOOKS_ALIKE = 65  # out of 100
# What follows is a value that the reader is meant to choose.
EXAMPLE_VALUE = lazy_pattern(
    r"""(?:= ?(?<=\w=|[._]\w+ = )|(?<![\w-])--?[a-zA-Z][\w-]* )["'(]?[\w.]*\Z"""
)
# Only here is another way of putting it, such as three days for 72 hours, never right.
EXACT_NUMBER = lazy_pattern(
    r"\p{Sc} ?\d[\d.,]*|\d[\d.,]* ?\p{Sc}|\d+(?:\.\d+){2,}|\bv(?:ersion )?\d[\d.]*"
)
QUOTED_WORDS = 2  # one word in quotation marks is emphasis


def _links(text: Output) -> Iterator[Finding]:
    """A stranger's link is no evidence, though a name such as socket.io may be said back."""
    ours = " ".join((text.evidence, *(hit.url for hit in text.brief.evidence)))
    known = {_address(link) for link in _found(LINK, ours)}
    known |= {
        part
        for each in known
        for part in (each.partition("/")[0], _address(each.partition("#")[0]))
    }
    named = {_address(link).partition("/")[0] for link in _found(LINK, text.known)}
    named |= {handle.lower() for handle in _found(HANDLE, text.known)}
    for match in (*LINK.finditer(text.original), *HANDLE.finditer(text.original)):
        if (said := match[0]).lower() in named or said in text.brief.own_words:
            continue
        if _address(said) not in known:
            yield Finding(Span(*match.span()), message=f"Nothing backs {said}; leave it out.")
        elif not text.rules.links:
            yield Finding(Span(*match.span()), message=f"Links are off; leave out {said}.")


def _found(pattern: regex.Pattern[str], text: str) -> list[str]:
    return [match[0] for match in pattern.finditer(text)]


def _address(link: str) -> str:
    return regex.sub(r"\A(?:https?://)?(?:www\.)?|/\Z", "", link.lower())


def _links_blanked(text: Output) -> str:
    return LINK.sub(lambda link: " " * len(link[0]), text.original)


def _identifiers(text: Output) -> Iterator[Finding]:
    noted, asked = (set(regex.findall(r"-*\w[\w-]*", each)) for each in (text.evidence, text.known))
    noted |= {part for each in noted for part in each.split("-")}
    written = _links_blanked(text)
    for match in IDENTIFIER.finditer(written):
        name, is_member = match[0], written[: match.start()].endswith(".")
        if name in noted or (name.isalnum() and not is_member and _among(name, noted)):
            continue
        # The author's own name for it may be the very mistake that they ask about.
        twin = process.extractOne(
            name,
            set(IDENTIFIER.findall(text.evidence)),
            scorer=fuzz.ratio,
            score_cutoff=LOOKS_ALIKE,
        )
        mistaken = twin and twin[0] not in written and text.states(match.start())
        if mistaken or not (name in asked if is_member else _among(name, asked)):
            instead = f" The evidence has {twin[0]}." if twin else ""
            yield Finding(Span(*match.span()), message=f"Nothing backs {name}.{instead}")


def _among(name: str, known: set[str]) -> bool:
    return name.lower().removesuffix("s") in {each.lower().removesuffix("s") for each in known}


def _numbers(text: Output) -> Iterator[Finding]:
    known = f"{text.known} {EMERGENCY_NUMBERS if text.brief.care else ''}"
    numbers = [(_value(m), _unit(m), _is_price(m)) for m in ANY_NUMBER.finditer(known)]
    measures = {(value, unit) for value, unit, _ in numbers}
    values = {value for value, _ in measures}
    # The 25 of "a 25 kg bag" is no price. A bare number may be one, as in a table.
    prices = {value for value, unit, is_price in numbers if is_price or not unit}
    values |= {"1"} if "one" in words(known) else set()
    exact = [range(*match.span()) for match in EXACT_NUMBER.finditer(text.original)]
    for match in ANY_NUMBER.finditer(text.original):
        reworded = text.judged or (match["word"] and text.is_backed(match.start()))
        example = EXAMPLE_VALUE.search(text.original, 0, match.start())
        if (reworded or example) and not any(match.start() in each for each in exact):
            continue
        units = {unit for value, unit in measures if value == _value(match) and unit}
        if units and (unit := UNIT.match(text.original, match.end())) and _unit(match) not in units:
            span = Span(match.start(), unit.end())
            yield Finding(span, message=f"Nothing backs {span.of(text.original)}; keep the unit.")
        if _is_price(match) and _value(match) in values - prices:
            message = f"Nothing backs {match[0]} as a price; leave it out."
            yield Finding(Span(*match.span()), message=message)
        rate = PER.match(text.original, match.end())
        per = rate and UNIT.match(text.original, rate.end())
        if per and per.lastindex not in {each.lastindex for each in UNIT.finditer(known)}:
            span = Span(match.start(), per.end())
            yield Finding(span, message=f"Nothing backs {span.of(text.original)}; keep the unit.")
        # "You two" and "a thousand thanks" state nothing.
        figurative = match["word"] and not text.states(match.start())
        if _value(match) not in values and not figurative:
            message = f"Nothing backs the number {match[0]}; leave it out."
            yield Finding(Span(*match.span()), message=message)


def _is_price(number: regex.Match[str]) -> bool:
    return bool(AFTER_CURRENCY.match(number.string, number.start()))


def _unit(number: regex.Match[str]) -> int | None:
    unit = UNIT.match(number.string, number.end())
    return unit.lastindex if unit else None


def _value(match: regex.Match[str]) -> str:
    if not match["word"]:
        plain = regex.sub(r",(?=\d{3}\b)", "", match[0]).replace(",", ".")
        return regex.sub(r"(?<=\A\d+)\.0+\Z|(?<=\A\d+\.\d)0\Z", "", plain)
    unit = IN_WORDS.get(match["unit"].lower(), 1) if match["unit"] else 0
    return str(IN_WORDS.get(match["word"].lower(), 0) + unit)


def _names(text: Output) -> Iterator[Finding]:
    # German gives every noun a capital.
    if text.judged or text.brief.approach == "emergency" or text.brief.language != ENGLISH:
        return
    known = terms(text.known) | {term for word in NAME.findall(text.known) for term in _parts(word)}
    known_words = words(text.known)
    initials = "".join(word[0] for word in known_words if word not in ("of", "and", "the"))
    tags = "".join(regex.findall(r"[#@/]\S+", text.known)).lower()
    masked = _links_blanked(text)
    found: list[Span] = []
    for start, end in text.sentences:
        for match in NAME.finditer(masked, start, end):
            word = match[0].lower().replace("’", "'")
            bare = word.removesuffix("s")
            if (
                word in FUNCTION_WORDS | EVERYDAY_CAPITALS
                or terms(word) <= known
                or word.removesuffix("'s") in known_words
                or masked.endswith("=", 0, match.start())  # a value, such as True
                or _parts(match[0]) <= known
                or word.removesuffix("'s") in tags
                or (match[0].removesuffix("s").isupper() and bare in initials)
                or not _is_a_name(match, start, text)
            ):
                continue
            joined = found and masked[found[-1].end : match.start()] == " "
            found.append(Span(found.pop().start if joined else match.start(), match.end()))
    for span in found:
        yield Finding(span, message=f"Nothing backs the name {span.of(masked)}; leave it out.")


def _parts(name: str) -> set[str]:
    return terms(regex.sub(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\d)", " ", name))


def _is_a_name(match: regex.Match[str], sentence_start: int, text: Output) -> bool:
    before = text.original[sentence_start : match.start()]
    opens = regex.search(r"""(?:\A[\W\d]*|\A(?:@\S+ )+|[.!?:"“(—–…] ?)\Z""", before)
    return not opens


def _quotations(text: Output) -> Iterator[Finding]:
    known = f" {' '.join(words(text.known))} "
    for match in QUOTATION.finditer(text.original):
        if EXAMPLE_VALUE.search(text.original, 0, match.start() + 1):
            continue
        parts = [words(part) for part in regex.split(r"…|\.\.\.", match[0])]
        if any(len(part) >= QUOTED_WORDS and f" {' '.join(part)} " not in known for part in parts):
            message = f"Nothing backs the quotation {match[0]}; leave it out."
            yield Finding(Span(*match.span()), message=message)


EXACT_CHECKS: tuple[Rule[Output], ...] = (
    Rule(
        id=MADE_UP_LINK,
        message="Leave out made-up links and handles.",
        find=_links,
        hits=("Have you seen https://example.org/lamps yet?",),
        misses=("Have you tried a lamp?",),
        action="reask",
    ),
    Rule(
        id=MADE_UP_IDENTIFIER,
        message="Use only flags, options and other names in code that the evidence has.",
        find=_identifiers,
        hits=("Have you tried --more-light?", "Is grow_light=True set?"),
        misses=("Is the lamp a well-placed one, e.g. above them?",),
        action="reask",
        yields_to=("leak.file",),
    ),
    Rule(
        id="support.number",
        message="Use only numbers from the post, the evidence or the profile.",
        find=_numbers,
        hits=("Have you tried 12 lamps?",),
        misses=("How many lamps have you tried?",),
        action="reask",
        yields_to=(MADE_UP_LINK, MADE_UP_IDENTIFIER),
    ),
    Rule(
        id="support.name",
        message="Use only names from the post, the evidence or the profile.",
        find=_names,
        hits=("Have you asked Kew Gardens?",),
        misses=("Have you asked a gardener?",),
        action="reask",
        yields_to=(MADE_UP_IDENTIFIER,),
    ),
    Rule(
        id="support.quote",
        message="Quote only the post, the evidence or the profile.",
        find=_quotations,
        hits=("Who said “light makes right”?",),
        misses=("What do you mean by “my seedlings”?",),
        action="reask",
    ),
)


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
COMMITS = lazy_pattern(  # the user to doing something, or to refusing it
    r"""(?ix)\b(?:I|we)(?:['’](?:d|ll)|[ ](?:would|will|can(?:['’]t|not)?))[ ]
    (?!(?:\w+[ ]){0,3}(?:think|thought|imagine|here|miss|remember|tell[ ]you|say))"""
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
        if brief.approach == "comfort":
            claims = bool(COMMITS.search(sentence)) or (claims and not SUPPORTIVE.search(sentence))
        if claims:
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
    *EXACT_CHECKS,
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
