"""What to make of a small model's answer: what to leave out, and whether it answers at all."""

from dataclasses import dataclass, replace

from rejoinder.drafting.claims import OWN, PROVISO, UNLIKELY, WARNS, Checker
from rejoinder.llm.encoders import CLAIMS, Embedder
from rejoinder.rules.brief import DOUBTED, MUCH_DOUBT, SOME_DOUBT, Brief, Verdict
from rejoinder.text.spans import lazy_pattern, sentences
from rejoinder.text.statements import statement_in
from rejoinder.text.words import ENGLISH, terms

WORDS = Embedder("sentence-transformers/all-MiniLM-L12-v2")  # half of the default embedder
# Of the post's votes, against the sentences before it, for one that draws on a further excerpt.
NEAR_SHARE, FAR_SHARE = 0.15, 0.45
SURELY_CONTRADICTS = 0.9
YES_OR_NO = lazy_pattern(r"(?i)(?:sorry, )?(?:(?P<yes>yes|yep)|no|nope)[,.!](?!\S)")
STANDS_ALONE = lazy_pattern(r"(?i)(?:I|my|we|our|you|your|it|its|they|there|the|both|all)[ '’]")
CAVEAT = lazy_pattern(r"(?i)(?:but|however|though|just|only|unless|otherwise)\b")
RESTRICTS = lazy_pattern(
    rf"{WARNS.pattern}|{PROVISO.pattern}|\b(?:must|not|cannot|always)\b|n['’]t\b"
)
PARTICULAR = lazy_pattern(r"--?\p{L}[\w-]+|\d+|\w+_\w+")


@dataclass(frozen=True)
class SmallAnswer:
    """Weighs a reply by the check's verdicts on it, and by how much its model doubted the notes."""

    checker: Checker

    @property
    def brief(self) -> Brief:
        return self.checker.brief

    def answers(self, text: str) -> bool:
        """The more the model doubted the excerpts, the more must follow from them. A claim that
        they contradict shows that they do answer."""
        brief, verdicts = self.brief, self.checker.verdicts
        if not (claims := self._claims(text)):
            return True
        if self.checker.compares_words:
            return brief.doubt <= MUCH_DOUBT
        first = verdicts[claims[0]]
        if brief.doubt > MUCH_DOUBT:
            invents = any(verdicts[each].outcome == "unsupported" for each in claims[:2])
            if invents or brief.strays(first.bases):
                return False
        if first.outcome in ("supported", "borrowed", "contradicted"):
            return True
        if brief.doubt < SOME_DOUBT and self._particulars_noted(text) is not False:
            return True
        return (
            brief.doubt <= DOUBTED and first.outcome == "unsure" and any(map(self._rests, claims))
        )

    def narrowed(self, text: str) -> Brief:
        """For a second attempt: given the other excerpts again, it recites them."""
        if self.brief.halves > 1:
            return self.brief
        first = [self.checker.verdicts[each] for each in self._claims(text)[:1]]
        bases = [basis for verdict in first for basis in verdict.bases]
        chosen = self.brief.with_corrections(self.brief.excerpts_with(bases))
        return replace(self.brief, passages=chosen or self.brief.passages)

    def refuted(self, text: str) -> bool:
        """Whether an answer that the model doubted is still contradicted, after every attempt."""
        first = [self.checker.verdicts[each].outcome for each in self._claims(text)[:1]]
        return self.brief.doubt > DOUBTED and first == ["contradicted"]

    def without_guess(self, text: str) -> str:
        """It opens with "Yes" out of habit, whatever follows, which can often stand without it.
        Its "No" is seldom wrong."""
        brief, word = self.brief, YES_OR_NO.match(text)
        if not (word and brief.language == ENGLISH and self.checker.can_read()):
            return text
        opening = sentences(text)[0]
        (odds,) = CLAIMS.read(
            [(self.checker.premise(text), f"{brief.question} {opening.of(text)}")]
        )
        if odds.entails >= UNLIKELY if word["yes"] else odds.contradicts < SURELY_CONTRADICTS:
            return text
        says_more = statement_in(text[word.end() : opening.end].strip())  # than "Yes, you can."
        rest = text[word.end() if says_more else opening.end :].strip()
        if STANDS_ALONE.match(rest) and statement_in(sentences(rest)[0].of(rest)):
            return rest[0].upper() + rest[1:]
        if odds.contradicts >= SURELY_CONTRADICTS:
            self.checker.verdicts[opening.of(text)] = Verdict("contradicted")
        return text

    def without_padding(self, text: str) -> tuple[str, bool]:
        """After a sound answer, it likes to add a thought of its own, or to recite a line of
        another note that nobody asked about. Also tells whether the last sentence stays."""
        if self.checker.compares_words:
            return text, True
        kept, claims, start, stays = "", list[str](), 0, True
        for span in sentences(text):
            if stays := not self._is_padding(sentence := span.of(text), claims):
                kept += text[start : span.end]
                claims += [sentence] * (self.checker.verdicts[sentence].outcome != "no claim")
            start = span.end
        self.checker.check(kept)  # lines that now meet may be split another way
        return kept, stays

    def _is_padding(self, sentence: str, before: list[str]) -> bool:
        brief, verdicts = self.brief, self.checker.verdicts
        outcome, bases, _ = verdicts[sentence]
        if outcome == "no claim" or OWN in bases or len(before) < brief.halves:
            return False
        if not any(map(self._rests, before)):
            return False
        if not self._rests(sentence):
            return outcome == "unsure"  # a claim that fails is asked for again
        used = [basis for each in before for basis in verdicts[each].bases]
        drawn_on, sources = brief.excerpts_with(used), brief.excerpts_with(bases[:1])
        if len(drawn_on) < brief.halves or CAVEAT.match(sentence):
            return False
        warns = RESTRICTS.search(sentence)
        if any(a == b or (warns and a.source == b.source) for a in sources for b in drawn_on):
            return False
        near = not brief.strays(bases) or any(a.chunk_id == b.chunk_id for a in bases for b in used)
        share = WORDS.votes([brief.question], [sentence, " ".join(before)])[0]
        return bool(share < (NEAR_SHARE if near else FAR_SHARE))

    def _claims(self, text: str) -> list[str]:
        verdicts, said = self.checker.verdicts, (span.of(text) for span in sentences(text))
        return [each for each in said if each in verdicts and verdicts[each].outcome != "no claim"]

    def _rests(self, claim: str) -> bool:
        """The entailment model misses many a paraphrase. What it took shows its source."""
        if (outcome := self.checker.verdicts[claim].outcome) != "unsure":
            return outcome in ("supported", "borrowed")
        post, noted = self.brief.post, " ".join(hit.text for hit in self.brief.passages)
        if (exact := self._particulars_noted(claim)) is not None:
            return exact
        return len(taken := terms(claim) - terms(post)) > 1 and taken <= terms(noted)

    def _particulars_noted(self, text: str) -> bool | None:
        """Whether any figure or option that it adds to the post is the evidence's; None if none."""
        added = set(PARTICULAR.findall(text)) - set(PARTICULAR.findall(self.brief.post))
        noted = PARTICULAR.findall(" ".join(hit.text for hit in self.brief.passages))
        return not added.isdisjoint(noted) if added else None
