"""A model's reply as the rules read it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

from rejoinder.discipline.rule import Masked
from rejoinder.drafting.brief import Brief
from rejoinder.drafting.claims import Verdict
from rejoinder.drafting.sentence_kinds import statement_in
from rejoinder.text.spans import Span


class Output(Masked):
    """A model's reply, with what it was asked to do and what the check made of its sentences."""

    brief: Brief
    verdicts: Mapping[str, Verdict]

    def __new__(cls, text: str, brief: Brief, verdicts: Mapping[str, Verdict]) -> Self:
        output = super().__new__(cls, text, brief.platform, brief.profile.rules)
        output.brief, output.verdicts = brief, verdicts
        return output

    def verdict(self, span: Span) -> Verdict | None:
        """Only the cleaned reply is checked, so a sentence may hold the one that was."""
        said = span.of(self.original)
        held = (found for each, found in self.verdicts.items() if each[1:] in said and each[1:])
        return self.verdicts.get(said) or next(held, None)

    @property
    def judged(self) -> bool:
        """Whether a large model has read it, which knows a paraphrase from an invention."""
        return any(verdict.judged for verdict in self.verdicts.values())

    def is_backed(self, place: int) -> bool:
        verdicts = (self.verdict(span) for span in self.sentences if span.start <= place < span.end)
        return any(each and each.outcome == "supported" for each in verdicts)

    def states(self, place: int) -> bool:
        """Whether the sentence at that place is a statement."""
        return any(
            statement_in(span.of(self.original))
            for span in self.sentences
            if span.start <= place < span.end
        )

    @cached_property
    def evidence(self) -> str:
        brief, profile = self.brief, self.brief.profile
        own = (brief.own_words, brief.steer.template, profile.name, profile.voice)
        return "\n".join((*own, *(hit.headed for hit in brief.evidence)))

    @cached_property
    def known(self) -> str:
        """All that the reply may take a number, a name or a link from."""
        return "\n".join((self.brief.post, *self.brief.context.texts, self.evidence))
