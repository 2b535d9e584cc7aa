"""Which model does which job, by the settings of the moment."""

import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from rejoinder.errors import InvalidInput
from rejoinder.models.interface import Backend
from rejoinder.models.model import Model
from rejoinder.models.prices import PRICES
from rejoinder.models.spending import Spending
from rejoinder.progress import Progress, unreported
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.requests import Message, Request
from rejoinder.settings import (
    DEFAULT_CLAUDE_ANALYSIS_MODEL,
    DEFAULT_CLAUDE_MODEL,
    Configuration,
    Settings,
    model_name,
)
from rejoinder.store.database import FILE_NAME, Database


class _Ready(BaseModel):
    ready: Literal["yes", "no"]


class Models:
    def __init__(
        self, home: Path, configuration: Configuration, database: Database | None = None
    ) -> None:
        self._home, self._configuration = home, configuration
        self.spending = Spending(database or Database(home / FILE_NAME), configuration)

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
        if writer.small:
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
            from rejoinder.models.embedded.backend import Embedded

            backend = Embedded(rest, self._home / "embedded.lock", settings.idle_seconds)
            seconds *= settings.embedded_time_factor
        elif kind == "server":
            from rejoinder.models.server import Server

            backend = Server(
                rest,
                settings.server_url,
                self._configuration.secret("server_api_key"),
                small=settings.server_small,
                context=settings.server_context,
            )
        else:
            from rejoinder.models.claude import Claude

            key = self._configuration.secret("anthropic_api_key")
            backend = Claude(name, key, settings.effort, settings.anthropic_workspace)
        return Model(backend, seconds, settings.retry_seconds, self.spending)


def _asking(question: str) -> Request:
    messages = [Message(role="user", content=question)]
    return Request(system="Answer briefly.", messages=messages, max_tokens=40)
