import hashlib
import json
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from jinja2 import StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel, ConfigDict

from rejoinder.prompts.boundary import MARKER, clipped, defused, enclosed, quoted
from rejoinder.prompts.grammar import filling
from rejoinder.records.requests import Message, Request

Purpose = Literal["analysis", "drafting", "argument", "suggestions", "reasons"]

_environment = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_environment.filters |= {each.__name__: each for each in (clipped, enclosed, filling, quoted)}


class Example(BaseModel):
    """A worked exchange. `given` fills the input template, as a real post would."""

    approach: str | None = None
    point: str = ""
    instruction: str = ""
    template: str = ""  # an example with one stands in for the others when a draft has one
    given: dict[str, Any]
    answer: str  # a template too, so that it can follow the task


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
    max_tokens: int

    @property
    def version(self) -> str:
        content = json.dumps(self.model_dump(), sort_keys=True)
        return f"{self.name}@{hashlib.sha256(content.encode()).hexdigest()[:8]}"

    def request(self, trusted: dict[str, Any], untrusted: dict[str, Any]) -> Request:
        layers = (self.role, self.contract, self.quality, self.structure, self.verification)
        messages = []
        for example in self.examples:
            usual = not example.template and example.approach == trusted.get("approach")
            if example.template if trusted.get("template") else usual:
                given = dict.fromkeys(untrusted, "") | example.given
                own = example.model_dump(include={"point", "instruction", "template"})
                task = _render(self.task, trusted | own | {"example": True})
                messages.append(_user_message(task, _render(self.input, given)))
                messages.append(Message(role="assistant", content=_render(example.answer, trusted)))
        task = _render(self.task, trusted | {"example": False})
        messages.append(_user_message(task, MARKER, _render(self.input, untrusted)))
        return Request(
            system="\n\n".join(filter(None, (_render(layer, trusted) for layer in layers))),
            messages=messages,
            max_tokens=self.max_tokens,
            grammar=_render(self.grammar, trusted) or None,
        )

    def corrected(self, request: Request, output: str, problems: list[str]) -> Request:
        """The same conversation, continued with what was wrong."""
        messages = [
            *request.messages,
            Message(role="assistant", content=defused(output)),
            Message(role="user", content=_render(self.correction, {"problems": problems})),
        ]
        # A model that never strays would write the same words again.
        return request.model_copy(update={"messages": messages, "temperature": 0.4})


@cache
def prompt_for(job: Purpose, *, small_model: bool) -> Prompt:
    name = f"{job}-short" if small_model else job
    source = files("rejoinder.prompts").joinpath("builtin", f"{name}.toml")
    return Prompt(name=name, **tomllib.loads(source.read_text(encoding="utf-8")))


def _user_message(*parts: str) -> Message:
    return Message(role="user", content="\n".join(filter(None, parts)))


@cache
def _template(source: str) -> Template:
    return _environment.from_string(source)


def _render(source: str, variables: dict[str, Any]) -> str:
    return defused(_template(source).render(variables).strip())
