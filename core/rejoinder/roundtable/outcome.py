"""What a roundtable comes to: how far its seats agree, the decision, and its evidence."""

from collections.abc import Iterator
from itertools import combinations
from statistics import fmean, pvariance
from textwrap import shorten
from typing import Literal

from rejoinder.llm.spending import total
from rejoinder.roundtable.agreement import Verdict, agreement_in, bloc, verdict_of
from rejoinder.roundtable.answering import distinct
from rejoinder.schema import Schema
from rejoinder.settings import Settings
from rejoinder.store.drafts import Citation, Round, Roundtable, SeatResponse, StopReason
from rejoinder.text.spans import sentences
from rejoinder.text.words import words

Level = Literal["high", "medium", "low"]
Action = Literal["proceed", "verify", "rethink"]
NO_ROUND = Round(subject="", focus="", passages=[])


class Decision(Schema):
    """How far the seats agree, and what to do."""

    consensus_level: Level
    recommended_action: Action  # `proceed` is with the position, which may be not to send
    agreement: float
    confidence: float
    position: str | None  # that most seats share
    verdict: Verdict | None


class RoundSummary(Schema):
    """One round's agreement, confidence and answers."""

    number: int
    agreement: float
    confidence: float
    responses: list[SeatResponse]


class Conflict(Schema):
    """Two seats that disagree."""

    seats: tuple[str, str]
    positions: tuple[str, str]


class Evidence(Schema):
    """The passages that the seats cited, and where they differ."""

    citations: list[Citation]
    conflicts: list[Conflict]
    consensus_summary: str


class Metadata(Schema):
    """How a roundtable ran, and what to be wary of."""

    mode: str
    exit_on_consensus: bool | None
    stop_reason: StopReason | None
    unsure_seats: list[str]
    absent_seats: list[str]
    same_model: bool
    to_verify: list[str]
    remark: str
    cost: float | None


class Outcome(Schema):
    """All that a roundtable came to."""

    id: str
    draft_id: str | None
    suggestion_id: str | None
    rounds_run: int
    decision: Decision
    responses: list[SeatResponse]  # of the last round
    evidence: Evidence
    metadata: Metadata
    rounds: list[RoundSummary]


def outcome_of(table: Roundtable, settings: Settings) -> Outcome:
    ended = table.ended_rounds
    last = ended[-1] if ended else NO_ROUND
    present, agreeing = last.present, {frozenset(pair) for pair in last.agreeing or ()}
    return Outcome(
        id=table.id,
        draft_id=table.draft_id,
        suggestion_id=table.suggestion_id,
        rounds_run=len(ended),
        decision=decide(last, settings),
        responses=last.responses,
        evidence=Evidence(
            citations=distinct([c for each in ended for r in each.present for c in r.citations]),
            conflicts=[
                Conflict(seats=(a.seat, b.seat), positions=(a.position, b.position))
                for a, b in combinations(present, 2)
                if frozenset((a.seat, b.seat)) not in agreeing
            ],
            consensus_summary=_cut(summary_of(table), settings.summary_characters),
        ),
        metadata=Metadata(
            mode=table.mode,
            exit_on_consensus=table.exit_on_consensus,
            stop_reason=table.stop_reason,
            unsure_seats=_unsure(last, settings),
            absent_seats=[response.seat for response in last.responses if response.absent],
            same_model=_same_model(last),
            to_verify=list(_to_verify(last, settings)),
            remark=table.remark,
            cost=total(
                (table.suggestions_cost, *(r.cost for each in table.rounds for r in each.responses))
            ),
        ),
        rounds=[
            RoundSummary(
                number=number,
                agreement=agreement_in(each),
                confidence=_confidence(each),
                responses=each.responses,
            )
            for number, each in enumerate(ended, 1)
        ],
    )


def decide(ended: Round, settings: Settings) -> Decision:
    agreement, confidence, group = agreement_in(ended), _confidence(ended), bloc(ended)
    level: Level = "medium" if agreement >= settings.medium_consensus else "low"
    level = "high" if agreement >= settings.high_consensus else level
    action: Action = "verify"
    if level == "low" or confidence < settings.very_low_confidence:
        action = "rethink"
    elif level == "high" and confidence >= settings.high_confidence:
        action = "proceed"
    position = group[0].position if len(group) > 1 else None
    return Decision(
        consensus_level=level,
        recommended_action=action,
        agreement=agreement,
        confidence=confidence,
        position=position,
        verdict=verdict_of(position or ""),
    )


def summary_of(table: Roundtable) -> str:
    """Put together by code, from the seats' own words."""
    if not table.ended_rounds:
        return "No round has ended."
    last = table.ended_rounds[-1]
    group, present = bloc(last), last.present
    if len(group) > 1:
        said = [f"{len(group)} of {len(present)} seats agree.", f"They say: {group[0].position}"]
    else:
        said, group = (
            ["No two seats agree." if len(present) > 1 else "One seat is no consensus."],
            [],
        )
    said += [f"{each.seat} says: {each.position}" for each in present if each not in group]
    said += [point for each in present for point in each.key_points]
    ended = (part if part.endswith((".", "!", "?", "。")) else f"{part}." for part in said)
    return " ".join(dict.fromkeys(ended))


def _cut(text: str, characters: int) -> str:
    ends = [span.end for span in sentences(text) if span.end <= characters]
    return text[: ends[-1]] if ends else shorten(text, characters, placeholder="…")


def _confidences(ended: Round) -> list[float]:
    return [each.confidence for each in ended.present if each.confidence is not None]


def _confidence(ended: Round) -> float:
    return round(fmean(_confidences(ended) or [0]), 4)


def _unsure(ended: Round, settings: Settings) -> list[str]:
    return [each.seat for each in ended.present if (each.confidence or 0) < settings.low_confidence]


def _same_model(ended: Round) -> bool:
    return len(ended.present) > 1 and len({each.model for each in ended.present}) == 1


def _to_verify(ended: Round, settings: Settings) -> Iterator[str]:
    present = ended.present
    yield from (f"{each.seat} wants: {each.change}" for each in present if each.change)
    yield from (f"{seat} is unsure." for seat in _unsure(ended, settings))
    if present and round(pvariance(_confidences(ended)), 6) > settings.confidence_variance:
        yield "The seats differ widely in confidence."
    lengths = {each.seat: len(words(each.reasoning)) for each in present}
    for seat, length in lengths.items():
        if length < settings.short_reasoning * fmean(lengths.values()):
            yield f"{seat} gave much less reasoning than the others."
    yield from (f"{each.seat} was absent." for each in ended.responses if each.absent)
    if present and not any(each.citations for each in present):
        yield "No seat cited your notes."
    if _same_model(ended):
        yield f"Every seat is {present[0].model}, so they may share one mistake."
