"""What the validator made of the roundtables' answers."""

from collections import Counter
from typing import Any

from rejoinder.records import Tables
from rejoinder.shapes import Shape
from rejoinder.telemetry.intervals import Rate
from rejoinder.telemetry.scope import Scope

LATEST = 100


class SeatFigures(Shape):
    roundtables: int
    valid: Rate
    absent: Rate
    warnings: dict[str, int]  # by kind
    suggestions: dict[str, str]  # the same


def seat_figures(tables: Tables, scope: Scope) -> SeatFigures:
    """By profile, period and model."""
    mine: dict[str, Any] = {"profile_id": scope.profile} if scope.profile else {}
    held = [
        table
        for table in tables.roundtables.find(newest_first=True, limit=LATEST, **mine)
        if (day := table.created_at.astimezone().date()) >= (scope.since or day)
        and day <= (scope.until or day)
    ]
    responses = [
        response
        for table in held
        for each in table.rounds
        for response in each.responses
        if scope.model in (None, response.model)
    ]
    checked = [response.validation for response in responses if response.validation]
    return SeatFigures(
        roundtables=len(held),
        valid=Rate(count=sum(each.valid for each in checked), total=len(checked)),
        absent=Rate(count=len(responses) - len(checked), total=len(responses)),
        warnings=dict(Counter(kind for each in checked for kind in each.kinds).most_common()),
        suggestions={
            k: s for each in checked for k, s in zip(each.kinds, each.suggestions, strict=True)
        },
    )
