"""Reads each sentence of a reply against its evidence: a large model does, or else a small one
on this computer."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator
from rapidfuzz import fuzz

from rejoinder.errors import CapReached, ModelError
from rejoinder.llm.encoders import CLAIMS
from rejoinder.llm.models import Model
from rejoinder.llm.prompts import built_in
from rejoinder.llm.spending import Recorder
from rejoinder.notes.excerpts import excerpts
from rejoinder.notes.records import Hit
from rejoinder.progress import Progress
from rejoinder.rules.brief import (
    Brief,
    Outcome,
    Verdict,
    as_notes,
)
from rejoinder.schema import Schema
from rejoinder.store.drafts import Basis, Citation, Support
from rejoinder.text.spans import Span, lazy_pattern, sentences
from rejoinder.text.statements import (
    NAMES_HELP,
    REMARKS,
    URGES_HELP,
    assumption_in,
    is_personal,
    statement_in,
)
from rejoinder.text.words import ENGLISH, terms

OWN = Basis(chunk_id=None)
SAME_QUOTE = 90  # out of 100
UNLIKELY = 0.25
CONTRADICTS = 0.5
REFERS_BACK = lazy_pattern(r"(?i)(?:it|they)\b")
PROVISO = lazy_pattern(r"(?i)\b(?:only (?:if|when)|unless)\b")
CONDITIONAL = lazy_pattern(r"(?i)\b(?:if|when|once|unless|only|provided|long as)\b")
CALL_OR_OPTION = lazy_pattern(r"(?:await )?[\w.]+(?:\(.*\)| ?= ?\S+)")
TELLS_TO_USE = terms("add call need pass set try use want")
WARNS = lazy_pattern(r"(?i)\b(?:never|don['’]t|do not|avoid\w*|deprecated|removed|no longer)\b")
BAN = lazy_pattern(r"(?i)(?<![^.,:;!?])[^.,:;!?]*\bnever\b[^.,:;!?]*")
NO_PROMISE = lazy_pattern(r"(?i)(?:n['’]t|not|\bno) (?:be )?(?:guarantee|promise)[sd]?\b")
DENIES = lazy_pattern(r"(?i)(?:\b(?:not|never|cannot|no)|n['’]t) ")
PREMISE_PIECES = 2  # more take longer, and lend their words to one another
NEW_TERMS = 3  # a claim that the evidence doesn't bear out, with fewer, may only be a paraphrase


logger = logging.getLogger(__name__)


class _Judged(Schema):
    number: int
    quotes: list[str]
    verdict: Annotated[
        Literal["supported", "no claim", "unsupported", "contradicted", "borrowed"],
        BeforeValidator(lambda value: str(value).strip().lower()),
    ]


class Judgement(Schema):
    """A verdict on each sentence of a reply."""

    sentences: list[_Judged]


class _Piece(NamedTuple):
    """A paragraph or a row of the evidence."""

    span: Span
    hit: Hit

    @property
    def text(self) -> str:
        return self.span.of(self.hit.text)

    @property
    def headed(self) -> str:
        return f"{self.hit.heading}: {self.text}" if self.hit.heading else self.text


@dataclass
class Checker:
    """Checks a reply's claims against its evidence. A sentence that comes again costs nothing."""

    brief: Brief
    judge: Model | None
    least_entailment: float  # at 0, only words are compared
    recorder: Recorder
    progress: Progress
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    by_words_only: bool = False

    def check(self, text: str) -> None:
        said = [span.of(text) for span in sentences(text)]
        for sentence in said:
            if sentence in self.brief.steer.template or sentence in self.brief.users_sentences:
                self.verdicts[sentence] = Verdict("supported", [OWN])
            elif self.brief.approach == "emergency" and self._only_urges_help(sentence):
                self.verdicts[sentence] = Verdict("no claim")  # whatever a judge might say
        if not (new := [sentence for sentence in said if sentence not in self.verdicts]):
            return
        self.progress("Checking the claims")
        if self.judge and not self.by_words_only:
            try:
                self.verdicts = self._judged(self.judge, said) | self.verdicts
                return
            except (ModelError, CapReached) as error:  # the reply is paid for, and worth showing
                logger.warning("Checking claims by words alone. %s", error)
                self.by_words_only = True
        if self.brief.language != ENGLISH:  # neither that model nor our word lists can read it
            self.by_words_only = True
            self.verdicts |= dict.fromkeys(new, Verdict("unsure"))
        elif self.brief.has_evidence:
            self.verdicts |= self._read_here(new, dict(zip(said[1:], said, strict=False)))

    @property
    def compares_words(self) -> bool:
        return self.by_words_only or not self.least_entailment

    def _only_urges_help(self, sentence: str) -> bool:
        if self.brief.language == ENGLISH:
            return bool(URGES_HELP.search(sentence)) and not statement_in(sentence)
        return bool(NAMES_HELP.search(sentence))

    def outcomes(self, text: str) -> list[Outcome]:
        """Of its sentences that were checked."""
        verdicts = (self.verdicts.get(span.of(text)) for span in sentences(text))
        return [each.outcome for each in verdicts if each]

    def support(self, text: str) -> list[Support]:
        found = ((span, self.verdicts.get(span.of(text))) for span in sentences(text))
        return [
            Support(**span._asdict(), bases=list(verdict.bases))
            for span, verdict in found
            if verdict and verdict.outcome == "supported"
        ]

    def cited(self, text: str) -> list[Hit]:
        """The passages that the reply rests on."""
        used: set[str | None] = set()
        for sentence in (span.of(text) for span in sentences(text)):
            outcome, bases, _ = self.verdicts.get(sentence, Verdict("no claim"))
            if outcome != "no claim":
                used |= {each.chunk_id for each in bases or closest(sentence, self.brief.evidence)}
        found = [hit for hit in self.brief.evidence if hit.chunk_id in used]
        return found or (self.brief.evidence[:1] if self.brief.question else [])

    def _judged(self, judge: Model, said: list[str]) -> dict[str, Verdict]:
        brief = self.brief
        request = built_in("claims").request(
            {"own": brief.own_words},
            {"post": brief.post, "sentences": said, **brief.context.for_prompt(judge.profile)},
        )
        notes = as_notes(brief.notes or brief.passages)
        request = request.model_copy(update={"notes": notes}).showing(brief.context.pictures)
        with self.recorder.step("judging", model=judge.name, request=request.to_json()) as details:
            judgement, completion = judge.extract(request, Judgement, self.progress)
            self.recorder.charge(completion, details)
        verdicts = dict.fromkeys(said, Verdict("unsure", judged=True))
        for each in judgement.sentences:
            if 1 <= each.number <= len(said):
                bases = [basis for quote in each.quotes if (basis := self._located(quote))]
                # It is backed only by words that can be shown.
                outcome = "unsure" if each.verdict == "supported" and not bases else each.verdict
                verdicts[said[each.number - 1]] = Verdict(outcome, list(dict.fromkeys(bases)), True)
        return verdicts

    def _located(self, quote: str) -> Basis | None:
        if not (quote := quote.strip()):
            return None
        for least in (100, SAME_QUOTE):
            if _found(quote, self.brief.own_words, least):
                return OWN
            for hit in self.brief.evidence:
                if found := _found(quote, hit.text, least):
                    return Basis(chunk_id=hit.chunk_id, **found._asdict())
        return None

    def _read_here(self, said: list[str], before: dict[str, str]) -> dict[str, Verdict]:
        brief = self.brief
        verdicts = dict.fromkeys(said, Verdict("no claim"))
        known = REMARKS | terms(" ".join((brief.post, brief.own_words, brief.steer.template)))
        known |= terms(" ".join(hit.headed for hit in brief.evidence))
        claims = {}
        for sentence in said:
            assumed = assumption_in(sentence, question_wanted=brief.follow_up)
            if claim := statement_in(sentence):
                claims[sentence] = claim
            elif len(terms(assumed) - known) >= NEW_TERMS:
                verdicts[sentence] = Verdict("unsupported")
        if claims and not self.can_read():
            for sentence, claim in claims.items():
                mostly_new = len(terms(claim) - known) > len(terms(claim)) / 2
                verdicts[sentence] = Verdict("unsupported" if mostly_new else "unsure")
            return verdicts
        nearest = {claim: self._nearest(claim) for claim in claims.values()}
        pairs = [(self._as_text(nearest[claim]), claim) for claim in claims.values()]
        for (sentence, claim), odds in zip(claims.items(), CLAIMS.read(pairs), strict=True):
            bases = self._bases(claim, nearest[claim])
            follows = odds.entails >= self.least_entailment
            noted = self.words_of(bases)
            if follows:
                banned = _uses_what_is_banned(claim, noted)
                fails = banned or self._fails_after(before.get(sentence), claim)
            else:  # to that model, "we can't guarantee that it is nut free" doesn't rule it out
                cautious = DENIES.search(claim) or WARNS.search(claim)
                fails = bool(NO_PROMISE.search(noted)) and not cautious
            if fails:
                verdicts[sentence] = Verdict("contradicted", bases)
            elif _only_gives_code(claim) and not WARNS.search(noted):
                sure = follows and bases
                verdicts[sentence] = Verdict("supported" if sure else "unsure", bases)
            # It says that of any stray remark, such as good wishes.
            elif odds.contradicts >= CONTRADICTS and (bases or len(terms(claim) - known) > 1):
                verdicts[sentence] = Verdict("contradicted", bases)
            elif self._drops_a_proviso(claim, bases):
                verdicts[sentence] = Verdict("unsure", bases)
            elif follows and bases:
                theirs = {hit.chunk_id for hit in brief.evidence if hit.reference}
                borrowed = is_personal(claim) and all(each.chunk_id in theirs for each in bases)
                verdicts[sentence] = Verdict("borrowed" if borrowed else "supported", bases)
            else:
                most = NEW_TERMS - 1 if brief.point else NEW_TERMS  # a point has few words to vary
                adds = len(terms(claim) - known) >= most and odds.entails < UNLIKELY
                verdicts[sentence] = Verdict("unsupported" if adds else "unsure", bases)
        return verdicts

    def _fails_after(self, before: str | None, claim: str) -> bool:
        """Alone, "They can be microwaved" follows if anything in the notes can."""
        if not (REFERS_BACK.match(claim) and (subject := statement_in(before or ""))):
            return False
        premise = self.premise(both := f"{subject} {claim}")
        together, first = CLAIMS.read([(premise, both), (premise, subject)])
        return bool(together.contradicts >= CONTRADICTS > first.contradicts)

    def _drops_a_proviso(self, claim: str, bases: list[Basis]) -> bool:
        """The entailment model lets "do it" follow from "do it only if"."""
        return bool(PROVISO.search(self.words_of(bases))) and not CONDITIONAL.search(claim)

    def words_of(self, bases: Iterable[Basis]) -> str:
        texts = {hit.chunk_id: hit.text for hit in self.brief.evidence}
        return " ".join(texts.get(each.chunk_id or "", "")[each.start : each.end] for each in bases)

    def can_read(self) -> bool:
        """The small model never stands in for a judge that failed."""
        if not self.compares_words:
            self.by_words_only = not CLAIMS.available(self.progress)
        return not self.compares_words

    def _nearest(self, claim: str) -> list[_Piece]:
        """The evidence nearest to the claim and the post, in its own order."""
        pieces = _pieces(self.brief.evidence)
        said, asked = terms(claim), terms(self.brief.post)
        ranked = sorted(
            pieces, key=lambda p: -3 * len(said & terms(p.headed)) - len(asked & terms(p.headed))
        )
        chosen = ranked[:1] + [p for p in ranked[1:PREMISE_PIECES] if said & terms(p.headed)]
        return [piece for piece in pieces if piece in chosen]

    def premise(self, claim: str) -> str:
        return self._as_text(self._nearest(claim))

    def _as_text(self, premise: list[_Piece]) -> str:
        text, heading = "", ""
        for piece in premise:
            text += f" {piece.text if piece.hit.heading == heading else piece.headed}"
            heading = piece.hit.heading
        return f"{self.brief.own_words} {text}".strip()

    def _bases(self, claim: str, premise: list[_Piece]) -> list[Basis]:
        found = _covering(claim, premise)
        own = terms(self.brief.own_words) & terms(claim)
        noted = terms(" ".join(piece.text for piece in premise))
        return [OWN, *found] if own - noted or (self.brief.point and not found) else found


def _only_gives_code(claim: str) -> bool:
    """The entailment model takes any value but the default for a contradiction. The names in it
    have an exact check."""
    prose, calls = CALL_OR_OPTION.subn("", claim)
    return bool(calls) and terms(prose) <= TELLS_TO_USE and not WARNS.search(prose)


def _uses_what_is_banned(claim: str, noted: str) -> bool:
    """The entailment model lets "I use bleach" follow from "bleach never goes in the wash"."""
    used = terms(claim) - TELLS_TO_USE
    if used == terms(claim) or DENIES.search(claim) or WARNS.search(claim):
        return False
    bans = (terms(clause) for clause in BAN.findall(noted))
    # "I use vinegar and never bleach" bans only a part.
    return any(used and used <= ban and ban.isdisjoint(TELLS_TO_USE) for ban in bans)


def _found(quote: str, text: str, least: int) -> Span | None:
    found = fuzz.partial_ratio_alignment(quote, text, score_cutoff=least)
    # It also finds a short text inside a long quotation.
    return Span(found.dest_start, found.dest_end) if found and 2 * len(text) >= len(quote) else None


def closest(sentence: str, passages: Sequence[Hit | Citation]) -> list[Basis]:
    """The evidence's sentences that have most of its words."""
    return _covering(sentence, _pieces(Hit.of(each) for each in passages))


def _pieces(hits: Iterable[Hit]) -> list[_Piece]:
    return [_Piece(span, hit) for hit in hits for span in excerpts(hit.text)]


def _covering(claim: str, pieces: list[_Piece]) -> list[Basis]:
    left, found = terms(claim), list[Basis]()
    lines = {}
    for span, hit in pieces:
        for start, end in sentences(span.of(hit.text)):
            basis = Basis(chunk_id=hit.chunk_id, start=span.start + start, end=span.start + end)
            asked = hit.heading if hit.heading.endswith("?") and not basis.start else ""
            lines[basis] = terms(f"{asked} {hit.text[basis.start : basis.end]}")  # may be "Yes."
    while lines:
        best = max(lines, key=lambda each: len(left & lines[each]))
        if len(left & lines[best]) < (2 if found else 1):
            break
        found.append(best)
        left -= lines.pop(best)
    return found
