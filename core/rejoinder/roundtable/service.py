"""Starting, continuing and reading roundtables."""

from collections.abc import Callable
from statistics import fmean

from filelock import FileLock, Timeout

from rejoinder.errors import InvalidInput, InvalidStatus
from rejoinder.files import lock_when_free
from rejoinder.models import Model, Models
from rejoinder.models.prices import total
from rejoinder.models.spending import taking
from rejoinder.notes import Notes
from rejoinder.progress import Progress, unreported
from rejoinder.records import Tables
from rejoinder.records.drafts import Tokens
from rejoinder.records.roundtables import Roundtable
from rejoinder.roundtable.meeting import Meeting
from rejoinder.roundtable.modes import DEFAULT_MODE, mode_named
from rejoinder.roundtable.outcome import Outcome, outcome_of
from rejoinder.roundtable.seats import Seats
from rejoinder.settings import Configuration
from rejoinder.text.limits import accept

DEFAULT_ROUNDS = 3
MAX_ROUNDS = 10  # at a time
MAX_FOCUS = 500
USUAL_ANSWER = Tokens(input=3000, output=1000)
USUAL_SECONDS = 30
CANCEL_SECONDS = 3  # that a cancelled table may take to stop


class Roundtables:
    def __init__(
        self, tables: Tables, configuration: Configuration, models: Models, notes: Notes
    ) -> None:
        self._tables, self._configuration = tables, configuration
        self._models, self._notes = models, notes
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
            Meeting(self._tables, *parts, table.id, progress, give_way).hold()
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
        in_turn = sum(seconds for model, seconds, _ in each if model.small)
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
