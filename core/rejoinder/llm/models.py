"""Which model does which job, and the one place that owns a call's retries, deadline and cost."""

import asyncio
import re
import time
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ValidationError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from rejoinder.errors import ConsentNeeded, InvalidInput, ModelBusy, ModelError, describe_invalid
from rejoinder.llm.backend import LARGE, SMALL, Answer, Backend, Completion, OnText
from rejoinder.llm.spending import PRICES, Spending, cost_of
from rejoinder.progress import Progress, unreported
from rejoinder.settings import (
    DEFAULT_CLAUDE_ANALYSIS_MODEL,
    DEFAULT_CLAUDE_MODEL,
    Configuration,
    Settings,
    model_name,
)
from rejoinder.store.database import Database
from rejoinder.store.drafts import Tokens
from rejoinder.store.posts import Opportunity
from rejoinder.store.runs import Message, Request

RETRIES = 3
CANCEL_SECONDS = 1
LONGEST_WAIT_SECONDS = 10  # someone is watching: past this, say when to come back instead
THINKING = re.compile(r"\A\s*(?:<think>.*?(?:</think>|\Z)|.*?</think>)", re.DOTALL)

Value = TypeVar("Value", bound=BaseModel)
Result = TypeVar("Result")


class Model:
    """A model that can be called, with retries, a deadline and a count of its cost."""

    def __init__(
        self,
        backend: Backend,
        seconds: float,
        retry_seconds: float,
        spending: Spending | None = None,
    ) -> None:
        self._spending = spending if backend.paid else None
        self._backend, self._seconds, self._retry_seconds = backend, seconds, retry_seconds
        self.name, self.title, self.profile = backend.name, backend.title, backend.profile
        self.capacity = cache(backend.capacity)
        self.missing, self.download, self.paid = backend.missing, backend.download, backend.paid

    @property
    def embedded(self) -> bool:
        return self.name.startswith("local:")

    @property
    def free(self) -> bool:
        """Only on this computer: a server elsewhere may charge, though we know no price."""
        return not self._backend.remote()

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
            _finish(self._backend.load(), progress)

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
                retryable=True,
                in_settings=True,
            ) from None

    def _call(
        self, request: Request, shape: type[BaseModel] | None, on_text: OnText, progress: Progress
    ) -> Completion:
        if self._spending:
            self._spending.allow()
        with self._backend.ready(progress):
            _finish(self._backend.load(), progress)
            call = self._answer_in_time(request, shape, lambda text: on_text(self._visible(text)))
            answer = _finish(call, progress)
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
                f"{self.title}'s answer was cut off before its end.", "Try again.", retryable=True
            )
        if answer.ending == "unusable" or not text:
            raise completion.unusable(
                f"{self.title} ended without a usable answer.",
                "Try again, or choose another model in Settings.",
                retryable=True,
                in_settings=True,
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
                    retryable=True,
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
                retryable=True,
                in_settings=True,
            ) from None

    def _visible(self, text: str) -> str:
        """Without the reasoning that some local models write first."""
        return (text if self.paid else THINKING.sub("", text)).strip()


def _finish(call: Coroutine[None, None, Result], progress: Progress) -> Result:
    """A thread that already runs an event loop, as a notebook's does, can't start another."""
    work = _unless_cancelled(call, progress)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


async def _unless_cancelled(call: Coroutine[None, None, Result], progress: Progress) -> Result:
    """A model may be silent for a long while, as it reads or thinks."""
    task = asyncio.create_task(call)
    while not (await asyncio.wait([task], timeout=CANCEL_SECONDS))[0]:
        progress("")
    return task.result()


SMALL_UNDER = 7  # billions of parameters


class _Ready(BaseModel):
    ready: Literal["yes", "no"]


class Models:
    """Chooses the model for each job, by the settings of the moment."""

    def __init__(self, home: Path, configuration: Configuration, database: Database) -> None:
        self._home, self._configuration = home, configuration
        self.spending = Spending(database, configuration)

    def drafting(self) -> Model:
        settings = self._configuration.load()
        return self._model(self._drafting_name(settings), settings.draft_seconds, settings)

    def analysis(self) -> Model:
        settings = self._configuration.load()
        drafting = self._drafting_name(settings)
        usual = DEFAULT_CLAUDE_ANALYSIS_MODEL if drafting.startswith("claude-") else drafting
        return self._model(settings.analysis_model or usual, settings.analysis_seconds, settings)

    def judge_of(self, writer: Model) -> Model | None:
        """What checks a large model's claims. The notes go nowhere that they hadn't gone."""
        if not writer.profile.discerning:
            return None
        if not writer.paid:
            return writer
        chosen = self._configuration.load().analysis_model
        return self.named(chosen if chosen.startswith("claude-") else DEFAULT_CLAUDE_ANALYSIS_MODEL)

    def named(self, name: str) -> Model:
        """With no name, the one that drafts."""
        if not name.strip():
            return self.drafting()
        try:
            name = model_name(name.strip())
        except ValueError as error:
            raise InvalidInput(f"{name!r} is no model's name.", f"Instead, {error}.") from None
        settings = self._configuration.load()
        return self._model(name, settings.draft_seconds, settings)

    def barred_from(self, post: Opportunity) -> list[Model]:
        """Those of a draft's two models that need the user's consent to read the post."""
        models = (self.drafting(), self.analysis()) if post.private else ()
        return [model for model in models if not model.may_read(post)]

    def choices(self) -> list[str]:
        """The models that this set-up can call, the one that drafts first."""
        settings = self._configuration.load()
        claude = PRICES if self._configuration.secret("anthropic_api_key") else ()
        names = (self._drafting_name(settings), settings.analysis_model, *claude, "local")
        return list(dict.fromkeys(filter(None, names)))

    def missing(self) -> list[str]:
        """The downloads that stand before the next draft, in words."""
        needs = (self.analysis().missing(), self.drafting().missing())
        return list(dict.fromkeys(filter(None, needs)))

    def on_ollama(self) -> dict[str, float]:
        """The chat models of an Ollama on this computer, each with its billions of parameters."""
        from rejoinder.llm.server import local_models

        return local_models(self._configuration.load().server_url)

    def use_ollama(self, name: str) -> None:
        small = self.on_ollama().get(name, 0) < SMALL_UNDER
        self._configuration.save(model=f"server:{name}", server_small=small)

    def verify(self, name: str) -> None:
        """Raise if a well-formed name could never be a model, such as a path with no file."""
        if name.startswith("local:"):
            self._model(name, 0, self._configuration.load()).missing()

    def download(self, progress: Progress = unreported) -> None:
        self.analysis().download(progress)
        self.drafting().download(progress)

    def test(self, progress: Progress = unreported) -> str:
        """Make one real call of each kind. Raises what a draft would."""
        drafting, analysis = self.drafting(), self.analysis()
        self.download(progress)
        progress("Asking the model")
        started = time.monotonic()
        drafting.write(_asking("Say hello in one word."), progress=progress)
        analysis.extract(_asking('Answer in JSON: {"ready": "yes"}'), _Ready, progress)
        titles = " and ".join(dict.fromkeys((drafting.title, analysis.title)))
        return f"{titles} answered in {time.monotonic() - started:.1f} seconds."

    def _drafting_name(self, settings: Settings) -> str:
        if settings.model:
            return settings.model
        return DEFAULT_CLAUDE_MODEL if self._configuration.secret("anthropic_api_key") else "local"

    def _model(self, name: str, seconds: float, settings: Settings) -> Model:
        # Imported here, so that a command that calls no model doesn't wait for their libraries.
        kind, _, rest = name.partition(":")
        backend: Backend
        if kind == "local":
            from rejoinder.llm.embedded import Embedded

            backend = Embedded(rest, self._home, settings.idle_seconds)
            seconds *= settings.embedded_time_factor
        elif kind == "server":
            from rejoinder.llm.server import Server

            backend = Server(
                rest,
                settings.server_url,
                self._configuration.secret("server_api_key"),
                profile=SMALL if settings.server_small else LARGE,
                context=settings.server_context,
            )
        else:
            from rejoinder.llm.claude import Claude

            key = self._configuration.secret("anthropic_api_key")
            backend = Claude(name, key, settings.effort, settings.anthropic_workspace)
        return Model(backend, seconds, settings.retry_seconds, self.spending)


def _asking(question: str) -> Request:
    messages = [Message(role="user", content=question)]
    return Request(system="Answer briefly.", messages=messages, max_tokens=40)
