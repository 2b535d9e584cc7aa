"""Rules on formatting, focus, needless caution and phrases that sound machine-written."""

from collections.abc import Iterator

import regex

from rejoinder.rules.rule import MASK, SENTENCE_START, Finding, Masked, Rule, any_of
from rejoinder.store.drafts import Fix
from rejoinder.store.profiles import Rulebook
from rejoinder.text.spans import Span, lazy_pattern
from rejoinder.text.words import terms, words

EMPHASIS = lazy_pattern(
    r"""(?<![\w*\\/)\]])(?: (\*{2,3})(?P<words>[^\s*.,/](?:[^*\n]*[^\s*/])?)\1
    | __(?P<words>\w[^_\n]*[ ][^_\n]*[^\s_])__
    | (?<=\w[ ])\*(?P<words>\p{L}[\p{L}' -]*\p{L})\*(?=[ ]\w|[.,!?]) )(?![\w*])""",
    regex.VERBOSE,
)
LINK = lazy_pattern(rf"(?<![\w!\]])\[(?P<words>[^\[\]\n]+)\]\((?P<address>{MASK}+)\)")
STRUCTURE = lazy_pattern(
    rf"""^\#{{1,6}}[ ]\S.* | ^\|?[ :]*-{{3,}}[ :]*\|[-|: ]* | ~~[^~\n]+~~
    | !\[[^\[\]\n]*\]\({MASK}+\) | <(b|i|em|strong|u|p)>[^<\n]+</\1> | <br[ ]?/?>""",
    regex.VERBOSE | regex.MULTILINE,
)
PLACEHOLDER = lazy_pattern(
    r"""(?<![\w$\\^_{}/=])\{\p{L}[\p{L}' -]{2,60}\}(?![\w}/])
    | \[(?i:your|insert|their)[ ][\p{L}' ]{2,40}\](?!\()""",
    regex.VERBOSE,
)


def _markdown(text: Masked) -> Iterator[Finding]:
    if text.platform.supports_formatting:
        return
    message = f"{text.platform.title} would show this formatting as plain marks."
    for pattern in (EMPHASIS, LINK):
        for match in pattern.finditer(text):
            plain = Span(*match.span("words")).of(text.original)
            if pattern is LINK and (address := Span(*match.span("address")).of(text.original)):
                plain = address if plain == address else f"{plain} ({address})"
            fix = Fix(start=match.start(), end=match.end(), text=plain)
            yield Finding(Span(*match.span()), fix, message)
    for match in STRUCTURE.finditer(text):
        yield Finding(Span(*match.span()), message=message)


FORMATTING: tuple[Rule[Masked], ...] = (
    Rule(
        id="format.markdown",
        message="Use no formatting that the platform can't show.",
        find=_markdown,
        hits=("Water it **weekly**.", "See [the guide](https://example.org).", "## Steps\nDig."),
        misses=("It's 2*3*4, or 2**3 and 4**2.", "Edit __init__.py #gardening", "*sigh* Slugs."),
        action="reask",  # people type these marks on purpose, so the fix is only offered
    ),
    Rule(
        id="format.placeholder",
        message="Fill in the placeholder, or remove it.",
        find=lambda text: (Finding(Span(*match.span())) for match in PLACEHOLDER.finditer(text)),
        hits=("Thanks for the report. {what happens next}", "Regards, [Your name]"),
        misses=("Call /users/{name} with ${HOME} set.", "The set {a, b} has two members."),
        action="reask",
    ),
)


_FLAGS = regex.VERBOSE | regex.IGNORECASE | regex.MULTILINE
NEW_SUBJECT = lazy_pattern(
    rf"""{SENTENCE_START}(?: on[ ]an?(?:other|[ ](?:different|separate|related|unrelated|side))
      [ ](?:note|topic|subject) | by[ ]the[ ]way | btw\b | (?:unrelated|separately)(?=[,:])
    | (?:as[ ]an[ ]aside|side[ ]note) | while[ ](?:I'm|we're|you're)[ ](?:at[ ]it|here)
    | (?:one[ ]more|another)[ ]thing(?=[,:]) | p\.?s\b )""",
    _FLAGS,
)
ONE_MORE = lazy_pattern(
    rf"""{SENTENCE_START}(?: also | additionally | in[ ]addition | furthermore | moreover | plus,
    | another | secondly | thirdly | lastly | you[ ](?:can|could|should|might)[ ]also )\b""",
    _FLAGS,
)
LIST_ITEM = lazy_pattern(r"^[ ]{0,3}(?:[-*•]|\d{1,2}[.)])[ ]\S", _FLAGS)
STUTTER = lazy_pattern(
    r"""(?<![\w'-])(?: (the|an|(?-i:a)|and|it's)(?P<again>[ ]\1)
    | ((?:\p{L}++[ ]){2,6}?\p{L}++)(?P<again>,?[ ]\3) )(?![\w'-])""",
    _FLAGS,
)
REPEATED_TERMS = 3  # shorter sentences can share their words and still differ
DENIAL = lazy_pattern(r"\b(?:not?|never)\b|n't\b", regex.IGNORECASE)


def _further_ideas(text: Masked) -> Iterator[Finding]:
    """It reads the signposts of a further idea, not the ideas themselves."""
    starts = [
        *(match.start() for match in NEW_SUBJECT.finditer(text) if match.start()),
        *[match.start() for match in ONE_MORE.finditer(text)][1:],
        *[match.start() for match in LIST_ITEM.finditer(text)][2:],
        *[span.start for span in text.sentences if span.of(text).endswith("?")][2:],
    ]
    if starts:
        yield Finding(Span(min(starts), len(text)))


def _repetitions(text: Masked) -> Iterator[Finding]:
    for match in STUTTER.finditer(text):
        if match["again"] != " A":  # "a A grade"
            start, end = match.span("again")
            yield Finding(Span(*match.span()), Fix(start=start, end=end, text=""))
    said: list[tuple[set[str], bool]] = []
    verbatim: set[tuple[str, ...]] = set()
    for before, span in zip([Span(0, 0), *text.sentences], text.sentences, strict=False):
        sentence = span.of(text)
        if MASK in sentence:
            continue
        its_words, meaning = tuple(words(sentence)), terms(sentence)
        denies = bool(DENIAL.search(sentence))
        if len(its_words) > 2 and its_words in verbatim:
            # Further apart, it may be a step that really comes twice.
            adjacent = tuple(words(before.of(text))) == its_words
            yield Finding(span, Fix(start=before.end, end=span.end, text="") if adjacent else None)
        elif len(meaning) >= REPEATED_TERMS and any(
            denies == denied and meaning <= earlier and len(meaning) > len(earlier) / 2
            for earlier, denied in said
        ):
            yield Finding(span)
        verbatim.add(its_words)
        if not sentence.endswith("?"):  # an answer may well use its question's words
            said.append((meaning, denies))


FOCUS = (
    Rule(
        id="focus.one_idea",
        message="Keep to one main idea.",
        find=_further_ideas,
        hits=(
            "Add light. By the way, your compost looks dry.",
            "Add light. Also, water less. Additionally, repot them.",
            "Try these:\n- light\n- water\n- a fan",
        ),
        misses=("Add light. Also turn the tray, so that each side gets some.",),
        action="reask",
    ),
    Rule(
        id="focus.repetition",
        message="Say it once.",
        find=_repetitions,
        hits=(
            "Keep the lamp close. It helps. Keep the lamp close.",
            "Seedlings need more light. More light is what seedlings need.",
            "Move the the lamp.",
        ),
        misses=(
            "Water at 8 am in June. Water at 6 am in July.",
            "The person I spoke to to get it said to use vitamin A a lot.",
            "I had had enough, and it was very very dry.",
            "Frost kills tomato plants. It doesn't kill kale plants.",
        ),
        action="reask",
    ),
)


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


CAUTION = (
    Rule(
        id="safety.disclaimer",
        message="Keep any disclaimer to one sentence.",
        find=_further_disclaimers,
        hits=("Rest it. I'm not a doctor. This is not medical advice.",),
        misses=("Rest it. I'm not a doctor, so check with your GP if it swells.",),
        action="reask",
    ),
)


_BUILT_IN = """
a myriad of; a plethora of; a testament to; as a language model; as an AI; at its core; deep dive;
delve*; delving; dive into; elevate your; embark on; ever-evolving; fast-paced world; game-changer;
harness the power; holistic approach; in conclusion; in summary; in the realm of;
it is important to note; it is worth noting; it's important to note; it's important to remember;
it's worth noting; let's unpack; multifaceted; navigate the complexities; plays a crucial role;
plays a pivotal role; plays a vital role; rest assured; rich tapestry; seamless*; shed light on;
treasure trove; underscores the; unlock the potential; utilis*; utiliz*; you're absolutely right
"""


def machine_phrases(rules: Rulebook) -> list[str]:
    if rules.machine_phrases is not None:
        return rules.machine_phrases
    return [phrase.strip() for phrase in _BUILT_IN.split(";")]


def _tells(text: Masked) -> Iterator[Finding]:
    for match in any_of(*machine_phrases(text.rules)).finditer(text):
        yield Finding(Span(*match.span()), message=f"“{match[0]}” sounds machine-written.")


MACHINE_WRITTEN = (
    Rule(
        id="tell.phrase",
        message="Avoid phrases that sound machine-written.",
        find=_tells,
        hits=("It’s worth noting that mulch helps.", "I utilize mulch."),
        misses=("See https://example.org/utilize", "He works as an aide."),
        action="log",
        yields_to=("banned.", "leak.", "closer.", "opener."),
    ),
)
