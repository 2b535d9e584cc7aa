"""All background work: the tasks that are stored as jobs, and the periodic ones.

A task is one function. Its first argument after the context is its target, such as a post's id.
"""

import inspect
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, Concatenate, Generic, ParamSpec

from pydantic import ConfigDict, validate_call
from pydantic_core import to_jsonable_python

from rejoinder.desk import Desk
from rejoinder.drafting.pipeline import ANGLES
from rejoinder.jobs import Job, Lane, Reporter, Worker
from rejoinder.llm.models import Models
from rejoinder.progress import Progress, unreported
from rejoinder.schema import Schema, now
from rejoinder.settings import Configuration
from rejoinder.store.drafts import PLAIN_DRAFT, DraftOptions, RewriteOptions
from rejoinder.store.posts import InboxList, Opportunity
from rejoinder.voice.lessons import Preview, Trial

LOOK_SECONDS = 10
PRUNE_SECONDS = 60
DELIVER_SECONDS = 0.25
PATIENCE_SECONDS = 3  # for a silent server, before the other accounts' posts are ranked without it
WHILE_SYNC_IS_OFF = 5  # seconds between looks at the setting
GIVE_WAY_SECONDS = 0.5
RETRY_SYNC_AFTER = timedelta(minutes=5)
RETRY_FETCH_AFTER = timedelta(days=1)  # one that failed or was cancelled

P = ParamSpec("P")
Result = str | Schema  # a message for the user, or a value for the page to show
LaneChoice = Lane | Callable[[Desk, dict[str, Any]], Lane]


class TaskContext:
    """What a running task works with."""

    def __init__(self, desk: Desk, reporter: Reporter) -> None:
        self.desk, self.progress, self.on_text = desk, reporter.progress, reporter.text

    def give_way(self) -> None:
        """Wait while a draft that someone is waiting for is written."""
        while (job := self.desk.jobs.next_in("drafts")) and not job.batch:
            self.progress("Waiting for your draft to finish")
            time.sleep(GIVE_WAY_SECONDS)


@dataclass(frozen=True)
class Task(Generic[P]):
    """A function that can be queued. Its name and its arguments' names are stored with each job."""

    function: Callable[Concatenate[TaskContext, P], Result]
    lane: LaneChoice
    shown_as: str  # the kind under which a page follows it
    even_if_running: bool  # for work that has already listed what it will do

    def submit(self, desk: Desk, /, *args: P.args, **kwargs: P.kwargs) -> Job:
        return desk.jobs.submit(
            self.job(desk, *args, **kwargs), even_if_running=self.even_if_running
        )

    def submit_behind(self, desk: Desk, batch: str, /, *args: P.args, **kwargs: P.kwargs) -> Job:
        """As work that nobody is waiting for, which gives way to any other."""
        return desk.jobs.submit(self.job(desk, *args, **kwargs).model_copy(update={"batch": batch}))

    def job(self, desk: Desk, /, *args: P.args, **kwargs: P.kwargs) -> Job:
        given = inspect.signature(self.function).bind(None, *args, **kwargs)
        given.apply_defaults()
        _, *named = given.arguments.items()
        payload = dict([("target", named[0][1] if named else ""), *named[1:]])
        return Job(
            kind=self.function.__name__,
            lane=self.lane(desk, payload) if callable(self.lane) else self.lane,
            subject=f"{self.shown_as}:{payload['target']}",
            arguments=to_jsonable_python(payload, by_alias=True),
        )

    def run(self, context: TaskContext, job: Job) -> Result:
        typed: Callable[..., Result] = validate_call(
            config=ConfigDict(arbitrary_types_allowed=True)
        )(self.function)
        arguments = dict(job.arguments)
        return typed(context, *filter(None, [arguments.pop("target")]), **arguments)


TASKS: dict[str, Task[...]] = {}


def task(
    lane: LaneChoice, *, shown_as: str = "", even_if_running: bool = False
) -> Callable[[Callable[Concatenate[TaskContext, P], Result]], Task[P]]:
    def register(function: Callable[Concatenate[TaskContext, P], Result]) -> Task[P]:
        made = Task(function, lane, shown_as or function.__name__, even_if_running)
        TASKS[function.__name__] = made
        return made

    return register


def worker(desk: Desk) -> Worker:
    def run(job: Job, reporter: Reporter) -> Result:
        return TASKS[job.kind].run(TaskContext(desk, reporter), job)

    return Worker(desk.jobs, run, desk.home, [partial(each, desk) for each in PERIODIC])


def _model_lane(desk: Desk, payload: dict[str, Any]) -> Lane:
    """A job that must download first stays out of the way of those that needn't."""
    models = desk.models.named(payload["wish"].model) if "wish" in payload else desk.models
    return "downloads" if models.missing() else "drafts"


def _experiment_lane(desk: Desk, payload: dict[str, Any]) -> Lane:
    """Someone is waiting for a try, so that doesn't queue behind other experiments."""
    return "tries" if desk.lab.experiments.get(payload["target"]).kind == "try" else "lab"


@task(_model_lane)
def draft(run: TaskContext, post_id: str, steer: DraftOptions = PLAIN_DRAFT) -> str:
    made = run.desk.drafting.draft(post_id, steer=steer, on_text=run.on_text, progress=run.progress)
    return f"Version {made.version} is ready."


@task(_model_lane, shown_as="draft")
def variants(run: TaskContext, post_id: str) -> str:
    written = run.desk.drafting.variants(post_id, on_text=run.on_text, progress=run.progress)
    return f"{len(written)} of {len(ANGLES)} variants are ready."


@task(_model_lane)
def argument(run: TaskContext, post_id: str) -> str:
    run.desk.drafting.argument(post_id, run.progress)
    return "The argument is set out."


@task(_model_lane)
def suggest(run: TaskContext, draft_id: str, wish: RewriteOptions) -> str:
    run.desk.suggestions.for_draft(draft_id, wish, progress=run.progress)
    return "The suggestions are ready."


@task(_model_lane, shown_as="suggest")
def suggest_for_texts(
    run: TaskContext, profile_id: str, texts: dict[str, str], wish: RewriteOptions
) -> str:
    run.desk.suggestions.batch(profile_id, texts, wish, run.progress)
    return "The suggestions are ready."


@task(_model_lane)
def preview(run: TaskContext, profile_id: str, trial: Trial) -> Preview:
    return run.desk.previews.write(profile_id, trial, run.progress)


@task(_experiment_lane)
def experiment(run: TaskContext, experiment_id: str, rescore: bool = False) -> str:
    if rescore:
        run.desk.lab.experiments.rescore(experiment_id, run.progress)
        return "Scored again, under today's rules."
    run.desk.lab.experiments.run(experiment_id, run.progress, run.give_way)
    return "The run has ended."


@task("roundtables")
def roundtable(run: TaskContext, table_id: str) -> str:
    run.desk.roundtables.run(table_id, run.progress, run.give_way)
    return "The roundtable has ended."


@task("notes", even_if_running=True)
def sync(run: TaskContext, profile_id: str, rebuild: bool = False) -> str:
    notes = run.desk.notes
    return (notes.rebuild if rebuild else notes.sync_files)(profile_id, run.progress).summary


@task("sites", even_if_running=True)
def fetch(run: TaskContext, profile_id: str) -> str:
    return run.desk.notes.sites.refresh(profile_id, run.progress).summary


@task("downloads")
def download(run: TaskContext) -> str:
    run.desk.models.download(run.progress)
    run.desk.drafting.download_checker(run.progress)
    return "The model is on this computer, and works offline from now on."


@task("drafts")
def warm_up(run: TaskContext, profile_id: str) -> str:
    run.desk.drafting.read_prompts(profile_id, run.progress)
    return "The model is ready."


@task(_model_lane)
def test(run: TaskContext) -> str:
    return run.desk.models.test(run.progress)


@task(_model_lane, shown_as="test")
def test_saved_keys(run: TaskContext) -> str:
    """Those, and not the variables that win over them."""
    home = run.desk.home
    models = Models(home, Configuration(home, saved_keys_first=True), run.desk.database)
    result = models.test(run.progress)
    return f"{result} That was the key you typed. Drafts use the variable's while it is set."


@task("accounts", even_if_running=True)
def poll(run: TaskContext, profile_id: str) -> str:
    polled = run.desk.polling.poll(profile_id, run.progress, PATIENCE_SECONDS)
    run.desk.ranking.rank(profile_id, run.progress)
    _draft_ahead(run.desk, profile_id, run.progress)
    waiting = f" Still checking {', '.join(polled.waiting)}." if polled.waiting else ""
    return f"New posts: {polled.added:,}.{waiting}"


@task("notes", even_if_running=True)
def rank(run: TaskContext, profile_id: str) -> str:
    run.desk.ranking.rank(profile_id, run.progress)
    _draft_ahead(run.desk, profile_id, run.progress)
    return "The posts are ranked."


@task("accounts")
def top(run: TaskContext, profile_id: str, inbox_list: InboxList | None = None) -> str:
    run.desk.ranking.rank(profile_id, run.progress)
    _queue(
        run.desk, profile_id, run.desk.predrafter.plan(profile_id, inbox_list, run.progress).posts
    )
    return "The drafts are on their way."


@task("imports")
def replies(run: TaskContext, account_id: str) -> str:
    with run.desk.accounts.connected(account_id) as connection:
        imported = run.desk.replies.add_from(connection, run.progress)
    return f"{imported.summary} See them on the Voice page."


def _draft_ahead(desk: Desk, profile_id: str, progress: Progress) -> None:
    """Unasked, a draft that failed or was cancelled is not tried again."""
    settings, posts = desk.configuration.load(), []
    if settings.draft_after_poll:
        posts += desk.predrafter.plan(profile_id, None, progress).posts
    if settings.draft_when_free and desk.inbox.count(profile_id):
        posts += desk.predrafter.while_free(profile_id)
    _queue(desk, profile_id, [post for post in posts if not desk.jobs.current("draft", post.id)])


def _queue(desk: Desk, profile_id: str, posts: list[Opportunity]) -> None:
    """As a batch named after the profile."""
    if posts:
        desk.jobs.disband(profile_id)
    for post in posts:
        draft.submit_behind(desk, profile_id, post.id)


def _deliver(desk: Desk) -> float:
    desk.outbox.deliver_due()
    return DELIVER_SECONDS


def _prune_traces(desk: Desk) -> float:
    desk.deletion.old_traces()
    return PRUNE_SECONDS


def _look_at_inbox(desk: Desk) -> float:
    for profile in desk.profiles.all():
        desk.ranking.expire(profile.id)
        polling, ranking = (desk.jobs.current(kind, profile.id) for kind in ("poll", "rank"))
        if polling and polling.active:
            continue
        if desk.polling.due(profile.id):
            poll.submit(desk, profile.id)
        elif (not ranking or ranking.status == "done") and desk.ranking.due(profile.id):
            rank.submit(desk, profile.id)
        elif not (ranking and ranking.active):
            _draft_ahead(desk, profile.id, unreported)  # as posts are cleared
    return LOOK_SECONDS


def _look_at_notes(desk: Desk) -> float:
    if not (seconds := desk.configuration.load().sync_seconds):
        return WHILE_SYNC_IS_OFF
    for profile in desk.profiles.all():
        last = desk.jobs.current("fetch", profile.id)
        rest = not last or last.status == "done" or now() - last.created_at > RETRY_FETCH_AFTER
        if rest and not (last and last.active) and desk.notes.sites.due(profile.id):
            fetch.submit(desk, profile.id)
        last = desk.jobs.current("sync", profile.id)
        if last and (last.active or last.status == "cancelled"):  # until they ask again
            continue
        if last and last.status == "failed":
            behind = now() - last.created_at > RETRY_SYNC_AFTER
        else:
            behind = desk.notes.still_indexing(profile.id)  # as with a damaged index
        if behind or desk.notes.sync_is_due(profile.id):
            sync.submit(desk, profile.id)
    return seconds


# Each says in how many seconds to run it again.
PERIODIC = (_deliver, _prune_traces, _look_at_inbox, _look_at_notes)
