"""Runs a roundtable's rounds. Each answer is stored as it arrives."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from rejoinder.discipline.engine import run
from rejoinder.drafting import particulars, support
from rejoinder.drafting.briefing import UNANALYSED, Briefing
from rejoinder.drafting.claims import Checker
from rejoinder.drafting.output import Output
from rejoinder.errors import DownloadFailed, IndexUnavailable, ModelError, RejoinderError
from rejoinder.models import Models
from rejoinder.models.prices import total
from rejoinder.models.recorder import Recorder
from rejoinder.notes import Hit, Notes, entailment
from rejoinder.notes.embedder import Embedder
from rejoinder.progress import Progress, prefixed
from rejoinder.prompts.boundary import clipped
from rejoinder.records import Tables
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.roundtables import Round, Roundtable, Seat, SeatResponse, StopReason
from rejoinder.records.suggestions import Wish
from rejoinder.records.traces import Trace
from rejoinder.review.suggestions import Counsel, Suggestions
from rejoinder.roundtable.agreement import DRAFT_POSITIONS, agreeing, verdict_of
from rejoinder.roundtable.answering import Sitting, distinct, search
from rejoinder.roundtable.modes import mode_named
from rejoinder.roundtable.outcome import decide
from rejoinder.settings import Configuration

MAX_PASSAGES = 8
MAX_FINDINGS = 4
ADVICE_CHARACTERS = 1500
ADVICE = "The roundtable's advice"


class _Abandoned(BaseException):
    """Stops the other seats, once one has met something that ends the round."""


@dataclass(frozen=True)
class Meeting:
    tables: Tables
    configuration: Configuration
    models: Models
    notes: Notes
    table_id: str
    progress: Progress
    give_way: Callable[[], None]  # before each answer
    # Every note that this round has met. A purge in mid-round must not be undone by its next write.
    _met: set[str] = field(default_factory=set)

    def hold(self) -> None:
        if self._table.stop_reason in ("rounds", "consensus"):
            return
        self._change(stop_reason=None, remark="")
        try:
            reason = self._rounds()
            self._suggest()
        except RejoinderError as error:
            self._change(stop_reason="failed", remark=str(error))
            raise
        except BaseException as error:
            self._change(stop_reason="failed" if isinstance(error, Exception) else "cancelled")
            raise
        self._change(stop_reason=reason)

    @property
    def _table(self) -> Roundtable:
        return self.tables.roundtables.get(self.table_id)

    def _change(self, **fields: object) -> None:
        self.tables.roundtables.change(self.table_id, **fields)

    def _rounds(self) -> StopReason:
        while len((table := self._table).ended_rounds) < table.rounds_wanted:
            self.notes.purge_roundtable(table.profile_id, table.id)
            ended, settings = self._round(self._table), self.configuration.load()
            early = table.exit_on_consensus
            more = len(table.ended_rounds) + 1 < table.rounds_wanted
            wanted = settings.exit_on_consensus if early is None else early
            if wanted and more and decide(ended, settings).consensus_level == "high":
                return "consensus"
        return "rounds"

    def _round(self, table: Roundtable) -> Round:
        number = len(table.ended_rounds) + 1
        self._met.clear()
        self._met.update(table.note_paths)
        progress = prefixed(self.progress, f"Round {number} of {table.rounds_wanted}: ")
        post = self.tables.opportunities.get(table.opportunity_id) if table.opportunity_id else None
        progress("Searching your notes")
        now = self._open(table, post)
        sitting = Sitting(
            self.models,
            self.notes,
            self.tables.profiles.get(table.profile_id),
            mode_named(table.mode),
            post,
            now,
            next(reversed(table.ended_rounds), None),
            self._findings(now, post, progress) if post else [],
        )
        answered = {response.seat for response in now.responses}
        waiting = [seat for seat in table.seats if seat.name not in answered]
        order = [seat.name for seat in table.seats]
        for response, recorder in self._answers(sitting, waiting, progress):
            responses = sorted([*now.responses, response], key=lambda each: order.index(each.seat))
            self._store(now := now.model_copy(update={"responses": responses}), number, recorder)
        if not now.present:
            raise ModelError(f"No seat answered. {now.responses[0].error}", "Then continue it.")
        pairs = agreeing(now.present, self._similarity(now, progress))
        self._store(now := now.model_copy(update={"agreeing": pairs}), number, Recorder())
        return now

    def _open(self, table: Roundtable, post: Opportunity | None) -> Round:
        """A round that was cut short keeps its answers, if it is still about the same words."""
        draft = self.tables.drafts.get(table.draft_id) if table.draft_id else None
        subject, recorder = draft.text if draft else table.topic, Recorder()
        for cut_short in table.rounds[len(table.ended_rounds) :]:
            if (cut_short.subject, cut_short.focus) == (subject, table.focus):
                return cut_short.model_copy(update={"responses": cut_short.present})
        queries = [text for text in (subject, table.focus, post and post.searchable) if text]
        small = all(self.models.named(seat.model).small for seat in table.seats)
        found = search(self.notes, table.profile_id, queries, recorder, small=small)
        cited = [c for each in table.ended_rounds[-1:] for r in each.present for c in r.citations]
        own = self.notes.still_shown(table.profile_id, draft.metadata.citations) if draft else []
        by_chunk = {each.chunk_id: each for each in (*found, *cited, *own)}
        passages = distinct([by_chunk[each.chunk_id] for each in (*own, *cited, *found)])
        now = Round(subject=subject, focus=table.focus, passages=passages[:MAX_PASSAGES])
        self.tables.traces.remove(id=table.trace_id(len(table.ended_rounds) + 1))
        self._store(now, len(table.ended_rounds) + 1, recorder)
        return now

    def _findings(self, now: Round, post: Opportunity, progress: Progress) -> list[str]:
        """The support check, on the draft as it stands: the user's own edits have not met it."""
        if not now.passages:
            return []
        profile, settings = self.tables.profiles.get(post.profile_id), self.configuration.load()
        passages = [Hit(heading="", **dict(each)) for each in now.passages]
        briefing = Briefing(post, UNANALYSED, None, self.notes, settings)
        brief = briefing.brief(profile, passages, self.tables, small_model=False)
        # A large model's seats read the passages themselves, and need only the exact checks.
        small = any(self.models.named(seat.model).small for seat in self._table.seats)
        checker = Checker(brief, None, settings.min_entailment, Recorder(), progress)
        if small:
            checker.check(now.subject)
        rules = support.RULES if small else particulars.RULES
        found = run(rules, Output(now.subject, brief, checker.verdicts))
        return list(dict.fromkeys(violation.message for violation in found))[:MAX_FINDINGS]

    def _answers(
        self, sitting: Sitting, seats: list[Seat], progress: Progress
    ) -> Iterator[tuple[SeatResponse, Recorder]]:
        abandoned = threading.Event()

        def unless_abandoned(message: str, fraction: float | None = None, /) -> None:
            if abandoned.is_set():
                raise _Abandoned
            progress(message, fraction)

        def answer(seat: Seat) -> tuple[SeatResponse, Recorder]:
            self.give_way()
            unless_abandoned(f"{seat.name} is answering")
            return sitting.answer(seat, recorder := Recorder(), unless_abandoned), recorder

        # The embedded model takes one call at a time.
        embedded = [self.models.named(seat.model).name.startswith("local:") for seat in seats]
        with ThreadPoolExecutor(1) as in_turn, ThreadPoolExecutor(len(seats) or 1) as at_once:
            try:
                asked = [
                    (in_turn if queues else at_once).submit(answer, seat)
                    for seat, queues in zip(seats, embedded, strict=True)
                ]
                yield from (future.result() for future in as_completed(asked))
            finally:
                abandoned.set()

    def _similarity(self, now: Round, progress: Progress) -> float | None:
        positions = {response.position for response in now.present}
        if len(positions) == 1 or set(map(verdict_of, positions)) <= DRAFT_POSITIONS.keys():
            return None
        try:
            entailment.POSITIONS.load(progress)
            Embedder().embed([], progress)
        except (IndexUnavailable, DownloadFailed) as error:
            self._change(remark=f"Positions were compared by their words alone. {error}")
            return None
        return self.configuration.load().position_similarity

    def _store(self, now: Round, number: int, recorder: Recorder) -> None:
        with self.tables.transaction():
            table = self._table
            trace_id = table.trace_id(number)
            self._met.update(recorder.note_paths, (passage.source for passage in now.passages))
            paths = {*table.note_paths, *self._met}
            self._change(rounds=[*table.rounds[: number - 1], now], note_paths=sorted(paths))
            earlier = self.tables.traces.latest(id=trace_id)
            self.tables.traces.put(
                Trace(
                    id=trace_id,
                    profile_id=table.profile_id,
                    opportunity_id=table.opportunity_id or "",
                    note_paths=sorted(paths),
                    steps=[*(earlier.steps if earlier else ()), *recorder.steps],
                )
            )
            self.notes.purge_roundtable(table.profile_id, table.id)

    def _suggest(self) -> None:
        table = self._table
        if not table.draft_id:
            return
        last = table.ended_rounds[-1]
        # A small model that would send a draft still names some change, and only spoils it so.
        advice = [
            " ".join((clipped(each.reasoning, ADVICE_CHARACTERS), each.change)).strip()
            for each in last.present
            if verdict_of(each.position) != "send"
            or (each.change and not self.models.named(each.model).small)
        ]
        if not advice:
            self._change(
                suggestion_id=None, remark="No seat objects to the draft, so nothing is suggested."
            )
            return
        cited = distinct([citation for each in last.present for citation in each.citations])
        try:
            made = Suggestions(self.tables, self.models, self.notes, self.configuration).for_draft(
                table.draft_id,
                Wish(instruction=ADVICE),
                progress=self.progress,
                counsel=Counsel(advice, cited or last.passages),
            )
        except RejoinderError as error:  # the table's opinion stands without it
            self._change(suggestion_id=None, remark=f"There is no suggestion. {error}")
        else:
            self._change(
                suggestion_id=made.id,
                suggestions_cost=total((table.suggestions_cost, made.metadata.cost)),
            )
