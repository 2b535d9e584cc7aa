"""Whether an answer is as deep as its mode asks, and whether its seat kept to its role."""

import regex

from rejoinder.records.roundtables import Round, Seat, SeatResponse, Validation
from rejoinder.roundtable.agreement import verdict_of
from rejoinder.roundtable.modes import Depth
from rejoinder.text.overlap import is_copied
from rejoinder.text.terms import words


def validate(
    response: SeatResponse, depth: Depth, *, passages: int, invented: list[int], of_draft: bool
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
