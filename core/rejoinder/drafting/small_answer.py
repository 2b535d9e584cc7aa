"""What to make of a small model's answer: whether it answers at all, and what to check in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from rejoinder.drafting.claims import DENIES, PROVISO, WARNS, Checker
from rejoinder.drafting.reading import as_asked
from rejoinder.llm.encoders import CLAIMS
from rejoinder.notes.records import Hit
from rejoinder.rules.brief import Brief, Verdict
from rejoinder.store.drafts import Basis
from rejoinder.text.spans import lazy_pattern, sentences
from rejoinder.text.statements import statement_in
from rejoinder.text.words import ENGLISH, terms

SOME_DOUBT = 0.1
LIKELY_SO = 1  # log-odds
REPEATED = 6  # words, at least
ASKS_WHETHER = lazy_pattern(
    r"(?i)(?:\A|[^\w\s] |@\S+ |\b(?:hi|hey|so|ok|but|and) )"
    r"(?:is|are|was|were|can|could|do|does|did|has|have|may|will|would|should|any|possible)\b"
)
FOLLOWS = ("supported", "borrowed")
DISCLAIMS = lazy_pattern(
    r"(?i)(?:I|it|(?:my|the) notes) do(?:es)?(?:n['’]t| not) "
    r"(?:know|say|mention|cover|have any info)"
    r"|\bis(?:n['’]t| not) (?:\w+ly )?(?:mentioned|specified|stated)\b|\bno mention of\b"
)
YES_OR_NO = lazy_pattern(r"(?i)(?:sorry, )?(?:(?P<yes>yes|yep)|no|nope)[,.!](?!\S)")
LEANS_BACK = lazy_pattern(  # "Yes, if it is dry", but not "Yes, if it is dry, you can"
    r"(?i)(?!(?:if|when|once)\b[^.!?]*, (?:I|we|you|it|they)\b)"
    r"(?:a[st]|after|and|apart|assuming|because|before|between|but|by|during|except|for|from|i[fn]"
    r"|just|o[fn]|once|only|over|provid(?:ed|ing)|since|so|(?:al)?though|through|to|under|unless"
    r"|until|up|via|when|while|with(?:in|out)?)\b"
)
PLAIN_WORD = lazy_pattern(r"[\p{Ll}'’]+,? ")  # not httpx.get or iOS
RESTRICTS = lazy_pattern(
    rf"{WARNS.pattern}|{PROVISO.pattern}|\b(?:must|not|cannot|always)\b|n['’]t\b"
)
EXCEPTS = lazy_pattern(
    rf"(?i)(?:{DENIES.pattern}(?:\w+ ){{0,2}}(?:in|on|for|at|with)|\bexcept) ([^.,;!?\n]+)"
)
REFUSES = lazy_pattern(r"(?i)\b(?:can['’]t|cannot|(?:I|we) don['’]t|doesn['’]t)\b")
CLAUSE_AGAIN = lazy_pattern(  # as the end of a later sentence, which stands without it
    r"\b((?:\S+ ){4,20}\S+)([.!] .*?)"
    r"(?:, which is|, as|,? because|,? and(?= (?:I|we) )) \1(?=[.!])"
)
OPTION = lazy_pattern(r"(?<![\w-])--(\p{L}[\w-]+ \w+)")  # with the next word
PARTICULAR = lazy_pattern(r"(?<![\w-])--?\p{L}[\w-]+|\d+|\w+_\w+")


@dataclass(frozen=True)
class SmallAnswer:
    """Weighs a reply by the check's verdicts on it, and by how much its model doubted the notes."""

    checker: Checker

    @property
    def brief(self) -> Brief:
        return self.checker.brief

    @property
    def noted(self) -> str:
        return " ".join(hit.headed for hit in self.brief.passages)

    def answers(self, text: str) -> bool:
        """Its first claim decides, or either of two for two questions."""
        claims = self._claims(text)[: len(self.brief.halves) or 1]
        if self._disclaims(text) or self._is_uncalled_for(text):
            return False
        if not claims or self.checker.compares_words:
            return True
        verdicts = self.checker.verdicts
        return any(verdicts[c].outcome in FOLLOWS or self._may_be_a_paraphrase(c) for c in claims)

    def _disclaims(self, text: str) -> bool:
        return bool(DISCLAIMS.search(text)) and set(FOLLOWS).isdisjoint(self.checker.outcomes(text))

    def _is_uncalled_for(self, text: str) -> bool:
        """A post that asks nothing may be a joke, or a plan that the notes warn against."""
        brief = self.brief
        if brief.wants_an_answer or self.checker.compares_words:
            return False
        noted = terms(" ".join(filter(self._rests, self._claims(text))))
        apt = brief.doubt < SOME_DOUBT or RESTRICTS.search(text) or noted & terms(brief.post)
        return not (noted and apt)

    def _may_be_a_paraphrase(self, claim: str) -> bool:
        """Or a slip: a contradiction shows that the excerpts hold the answer."""
        brief, (outcome, bases, _) = self.brief, self.checker.verdicts[claim]
        noted = self._particulars_noted(claim)
        if outcome == "contradicted" or (noted and self._shares_a_word(bases)):
            return True
        said = terms(claim)
        said_back = said <= terms(brief.post) and said - terms(self.noted)
        invented = noted is False or said_back
        return bool(brief.doubt < SOME_DOUBT or REFUSES.search(claim)) and not invented

    def invents(self, text: str) -> bool:
        """Whether its first claim has no source. One that is contradicted has."""
        failed = (each for each in self._claims(text)[:1] if not self._rests(each))
        return any(self.checker.verdicts[each].outcome != "contradicted" for each in failed)

    def unconfirmed(self, text: str, earlier: str) -> str:
        """What the user should check, if anything. `earlier` is the first attempt, if any."""
        claims = self._claims(text)
        if not (self.brief.wants_an_answer or RESTRICTS.search(text) or DENIES.search(text)):
            return "The post asks nothing. Check that this is wanted."
        if self.checker.compares_words:
            return ""
        if any(map(self._may_be_outdated, claims[: len(self.brief.halves) or 1])):
            return "A newer note may replace the one that this comes from. Check it."
        if self._omits_an_exception(text):
            return "Your note has an exception that this leaves out. Check whether it applies."
        if subject := self._unnoted_subject(text):
            return f"Your notes don't mention “{subject}”. Check that this holds for it."
        if self._skips_a_question(text):
            return "The post asks two things. Check that this answers both."
        if "unsure" in self.checker.outcomes(text):
            return "Your notes don't say this in so many words. Check it against them."
        if self.brief.faint or self.invents(earlier):
            return "Your notes may only be near the subject. Check that this answers the post."
        return ""

    def _unnoted_subject(self, text: str) -> str:
        """The model gives chard the figures for kale, and the check takes one for the other."""
        first = text.partition(" ")[0]
        said_back = terms(first) & terms(self.brief.post) if first.isalpha() else set()
        noted = (terms(hit.headed) for hit in self.brief.found)
        return first if said_back and said_back.difference(*noted) else ""

    def _skips_a_question(self, text: str) -> bool:
        few = len(self._claims(text)) < len(self.brief.halves)
        return few and not all(self.covers(text, each) for each in self.brief.halves)

    def _shares_a_word(self, bases: Sequence[Basis]) -> bool:
        """With the post. A heading that asks counts, as its answer may be a bare "Yes"."""
        asked = (hit.heading for hit in self._excerpts_with(bases) if hit.heading.endswith("?"))
        noted = " ".join((self.checker.words_of(bases), *asked))
        return not terms(noted).isdisjoint(terms(self.brief.post))

    def _may_be_outdated(self, claim: str) -> bool:
        """Its correction may not be among the excerpts, nor its figure in its main source."""
        dated = [hit for hit in self.brief.passages if hit.dated]
        main = [h for h in self._excerpts_with(self.checker.verdicts[claim].bases[:1]) if h.dated]
        figures = set(PARTICULAR.findall(claim))
        drawn_on = main + [hit for hit in dated if figures & set(PARTICULAR.findall(hit.text))]
        return any(new.may_replace(old) for old in drawn_on for new in (*dated, *self.brief.found))

    def _omits_an_exception(self, text: str) -> bool:
        """Dogs are £3 a night, but the post is about a hut, and the note says "not in huts"."""
        cited = (hit.text for hit in self.checker.cited(text))
        ruled_out = terms(" ".join(said for each in cited for said in EXCEPTS.findall(each)))
        unmentioned = terms(self.brief.question) - terms(text)
        return bool(ruled_out & unmentioned) and not DENIES.search(text)

    def covers(self, text: str, question: str) -> bool:
        return self.checker.can_read() and CLAIMS.answering([question], [text])[0] > 0

    def tidied(self, text: str) -> str:
        for said in OPTION.findall(self.noted):  # it shies from a clause that opens with dashes
            text = regex.sub(rf"(?<=\A|[.,!] ){regex.escape(said)}(?!\w)", r"--\g<0>", text)
        return self._without_guess(CLAUSE_AGAIN.sub(r"\1\2", _without_repeats(text)))

    def _without_guess(self, text: str) -> str:
        """It opens with "Yes" out of habit, whatever follows, which can often stand without it.
        Its "No" is seldom wrong."""
        brief, word = self.brief, YES_OR_NO.match(text)
        if not (word and brief.language == ENGLISH and self.checker.can_read()):
            return text
        if not ((asked := ASKS_WHETHER.search(brief.question)) or word["yes"]):
            return text  # the evidence contradicts "so it's ready now, yeah?" whatever follows
        opening = sentences(text)[0]
        yes = CLAIMS.affirming(as_asked(brief, brief.question)[-1], self.checker.premise(text))
        sound = (yes >= LIKELY_SO) == bool(word["yes"])
        says_more = statement_in(text[word.end() : opening.end].strip())  # than "Yes, you can."
        if sound and (asked or not says_more):
            return text
        rest = text[word.end() if says_more else opening.end :].strip()
        if rest and not LEANS_BACK.match(rest) and statement_in(sentences(rest)[0].of(rest)):
            return rest[0].upper() + rest[1:] if PLAIN_WORD.match(rest) else rest
        if not sound and abs(yes) >= LIKELY_SO:
            self.checker.verdicts[opening.of(text)] = Verdict("contradicted")
        return text

    def _excerpts_with(self, bases: Sequence[Basis]) -> list[Hit]:
        said = [text for each in bases if (text := self.checker.words_of([each]))]
        return [hit for hit in self.brief.passages if any(each in hit.text for each in said)]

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
        return len(taken) > 1 and taken <= terms(self.noted)

    def _particulars_noted(self, text: str) -> bool | None:
        """Whether any figure or option that it adds to the post is the evidence's; None if none."""
        added = set(PARTICULAR.findall(text)) - set(PARTICULAR.findall(self.brief.post))
        return not added.isdisjoint(PARTICULAR.findall(self.noted)) if added else None


def _without_repeats(text: str) -> str:
    """Given two excerpts that say the same, it says that twice. The fuller sentence stays."""
    for pair in pairwise(sentences(text)):
        short, long = sorted(pair, key=lambda span: span.end - span.start)
        said, more = short.of(text).rstrip(".!"), long.of(text)
        again = len(said.split()) >= REPEATED and f"{said[1:]}." in more
        if again and DENIES.findall(said) == DENIES.findall(more):
            return _without_repeats(f"{text[: short.start]}{text[short.end :].lstrip()}".strip())
    return text
