"""The base of every stored or printed value: snake_case in Python, camelCase in JSON."""

from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


def new_id() -> str:
    return uuid4().hex[:16]


def now() -> datetime:
    return datetime.now(UTC)


class Schema(BaseModel):
    """The base of every stored or printed value."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        defer_build=True,  # a command uses few of the shapes that it imports
    )

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class Record(Schema):
    """A value that has a table of its own."""

    id: str = Field(default_factory=new_id)
