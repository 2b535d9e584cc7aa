"""Keeps what one draft, suggestion or answer took, whether or not it succeeds."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rejoinder.errors import ModelError
from rejoinder.models.interface import Completion
from rejoinder.models.prices import total
from rejoinder.records.drafts import Tokens, Violation
from rejoinder.records.traces import Step
from rejoinder.shapes import new_id


class Recorder:
    def __init__(self) -> None:
        self.id = new_id()
        self.steps: list[Step] = []
        self.milliseconds: Counter[str] = Counter()  # by stage
        self.violations: list[list[Violation]] = []
        self.prompt_version = self.split = ""
        self.note_paths: list[str] = []
        self.tokens = Tokens()
        self.cost: float | None = 0
        self._started = time.monotonic()

    @contextmanager
    def step(self, stage: str, **details: Any) -> Iterator[dict[str, Any]]:
        """Times the block, which adds its results to the details."""
        started = time.monotonic()
        try:
            yield details
        except ModelError as error:
            if isinstance(error.billed, Completion):
                self.charge(error.billed, details)
            raise
        finally:
            took = _milliseconds_since(started)
            self.steps.append(Step(stage=stage, milliseconds=took, details=details))
            self.milliseconds[stage] += took

    def charge(self, completion: Completion, details: dict[str, Any]) -> None:
        details["completion"] = completion.to_json()
        self.tokens += completion.tokens
        self.cost = total((self.cost, completion.cost))

    @property
    def elapsed(self) -> int:
        return _milliseconds_since(self._started)


def _milliseconds_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
