"""What a prompt becomes, and a model is given."""

from typing import Literal

from rejoinder.shapes import Shape


class Message(Shape):
    role: Literal["user", "assistant"]
    content: str


class Request(Shape):
    system: str  # the same from post to post, so it is cached
    messages: list[Message]
    max_tokens: int  # of visible text; a model that thinks is given more
    temperature: float = 0  # Claude takes none
    grammar: str | None = None  # GBNF; only llama.cpp holds a model to it
