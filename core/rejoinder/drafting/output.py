from functools import cached_property
from typing import Self

from rejoinder.discipline.rule import Masked
from rejoinder.drafting.brief import Brief
from rejoinder.drafting.grounding import Grounded, ground
from rejoinder.drafting.sentence_kinds import statement_in


class Output(Masked):
    """A model's reply as the rules read it, with what it was asked to do."""

    brief: Brief

    def __new__(cls, text: str, brief: Brief) -> Self:
        output = super().__new__(cls, text, brief.platform, brief.profile.rules)
        output.brief = brief
        return output

    @cached_property
    def grounded(self) -> list[Grounded]:
        return ground(self.original, self.brief) if self.brief.has_evidence else []

    def states(self, place: int) -> bool:
        """Whether the sentence at that place is a statement."""
        return any(
            statement_in(span.of(self.original))
            for span in self.sentences
            if span.start <= place < span.end
        )

    @property
    def known(self) -> str:
        """All that the reply may take a number, a name or a link from."""
        brief, profile = self.brief, self.brief.profile
        own = (brief.point, brief.steer.template, profile.name, profile.principles, profile.voice)
        passages = (f"{hit.heading}\n{hit.text}" for hit in brief.passages)
        return "\n".join((brief.post, *brief.context.texts, *own, *passages))
