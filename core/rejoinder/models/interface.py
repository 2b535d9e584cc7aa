"""What every kind of model is asked, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from rejoinder.errors import ModelError
from rejoinder.progress import Progress
from rejoinder.records.drafts import Tokens
from rejoinder.records.requests import Request
from rejoinder.shapes import Shape

OnText = Callable[[str], None]
Ending = Literal["finished", "cut off", "refused", "unusable"]


class Capacity(NamedTuple):
    """What a model can be given."""

    evidence: int = 0  # bytes of passages; a small model's share is a setting
    whole_notes: int = 0  # notes of up to this many bytes are given whole
    pictures: bool = False


Chances = dict[str, dict[str, float]]  # for the text so far, the probability of each next token


class Answer(Shape):
    text: str
    ending: Ending
    tokens: Tokens
    chances: Chances = Field({})
    refused_as: str = ""  # the category, where the model gives one


class Completion(Shape):
    text: str
    cut_off: bool
    tokens: Tokens
    cost: float | None
    chances: Chances = Field({}, exclude=True)

    def unusable(self, cause: str, advice: str) -> ModelError:
        """An error that knows what the answer cost all the same."""
        error = ModelError(cause, advice)
        error.billed = self
        return error

    def chance(self, word: str, after: str) -> float:
        """That the model would write the word there. A server that doesn't tell gives 0 or 1."""
        for so_far, tokens in self.chances.items():
            if so_far.endswith(after):
                return tokens.get(f" {word}", 0)
        return float(f"{after} {word}" in self.text)


class Backend(ABC):
    """One attempt at one call, with its errors translated. `Model` adds the rest."""

    name: str
    title: str
    paid = False
    small = True  # better served by the short prompts

    def remote(self) -> bool:
        """Whether what it reads leaves this computer."""
        return True

    def capacity(self) -> Capacity:
        return Capacity()

    def missing(self) -> str | None:
        """What must be downloaded before the first call, in words."""
        return None

    def download(self, progress: Progress) -> None:  # noqa: B027  (most have nothing to fetch)
        """Fetch what `missing` describes."""

    @contextmanager
    def ready(self, progress: Progress) -> Iterator[None]:
        """Held around a call. Time spent getting ready doesn't count against the deadline."""
        yield

    async def load(self) -> None:  # noqa: B027  (most are loaded already)
        """Have a server load the model. That doesn't count against the deadline either."""

    @abstractmethod
    async def answer(
        self, request: Request, shape: type[BaseModel] | None, on_text: OnText
    ) -> Answer:
        """`on_text` is given the whole text so far, each time it grows."""


def retry_after(header: str | None) -> float:
    try:
        return max(0, float(header or 0))
    except ValueError:
        return 0
