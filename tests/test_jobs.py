import threading

import pytest

from rejoinder import open_desk, tasks
from rejoinder.jobs import Job, Jobs
from rejoinder.store.database import Database
from rejoinder.store.posts import Opportunity
from rejoinder.store.tables import Tables
from rejoinder.voice.profiles import Profiles
from tests.support.claude import Fail, Say
from tests.support.loopback import wait_until
from tests.support.machine import python

WORK = """import time; from rejoinder import open_desk, tasks
tasks.worker(open_desk()).start(); time.sleep(300)"""


@pytest.fixture
def start_worker(desk):
    workers = []

    def start():
        workers.append(tasks.worker(desk))
        workers[-1].start()

    yield start
    for worker in workers:
        worker.stop()


@pytest.fixture
def post(desk, profile):
    return desk.inbox.paste(profile, "Why are my seedlings floppy?").id


def ended(desk, kind, target):
    wait_until(lambda: not desk.jobs.current(kind, target).active)
    return desk.jobs.current(kind, target)


def test_a_double_click_and_two_workers_make_one_draft(desk, claude, post, start_worker):
    claude.will("Which lamp?", "Which pot?")
    assert tasks.draft.submit(desk, post).id == tasks.draft.submit(desk, post).id
    start_worker()
    start_worker()
    assert ended(desk, "draft", post).status == "done"
    assert [draft.text for draft in desk.drafts.versions(post)] == ["Which lamp?"]


def test_a_failure_is_kept_for_the_page(desk, claude, post, start_worker):
    claude.will(Fail(404))
    tasks.draft.submit(desk, post)
    start_worker()
    job = ended(desk, "draft", post)
    assert job.status == "failed"
    assert "no model called" in job.message


def test_a_stalled_draft_can_be_cancelled(desk, claude, post, start_worker):
    desk.configuration.save(draft_seconds=3600)
    pause = threading.Event()
    claude.will(Say("Which lamp?", pause=pause), "Which pot?")
    job = tasks.draft.submit(desk, post)
    start_worker()
    wait_until(lambda: claude.requests)
    desk.jobs.cancel(job)
    tasks.draft.submit(desk, post)
    ended(desk, "draft", post)
    pause.set()
    assert desk.telemetry.runs(desk.inbox.get(post).profile_id, example=False) == 2
    assert [draft.text for draft in desk.drafts.versions(post)] == ["Which pot?"]


def test_notes_are_indexed_while_a_draft_waits(desk, profile, claude, post, folder, start_worker):
    pause = threading.Event()
    claude.will(Say("Which lamp?", pause=pause))
    tasks.draft.submit(desk, post)
    start_worker()
    wait_until(lambda: claude.requests)
    desk.notes.add(profile, [folder])
    tasks.sync.submit(desk, profile)
    # Not its message: the ranking's search may have come upon the files first.
    assert (ended(desk, "sync", profile).status, desk.notes.count()) == ("done", 3)
    assert desk.jobs.current("draft", post).status == "running"
    pause.set()
    assert ended(desk, "draft", post).status == "done"


def test_a_job_whose_process_was_killed_starts_again(desk, claude, post, start_worker):
    claude.will(Say("Never ending", pause=threading.Event()), "Which lamp?")
    tasks.draft.submit(desk, post)
    with python(WORK) as process:
        wait_until(lambda: claude.requests)
        process.kill()
    start_worker()
    ended(desk, "draft", post)
    assert [draft.text for draft in desk.drafts.versions(post)] == ["Which lamp?"]


def test_jobs_that_format_7_queued_still_run(home, claude, folder):
    old = Database(home / "rejoinder.db", up_to=7)
    tables, wish = Tables(old), '{"type": "grammar"}'
    profile = Profiles(tables).find().id
    post = tables.opportunities.add(Opportunity(profile_id=profile, platform="x", text="Why?")).id
    queued = [
        ("draft", post, {"steer": '{"angle": "brief"}'}),
        ("suggest", profile, {"wish": wish, "texts": '{"a.md": "teh lamp"}'}),
        ("sync", profile, {"mode": "rebuild"}),
        ("top", profile, {"shelf": ""}),
    ]
    for kind, target, more in queued:
        fields = {"subject": f"{kind}:{target}", "arguments": {"target": target} | more}
        Jobs(old).submit(Job(kind=kind, lane="drafts", **fields))
    old.close()
    claude.will("Which lamp?", "The lamp.")
    desk = open_desk(home)
    (worker := tasks.worker(desk)).start()
    assert [ended(desk, kind, target).status for kind, target, _ in queued] == ["done"] * 4
    worker.stop()
    assert desk.drafts.versions(post)[0].metadata.steer.angle == "brief"
    (made,) = desk.suggestions.newest(profile)
    assert (made.name, made.wish.type, made.suggested) == ("a.md", "grammar", "The lamp.")
