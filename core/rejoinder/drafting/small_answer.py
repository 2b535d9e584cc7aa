"""What to make of a small model's answer: what to leave out, and whether it answers at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rejoinder.drafting.claims import (
    DENIES,
    OWN,
    PROVISO,
    SURELY_CONTRADICTS,
    UNLIKELY,
    WARNS,
    Checker,
)
from rejoinder.llm.encoders import CLAIMS
from rejoinder.llm.prompts import clipped
from rejoinder.notes.records import Hit
from rejoinder.notes.search import CROSS_REFERENCE
from rejoinder.rules.brief import Brief, Verdict
from rejoinder.rules.relevance import DATED_NOTE
from rejoinder.rules.support import ANY_NUMBER
from rejoinder.store.drafts import Basis
from rejoinder.store.posts import ASKING
from rejoinder.text.spans import lazy_pattern, sentences, without_addresses
from rejoinder.text.statements import is_question, statement_in
from rejoinder.text.words import ENGLISH, terms

SOME_DOUBT, MUCH_DOUBT = 0.1, 0.25
MAY_FIT, FITS = 0.03, 0.5
ASKED_CHARACTERS = 250
ASKS_WHETHER = lazy_pattern(r"(?i)(?:\A|[^\w\s] )(?:is|are|can|do|does|will|should)\b")
SAME_SUBJECT = 2  # words in common
WANT_ANSWERS = (*ASKING, "disagreement")
FOLLOWS = ("supported", "borrowed")
DISCLAIMS = lazy_pattern(
    r"(?i)(?:I|it|(?:my|the) notes) do(?:es)?(?:n['’]t| not) "
    r"(?:know|say|mention|cover|have any info)"
    r"|\bis(?:n['’]t| not) (?:\w+ly )?(?:mentioned|specified|stated)\b"
)
ASKS_AMOUNT = lazy_pattern(
    r"(?i)\bhow (?:many|much|far|old|big|heavy|deep|hot|fast)\b"
    r"|\bwhat['’]?s? (?:is )?the (?:max(?:imum)?|min(?:imum)?|highest|lowest|price|cost)\b"
)
AMOUNT = lazy_pattern(
    r"(?i)\b(?:free|included|unlimited|none|nothing|half|dozen|one|once|twice|any)\b"
)
YES_OR_NO = lazy_pattern(r"(?i)(?:sorry, )?(?:(?P<yes>yes|yep)|no|nope)[,.!](?!\S)")
STANDS_ALONE = lazy_pattern(r"(?i)(?:I|my|we|our|you|your|it|its|they|there|the|both|all)[ '’]")
CAVEAT = lazy_pattern(r"(?i)(?:but|however|though|just|only|unless|otherwise)\b")
RESTRICTS = lazy_pattern(
    rf"{WARNS.pattern}|{PROVISO.pattern}|\b(?:must|not|cannot|always)\b|n['’]t\b"
)
EXCEPTS = lazy_pattern(
    rf"(?i)(?:{DENIES.pattern}(?:\w+ ){{0,2}}(?:in|on|for|at|with)|\bexcept) ([^.,;!?\n]+)"
)
OPENS_WITH_QUESTION = lazy_pattern(r"[^.!?\n]+\?")
PARTICULAR = lazy_pattern(r"(?<![\w-])--?\p{L}[\w-]+|\d+|\w+_\w+")


def _is_asked(excerpt: Hit) -> bool:
    return bool(OPENS_WITH_QUESTION.match(excerpt.text)) or excerpt.heading.endswith("?")


@dataclass(frozen=True)
class SmallAnswer:
    """Weighs a reply by the check's verdicts on it, and by how much its model doubted the notes."""

    checker: Checker

    @property
    def brief(self) -> Brief:
        return self.checker.brief

    @property
    def is_much_doubted(self) -> bool:
        return self.brief.doubt > MUCH_DOUBT

    @property
    def _is_unasked(self) -> bool:
        return self.brief.intent not in WANT_ANSWERS and not self.brief.disputed

    @property
    def _noted(self) -> str:
        return " ".join(hit.headed for hit in self.brief.passages)

    def answers(self, text: str, earlier: str) -> bool:
        """Its first claim decides. `earlier` is the first attempt, if this is not."""
        claims = self._claims(text)
        if self._disclaims(text) or self._is_uncalled_for(text):
            return False
        if not claims or self.checker.compares_words:
            return not self.is_much_doubted
        if self._lacks_the_amount(text):
            return False
        if self.checker.verdicts[claims[0]].outcome not in FOLLOWS:
            return not self.is_much_doubted and self._may_be_a_paraphrase(claims)
        # In doubt, or beside a guess, it recites a true line on any subject.
        if self.is_much_doubted:
            return self._fit(claims[0]) >= FITS
        guessed = self.invents(earlier) if earlier else any(map(self._is_a_guess, claims))
        return not guessed or self._fit(claims[0]) >= MAY_FIT

    def _is_a_guess(self, claim: str) -> bool:
        """Asked "do you sell X?", it recites first, and comes to X with what can't be confirmed."""
        failed = self.checker.verdicts[claim].outcome != "unsure"
        return not self._rests(claim) and (failed or bool(ASKS_WHETHER.search(self.brief.question)))

    def _fit(self, claim: str) -> float:
        """The probability that the evidence gives it as the answer to this post. That guppies
        breed in a month may follow from a note, and still not answer a post about tetras."""
        asked = clipped(without_addresses(self.brief.question).strip(), ASKED_CHARACTERS)
        answer = f'The answer to "{asked}" is: {claim}'
        return CLAIMS.read([(self.checker.premise(claim), answer)])[0].entails

    def _lacks_the_amount(self, text: str) -> bool:
        """Asked for a figure that isn't noted, it recites whatever else is."""
        brief = self.brief
        asked = brief.doubt > SOME_DOUBT and ASKS_AMOUNT.search(brief.question)
        return bool(asked) and not any(each.search(text) for each in (ANY_NUMBER, AMOUNT, DENIES))

    def _disclaims(self, text: str) -> bool:
        """In doubt, what it recites beside that is no answer either."""
        verdicts = self.checker.verdicts
        backed = [each for each in self._claims(text) if verdicts[each].outcome in FOLLOWS]
        said = (span.of(text) for span in sentences(text))
        disclaims = any(DISCLAIMS.search(each) for each in said if each not in backed)
        return disclaims and (self.is_much_doubted or not backed)

    def _is_uncalled_for(self, text: str) -> bool:
        """A post that asks nothing may be a joke, or a plan that the notes warn against."""
        brief = self.brief
        if not self._is_unasked or self.checker.compares_words:
            return False
        noted = terms(" ".join(filter(self._rests, self._claims(text))))
        apt = brief.doubt < SOME_DOUBT or RESTRICTS.search(text) or noted & terms(brief.post)
        return not (noted and apt)

    def _may_be_a_paraphrase(self, claims: list[str]) -> bool:
        """Or a slip: a contradiction shows that the excerpts hold the answer."""
        brief, (outcome, bases, _) = self.brief, self.checker.verdicts[claims[0]]
        noted = self._particulars_noted(claims[0])
        if outcome == "contradicted" or (noted and self._shares_a_word(bases)):
            return True
        if outcome == "unsure" and noted is None and self._explains_a_no(claims):
            return True
        said = terms(claims[0])
        said_back = said <= terms(brief.post) and said - terms(self._noted)
        invented = noted is False or said & brief.unnamed or said_back
        return brief.doubt < SOME_DOUBT and not invented

    def _explains_a_no(self, claims: list[str]) -> bool:
        """The entailment model misses a no in the post's words, but not the reason after it."""
        reasons = (self.checker.verdicts[each] for each in claims[1:2])
        return bool(DENIES.search(claims[0])) and any(
            reason.outcome in FOLLOWS and not self._strays(reason.bases) for reason in reasons
        )

    def invents(self, text: str) -> bool:
        """Whether its first claim has no source. One that is contradicted has."""
        failed = (each for each in self._claims(text)[:1] if not self._rests(each))
        return any(self.checker.verdicts[each].outcome != "contradicted" for each in failed)

    def unconfirmed(self, text: str, earlier: str) -> str:
        """What the user should check, if anything."""
        verdicts = self.checker.verdicts
        leading = self._claims(text)[: self.brief.halves]
        if self._is_unasked and not (RESTRICTS.search(text) or DENIES.search(text)):
            return "The post asks nothing. Check that this is wanted."
        if self.checker.compares_words:
            return ""
        if any(map(self._may_be_outdated, leading)):
            return "A newer note may replace the one that this comes from. Check it."
        if self._omits_an_exception(text):
            return "Your note has an exception that this leaves out. Check whether it applies."
        if any(verdicts[each].outcome == "unsure" for each in leading):
            return "Your notes don't say this in so many words. Check it against them."
        beside = any(map(self._is_beside_the_post, leading[:1]))
        if self.is_much_doubted or self.invents(earlier) or beside:
            return "Your notes may only be near the subject. Check that this answers the post."
        return ""

    def _is_beside_the_post(self, claim: str) -> bool:
        """The fit misses many a no in the post's own words."""
        asked = terms(self.brief.question)
        return 2 * len(asked & terms(claim)) <= len(asked) and self._fit(claim) < MAY_FIT

    def _shares_a_word(self, bases: Sequence[Basis]) -> bool:
        """With the post. A heading that asks counts, as its answer may be a bare "Yes"."""
        asked = (hit.heading for hit in self._excerpts_with(bases) if hit.heading.endswith("?"))
        noted = " ".join((self.checker.words_of(bases), *asked))
        return not terms(noted).isdisjoint(terms(self.brief.post))

    def _may_be_outdated(self, claim: str) -> bool:
        drawn_on = self._excerpts_with(self.checker.verdicts[claim].bases[:1])
        dated = [hit for hit in self.brief.passages if hit.dated]
        return any(new.may_replace(old) for old in drawn_on if old.dated for new in dated)

    def _omits_an_exception(self, text: str) -> bool:
        """Dogs are £3 a night, but the post is about a hut, and the note says "not in huts"."""
        cited = (hit.text for hit in self.checker.cited(text))
        ruled_out = terms(" ".join(words for each in cited for words in EXCEPTS.findall(each)))
        unmentioned = terms(self.brief.question) - terms(text)
        return bool(ruled_out & unmentioned) and not DENIES.search(text)

    def narrowed(self, text: str) -> Brief:
        """For a second attempt: given the other excerpts again, it recites them."""
        if self.brief.halves > 1:
            return self.brief
        first = [self.checker.verdicts[each] for each in self._claims(text)[:1]]
        bases = [basis for verdict in first for basis in verdict.bases]
        chosen = self._with_corrections(self._excerpts_with(bases))
        return replace(self.brief, passages=chosen or self.brief.passages)

    def without_guess(self, text: str) -> str:
        """It opens with "Yes" out of habit, whatever follows, which can often stand without it.
        Its "No" is seldom wrong."""
        brief, word = self.brief, YES_OR_NO.match(text)
        if not (word and brief.language == ENGLISH and self.checker.can_read()):
            return text
        if not (word["yes"] or ASKS_WHETHER.search(brief.question)):
            return text  # the evidence contradicts "so it's ready now, yeah?" whatever follows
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
        if is_question(sentence) and sentence in self._noted:
            return bool(before)  # it has read on into the next of a list of questions
        if outcome == "no claim" or OWN in bases or len(before) < brief.halves:
            return False
        if not any(map(self._rests, before)):
            return False
        if DATED_NOTE.search(sentence):
            return True
        if not self._rests(sentence):
            return outcome == "unsure"  # a claim that fails is asked for again
        used = [basis for each in before for basis in verdicts[each].bases]
        drawn_on, sources = self._excerpts_with(used), self._excerpts_with(bases[:1])
        half_told = any(CROSS_REFERENCE.search(hit.text) for hit in drawn_on)
        if len(drawn_on) < brief.halves or half_told or CAVEAT.match(sentence):
            return False
        # In a list of questions, a neighbour's "no" is about something else.
        elsewhere = any(map(_is_asked, sources)) and terms(sentence).isdisjoint(terms(brief.post))
        warns = RESTRICTS.search(sentence) and not elsewhere
        if any(a == b or (warns and a.source == b.source) for a in sources for b in drawn_on):
            return False
        from_best = brief.coverage == "full" and not self._strays(bases)
        more_of_the_post = terms(brief.question) & terms(sentence) - terms(" ".join(before))
        return not from_best and len(more_of_the_post) < SAME_SUBJECT

    def _excerpts_with(self, bases: Sequence[Basis]) -> list[Hit]:
        said = [words for each in bases if (words := self.checker.words_of([each]))]
        return [hit for hit in self.brief.passages if any(each in hit.text for each in said)]

    def _strays(self, bases: Sequence[Basis]) -> bool:
        """Whether it answers from another excerpt than the one that search chose."""
        best, drawn_on = self._with_corrections(self.brief.passages[:1]), self._excerpts_with(bases)
        return self.brief.coverage == "full" and not any(hit in best for hit in drawn_on[:1])

    def _with_corrections(self, chosen: list[Hit]) -> list[Hit]:
        given = self.brief.passages
        return [hit for hit in given if hit in chosen or any(map(hit.may_replace, chosen))]

    def _claims(self, text: str) -> list[str]:
        verdicts, said = self.checker.verdicts, (span.of(text) for span in sentences(text))
        return [each for each in said if each in verdicts and verdicts[each].outcome != "no claim"]

    def _rests(self, claim: str) -> bool:
        """The entailment model misses many a paraphrase. What it took shows its source."""
        if (outcome := self.checker.verdicts[claim].outcome) != "unsure":
            return outcome in FOLLOWS
        if (exact := self._particulars_noted(claim)) is not None:
            return exact
        taken = terms(claim) - terms(self.brief.post)
        return len(taken) > 1 and taken <= terms(self._noted)

    def _particulars_noted(self, text: str) -> bool | None:
        """Whether any figure or option that it adds to the post is the evidence's; None if none."""
        added = set(PARTICULAR.findall(text)) - set(PARTICULAR.findall(self.brief.post))
        return not added.isdisjoint(PARTICULAR.findall(self._noted)) if added else None
