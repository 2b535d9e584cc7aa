import threading

import pytest

from tests.support.claude import Fail, Say
from tests.support.loopback import wait_until
from tests.support.machine import python

WORK = "import time, rejoinder; rejoinder.open_desk().background.worker().start(); time.sleep(300)"


@pytest.fixture
def start_worker(desk):
    workers = []

    def start():
        workers.append(desk.background.worker())
        workers[-1].start()

    yield start
    for worker in workers:
        worker.stop()


@pytest.fixture
def post(desk, profile):
    return desk.inbox.paste(profile, "Why are my seedlings floppy?").id


def ended(desk, kind, target):
    wait_until(lambda: not desk.background.current(kind, target).active)
    return desk.background.current(kind, target)


def test_a_double_click_and_two_workers_make_one_draft(desk, claude, post, start_worker):
    claude.will("Which lamp?", "Which pot?")
    assert desk.background.draft(post).id == desk.background.draft(post).id
    start_worker()
    start_worker()
    assert ended(desk, "draft", post).status == "done"
    assert [draft.text for draft in desk.drafts.versions(post)] == ["Which lamp?"]


def test_a_failure_is_kept_for_the_page(desk, claude, post, start_worker):
    claude.will(Fail(404))
    desk.background.draft(post)
    start_worker()
    job = ended(desk, "draft", post)
    assert job.status == "failed"
    assert "no model called" in job.message


def test_a_stalled_draft_can_be_cancelled(desk, claude, post, start_worker):
    desk.configuration.save(draft_seconds=3600)
    pause = threading.Event()
    claude.will(Say("Which lamp?", pause=pause), "Which pot?")
    job = desk.background.draft(post)
    start_worker()
    wait_until(lambda: claude.requests)
    desk.background.cancel(job)
    desk.background.draft(post)
    ended(desk, "draft", post)
    pause.set()
    assert desk.telemetry.runs(desk.inbox.get(post).profile_id, example=False) == 2
    assert [draft.text for draft in desk.drafts.versions(post)] == ["Which pot?"]


def test_notes_are_indexed_while_a_draft_waits(desk, profile, claude, post, folder, start_worker):
    pause = threading.Event()
    claude.will(Say("Which lamp?", pause=pause))
    desk.background.draft(post)
    start_worker()
    wait_until(lambda: claude.requests)
    desk.notes.add(profile, [folder])
    desk.background.sync(profile)
    assert ended(desk, "sync", profile).message == "3 indexed, 0 removed, 0 skipped."
    pause.set()
    assert ended(desk, "draft", post).status == "done"


def test_a_job_whose_process_was_killed_starts_again(desk, claude, post, start_worker):
    claude.will(Say("Never ending", pause=threading.Event()), "Which lamp?")
    desk.background.draft(post)
    with python(WORK) as process:
        wait_until(lambda: claude.requests)
        process.kill()
    start_worker()
    ended(desk, "draft", post)
    assert [draft.text for draft in desk.drafts.versions(post)] == ["Which lamp?"]
