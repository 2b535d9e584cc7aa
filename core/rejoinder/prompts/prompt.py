import hashlib
import json
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from rejoinder.prompts.boundary import MARKER, defused
from rejoinder.prompts.templates import render
from rejoinder.records.requests import Message, Request

Purpose = Literal[
    "analysis",
    "drafting",
    "argument",
    "suggestions",
    "reasons",
    "reading",
    "claims",
    "judge",
    "revision",
    "seat",
    "mending",
]

SYSTEM_LAYERS = ("role", "contract", "quality", "structure", "verification")


class Example(BaseModel):
    """A worked exchange. `given` fills the input template, as a real post would."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    approach: str | None = None
    point: str = ""
    instruction: str = ""
    template: str = ""  # an example with one stands in for the others when a draft has one
    given: dict[str, JsonValue]
    answer: str  # a template too, so that it can follow the task, or be empty to stay out


class Prompt(BaseModel):
    """Jinja templates. The five layers make the system prompt, and never see a stranger's text."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    role: str
    contract: str
    quality: str
    structure: str
    verification: str
    task: str = ""  # instructions for this one post: before the marker, after the cached part
    input: str  # after the marker
    correction: str = ""
    examples: list[Example] = []
    grammar: str = ""  # GBNF
    max_tokens: int = Field(ge=10, le=8000)

    @property
    def purpose(self) -> str:
        return self.name.removesuffix("-short")

    @property
    def for_small_models(self) -> bool:
        return self.name != self.purpose

    @property
    def version(self) -> str:
        content = json.dumps(self.model_dump(), sort_keys=True)
        return f"{self.name}@{hashlib.sha256(content.encode()).hexdigest()[:8]}"

    def request(self, trusted: dict[str, Any], untrusted: dict[str, Any]) -> Request:
        messages = []
        for example in self.examples:
            usual = not example.template and example.approach == trusted.get("approach")
            fits = example.template if trusted.get("template") else usual
            if fits and (answer := render("examples", example.answer, trusted)):
                given = trusted | dict.fromkeys(untrusted, "") | {"example": True} | example.given
                own = example.model_dump(include={"point", "instruction", "template"})
                task = self._layer("task", trusted | own | {"example": True})
                messages.append(_user_message(task, self._layer("input", given)))
                messages.append(Message(role="assistant", content=answer))
        real = trusted | {"example": False}
        task = self._layer("task", real)
        messages.append(_user_message(task, MARKER, self._layer("input", real | untrusted)))
        # A stored version may hold the model to its notes' words, by a filter that is gone.
        grammar = "" if "any_word" in self.grammar else self._layer("grammar", trusted | untrusted)
        return Request(
            system="\n\n".join(
                filter(None, (self._layer(each, trusted) for each in SYSTEM_LAYERS))
            ),
            messages=messages,
            max_tokens=self.max_tokens,
            grammar=grammar or None,
        )

    def corrected(self, request: Request, output: str, problems: list[str]) -> Request:
        """The same conversation, continued with what was wrong."""
        messages = [
            *request.messages,
            Message(role="assistant", content=defused(output)),
            Message(role="user", content=self._layer("correction", {"problems": problems})),
        ]
        # A model that never strays would write the same words again.
        return request.model_copy(update={"messages": messages, "temperature": 0.4})

    def _layer(self, name: str, variables: dict[str, Any]) -> str:
        return render(name, getattr(self, name), variables)


def name_for(job: Purpose, *, small_model: bool) -> str:
    return f"{job}-short" if small_model else job


def prompt_for(job: Purpose, *, small_model: bool) -> Prompt:
    """The built-in one. `Prompts.active` knows the user's choice."""
    return built_in(name_for(job, small_model=small_model))


@cache
def built_in(name: str) -> Prompt:
    source = files("rejoinder.prompts").joinpath("builtin", f"{name}.toml")
    return Prompt(name=name, **tomllib.loads(source.read_text(encoding="utf-8")))


def _user_message(*parts: str) -> Message:
    return Message(role="user", content="\n".join(filter(None, parts)))
