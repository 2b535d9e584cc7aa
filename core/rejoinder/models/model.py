"""The one place that owns a call's retries, deadline and cost."""

import asyncio
import re
import time
from collections.abc import Coroutine
from functools import cache
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from rejoinder.errors import ConsentNeeded, ModelBusy, ModelError, describe_invalid
from rejoinder.models.interface import Answer, Backend, Completion, OnText
from rejoinder.models.prices import cost_of
from rejoinder.models.spending import Spending
from rejoinder.progress import Progress, unreported
from rejoinder.records.drafts import Tokens
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.requests import Request

RETRIES = 3
CANCEL_SECONDS = 1
LONGEST_WAIT_SECONDS = 10  # someone is watching: past this, say when to come back instead
THINKING = re.compile(r"\A\s*(?:<think>.*?(?:</think>|\Z)|.*?</think>)", re.DOTALL)

Value = TypeVar("Value", bound=BaseModel)
Result = TypeVar("Result")


class Model:
    def __init__(
        self,
        backend: Backend,
        seconds: float,
        retry_seconds: float,
        spending: Spending | None = None,
    ) -> None:
        self._spending = spending if backend.paid else None
        self._backend, self._seconds, self._retry_seconds = backend, seconds, retry_seconds
        self.name, self.title, self.small = backend.name, backend.title, backend.small
        self.capacity = cache(backend.capacity)
        self.missing, self.download, self.paid = backend.missing, backend.download, backend.paid

    def may_read(self, post: Opportunity) -> bool:
        return post.may_leave or not self._backend.remote()

    def cleared_for(self, post: Opportunity) -> Self:
        """Whatever shows a model a stored post, or a reply to one, gets the model through this."""
        if not self.may_read(post):
            raise ConsentNeeded(
                f"This conversation is private, and {self.title} runs on another computer.",
                "Allow that for this post, choose the embedded model, or write the reply yourself.",
            )
        return self

    def price(self, tokens: Tokens) -> float | None:
        """In US dollars; None when it is unknown."""
        return cost_of(self.name, tokens) if self.paid else 0

    def load(self, progress: Progress = unreported) -> None:
        """Get ready now, so that the next call needn't."""
        with self._backend.ready(progress):
            asyncio.run(_unless_cancelled(self._backend.load(), progress))

    def write(
        self,
        request: Request,
        on_text: OnText = lambda so_far: None,
        progress: Progress = unreported,
    ) -> Completion:
        """Text. `on_text` sees it grow, and start again after a retry.

        `max_tokens` is how a small model that rambles is stopped, so its text may come back
        `cut_off`. Claude has room to spare, so there a cut-off answer is an error.
        """
        return self._call(request, None, on_text, progress)

    def extract(
        self, request: Request, shape: type[Value], progress: Progress = unreported
    ) -> tuple[Value, Completion]:
        completion = self._call(request, shape, lambda so_far: None, progress)
        try:
            return shape.model_validate_json(completion.text), completion
        except ValidationError as error:
            raise completion.unusable(
                f"{self.title} didn't answer in the form asked for ({describe_invalid(error)}).",
                "Try again, or choose another model in Settings.",
            ) from None

    def _call(
        self, request: Request, shape: type[BaseModel] | None, on_text: OnText, progress: Progress
    ) -> Completion:
        if self._spending:
            self._spending.allow()
        with self._backend.ready(progress):
            asyncio.run(_unless_cancelled(self._backend.load(), progress))
            call = self._answer_in_time(request, shape, lambda text: on_text(self._visible(text)))
            answer = asyncio.run(_unless_cancelled(call, progress))
        if self._spending:  # a refusal is billed too
            self._spending.charge(self.name, answer.tokens)
        text, cut_off = self._visible(answer.text), answer.ending == "cut off"
        cost = self.price(answer.tokens)
        completion = Completion(
            text=text, cut_off=cut_off, tokens=answer.tokens, cost=cost, chances=answer.chances
        )
        if answer.ending == "refused":
            category = f" (its category: {answer.refused_as})" if answer.refused_as else ""
            raise completion.unusable(
                f"{self.title} refused to answer this post{category}.",
                "Write the reply yourself instead.",
            )
        if cut_off and (shape or not text or self.paid):
            raise completion.unusable(
                f"{self.title}'s answer was cut off before its end.", "Try again."
            )
        if answer.ending == "unusable" or not text:
            raise completion.unusable(
                f"{self.title} ended without a usable answer.",
                "Try again, or choose another model in Settings.",
            )
        return completion

    async def _answer_in_time(
        self, request: Request, shape: type[BaseModel] | None, on_text: OnText
    ) -> Answer:
        deadline = time.monotonic() + self._seconds

        def wait(state: RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            asked = error.retry_after if isinstance(error, ModelBusy) else 0
            if asked > LONGEST_WAIT_SECONDS:
                raise ModelError(
                    f"{self.title} is rate-limited or busy, and asks for a wait of "
                    f"{asked:,.0f} seconds.",
                    "Try again after that.",
                ) from error
            return max(asked, self._retry_seconds * 2.0 ** (state.attempt_number - 1))

        def stop(state: RetryCallState) -> bool:
            too_late = time.monotonic() + state.upcoming_sleep >= deadline
            return too_late or state.attempt_number > RETRIES

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(ModelBusy), wait=wait, stop=stop, reraise=True
        )
        try:
            # The clients' own timeouts are for each read, which a trickling answer never trips.
            async with asyncio.timeout(self._seconds):
                return await retrying(self._backend.answer, request, shape, on_text)
        except TimeoutError:
            raise ModelError(
                f"{self.title} didn't finish within {self._seconds:g} seconds.",
                "Try again, or choose a faster model or a longer deadline in Settings.",
            ) from None

    def _visible(self, text: str) -> str:
        """Without the reasoning that some local models write first."""
        return (text if self.paid else THINKING.sub("", text)).strip()


async def _unless_cancelled(call: Coroutine[None, None, Result], progress: Progress) -> Result:
    """A model may be silent for a long while, as it reads or thinks."""
    task = asyncio.create_task(call)
    while not (await asyncio.wait([task], timeout=CANCEL_SECONDS))[0]:
        progress("")
    return task.result()
