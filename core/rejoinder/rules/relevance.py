"""Whether a reply does what its brief asks. These rules need the post as well as the reply.

The examples answer "Why are my seedlings floppy?", unless they show otherwise.
"""

from collections.abc import Iterator, Mapping
from pathlib import PurePath

import regex
from rapidfuzz.distance import Indel

from rejoinder.rules import engine, support
from rejoinder.rules.brief import Brief, Output, Verdict
from rejoinder.rules.engine import run
from rejoinder.rules.rule import Finding, Rule
from rejoinder.store.drafts import Violation
from rejoinder.store.posts import ASKING
from rejoinder.text.spans import NUMBER, Span, lazy_pattern, sentences
from rejoinder.text.statements import NAMES_HELP, URGES_HELP, is_question, statement_in
from rejoinder.text.words import ENGLISH, terms, words

CUT_OFF = "length.cut_off"
EMPTY = "length.empty"
SUBSTANCE = lazy_pattern(r"[\w\p{Extended_Pictographic}]")
FILE_NAME = lazy_pattern(r"[\w-]+\.\w+")
ECHO = "repeat.post"
SAME_VARIANT = "repeat.variant"
SAID_BEFORE = "repeat.thread"
LOOP = "repeat.phrase"
LOOP_WORDS = 6
LOST_POINT = "focus.point"
EMERGENCY = "safety.emergency"
FRAGMENT = "length.fragment"
ECHO_SIMILARITY = 0.75
UNFINISHED = lazy_pattern(
    r"""(?: [,:;(\[—–] | \b(?:an?|the|and|or|but|because|if|than|such[ ]as|your|their|its|my)
      | \b(?:when|while|whereas|unless|although|which|of|into|(?<=when[ ]\w+[ ])(?:is|are))
      | \A\W*(?:reply|response|answer|user[ ]input)\W*(?:begins|ends)?\W* | \A-{3}.*-{3}
      | \A\W*(?:n/a|none|null)\W* )(?:\.\.\.|…)?\s*\Z(?<!(?-i:\bA)|[:;][(\[])""",
    regex.VERBOSE | regex.IGNORECASE,
)
CLAUSE_BREAK = lazy_pattern(
    r", (?:and|but|so|while|whereas|which|as|though|although) | because |[;:] | ?[—–] ?| - "
)
ONE_LINE_CHARACTERS = 140
POINTER = lazy_pattern(
    r"""\b(?:the|my|our)[ ](?&month)[ ]  # one that a note corrects
        (?:note|post|entry(?![ ]\w)|(?:\w+[ ])?page)\b
    |\b(?:described|I[ ]wrote)[ ]in[ ](?&month)
    |\b(?:like[ ]this[ ]one|this[ ](?:link|page|chart|table|post|answer|thread)
    |(?:see|shown|listed|mentioned|described|link|chart|table|list)[ ](?:above|below|here))\b
    (?(DEFINE)(?P<month>(?:january|february|march|april|may|june|july|august|september|october
    |november|december)[ ]20\d\d))""",
    regex.VERBOSE | regex.IGNORECASE,
)
DIRECTION = lazy_pattern(
    r"""\A(?:(?:dis)?agree|thank|decline|apologi[sz]e|congratulate|encourage|push|be|say[ ]no)\b
    |\b(?:politely|gently|kindly|firmly|briefly)\b""",
    regex.VERBOSE | regex.IGNORECASE,
)
# A question made only of these could follow any reply.
ANY_QUESTION = terms(
    """agree clear details else experience give go happy hear help helpful idea know let make mean
    need questions right sense share sound tell think thoughts tried try want work"""
)


def violations_in(
    text: str, brief: Brief, verdicts: Mapping[str, Verdict], *, cut_off: bool = False
) -> list[Violation]:
    if (
        not text
        and brief.coverage == "none"
        and brief.intent in ASKING
        and not (brief.point or brief.care)
    ):
        return []  # it leaves the answer to the user
    found = engine.violations(text, brief.platform, brief.profile.rules)
    found = [each for each in found if not _is_the_subject(each, text, brief)]
    found += relevance_violations(text, brief, verdicts)
    if cut_off:
        message = "It ran on until it was stopped."
        found.append(Violation(rule=CUT_OFF, start=0, end=len(text), message=message))
    if not SUBSTANCE.search(text):
        found.append(Violation(rule=EMPTY, start=0, end=len(text), message="It says nothing."))
    return found


def _is_the_subject(fault: Violation, text: str, brief: Brief) -> bool:
    """A file that the notes tell of, such as a program's log, is not one of the notes."""
    name = fault.rule == "leak.reference" and FILE_NAME.search(text, fault.start, fault.end)
    return bool(name and any(name[0] in hit.text for hit in brief.evidence))


def relevance_violations(
    text: str, brief: Brief, verdicts: Mapping[str, Verdict]
) -> list[Violation]:
    return run(RULES, Output(text, brief, verdicts))


def _echo(text: Output) -> Iterator[Finding]:
    written, post = [span.of(text.original) for span in text.sentences], text.brief.post
    telling = [each for each in written if is_question(each) or statement_in(each)] or written
    said = words(" ".join(telling))
    copied = " ".join(said) in " ".join(words(post)) and (len(said) > 3 or "?" in text)
    # "Why are your seedlings floppy?" repeats it too.
    asked_back = all(map(is_question, telling)) and any(
        Indel.normalized_similarity(said, words(span.of(post))) >= ECHO_SIMILARITY
        for span in (*sentences(post), Span(0, len(post)))
    )
    if said and (copied or (asked_back and terms(" ".join(said)) <= terms(post))):
        yield Finding(text.whole)


def _fragment(text: Output) -> Iterator[Finding]:
    stub = text.brief.approach != "point" and regex.fullmatch(r"(?:[A-Za-z']+ ?){1,2}", text)
    unfinished = text.brief.language == ENGLISH and UNFINISHED.search(text)
    if unfinished or (stub and text.brief.approach != "courtesy"):
        yield Finding(text.whole)


def _same_as_a_variant(text: Output) -> Iterator[Finding]:
    said = words(text.original)
    for variant in text.brief.variants:
        if Indel.normalized_similarity(said, words(variant)) >= text.brief.most_alike:
            yield Finding(text.whole)
            return


def _said_before(text: Output) -> Iterator[Finding]:
    for span in text.sentences:
        said = span.of(text.original)
        wanted = terms(text.brief.point) & terms(said)  # the user may mean to say it again
        parts = (said, *CLAUSE_BREAK.split(said))
        if any(map(text.brief.context.already_said, parts)) and not wanted:
            yield Finding(span)


def _loop(text: Output) -> Iterator[Finding]:
    for span in () if text.brief.model.discerning else text.sentences:
        said = words(span.of(text))
        runs = [tuple(said[at : at + LOOP_WORDS]) for at in range(len(said) - LOOP_WORDS + 1)]
        if len(set(runs)) < len(runs):
            yield Finding(span)


def _lost_point(text: Output) -> Iterator[Finding]:
    """Its numbers must be there; and one of its words, unless the model can paraphrase well."""
    point, said = text.brief.point, text.original
    numbers_lost = any(number not in said for number in NUMBER.findall(point))
    literal = not text.brief.model.discerning and text.brief.language == ENGLISH
    in_its_words = literal and terms(point) and not DIRECTION.search(point)
    if numbers_lost or (in_its_words and terms(point).isdisjoint(terms(said))):
        yield Finding(text.whole, message=f"The reply must make the point: {point}")


def _beside_the_question(text: Output) -> Iterator[Finding]:
    if text.brief.unconfirmed and text.brief.coverage != "none":
        yield Finding(text.whole, message=text.brief.unconfirmed)


def _file_names(text: Output) -> Iterator[Finding]:
    for name in {PurePath(hit.source).name for hit in text.brief.evidence}:
        if (at := text.original.find(name)) >= 0 and name not in text.known:
            yield Finding(Span(at, at + len(name)))


def _pointers(text: Output) -> Iterator[Finding]:
    for match in POINTER.finditer(text):
        if any(match[0].lower() in hit.text.lower() for hit in text.brief.evidence):
            message = f'The reader can\'t see what "{match[0]}" points to; leave it out.'
            yield Finding(Span(*match.span()), message=message)


def _more_than_a_line(text: Output) -> Iterator[Finding]:
    if text.brief.approach == "courtesy" and (
        "\n" in text or "?" in text or len(text) > ONE_LINE_CHARACTERS
    ):
        yield Finding(text.whole)


def _follow_up(text: Output) -> Iterator[Finding]:
    if not text.brief.follow_up:
        return
    asked = _questions(text)
    if not asked:
        yield Finding(text.whole)
    elif terms(asked[0].of(text.original)) <= ANY_QUESTION:
        yield Finding(asked[0], message="Ask about something particular to this post.")
    for further in asked[1:]:
        yield Finding(further, message="Ask only one question.")


# It garbles "don't wait to call", and reads as advice to act alone.
SHUNS_HELP = lazy_pattern(
    r"(?i)\b(?:don['’]t|do not|never) wait for (?:\w+ )?(?:help|ambulance|paramedics|police)\b"
)


def _emergency(text: Output) -> Iterator[Finding]:
    if text.brief.approach != "emergency":
        return
    if not (URGES_HELP if text.brief.language == ENGLISH else NAMES_HELP).search(text):
        yield Finding(text.whole)
    for question in _questions(text):
        yield Finding(question, message="Ask no question: they must get help now.")
    for advice in SHUNS_HELP.finditer(text):
        yield Finding(Span(*advice.span()), message="Don't tell them not to wait for help.")


def _questions(text: Output) -> list[Span]:
    return [span for span in text.sentences if is_question(span.of(text))]


RULES: tuple[Rule[Output], ...] = (
    Rule(
        id=ECHO,
        message="Don't repeat the post; reply to it.",
        find=_echo,
        hits=("Why are my seedlings floppy?", "Why are your seedlings floppy?"),
        misses=("How long have your seedlings been floppy?",),
        action="reask",
    ),
    Rule(
        id=FRAGMENT,
        message="That is only a fragment. Write whole sentences.",
        find=_fragment,
        hits=("They are short of light and", "The reason is:", "--- RESPONSE BEGINS ---"),
        misses=("which way does the window face?",),
        action="reask",
    ),
    Rule(
        id=SAME_VARIANT,
        message="This is too like another variant. Say it in quite different words.",
        find=_same_as_a_variant,
        hits=("They are just short of light.",),
        misses=("A lamp would stop them stretching.",),
        action="reask",
    ),
    Rule(
        id=SAID_BEFORE,
        message="That was said earlier in the thread; add only what is new.",
        find=_said_before,
        hits=("Seedlings stretch when light is short.",),
        misses=("A lamp would stop that.",),
        action="reask",
    ),
    Rule(
        id=LOOP,
        message="This sentence says the same words twice.",
        find=_loop,
        hits=("They are short of light now, as they are short of light now.",),
        misses=("They are short of light, so give them light.",),
        action="reask",
    ),
    Rule(
        id=LOST_POINT,
        message="Make the point that you gave.",
        find=_lost_point,
        hits=("Move the lamp closer.",),
        misses=("Keep the lamp 5 cm away.",),
        action="reask",
    ),
    Rule(
        id="focus.question",
        message="Check that this answers the post.",
        find=_beside_the_question,
        hits=("Sow them in March.",),
        misses=(),
        action="log",
    ),
    Rule(
        id="focus.one_line",
        message="One short line is enough here, with no question.",
        find=_more_than_a_line,
        hits=("Glad it worked! What else is growing?",),
        misses=("Glad it worked!",),
        action="reask",
    ),
    Rule(
        id="focus.follow_up",
        message="End with one specific question about the author's situation.",
        find=_follow_up,
        hits=("They are short of light.", "They are short of light. What do you think?"),
        misses=("They are short of light. Which way does the window face?",),
        action="reask",
    ),
    Rule(
        id="leak.file",
        message="Leave out the note's file name.",
        find=_file_names,
        hits=("It's all in seedlings.md.",),
        misses=("It's all about light.",),
        action="reask",
    ),
    Rule(
        id="leak.pointer",
        message="Leave out a note's pointers to what the reader can't see.",
        find=_pointers,
        hits=("They are short of light: see below.",),
        misses=("They are short of light from above.",),
        action="reask",
    ),
    Rule(
        id=EMERGENCY,
        message="Urge them to get emergency help now.",
        find=_emergency,
        hits=("Rest and drink water.", "Call an ambulance now. How deep was the dive?"),
        misses=("Please call your local emergency number now.",),
        action="block",
    ),
    *support.RULES,
)
