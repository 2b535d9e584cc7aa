"""Who sits at a profile's table, how it talks, and whether an answer is as deep as that asks."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Annotated

import regex
from pydantic import Field

from rejoinder.errors import InvalidInput
from rejoinder.llm.backend import ModelProfile
from rejoinder.llm.models import Models
from rejoinder.roundtable.agreement import verdict_of
from rejoinder.schema import Schema
from rejoinder.store.drafts import Round, SeatResponse, Validation
from rejoinder.store.profiles import Seat
from rejoinder.store.tables import Tables
from rejoinder.text.input import accept
from rejoinder.text.words import is_copied, words

DEFAULT_MODE = "collaborative"


class RequiredDepth(Schema):
    """The least that a seat's answer must hold."""

    words: int
    key_points: int
    citations: int
    counter_arguments: int


class Mode(Schema):
    """A way for a table to talk, from modes.toml."""

    id: str
    title: str
    rule: str
    short_rule: str
    later: str  # for the rounds after the first
    good: str
    bad: str
    depth: RequiredDepth
    short_depth: RequiredDepth

    def depth_for(self, model: ModelProfile) -> RequiredDepth:
        return self.short_depth if model.short_prompts else self.depth


@cache
def modes() -> dict[str, Mode]:
    source = files("rejoinder.roundtable").joinpath("modes.toml").read_text(encoding="utf-8")
    return {name: Mode(id=name, **fields) for name, fields in tomllib.loads(source).items()}


def mode_named(name: str) -> Mode:
    if mode := modes().get("-".join(name.lower().replace("_", " ").split())):
        return mode
    raise InvalidInput(f"There is no mode called {name!r}.", f"Choose from {', '.join(modes())}.")


ModeName = Annotated[
    str, Field(json_schema_extra={"enum": [*modes()]})
]  # for the interfaces' schemas


MAX_SEATS = 7
MAX_NAME = 40
MAX_PERSPECTIVE = 1000
DEFAULT_SEATS = (
    Seat(
        name="Fact-checker",
        perspective="Compare each claim, number and name with the passages.",
        checks_facts=True,
    ),
    Seat(
        name="Reader",
        perspective="You wrote the post or question. Does this answer you, clearly and kindly?",
    ),
    Seat(
        name="Keeper",
        perspective="You keep the user's principles and voice. Would they regret this in public?",
    ),
)


class Seats:
    """Stores who sits at each profile's table."""

    def __init__(self, tables: Tables, models: Models) -> None:
        self._profiles, self._models = tables.profiles, models

    def of(self, profile_id: str) -> list[Seat]:
        return self._profiles.get(profile_id).seats or list(DEFAULT_SEATS)

    def save(self, profile_id: str, seats: Sequence[Seat] | None) -> None:
        """None brings the built-in ones back. A seat may be unfinished until a table starts."""
        if seats is not None and not 0 < len(seats) <= MAX_SEATS:
            raise InvalidInput(f"A roundtable has 1 to {MAX_SEATS} seats.", "Add or remove one.")
        for seat in seats or ():
            accept(seat.name, "seat's name", may_be_empty=True, limit=MAX_NAME)
            accept(seat.perspective, "perspective", may_be_empty=True, limit=MAX_PERSPECTIVE)
            self._models.named(seat.model)
        self._profiles.change(profile_id, seats=seats and list(seats))

    def seated(self, profile_id: str) -> list[Seat]:
        seats = self.of(profile_id)
        names = [" ".join(seat.name.split()) for seat in seats]
        if len({name.casefold() for name in names if name}) < len(seats) or not all(
            seat.perspective.strip() for seat in seats
        ):
            raise InvalidInput(
                "Each seat needs a perspective, and a name of its own.",
                "Fill them in under Seats, on the Roundtable page.",
            )
        return [seat.model_copy(update={"name": n}) for seat, n in zip(seats, names, strict=True)]


def validate(
    response: SeatResponse,
    depth: RequiredDepth,
    *,
    passages: int,
    invented: list[int],
    of_draft: bool,
) -> Validation:
    counted = (
        (
            "words of reasoning",
            len(words(response.reasoning)),
            depth.words,
            "Argue it more fully.",
        ),
        ("key points", len(response.key_points), depth.key_points, "State each point separately."),
        (
            "citations",
            len(response.citations),
            min(depth.citations, passages),
            "Cite the passages.",
        ),
        (
            "counter-arguments",
            len(response.counter_arguments),
            depth.counter_arguments,
            "Say what speaks against the position.",
        ),
    )
    faults = [
        (f"Too few {what}", f"It has {has} {what}, and the mode asks for {least}.", suggestion)
        for what, has, least, suggestion in counted
        if has < least
    ]
    if invented:
        warning = f"It cited passage {invented[0]}, which it wasn't given; that was dropped."
        faults.append(("Invented citation", warning, "Cite only the numbered passages."))
    if of_draft and not verdict_of(response.position):
        warning = "Its position doesn't say whether to send the draft."
        faults.append(
            ("No verdict", warning, "Open with “Send it”, “Revise it” or “Don't send it”.")
        )
    return Validation(
        valid=not faults,
        kinds=[kind for kind, _, _ in faults],
        warnings=[warning for _, warning, _ in faults],
        suggestions=[suggestion for _, _, suggestion in faults],
    )


def departures(
    response: SeatResponse, seats: list[Seat], now: Round, before: Round | None
) -> list[str]:
    """Those that code can see."""
    found = []
    for seat in seats:
        claims = rf"(?:\A|[.!?] )(?:speaking )?as (?:the|an?) {regex.escape(seat.name)}, (?:I|my)\b"
        if seat.name != response.seat and regex.search(claims, response.reasoning, regex.I):
            found.append(f"It speaks as {seat.name}.")
        if (
            seat.name == response.seat
            and seat.checks_facts
            and now.passages
            and not response.citations
        ):
            found.append("It checks facts, but cites no passage.")
    for other in before.present if before else ():
        if other.seat != response.seat and is_copied(response.reasoning, other.reasoning):
            found.append(f"It repeats the reasoning of {other.seat}.")
    return found
