from typing import Self

from rejoinder.discipline.rule import Masked
from rejoinder.drafting.brief import Brief


class Output(Masked):
    """A model's reply as the rules read it, with what it was asked to do."""

    brief: Brief

    def __new__(cls, text: str, brief: Brief) -> Self:
        output = super().__new__(cls, text, brief.platform, brief.profile.rules)
        output.brief = brief
        return output

    @property
    def known(self) -> str:
        """All that the reply may take a number, a name or a link from."""
        brief, profile = self.brief, self.brief.profile
        own = (brief.point, brief.steer.template, profile.principles, profile.voice)
        return "\n".join((brief.post, *own, *(f"{h.heading}\n{h.text}" for h in brief.passages)))
