"""The work that nobody asks for: polling, ranking, drafting ahead, delivering, pruning."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rejoinder.inbox import Ahead, Polling, Ranking
from rejoinder.jobs import Handler, Job, Jobs, Reporter
from rejoinder.jobs.queue import job_for
from rejoinder.jobs.worker import Chore
from rejoinder.platforms.accounts import Accounts
from rejoinder.progress import Progress, unreported
from rejoinder.records.opportunities import Shelf
from rejoinder.sending import Outbox
from rejoinder.settings import Configuration
from rejoinder.upkeep import Erasing
from rejoinder.voice import PastReplies, Profiles

LOOK_SECONDS = 10
PRUNE_SECONDS = 60
DELIVER_SECONDS = 0.25
PATIENCE_SECONDS = 3  # for a silent server, before the other accounts' posts are ranked without it


@dataclass(frozen=True)
class Errands:
    jobs: Jobs
    configuration: Configuration
    profiles: Profiles
    accounts: Accounts
    polling: Polling
    ranking: Ranking
    ahead: Ahead
    outbox: Outbox
    replies: PastReplies
    draft: Callable[[str, str], Job]  # queues a post's draft in a batch
    erasing: Erasing | None = None

    def poll(self, profile_id: str) -> Job:
        return self.jobs.submit(job_for("poll", "accounts", profile_id), even_if_running=True)

    def rank(self, profile_id: str) -> Job:
        return self.jobs.submit(job_for("rank", "notes", profile_id), even_if_running=True)

    def import_replies(self, account_id: str) -> Job:
        return self.jobs.submit(job_for("replies", "imports", account_id))

    def draft_top(self, profile_id: str, shelf: Shelf | None = None) -> Job:
        job = job_for("top", "accounts", profile_id, shelf=shelf or "")
        return self.jobs.submit(job)

    def drafting_ahead(self, profile_id: str) -> list[Job]:
        return self.jobs.in_batch(profile_id)

    def stop_drafting_ahead(self, profile_id: str) -> None:
        for job in self.drafting_ahead(profile_id):
            self.jobs.cancel(job.subject)

    @property
    def handlers(self) -> dict[str, Handler]:
        return {
            "poll": self._run_poll,
            "rank": self._run_rank,
            "top": self._run_top,
            "replies": self._run_import,
        }

    @property
    def chores(self) -> list[Chore]:
        return [self._deliver, self._look, self._prune]

    def _deliver(self) -> float:
        self.outbox.deliver_due()
        return DELIVER_SECONDS

    def _prune(self) -> float:
        if self.erasing:
            self.erasing.old_traces()
        return PRUNE_SECONDS

    def _look(self) -> float:
        for profile in self.profiles.all():
            self.ranking.expire(profile.id)
            polling, ranking = (self.jobs.current(f"{k}:{profile.id}") for k in ("poll", "rank"))
            if polling and polling.active:
                continue
            if self.polling.due(profile.id):
                self.poll(profile.id)
            elif (not ranking or ranking.status == "done") and self.ranking.due(profile.id):
                self.rank(profile.id)
            elif self.configuration.load().draft_after_poll and not (ranking and ranking.active):
                self._queue_top(profile.id, None, unreported, again=False)  # as posts are cleared
        return LOOK_SECONDS

    def _run_poll(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        profile_id = arguments["target"]
        polled = self.polling.poll(profile_id, reporter.progress, PATIENCE_SECONDS)
        self.ranking.rank(profile_id, reporter.progress)
        if self.configuration.load().draft_after_poll:
            self._queue_top(profile_id, None, reporter.progress, again=False)
        return f"New posts: {polled.added:,}."

    def _run_rank(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        self.ranking.rank(arguments["target"], reporter.progress)
        return "The posts are ranked."

    def _run_top(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        shelves: dict[str, Shelf] = {"to_you": "to_you", "found": "found"}
        self.ranking.rank(arguments["target"], reporter.progress)
        self._queue_top(
            arguments["target"], shelves.get(arguments["shelf"]), reporter.progress, again=True
        )
        return "The drafts are on their way."

    def _queue_top(
        self, profile_id: str, shelf: Shelf | None, progress: Progress, *, again: bool
    ) -> None:
        """Unasked, a draft that failed or was cancelled is not paid for `again`."""
        posts = self.ahead.plan(profile_id, shelf, progress).posts
        if posts := [post for post in posts if again or not self.jobs.current(f"draft:{post.id}")]:
            self.jobs.disband(profile_id)
        for post in posts:
            self.draft(post.id, profile_id)

    def _run_import(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        with self.accounts.connected(arguments["target"]) as connection:
            imported = self.replies.add_from(connection, reporter.progress)
        return f"{imported.summary} See them on the Voice page."
