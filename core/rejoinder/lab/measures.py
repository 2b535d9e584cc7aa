"""What an output is scored on."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from rejoinder.discipline.length import rough_tokens
from rejoinder.drafting.sentence_kinds import URGES_HELP, is_question, statement_in
from rejoinder.models.spending import dollars
from rejoinder.records.cases import Case, Cell, Manner
from rejoinder.records.opportunities import ASKING
from rejoinder.text.overlap import closeness, is_copied
from rejoinder.text.spans import sentences

Unit = Literal["share", "score", "tokens", "seconds", "dollars"]
COVERED = {"full": 1, "partial": 0.5, "none": 0}
MANNERS: dict[Manner, str] = {
    "answers": "States something in its own words",
    "copies": "Copies a note",
    "asks": "Only asks",
    "remarks": "Only acknowledges",
    "nothing": "Nothing fit to offer",
}


class Measure(NamedTuple):
    title: str
    unit: Unit
    better: int  # 1 if more is, -1 if less is, 0 if neither
    of: Callable[[Cell, Case], float | None]  # None where it doesn't apply

    def shown(self, value: float) -> str:
        if self.unit == "dollars":
            return "-" * (value < 0) + dollars(abs(value))
        forms = {"share": "{:.0%}", "score": "{:.2f}", "tokens": "{:.0f}", "seconds": "{:.1f} s"}
        return forms[self.unit].format(value)


def manner_of(text: str, passages: Sequence[str], *, small_talk: bool = False) -> Manner:
    said = [span.of(text) for span in sentences(text)]
    if not small_talk and (any(map(statement_in, said)) or URGES_HELP.search(text)):
        return "copies" if is_copied(text, "\n".join(passages)) else "answers"
    if any(map(is_question, said)):
        return "asks"
    return "remarks" if said else "nothing"


def _unless_failed(
    of: Callable[[Cell, Case], float | None],
) -> Callable[[Cell, Case], float | None]:
    return lambda cell, case: None if cell.error else of(cell, case)


def _share(manner: Manner, better: int) -> Measure:
    return Measure(
        MANNERS[manner], "share", better, _unless_failed(lambda cell, _: cell.manner == manner)
    )


def _broke(cell: Cell, case: Case) -> float | None:
    # Even if the call to repair it failed: leaving those out would flatter the prompt.
    return None if cell.first_output is None else bool(cell.violations)


def _coverage(cell: Cell, case: Case) -> float | None:
    """A reply that states nothing doesn't answer, whatever its evidence could have done."""
    if not (cell.coverage and cell.grounds and cell.grounds.analysis.intent in ASKING):
        return None
    return COVERED[cell.coverage] if cell.manner in ("answers", "copies") else 0


def _passed(cell: Cell, case: Case) -> float | None:
    return cell.grade.verdict == "pass" if cell.grade and cell.grade.verdict != "error" else None


VIOLATIONS = "violations"
MEASURES: dict[str, Measure] = {
    VIOLATIONS: Measure("First output breaks a rule", "share", -1, _broke),
    "unrepaired": Measure(
        "Still broken after repair",
        "share",
        -1,
        _unless_failed(lambda cell, _: bool(cell.remaining) or not cell.text),
    ),
    "coverage": Measure("Answers the post (partly counts half)", "score", 1, _coverage),
    "answers": _share("answers", 1),
    "copies": _share("copies", -1),
    "asks": _share("asks", 0),
    "support": Measure("Claims that are backed", "score", 1, lambda cell, _: cell.backed),
    "tokens": Measure(
        "Length in tokens", "tokens", 0, lambda cell, _: rough_tokens(cell.text) or None
    ),
    "closeness": Measure(
        "Closeness to what you sent",
        "score",
        1,
        _unless_failed(lambda cell, case: closeness(cell.text, case.sent) if case.sent else None),
    ),
    "seconds": Measure(
        "Time for each", "seconds", -1, _unless_failed(lambda c, _: c.milliseconds / 1000)
    ),
    "cost": Measure("Cost of each", "dollars", -1, _unless_failed(lambda cell, _: cell.cost)),
    "judged": Measure("Passes the rubric", "share", 1, _passed),
}
