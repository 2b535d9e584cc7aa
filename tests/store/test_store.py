import random
import sqlite3
from contextlib import closing

import pytest
from tinydb import Query, TinyDB
from tinydb.storages import MemoryStorage

from rejoinder import RejoinderError, open_desk
from rejoinder.store.database import SqliteTable
from rejoinder.telemetry.queries import Bar
from rejoinder.telemetry.report import Scope
from tests.support.machine import python

WRITE_FROM_THREADS = """
import sys, threading, uuid, rejoinder
desk = rejoinder.open_desk()
write = lambda text: desk.drafts.write(sys.argv[1], text)
threads = [
    threading.Thread(target=lambda: [write(uuid.uuid4().hex) for _ in range(25)]) for _ in range(2)
]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
"""


def test_processes_and_threads_writing_at_once_lose_nothing(desk, profile):
    post = desk.inbox.paste(profile, "A post")
    writers = [python(WRITE_FROM_THREADS, post.id) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert [draft.version for draft in desk.drafts.versions(post.id)] == list(range(1, 201))


def test_first_opens_at_once_make_one_profile(home):
    openers = [python("import rejoinder; rejoinder.open_desk().profiles.all()") for _ in range(4)]
    assert [opener.wait() for opener in openers] == [0] * 4
    assert len(open_desk(home).profiles.all()) == 1


@pytest.mark.parametrize(
    "command", [["stats"], ["draft", "Hi"], ["notes", "sync"], ["--no-browser"]]
)
def test_a_newer_format_is_refused_untouched(cli, home, command):
    home.mkdir()
    with closing(sqlite3.connect(home / "rejoinder.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = (home / "rejoinder.db").read_bytes()
    outcome = cli(*command)
    assert outcome.status == 1
    assert "newer Rejoinder" in outcome.err
    assert (home / "rejoinder.db").read_bytes() == before


def test_an_upgrade_under_a_running_desk_stops_its_writes(desk, profile):
    desk.database.execute("PRAGMA user_version = 99")
    with pytest.raises(RejoinderError, match="newer Rejoinder"):
        desk.inbox.paste(profile, "A post")


def test_a_damaged_store_is_named_and_left_alone(cli, home):
    home.mkdir()
    (home / "rejoinder.db").write_bytes(b"not a database" * 100)
    assert "restore the file from a backup" in cli("stats").err
    assert (home / "rejoinder.db").read_bytes() == b"not a database" * 100


def test_a_failed_transaction_leaves_nothing(desk, profile):
    def paste_two():
        with desk.database.transaction():
            desk.inbox.paste(profile, "A post")
            desk.inbox.paste(profile, "")

    with pytest.raises(RejoinderError, match="empty"):
        paste_two()
    assert desk.inbox.count(profile) == 0


def test_the_table_behaves_as_tinydbs_own_and_never_reuses_an_id(desk):
    ours, stock = SqliteTable(desk.database, "jobs"), TinyDB(storage=MemoryStorage).table("jobs")
    chance, size = random.Random(2), Query().size
    for step in range(300):
        n = chance.randrange(6)
        method, *arguments = chance.choice(
            [
                ("insert", {"size": n}),
                ("update", {"step": step}, size == n),
                ("upsert", {"size": n, "step": step}, size == n),
                ("remove", size == n),
                ("search", size >= n),
            ]
        )
        assert getattr(ours, method)(*arguments) == getattr(stock, method)(*arguments)
    assert ours.all() == stock.all()


def test_a_format_4_folder_opens_with_its_figures(stored):
    desk = stored("format-4.sql")
    headline = desk.telemetry.report(Scope()).headline()
    assert (headline.drafts, headline.failed, headline.broken.count) == (3, 1, 2)
    assert (headline.unrepaired.count, headline.unrepaired.total) == (0, 2)
    assert (headline.words_changed.median, headline.dismissals) == (1, {"Too long": 1})
    (exhibit,) = desk.telemetry.behind(Scope(), Bar("rule", "opener.flattery"))
    (case,) = desk.lab.sets.cases(desk.lab.sets.add_run(exhibit.run.id, "Old").id)
    assert (case.sent, case.note_paths) == ("They are short of sun.", {"/garden/seedlings.md"})
    assert desk.database.execute("SELECT json_extract(doc, '$.known') FROM spending") == [
        (0.00312,)
    ]


def test_a_format_1_folder_opens_whole(stored):
    desk = stored("format-1.sql")
    profile = desk.profiles.find()
    (post,) = desk.inbox.newest(profile.id)
    written, own = desk.drafts.versions(post.id)
    assert (profile.voice, post.analysis.domain) == ("Dry as toast.", "gardening")
    assert (own.text, own.status) == ("More light 🌱", "dismissed")
    assert [v.rule for v in desk.drafts.recheck(written.id).metadata.violations] == [
        "support.number"
    ]
    assert desk.drafts.trace(written.id).note_paths == ["/garden/seedlings.md"]
    assert (
        desk.telemetry.report(Scope(profile=profile.id)).headline().by_rule["closer.generic"] == 1
    )
    assert desk.telemetry.report(Scope()).headline().unrepaired.count == 1
    assert (desk.notes.count(profile_id=profile.id), desk.suggestions.newest(profile.id)) == (3, [])
    assert desk.jobs.current("draft", post.id).active
