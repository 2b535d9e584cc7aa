"""Jinja, with nothing in it that reaches past the variables."""

import traceback
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rejoinder.errors import InvalidInput
from rejoinder.prompts.boundary import clipped, defused, enclosed, quoted
from rejoinder.prompts.grammar import filling

MAX_RENDERED = 200_000
RETIRED = {"plain": False, "personal": False}  # stored versions may still name them
PLAIN_FILTERS = "capitalize default first int join last length lower max min title trim upper"

environment = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
environment.globals = {}
environment.filters = {name: environment.filters[name] for name in PLAIN_FILTERS.split()}
environment.filters |= {each.__name__: each for each in (clipped, enclosed, filling, quoted)}


class TemplateFault(InvalidInput):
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
