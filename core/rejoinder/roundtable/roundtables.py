"""Starting, running and reading roundtables. Each answer is stored as it arrives."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from statistics import fmean

from filelock import FileLock, Timeout

from rejoinder.drafting.claims import Checker
from rejoinder.drafting.evidence import UNANALYSED, EvidenceGatherer
from rejoinder.drafting.suggestions import RoundtableAdvice, Suggestions
from rejoinder.errors import (
    DownloadFailed,
    IndexUnavailable,
    InvalidInput,
    InvalidStatus,
    ModelError,
    RejoinderError,
)
from rejoinder.files import lock_when_free
from rejoinder.llm.backend import LARGE
from rejoinder.llm.encoders import POSITIONS, Embedder
from rejoinder.llm.models import Model, Models
from rejoinder.llm.prompts import clipped
from rejoinder.llm.spending import Recorder, taking, total
from rejoinder.notes.library import Notes
from rejoinder.notes.records import Hit
from rejoinder.progress import Cancelled, Progress, prefixed, unreported
from rejoinder.roundtable.agreement import DRAFT_POSITIONS, agreeing, verdict_of
from rejoinder.roundtable.answering import RoundContext, distinct, search
from rejoinder.roundtable.outcome import Outcome, decide, outcome_of
from rejoinder.roundtable.seats import DEFAULT_MODE, Seats, mode_named
from rejoinder.rules import support
from rejoinder.rules.brief import Output
from rejoinder.rules.engine import run
from rejoinder.rules.support import EXACT_CHECKS
from rejoinder.settings import Configuration
from rejoinder.store.drafts import (
    RewriteOptions,
    Round,
    Roundtable,
    SeatResponse,
    StopReason,
    Tokens,
)
from rejoinder.store.posts import Opportunity
from rejoinder.store.profiles import Seat
from rejoinder.store.runs import Trace
from rejoinder.store.tables import Tables
from rejoinder.text.input import accept

MAX_PASSAGES = 8
MAX_FINDINGS = 4
ADVICE_CHARACTERS = 1500
ADVICE = "The roundtable's advice"


@dataclass(frozen=True)
class RoundtableRun:
    """Holds one roundtable's remaining rounds."""

    tables: Tables
    configuration: Configuration
    models: Models
    notes: Notes
    suggestions: Suggestions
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
        round_context = RoundContext(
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
        for response, recorder in self._answers(round_context, waiting, progress):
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
        condensed = all(self.models.named(seat.model).profile.reads_first for seat in table.seats)
        found = search(self.notes, table.profile_id, queries, recorder, condensed=condensed)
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
        passages = [Hit.of(each) for each in now.passages]
        gatherer = EvidenceGatherer(post, UNANALYSED, None, self.notes, settings)
        brief = gatherer.brief(profile, passages, self.tables, LARGE)
        # A large model's seats read the passages themselves, and need only the exact checks.
        discerning = all(
            self.models.named(seat.model).profile.discerning for seat in self._table.seats
        )
        checker = Checker(brief, None, settings.min_entailment, Recorder(), progress)
        if not discerning:
            checker.check(now.subject)
        rules = EXACT_CHECKS if discerning else support.RULES
        found = run(rules, Output(now.subject, brief, checker.verdicts))
        return list(dict.fromkeys(violation.message for violation in found))[:MAX_FINDINGS]

    def _answers(
        self, round_context: RoundContext, seats: list[Seat], progress: Progress
    ) -> Iterator[tuple[SeatResponse, Recorder]]:
        abandoned = threading.Event()

        def unless_abandoned(message: str, fraction: float | None = None, /) -> None:
            if abandoned.is_set():
                raise Cancelled
            progress(message, fraction)

        def answer(seat: Seat) -> tuple[SeatResponse, Recorder]:
            self.give_way()
            unless_abandoned(f"{seat.name} is answering")
            return round_context.answer(seat, recorder := Recorder(), unless_abandoned), recorder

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
            POSITIONS.load(progress)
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
            or (each.change and self.models.named(each.model).profile.discerning)
        ]
        if not advice:
            self._change(
                suggestion_id=None, remark="No seat objects to the draft, so nothing is suggested."
            )
            return
        cited = distinct([citation for each in last.present for citation in each.citations])
        try:
            made = self.suggestions.for_draft(
                table.draft_id,
                RewriteOptions(instruction=ADVICE),
                progress=self.progress,
                from_roundtable=RoundtableAdvice(advice, cited or last.passages),
            )
        except RejoinderError as error:  # the table's opinion stands without it
            self._change(suggestion_id=None, remark=f"There is no suggestion. {error}")
        else:
            self._change(
                suggestion_id=made.id,
                suggestions_cost=total((table.suggestions_cost, made.metadata.cost)),
            )


DEFAULT_ROUNDS = 3
MAX_ROUNDS = 10  # at a time
MAX_FOCUS = 500
USUAL_ANSWER = Tokens(input=3000, output=1000)
USUAL_SECONDS = 30
CANCEL_SECONDS = 3  # that a cancelled table may take to stop


class Roundtables:
    """Starts, continues and reads roundtables."""

    def __init__(
        self,
        tables: Tables,
        configuration: Configuration,
        models: Models,
        notes: Notes,
        suggestions: Suggestions,
    ) -> None:
        self._tables, self._configuration = tables, configuration
        self._models, self._notes, self._suggestions = models, notes, suggestions
        self.seats = Seats(tables, models)

    def start(
        self,
        profile_id: str,
        topic: str = "",
        *,
        draft_id: str | None = None,
        focus: str = "",
        mode: str = DEFAULT_MODE,
        rounds: int = DEFAULT_ROUNDS,
        exit_on_consensus: bool | None = None,
    ) -> Roundtable:
        """Stores it, on a topic or on a draft. `run` holds it."""
        draft = (
            None if draft_id is None else self._tables.drafts.get(accept(draft_id, "draft's id"))
        )
        profile_id = draft.profile_id if draft else profile_id
        table = Roundtable(
            profile_id=profile_id,
            topic=accept(draft.text, "draft") if draft else accept(topic, "topic").strip(),
            draft_id=draft.id if draft else None,
            opportunity_id=draft.opportunity_id if draft else None,
            focus=_as_focus(focus),
            mode=mode_named(mode).id,
            seats=self.seats.seated(profile_id),
            rounds_wanted=_as_rounds(rounds),
            exit_on_consensus=exit_on_consensus,
        )
        if draft:
            post = self._tables.opportunities.get(draft.opportunity_id)
            for seat in table.seats:
                self._models.named(seat.model).cleared_for(post)
        return self._tables.roundtables.add(table)

    def reopen(self, table_id: str, rounds: int = 1, focus: str | None = None) -> Roundtable:
        """For that many more rounds, on the draft as it then stands. `run` holds them."""
        if draft_id := self.get(table_id).draft_id:
            accept(self._tables.drafts.get(draft_id).text, "draft")
        try:
            with FileLock(self._tables.database.lock_for(table_id), timeout=CANCEL_SECONDS):
                table = self.get(table_id)
                return self._tables.roundtables.change(
                    table.id,
                    rounds_wanted=len(table.ended_rounds) + _as_rounds(rounds),
                    focus=table.focus if focus is None else _as_focus(focus),
                    stop_reason=None,
                )
        except Timeout:
            raise InvalidStatus("This roundtable is under way.", "Wait for it to end.") from None

    def run(
        self,
        table_id: str,
        progress: Progress = unreported,
        give_way: Callable[[], None] = lambda: None,
    ) -> Outcome:
        table, parts = self.get(table_id), (self._configuration, self._models, self._notes)
        lock = self._tables.database.lock_for(table.id)
        with lock_when_free(lock, lambda: progress("Waiting for this roundtable's earlier rounds")):
            RoundtableRun(
                self._tables, *parts, self._suggestions, table.id, progress, give_way
            ).hold()
        return self.outcome(table.id)

    def get(self, table_id: str) -> Roundtable:
        return self._tables.roundtables.get(accept(table_id, "roundtable's id"))

    def outcome(self, table_id: str) -> Outcome:
        """Under today's thresholds."""
        table = self.get(table_id)
        if self._notes.withholds_any(table.profile_id, table.note_paths):
            self._notes.purge_roundtable(table.profile_id, table.id)
            table = self.get(table.id)
        return outcome_of(table, self._configuration.load())

    def newest(self, profile_id: str, limit: int = 50) -> list[Roundtable]:
        return self._tables.roundtables.find(profile_id=profile_id, newest_first=True, limit=limit)

    def estimate(self, profile_id: str, rounds: int, table_id: str | None = None) -> str:
        """For a new table, or for more rounds of that one."""
        seats = self.get(table_id).seats if table_id else self.seats.of(profile_id)
        models, past = (
            [self._models.named(seat.model) for seat in seats],
            self.newest(profile_id, 5),
        )
        each = [(model, *_one_answer(model, past)) for model in models]
        in_turn = sum(seconds for model, seconds, _ in each if model.profile.takes_turns)
        seconds = max(in_turn, *(seconds for _, seconds, _ in each))
        cost = total(cost for _, _, cost in each)
        needs = dict.fromkeys(filter(None, (model.missing() for model in models)))
        about = taking(rounds * seconds, cost and rounds * cost)
        return " ".join(
            (f"{rounds * len(seats)} answers {about}; a draft's suggestion adds a little.", *needs)
        )


def _one_answer(model: Model, past: list[Roundtable]) -> tuple[float, float | None]:
    rounds = (each for table in past for each in table.rounds)
    if answers := [one for each in rounds for one in each.present if one.model == model.name]:
        cost = total(answer.cost for answer in answers)
        return fmean(a.milliseconds for a in answers) / 1000, cost and cost / len(answers)
    return USUAL_SECONDS, model.price(USUAL_ANSWER)


def _as_focus(focus: str) -> str:
    return " ".join(accept(focus, "focus question", may_be_empty=True, limit=MAX_FOCUS).split())


def _as_rounds(rounds: int) -> int:
    if not 0 < rounds <= MAX_ROUNDS:
        raise InvalidInput(
            f"A roundtable runs 1 to {MAX_ROUNDS} rounds at a time.", "Ask for that."
        )
    return rounds
