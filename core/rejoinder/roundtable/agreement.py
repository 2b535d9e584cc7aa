"""Whether two positions agree. docs/roundtable.md states the method."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import regex

from rejoinder.llm.encoders import POSITIONS, Embedder
from rejoinder.store.drafts import Round, SeatResponse
from rejoinder.text.spans import lazy_pattern

Verdict = Literal["send", "revise", "hold", "yes", "no"]

DRAFT_POSITIONS: dict[Verdict | None, str] = {
    "send": "Send it.",
    "revise": "Revise it.",
    "hold": "Don't send it.",
}

_IT = r"(?:[ ](?:it|this|the[ ](?:draft|reply))\b|(?=[ ]as[ -]is\b|\s*(?:[^\w\s]|\Z)))"
_SEND = rf"(?:send|post|publish|ship){_IT}"
_I_WOULD = r"\A\W*(?:(?:yes|no)\W+)?(?:(?:i|we|you)(?:['’]d|[ ]would|[ ]should)?[ ]|please[ ])?"
HOLD = lazy_pattern(
    rf"{_I_WOULD}(?:(?:do ?n['’o]?t|never|not|(?:would|should)n['’]t) {_SEND}|hold (?:off|it)\b)"
)
REVISE = lazy_pattern(rf"{_I_WOULD}(?:revise|edit|rewrite|reword){_IT}")
SEND = lazy_pattern(rf"{_I_WOULD}{_SEND}")
YES_OR_NO = lazy_pattern(r"\A\W*(yes|no)\s*(?:[,.:;!—–]|- |\Z)\s*")
UNCHANGED = lazy_pattern(r"\bwith(?: no|out)(?: any| further)? (?:change|edit|fix)\w*")
PROVISO = lazy_pattern(
    r"""\b(?:but|after|once|if|only|provided|when|first|(?:al)?though|except|minus|without|unless
    |until|as[ ]soon[ ]as|with[ ](?:\w+[ ]){0,2}(?:change|edit|fix)\w*)\b""",
    regex.VERBOSE,
)
# "Send it? Never."
TAKES_IT_BACK = lazy_pattern(
    r"[?❌👎🚫]|\b(?:no|not|never|\w+n['’]t)(?:\W*\Z| (?:\w+ )?(?:send|sent|post|yet))"
)
NEGATION = lazy_pattern(
    r"(?i)\b(?:no|not|never|none|nor|neither|without|cannot|\w+n['’]t|avoid\w*|instead)\b"
)
OTHER_NEGATION = lazy_pattern(r"\b(?:nicht|kein\w*|nie|niet|pas|non|não|nunca|inte|ikke|ei)\b")
OTHER_SCRIPT = lazy_pattern(r"[\p{L}--\p{Latin}]", regex.V1)
PARTICULAR = lazy_pattern(r"-?\d+(?:[.,]\d+)*|\w+[+#]+|\p{Extended_Pictographic}")
FOLLOWS = 0.5
CONTRADICTS = 0.25


def verdict_of(position: str) -> Verdict | None:
    said = position.casefold()
    if HOLD.match(said):
        return "hold"
    if REVISE.match(said):
        return "revise"
    if sending := SEND.match(said):
        rest = UNCHANGED.sub("", said[sending.end() :])
        return None if TAKES_IT_BACK.search(rest) else "revise" if PROVISO.search(rest) else "send"
    opening = YES_OR_NO.match(said)
    return None if not opening else "yes" if opening[1] == "yes" else "no"


def agree(first: str, second: str, similarity: float | None) -> bool:
    """With no `similarity`, the models aren't at hand, and only verdicts and words are compared."""
    said = [
        " ".join(each.casefold().replace("’", "'").split()).rstrip(".!") for each in (first, second)
    ]
    verdicts = {verdict_of(each) for each in said}
    if said[0] == said[1] or verdicts <= DRAFT_POSITIONS.keys():
        return said[0] == said[1] or len(verdicts) == 1
    openings = [match[1] for each in said if (match := YES_OR_NO.match(each))]
    rests = [YES_OR_NO.sub("", each) for each in said]
    if len(openings) == 2 and (openings[0] != openings[1] or not all(rests)):
        return openings[0] == openings[1] and not any(map(PROVISO.match, rests))
    if similarity is None or not all(rests) or verdicts & DRAFT_POSITIONS.keys():
        return False
    return _alike(rests, similarity, both_answer=len(openings) == 2)


def _alike(texts: list[str], similarity: float, *, both_answer: bool) -> bool:
    """Two reasons for the same yes or no need only not clash."""
    ours, theirs = (set(PARTICULAR.findall(text)) for text in texts)
    negated = {bool(NEGATION.search(text) or OTHER_NEGATION.search(text)) for text in texts}
    if not (ours <= theirs or theirs <= ours) or any(map(OTHER_SCRIPT.search, texts)):
        return False
    if len(negated) > 1 and not both_answer:
        return False
    readings = POSITIONS.read([(texts[0], texts[1]), (texts[1], texts[0])])
    if max(reading.contradicts for reading in readings) >= CONTRADICTS:
        return False
    one, other = Embedder().embed(texts)
    follows = max(reading.entails for reading in readings) >= FOLLOWS
    return both_answer or follows or float(one @ other) >= similarity


def agreeing(responses: Sequence[SeatResponse], similarity: float | None) -> list[tuple[str, str]]:
    pairs = combinations(responses, 2)
    return [(a.seat, b.seat) for a, b in pairs if agree(a.position, b.position, similarity)]


def bloc(ended: Round) -> list[SeatResponse]:
    """The largest group in which every two agree, or the surer of two such. Surest first."""
    pairs = {frozenset(pair) for pair in ended.agreeing or ()}
    present = sorted(ended.present, key=lambda response: -(response.confidence or 0))
    groups = (
        list(group)
        for size in range(len(present), 0, -1)
        for group in combinations(present, size)
        if all(frozenset((a.seat, b.seat)) in pairs for a, b in combinations(group, 2))
    )
    return next(groups, [])


def agreement_in(ended: Round) -> float:
    """The share of the other seats that stand with the bloc's first. One seat alone has none."""
    others = len(ended.present) - 1
    return round((len(bloc(ended)) - 1) / others, 4) if others > 0 else 0
