"""Finds, for each sentence of a reply, the evidence that bears it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import regex
from rapidfuzz.distance import LCSseq

from rejoinder.drafting.brief import Brief
from rejoinder.drafting.sentence_kinds import REMARKS, is_personal, statement_in
from rejoinder.notes import entailment
from rejoinder.records.drafts import Basis, Support
from rejoinder.text.patterns import lazy_pattern
from rejoinder.text.spans import Span, sentences
from rejoinder.text.terms import content_words, terms, words

OWN = Basis(chunk_id=None)
NEGATION = lazy_pattern(
    r"\b(?:no|not|never|none|nor|neither|without|cannot|\w+n['’]t|avoid\w*|instead)\b", regex.I
)
CLAUSE_BREAK = lazy_pattern(
    r", (?:and|but|so|while|whereas|which|as|though|although) | because |[;:] | ?[—–] ?| - "
)
_DEGREES = "all always every few fewer less more most much never only over too under"
DEGREES = frozenset(_DEGREES.split())  # small words that can turn a claim round
# The checking model underrates free paraphrase, which is how large models write. Small ones
# reshuffle the evidence's own words into new claims, so they get no such allowance.
PARAPHRASE_SHARE = 0.2
SURE = 0.9
CLEAR_LEAD = 2  # of "follows" over "contradicts"
# Words that it may take to make a sentence of a point.
GLUE = terms("already come give go help keep look make need put seem sound take thing use want")
NEGATED = lazy_pattern(rf"(?:{NEGATION.pattern}|\bskip\b)([^.,;:!?—–]*)", regex.IGNORECASE)
OPPOSITES = ({"more", "less"}, {"more", "fewer"}, {"before", "after"}, {"always", "never"})
# Without these, the rest of a sentence says something else.
DISOWNS = lazy_pattern(
    r"\b(?:myth|misconception|untrue|wrongly|mistakenly|supposedly|unless|only (?:if|when))\b",
    regex.IGNORECASE,
)
_HEDGES = "believe claim claims could except false if may might perhaps said say some think wrong"
HEDGES = frozenset(_HEDGES.split())
CLOSEST = 3  # sentences of the evidence that are tried
FROM_MEMORY = 4  # this many words that the evidence lacks are not a paraphrase


class Grounded(NamedTuple):
    span: Span
    bases: list[Basis]  # empty for a claim that nothing backs
    borrowed: bool = False  # it speaks as "I", and only reference material backs it


@dataclass(frozen=True)
class _Piece:
    """A sentence of the evidence."""

    basis: Basis
    text: str
    heading: str = ""
    reference: bool = False


def ground(text: str, brief: Brief) -> list[Grounded]:
    """The sentences that need support, in order."""
    pieces = list(_pieces(brief))
    own = [piece for piece in pieces if not piece.reference]
    found = []
    for span in sentences(text):
        if not (statement := statement_in(span.of(text))):
            continue
        personal = is_personal(statement)
        if _is_the_users(span.of(text), statement, brief):
            bases = [OWN]
        else:
            bases = _bases(statement, own if personal else pieces, brief)
        borrowed = personal and not bases and bool(_bases(statement, pieces, brief))
        found.append(Grounded(span, bases, borrowed))
    return found


def support_for(text: str, brief: Brief) -> list[Support]:
    found = ground(text, brief) if brief.has_evidence else []
    return [Support(**each.span._asdict(), bases=each.bases) for each in found if each.bases]


def _pieces(brief: Brief) -> Iterator[_Piece]:
    for hit in brief.passages:
        for span in sentences(hit.text):
            basis = Basis(chunk_id=hit.chunk_id, **span._asdict())
            yield _Piece(basis, span.of(hit.text), hit.heading, hit.reference)
    for text in (brief.point, brief.profile.principles):
        yield from (_Piece(OWN, span.of(text)) for span in sentences(text))


def _is_the_users(sentence: str, statement: str, brief: Brief) -> bool:
    """A point is a few words that lean on the post, so the sentence may take the post's too."""
    if sentence in brief.steer.template:
        return True
    if not brief.point or _reverses(statement, brief.point):
        return False
    said, point = terms(statement), terms(brief.point)
    if brief.passages and point and not said & point:
        return False
    new = said - point - REMARKS - GLUE - terms(f"{brief.post} {brief.steer.template}")
    tells_a_story = is_personal(statement) and not is_personal(brief.point)
    return len(new) <= (1 if tells_a_story else max(1, len(said & point) - 1))


def _reverses(claim: str, source: str) -> bool:
    """Whether one denies a word that the other affirms, or has "less" for its "more"."""
    shared = terms(claim) & terms(source)
    denied, source_denies = (terms(" ".join(NEGATED.findall(text))) for text in (claim, source))
    if NEGATED.search(claim) and not NEGATED.search(source) and denied & shared:
        return True
    if not NEGATED.search(claim) and shared and shared <= source_denies:
        return True
    ours, theirs = set(words(claim)), set(words(source))
    return any(pair & ours and pair & theirs and not pair & ours & theirs for pair in OPPOSITES)


def _bases(statement: str, pieces: list[_Piece], brief: Brief) -> list[Basis]:
    statement = _without_template(statement, brief)
    if whole := _backing(statement, pieces, brief):
        return whole
    clauses = [clause for clause in CLAUSE_BREAK.split(statement) if statement_in(clause)]
    if clauses == [statement] or not all(len(terms(clause)) > 1 for clause in clauses):
        return []
    each = [_backing(clause, pieces, brief) for clause in clauses]
    return list(dict.fromkeys(basis for bases in each for basis in bases)) if all(each) else []


def _without_template(statement: str, brief: Brief) -> str:
    for typed in regex.split(r"\{[^{}\n]+\}|(?<=[.!?]) ", brief.steer.template):
        if terms(typed):
            statement = statement.replace(typed, " ")
    return statement.strip()


def _backing(claim: str, pieces: list[_Piece], brief: Brief) -> list[Basis]:
    said = terms(claim)
    for window in _windows(said, pieces):
        if (backed := _bears_out(window, claim, brief)) is None:
            continue
        if not backed:
            break
        sharing = [piece for piece in window if said & terms(piece.text)]
        return list(dict.fromkeys(piece.basis for piece in sharing or window))
    return []


def _windows(said: set[str], pieces: list[_Piece]) -> list[Sequence[_Piece]]:
    """The few sentences worth trying, smallest first. The checking model reads short texts best."""
    shared = {n: said & terms(f"{piece.heading} {piece.text}") for n, piece in enumerate(pieces)}
    closest = sorted(filter(shared.get, shared), key=lambda n: -len(shared[n]))[:CLOSEST]
    places: list[tuple[int, ...]] = [(n,) for n in closest[:2]]
    places += [(a, b) for a, b in combinations(sorted(closest), 2) if shared[a] ^ shared[b]]
    # The sentence before says what "it" is.
    places += [
        (n - 1, n)
        for n in closest[:2]
        if n and pieces[n - 1].basis.chunk_id == pieces[n].basis.chunk_id
    ]
    places += [tuple(sorted(closest))] if closest else []
    return [[pieces[n] for n in window] for window in dict.fromkeys(places)]


def _bears_out(window: Sequence[_Piece], claim: str, brief: Brief) -> bool | None:
    """False where it says the opposite, and None where it doesn't say."""
    premise = " ".join(piece.text for piece in window)
    heading, said = window[0].heading, terms(claim)
    missing = said - terms(f"{heading} {premise}")
    if _drops_a_proviso(claim, window):
        return None
    if len(window) == 1 and not missing and _is_copied(claim, premise):
        return True
    new = missing - terms(brief.post)
    if new and new == said - terms(brief.post) and window[0].basis != OWN:
        return None  # all that they share is the post's subject
    if len(new) >= FROM_MEMORY and len(new) > len(said) / 2 and brief.small_model:
        return None
    if len(window) > 1 and missing - GLUE and brief.small_model and brief.passages:
        return None  # the checking model accepts nearly any claim that is stitched from two
    if not (brief.least_entailment and brief.passages):
        return (len(missing) < len(said) / 2 and not _reverses(claim, premise)) or None
    if heading and said & terms(heading) - terms(premise):
        premise = f"{heading}: {premise}"
    verdict = entailment.verdict(premise, claim)
    if verdict.contradicts >= SURE and len(missing) <= 1:
        return False
    least = brief.least_entailment
    if not brief.small_model and set(words(claim)) & DEGREES <= set(words(premise)):
        least *= PARAPHRASE_SHARE
    elif brief.small_model and (len(window) > 1 or len(new) >= FROM_MEMORY):
        least = max(least, SURE)
    return verdict.entails >= max(least, CLEAR_LEAD * verdict.contradicts) or None


def _drops_a_proviso(claim: str, window: Sequence[_Piece]) -> bool:
    """It states outright what the note calls a myth, or allows only in some case."""
    if DISOWNS.search(claim) or NEGATION.search(claim) or {"if", "when"} & set(words(claim)):
        return False
    said = terms(claim)
    outright = terms(" ".join(piece.text for piece in window if not DISOWNS.search(piece.text)))
    return any(
        len(shared := said & terms(piece.text)) > len(said) / 2 and shared - outright
        for piece in window
        if DISOWNS.search(piece.text)
    )


def _is_copied(claim: str, premise: str) -> bool:
    """Its words in their order, with no "not" gained or lost, and no "if" or "may" lost."""
    said = [word for word in words(claim) if word in DEGREES or content_words(word)]
    in_order = LCSseq.similarity(said, words(premise)) == len(said)
    whole = " ".join(words(claim)) == " ".join(words(premise))
    in_order &= HEDGES.intersection(words(premise)) <= set(words(claim))
    return whole or (in_order and len(NEGATION.findall(claim)) == len(NEGATION.findall(premise)))
