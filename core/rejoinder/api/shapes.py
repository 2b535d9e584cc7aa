"""What several routes take or give."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from rejoinder.shapes import Shape
from rejoinder.text.limits import MAX_CHARACTERS

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Words = Annotated[Text, Field(min_length=1)]
PlatformName = Annotated[Literal["bluesky", "mastodon", "x", "linkedin", "reddit"], AnyCase]


class RequestBody(Shape):
    # Built late, it would print a warning that FastAPI silences only while it sets up a route.
    model_config = ConfigDict(defer_build=False)


class Page(Shape):
    total: int
    limit: int
    offset: int
    next_offset: int | None


def page_of(total: int, limit: int, offset: int) -> dict[str, Any]:
    following = offset + limit if offset + limit < total else None
    return {"total": total, "limit": limit, "offset": offset, "nextOffset": following}


def counted_in(offsets: str, text: str, spans: Sequence[dict[str, Any]]) -> None:
    """Recount each span's start and end, and those of its fix or position, in place."""
    for span in spans if offsets == "utf16" else ():
        for part in filter(None, (span, span.get("fix"), span.get("position"))):
            for edge in part.keys() & {"start", "end"}:
                part[edge] = len(text[: part[edge]].encode("utf-16-le")) // 2
