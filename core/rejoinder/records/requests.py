"""What a prompt becomes, and a model is given."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from rejoinder.shapes import Shape


class Message(Shape):
    role: Literal["user", "assistant"]
    content: str
    pictures: list[str] = Field([], exclude=True)  # JPEG in base64; too large for a trace


class Request(Shape):
    system: str  # the same from post to post, so it is cached
    notes: str = Field("", exclude=True)  # come before the messages, cached too, and not traced
    messages: list[Message]
    max_tokens: int  # of visible text; a model that thinks is given more
    temperature: float = 0  # Claude takes none
    grammar: str | None = None  # GBNF; only llama.cpp holds a model to it
    with_chances: bool = Field(False, exclude=True)  # of the tokens that it might have written

    def showing(self, pictures: Sequence[str]) -> "Request":
        last = self.messages[-1].model_copy(update={"pictures": list(pictures)})
        return self.model_copy(update={"messages": [*self.messages[:-1], last]})
