"""How a table talks, and how deep an answer must go. The modes themselves are in modes.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Annotated

from pydantic import Field

from rejoinder.errors import InvalidInput
from rejoinder.shapes import Shape

DEFAULT_MODE = "collaborative"


class Depth(Shape):
    words: int
    key_points: int
    citations: int
    counter_arguments: int


class Mode(Shape):
    id: str
    title: str
    rule: str
    short_rule: str
    later: str  # for the rounds after the first
    good: str
    bad: str
    depth: Depth
    short_depth: Depth

    def depth_for(self, *, small_model: bool) -> Depth:
        return self.short_depth if small_model else self.depth


@cache
def modes() -> dict[str, Mode]:
    source = files("rejoinder.roundtable").joinpath("modes.toml").read_text(encoding="utf-8")
    return {name: Mode(id=name, **fields) for name, fields in tomllib.loads(source).items()}


def mode_named(name: str) -> Mode:
    if mode := modes().get("-".join(name.lower().replace("_", " ").split())):
        return mode
    raise InvalidInput(f"There is no mode called {name!r}.", f"Choose from {', '.join(modes())}.")


ModeName = Annotated[str, Field(json_schema_extra={"enum": [*modes()]})]  # for a door's schema
