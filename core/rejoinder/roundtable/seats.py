"""Who sits at a profile's table."""

from collections.abc import Sequence

from rejoinder.errors import InvalidInput
from rejoinder.models import Models
from rejoinder.records import Tables
from rejoinder.records.roundtables import Seat
from rejoinder.text.limits import accept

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
