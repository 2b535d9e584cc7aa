"""A prompt as the texts that a person edits, and back."""

import tomllib
from collections.abc import Mapping
from typing import Any

import tomli_w
from pydantic import ValidationError

from rejoinder.errors import InvalidInput, describe_invalid
from rejoinder.prompts.prompt import Prompt
from rejoinder.prompts.vetting import vet
from rejoinder.text.limits import accept

LAYERS = {
    "role": "Who the model is, and whom it writes for.",
    "contract": "What it must and must not do.",
    "quality": "What good looks like, with a good and a bad example.",
    "structure": "The form and length of the answer.",
    "verification": "What to check before answering.",
    "task": "Instructions for this one post. The boundary marker follows them.",
    "input": "Other people's text, after the boundary marker. Pass each through quoted.",
    "correction": "What the model is told when it is asked again.",
    "examples": "Worked exchanges, in TOML. Those whose approach is the post's come before it.",
    "grammar": "GBNF that the embedded model and llama.cpp are held to. Empty leaves them free.",
    "max_tokens": "The most tokens in an answer.",
}
MAX_FILE = 100_000


def texts_of(prompt: Prompt) -> dict[str, str]:
    examples = prompt.model_dump(include={"examples"}, exclude_defaults=True)
    texts = {layer: str(getattr(prompt, layer)) for layer in LAYERS}
    return texts | {"examples": _toml(examples)}


def from_texts(name: str, texts: Mapping[str, str]) -> Prompt:
    fields = {layer: text.replace("\r\n", "\n") for layer, text in texts.items()}
    examples = _parsed(fields.get("examples", ""), "The examples layer")
    if examples.keys() - {"examples"}:
        raise InvalidInput(
            "The examples layer holds more than examples.", "Start each with [[examples]]."
        )
    return _vetted(name, fields | {"examples": []} | examples)


def as_file(prompt: Prompt) -> str:
    return _toml(prompt.model_dump(exclude={"name"}, exclude_defaults=True))


def from_file(name: str, text: str) -> Prompt:
    fields = _parsed(accept(text, "prompt", limit=MAX_FILE), "The prompt")
    return _vetted(name, {layer.lower(): value for layer, value in fields.items()})


def _toml(fields: dict[str, Any]) -> str:
    return tomli_w.dumps(fields, multiline_strings=True)


def _parsed(text: str, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(f"{what} is not valid TOML: {error}.", "Correct that line.") from None


def _vetted(name: str, fields: Mapping[str, Any]) -> Prompt:
    try:
        prompt = Prompt.model_validate({**fields, "name": name})
    except ValidationError as error:
        raise InvalidInput(
            f"The prompt can't be used ({describe_invalid(error)}).", "Correct that part."
        ) from None
    for layer, text in texts_of(prompt).items():  # at this length, each can be shown as a diff
        accept(text, f"{layer} layer", may_be_empty=True)
    vet(prompt)
    return prompt
