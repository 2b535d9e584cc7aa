"""Whether two positions agree. docs/roundtable.md states the method."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import regex

from rejoinder.drafting.grounding import NEGATION
from rejoinder.notes import entailment
from rejoinder.notes.embedder import Embedder
from rejoinder.records.roundtables import Round, SeatResponse
from rejoinder.text.spans import NUMBER
from rejoinder.text.terms import words

Verdict = Literal["send", "revise", "hold", "yes", "no"]

_IT = r"(?:it|this|that|the[ ](?:draft|reply))"
_AS_IT_IS = r"(?:now|yet|as[ -](?:it[ ])?is|as[ ]written)"
_SEND = rf"(?:send|post|publish|ship)(?:[ ]{_IT})?(?:[ ]{_AS_IT_IS})?"
_ENDS = r"(?=\s*(?:[^\w\s]|\Z)|[ ](?:because|since|as|until|unless|before|without)\b)"
_I_WOULD = r"\A\W*(?:(?:yes|no)\W+)?(?:(?:I|we|you)(?:['’]d|[ ]would|[ ]should)?[ ]|please[ ])?"
_PROVISO = r"(?:but|after|once|if|only|provided|with[ ](?:\w+[ ]){0,2}(?:change|edit|fix))"
_HOLD = rf"(?:(?:do[ ]?n['’o]?t|never|not|(?:would|should)n['’]t)[ ]{_SEND}|hold[ ](?:off|{_IT}))"
_REVISE = rf"(?:revise|edit|rewrite|reword)(?:[ ]{_IT})?(?:[ ]first)?"
VERDICTS: dict[Verdict, str] = {  # the first that fits
    "hold": rf"{_I_WOULD}{_HOLD}{_ENDS}",
    "revise": rf"{_I_WOULD}(?:{_REVISE}{_ENDS}|{_SEND}\W+{_PROVISO})",
    "send": rf"{_I_WOULD}{_SEND}{_ENDS}(?![ ]?\?|[ ](?:unless|until))",
    "yes": r"\A\W*yes\b(?![ ]?\?|[ ]and[ ]no)",
    "no": r"\A\W*no(?=\s*(?:[,.:;!—–]|-[ ]|\Z))",
}
# "Send it, no: never send it."
TAKES_IT_BACK = regex.compile(rf"{NEGATION.pattern}[ ](?:\w+[ ])?(?:send|sent|post)", regex.I)
FOLLOWS = 0.5
CONTRADICTS = 0.25


def verdict_of(position: str) -> Verdict | None:
    fitting = (name for name, form in VERDICTS.items() if regex.search(form, position, regex.I))
    found = next(fitting, None)
    return None if found in ("send", "yes") and TAKES_IT_BACK.search(position) else found


def agree(first: str, second: str, similarity: float | None) -> bool:
    """With no `similarity`, the models aren't at hand, and only verdicts and words are compared."""
    if words(first) == words(second):
        return first.endswith("?") == second.endswith("?") and (
            bool(words(first)) or first == second
        )
    verdicts = verdict_of(first), verdict_of(second)
    if all(verdicts):
        return verdicts[0] == verdicts[1]
    texts = [regex.sub(r"(?i)\A\W*(?:yes|no)[,.:;!]\s*", "", each) for each in (first, second)]
    numbers = [set(NUMBER.findall(text)) for text in texts]
    negated = [bool(NEGATION.search(text)) for text in texts]
    if similarity is None or not all(texts) or negated[0] != negated[1]:
        return False
    if not (numbers[0] <= numbers[1] or numbers[1] <= numbers[0]):
        return False
    readings = [entailment.verdict(*pair) for pair in (texts, texts[::-1])]
    if max(reading.contradicts for reading in readings) >= CONTRADICTS:
        return False
    one, other = Embedder().embed(texts)
    return max(r.entails for r in readings) >= FOLLOWS or float(one @ other) >= similarity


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
