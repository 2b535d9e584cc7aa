"""What every kind of model is asked, and what it gives back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from ssl import SSLContext
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from rejoinder.errors import ModelError
from rejoinder.progress import Progress
from rejoinder.schema import Schema
from rejoinder.store.drafts import Tokens
from rejoinder.store.runs import Request


@cache
def trusted() -> SSLContext:
    """Each call has a client of its own, which would spend 40 ms reading the certificates."""
    import httpx2

    return httpx2.create_ssl_context()


OnText = Callable[[str], None]
Ending = Literal["finished", "cut off", "refused", "unusable"]


@dataclass(frozen=True)
class ModelProfile:
    """How a model of a given strength and speed is best used. Code asks this, not which it is."""

    short_prompts: bool  # with worked examples, and a grammar for the answer's shape
    reads_first: bool  # it is given excerpts, and says in a step of its own whether they answer
    discerning: bool  # it can paraphrase, judge a claim, explain a change and ask back
    takes_turns: bool  # its calls don't run side by side
    usual_seconds: int  # for a draft, until there is a history to go by
    thread_turns: int
    turn_characters: int
    example_characters: int  # of a past reply, as an example of style
    rewrite_characters: int  # for one call, so that it ends within its deadline
    failures_shown: int  # when it revises a prompt
    judged_passages: int | None = None
    seat_passages: int | None = None
    seat_search_results: int | None = None
    seat_passage_characters: int = 100_000
    tuned: bool = False  # an adapter has taught it plain answers, so it needs no examples of them


LARGE = ModelProfile(
    short_prompts=False,
    reads_first=False,
    discerning=True,
    takes_turns=False,
    usual_seconds=5,
    thread_turns=8,
    turn_characters=1000,
    example_characters=600,
    rewrite_characters=3000,
    failures_shown=12,
)
# A small model reads slowly, and answers whatever it reads.
SMALL = ModelProfile(
    short_prompts=True,
    reads_first=True,
    discerning=False,
    takes_turns=True,
    usual_seconds=20,
    thread_turns=2,
    turn_characters=300,
    example_characters=240,
    rewrite_characters=600,
    failures_shown=5,
    judged_passages=6,
    seat_passages=3,
    seat_search_results=1,
    seat_passage_characters=450,
)
TUNED = replace(SMALL, tuned=True, usual_seconds=10)


class Capacity(NamedTuple):
    """What a model can be given."""

    evidence: int = 0  # bytes of passages; a small model's share is a setting
    whole_notes: int = 0  # notes of up to this many bytes are given whole
    pictures: bool = False


Chances = dict[str, float]  # of each token that might have come first


class Answer(Schema):
    """What a backend got from one call."""

    text: str
    ending: Ending
    tokens: Tokens
    chances: Chances = Field({})
    refused_as: str = ""  # the category, where the model gives one


class Completion(Schema):
    """A model's usable answer, with its tokens and cost."""

    text: str
    cut_off: bool
    tokens: Tokens
    cost: float | None
    chances: Chances = Field({}, exclude=True)

    def unusable(self, cause: str, advice: str, **flags: bool) -> ModelError:
        """An error that knows what the answer cost all the same."""
        error = ModelError(cause, advice, **flags)
        error.billed = self
        return error

    def chance(self, *words: str) -> float:
        """That it would begin with one of the words. A server that doesn't tell gives 0 or 1."""
        written = re.split(r"[,:]", self.text)[0]
        return sum(
            chance
            for token, chance in (self.chances or {written: 1}).items()
            if (start := token.strip(" :*\n")) and any(word.startswith(start) for word in words)
        )


class Backend(ABC):
    """A kind of model. It makes one attempt at a call; `Model` adds retries, deadlines and cost."""

    name: str
    title: str
    paid = False
    profile = LARGE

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
