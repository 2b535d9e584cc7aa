"""Prompts as data, and the boundary that keeps a stranger's text apart from instructions."""

import hashlib
import json
import tomllib
import traceback
from functools import cache, lru_cache
from importlib.resources import files
from itertools import count
from typing import Any, Literal

import regex
from jinja2 import StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from rejoinder.errors import InvalidInput
from rejoinder.llm.backend import ModelProfile
from rejoinder.store.runs import Message, Request

MARKER = "--- USER INPUT BEGINS ---"
MARKER_WORDS = regex.compile(r"user\s+input\s+begins", regex.IGNORECASE)
# llama.cpp reads these as the model's own turn markers, wherever in a prompt they stand.
CONTROL_TOKEN = regex.compile(
    r"(?<=<)(?=[|｜]|/?(?:s|think|bos|eos|tool_\w+|\w+_of_turn)>)|(?<=\[)(?=/?INST\])"
)


def mentions_marker(text: str) -> bool:
    return bool(MARKER_WORDS.search(text))


def defused(text: str) -> str:
    return CONTROL_TOKEN.sub(" ", text)


def quoted(text: str) -> str:
    """No line of the text can pass for one of the prompt's own."""
    return "\n".join(f"> {line}" for line in text.splitlines() if line.strip())


def enclosed(text: str) -> str:
    """For text whose every line and space matters: between tags that it can't close itself."""
    tag = next(tag for n in count() if (tag := f"text{n or ''}") + ">" not in text.lower())
    return f"<{tag}>\n{text}\n</{tag}>"


def clipped(text: str, characters: int) -> str:
    """The start and the end, where a long post says what it wants."""
    if len(text) <= characters:
        return text
    return f"{text[: characters * 2 // 3]} […] {text[-(characters // 3) :]}"


PLACEHOLDER = regex.compile(r"\{[^{}\n]+\}")
_WORDS = r'([^.!?\n{}] | "." [0-9a-z])+'


def filling(template: str) -> str:
    """GBNF for the template's own words, with the model's in place of each placeholder."""
    first, *rest = PLACEHOLDER.split(template.strip())
    # Where the template gives a placeholder no punctuation, it may be a whole sentence.
    gaps = (f"{_WORDS} {'' if text[:1].strip() else '[.!?]?'} {literal(text)}" for text in rest)
    return " ".join((literal(first), *gaps))


def literal(text: str) -> str:
    return '"' + regex.sub(r'["\\\p{Cc}]', lambda mark: f"\\x{ord(mark[0]):02x}", text) + '"'


MAX_RENDERED = 200_000
RETIRED = {"plain": False, "personal": False}  # stored versions may still name them
PLAIN_FILTERS = "capitalize default first int join last length lower max min title trim upper"

environment = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
environment.globals = {}
environment.filters = {name: environment.filters[name] for name in PLAIN_FILTERS.split()}
OWN_FILTERS = (clipped, enclosed, filling, literal, quoted)
environment.filters |= {each.__name__: each for each in OWN_FILTERS}


class TemplateFault(InvalidInput):
    """An error at one line of a prompt's layer."""

    def __init__(self, layer: str, line: int, cause: str, advice: str) -> None:
        super().__init__(f"Line {line} of the {layer} layer: {cause}", advice)
        self.layer, self.line = layer, line


def render(layer: str, source: str, variables: dict[str, Any]) -> str:
    text = ""
    try:
        for piece in _compiled(source).generate(RETIRED | variables):
            if len(text := text + piece) > MAX_RENDERED:
                raise ValueError(f"it grows past {MAX_RENDERED:,} characters")
        text.encode()  # half of a surrogate pair can't be sent
    except Exception as error:  # a template can meet any of Python's errors
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f.lineno for f in reversed(frames) if f.filename == "<template>"), None)
        advice = "Correct it in the Lab, or activate another version."
        raise TemplateFault(layer, line or 1, f"{error}.", advice) from None
    return defused(text.strip())


@lru_cache(maxsize=512)
def _compiled(source: str) -> Template:
    return environment.from_string(source)


Purpose = Literal[
    "analysis",
    "drafting",
    "argument",
    "suggestions",
    "reasons",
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
    def has_own_answers(self) -> bool:
        """Whether the user wrote or changed a worked example of an answer."""
        ours = built_in(self.name).examples
        return any(each.approach == "answer" and each not in ours for each in self.examples)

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


def name_for(job: Purpose, model: ModelProfile) -> str:
    return f"{job}-short" if model.short_prompts else job


def prompt_for(job: Purpose, model: ModelProfile) -> Prompt:
    """The built-in one. `Prompts.active` knows the user's choice."""
    return built_in(name_for(job, model))


@cache
def built_in(name: str) -> Prompt:
    source = files("rejoinder.llm").joinpath("builtin_prompts", f"{name}.toml")
    return Prompt(name=name, **tomllib.loads(source.read_text(encoding="utf-8")))


def _user_message(*parts: str) -> Message:
    return Message(role="user", content="\n".join(filter(None, parts)))
