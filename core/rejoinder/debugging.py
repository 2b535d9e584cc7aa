"""What debug mode adds to a result. It is read from the traces only when asked."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from rejoinder.notes.library import Notes
from rejoinder.roundtable.outcome import summary_of
from rejoinder.roundtable.seats import departures
from rejoinder.store.drafts import Draft, Roundtable
from rejoinder.store.runs import Step
from rejoinder.store.tables import Tables
from rejoinder.text.words import words

Extras = dict[str, Any]


@dataclass(frozen=True)
class Debugging:
    """Reads what debug mode adds to a result from its trace."""

    tables: Tables
    notes: Notes
    on: bool
    tools: bool

    def of_draft(self, draft: Draft) -> Extras:
        return self.of_suggestion(draft.metadata.trace_id or "")

    def of_suggestion(self, suggestion_id: str) -> Extras:
        return {"_debug": self._report(self._steps(suggestion_id))} if self.on else {}

    def of_roundtable(self, table_id: str) -> Extras:
        if not self.on:
            return {}
        table = self.tables.roundtables.get(table_id)
        steps = [
            step
            for number in range(1, len(table.rounds) + 1)
            for step in self._steps(table.trace_id(number), round=number)
        ]
        report = self._report([*steps, *self._steps(table.suggestion_id or "")])
        return {
            "consensusSummaryFull": summary_of(table),
            "_debug": report | {"seats": _seats(table)},
        }

    def _steps(self, trace_id: str, **about: object) -> list[Step]:
        return [
            step.model_copy(update={"details": step.details | about})
            for trace in self.tables.traces.find(id=trace_id)
            if not self.notes.withholds_any(trace.profile_id, trace.note_paths)
            for step in trace.steps
        ]

    def _report(self, steps: list[Step]) -> Extras:
        calls, retrieval, tool_calls, times = [], [], [], Counter[str]()
        for step in steps:
            details = step.details
            about = {name: details[name] for name in ("round", "seat") if details.get(name)}
            about |= {"stage": step.stage, "milliseconds": step.milliseconds}
            times[step.stage] += step.milliseconds
            if "request" in details:
                completion = details.get("completion", {})
                said = {"rawOutput": completion.get("text"), "tokens": completion.get("tokens")}
                calls.append(about | {"prompt": details["request"]} | said)
            if "queries" in details:
                hits = details.get("hits", [])
                scores = [{key: hit[key] for key in ("source", "chunkId", "score")} for hit in hits]
                retrieval.append(about | {"scores": scores, "error": details.get("error")})
                given = {"tool": "search_notes", "input": details["queries"], "output": hits}
                tool_calls.append(about | given)
        report = {"calls": calls, "retrieval": retrieval, "milliseconds": dict(times)}
        return report | ({"toolCalls": tool_calls} if self.tools else {})


def _seats(table: Roundtable) -> list[Extras]:
    return [
        {
            "round": number,
            "seat": response.seat,
            "words": len(words(response.reasoning)),
            "keyPoints": len(response.key_points),
            "counterArguments": len(response.counter_arguments),
            "citations": len(response.citations),
            "searches": response.searches,
            "departures": departures(response, table.seats, now, before),
        }
        for number, (before, now) in enumerate(
            zip([None, *table.rounds], table.rounds, strict=False), 1
        )
        for response in now.present
    ]
