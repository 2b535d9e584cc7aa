"""One main idea, said once."""

from collections.abc import Iterator

import regex

from rejoinder.discipline.mend import SENTENCE_START
from rejoinder.discipline.rule import MASK, Finding, Masked, Rule
from rejoinder.records.drafts import Fix
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import Span
from rejoinder.text.terms import terms, words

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


RULES = (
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
