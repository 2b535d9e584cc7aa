"""Exporting, importing, backing up and deleting."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest

from rejoinder import RejoinderError, open_desk, tasks
from rejoinder.backup.archive import SHAPES
from rejoinder.notes.library import Notes
from rejoinder.schema import now
from rejoinder.store.drafts import RewriteOptions
from tests.support.claude import KEY, Say
from tests.support.files import index_of
from tests.support.filled import fill
from tests.support.lab import ANSWER, POSTS, drafted
from tests.support.loopback import wait_until
from tests.support.machine import ROOT, python
from tests.support.mastodon import TOKEN
from tests.support.seats import said, seat

MARK = "zanzibar"
TEXT = f"Café 🌱 {MARK}\u2028"


@pytest.fixture
def filled(desk, profile, claude, mastodon, tmp_path):
    return fill(desk, profile, claude, mastodon, tmp_path / "notes", TEXT)


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """Moves the command line to an empty data folder."""
    folder = (tmp_path / "new home").resolve()
    yield lambda: monkeypatch.setenv("REJOINDER_HOME", str(folder)) or open_desk(folder)
    open_desk(folder).notes.close()


@pytest.fixture
def exported(cli, desk, profile, tmp_path):
    desk.drafts.write(desk.inbox.paste(profile, "Café?").id, "Thé.")
    desk.notebook.create(profile, "Kiln", "Fire it at 1220 degrees.")
    assert cli("export", tmp_path / "all.jsonl").status == 0
    return tmp_path / "all.jsonl"


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def holding(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]


def back_up(desk):
    """As the next upgrade will."""
    desk.database.backups.mkdir(exist_ok=True)
    backup = desk.database.backups / f"format-{desk.database.format}.db"
    with (
        closing(sqlite3.connect(desk.database.path)) as store,
        closing(sqlite3.connect(backup)) as copy,
    ):
        store.backup(copy)
    return backup


def test_an_import_gives_everything_back_but_the_secrets(
    cli, desk, filled, elsewhere, found, tmp_path, home
):
    desk.configuration.save_secret("anthropic_api_key", KEY)
    secrets = (KEY, TOKEN, desk.configuration.api_key().get_secret_value())
    counts = cli("export", first := tmp_path / "first.jsonl", "--json").json["records"]
    stats, hits = cli("stats", "--json").json, found("stoneware")
    assert set(counts) == set(SHAPES)
    assert [table for table, count in counts.items() if not count] == ["pages"]  # see test_sites
    assert [secret for secret in secrets if secret in first.read_text()] == []

    new = elsewhere()
    desk.notes.close()
    shutil.rmtree(home)
    result = cli("import", first, "--json").json
    cli("export", second := tmp_path / "second.jsonl")
    moved = first.read_text().replace(*(json.dumps(str(d.home))[1:-1] for d in (desk, new)))
    assert rows(second)[1:] == [json.loads(line) for line in moved.splitlines()[1:]]
    assert new.configuration.load().max_reasks == 0
    assert (cli("stats", "--json").json, found("stoneware")) == (stats, hits)
    assert new.notebook.read(filled[0].profile_id, "plain").endswith(TEXT)
    assert cli("notes", "sync", "--json").json["removed"] == 0
    assert "Connect @me" in result["remarks"][0]
    assert "Connect it again" in cli("inbox", "refresh").err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_that_windows_saved_again(cli, exported, elsewhere, encoding):
    exported.write_bytes(exported.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    new = elsewhere()
    assert cli("import", exported).status == 0
    assert (
        new.tables.drafts.latest(profile_id=new.profiles.find().id, status="draft").text == "Thé."
    )


def changed(old, new):
    return lambda text: text.replace(old, new)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: text.rindex('{"end"')], "cut off"),
        (lambda text: text[: len(text) // 2], "damaged at line"),
        (lambda text: text + text, "added or removed"),
        (lambda text: "", "not an export"),
        (lambda text: '{"text": "A post"}', "not an export"),
        (lambda text: "text,url\nA post,", "not an export"),
        (lambda text: text + "[" * 100_000, "damaged at line"),
        (changed('"format": 9', '"format": 99'), "newer Rejoinder"),
        (changed('"settings": {}', '"settings": {"effort": "none"}'), "effort"),
        (changed('"status": "draft"', '"status": "lost"'), "record 1 of drafts: status"),
        (changed('"table": "drafts"', '"table": "tallies"'), "neither a record nor a file"),
        (changed('"name": "Kiln.md"', '"name": "../../../Kiln.md"'), "name"),
        (changed('"path": "', '"path": "/other'), "not in the data folder"),
        (changed('{"id": "', '{"id": "../'), "its id"),
    ],
)
def test_a_bad_export_is_refused_whole(cli, exported, elsewhere, spoil, message):
    exported.write_text(spoil(exported.read_text()))
    new = elsewhere()
    outcome = cli("import", exported)
    assert (outcome.status, message in outcome.err) == (1, True), outcome.err
    assert new.inbox.count(new.profiles.find().id) == 0
    assert [path for path in new.home.iterdir() if path.is_dir()] == []


def test_nothing_is_overwritten(cli, desk, profile, exported):
    assert "already holds data" in cli("import", exported).err
    assert "no earlier export" in cli("export", desk.database.path).err
    assert "No such file" in cli("export", exported.parent / "no" / "folder.jsonl").err
    assert cli("export", exported).status == 0
    assert desk.inbox.count(profile) == 1


def test_an_approval_does_not_travel(cli, desk, profile, mastodon, refresh, elsewhere, tmp_path):
    mastodon.post("ann", "@me why?")
    draft = desk.drafts.write(refresh()[0]["id"], "Try a lamp.")
    desk.outbox.approve(desk.outbox.prepare(draft.id))
    cli("export", tmp_path / "all.jsonl")
    new = elsewhere()
    cli("import", tmp_path / "all.jsonl")
    assert (new.drafts.get(draft.id).status, new.outbox.unacknowledged(profile)) == ("draft", [])


def test_a_dotted_name_travels_and_queued_work_does_not(cli, desk, profile, elsewhere, tmp_path):
    desk.notes.upload(profile, ".NET tips.md", b"Dispose of it.")
    tasks.draft.submit(desk, post := desk.inbox.paste(profile, "Why?").id)
    cli("export", tmp_path / "all.jsonl")
    new = elsewhere()
    cli("import", tmp_path / "all.jsonl")
    assert Path(new.notes.sources(profile)[0].path).read_text() == "Dispose of it."
    assert new.jobs.current("draft", post).status == "cancelled"


def test_a_refused_deletion_takes_nothing(cli, desk, profile, mastodon, refresh):
    mastodon.post("ann", "@me why?")
    draft = desk.drafts.write(refresh()[0]["id"], "Try a lamp.")
    desk.outbox.approve(desk.outbox.prepare(draft.id))
    accounts, (sending,) = desk.tables.accounts, desk.accounts.all(profile)
    accounts.remove(id=sending.id)
    for account in (sending.model_copy(update={"id": "idle"}), sending):
        accounts.add(account)
    assert "is being sent" in cli("profiles", "delete", "Default", "--yes").err
    assert len(desk.accounts.all(profile)) == 2


def test_doctor_finishes_a_deletion_that_was_cut_short(cli, desk, profile, garden, home):
    desk.notebook.create(profile, "Kiln", "Fire it at 1220 degrees.")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Notes, "erase", Mock(side_effect=KeyboardInterrupt))
        assert cli("profiles", "delete", "Default", "--yes").status == 1
    assert desk.profiles.find().id != profile
    cli("doctor")
    with pytest.raises(RejoinderError):
        desk.notebook.create(profile, "Glaze", "Dip it twice.")
    assert (list(home.glob("notebook/*/*.md")), index_of(desk).count(profile)) == ([], 0)


def test_doctor_blames_a_bad_setting_on_the_settings(cli, desk, home):
    (home / "settings.toml").write_text("max_passages = 99")
    lines = cli("doctor").out.splitlines()
    assert ("is sound" in lines[0], "max_passages" in lines[1]) == (True, True)


def test_deleting_a_profile_leaves_nothing_of_it(
    cli, desk, profile, filled, folder, home, tmp_path
):
    other = desk.profiles.create("Other").id
    desk.notes.add(other, [folder])
    desk.notes.sync(other)
    kept = desk.drafts.write(desk.inbox.paste(other, "A post").id, "A reply")
    backup = back_up(desk)
    assert cli("profiles", "delete", "Default", stdin="n\n").status == 1
    assert desk.inbox.count(profile) == 3

    listed = cli("profiles", "delete", "default", "--yes", "--json").json["profiles"]
    assert [each["name"] for each in listed] == ["Other"]
    counts = cli("export", tmp_path / "rest.jsonl", "--json").json["records"]
    assert {table for table, count in counts.items() if count} == {
        *("profiles", "sources", "notes", "passages", "opportunities", "drafts"),
        *("prompts", "activations", "prompt_edits", "spending"),  # which all profiles share
    }
    assert holding(home, MARK) + holding(home, TOKEN) == []
    assert index_of(desk).count(profile) == 0
    assert (desk.drafts.get(kept.id), desk.notes.search(other, POSTS[0]).answerable) == (kept, True)
    assert (tmp_path / "notes" / "plain.md").exists()
    (tmp_path / "restored").mkdir()
    restored = open_desk(Path(shutil.copy(backup, tmp_path / "restored" / "rejoinder.db")).parent)
    assert (restored.drafts.get(kept.id), restored.notes.count()) == (kept, 3)


@pytest.mark.parametrize("way", ["excluded", "private", "removed", "written"])
def test_a_deleted_note_leaves_no_byte(cli, desk, profile, claude, folder, home, way):
    text = f"Seedlings grow tall and floppy when they are short of light, says {MARK}."
    (note := folder / "seedlings.md").write_text(text)
    if way == "written":
        note.unlink()
        desk.notebook.create(profile, "Light", text)
    cli("notes", "add", folder)
    claude.writes = lambda body: ANSWER
    draft = drafted(desk)
    claude.will("Seedlings lack light.")
    desk.suggestions.for_draft(draft.id, RewriteOptions())
    seat(claude, said("More light.", reasoning=text))
    desk.roundtables.run(desk.roundtables.start(profile, POSTS[0], rounds=1).id)
    cases = desk.lab.sets.from_history(profile, "History", ["any"])
    assert desk.lab.sets.cases(cases.id)[0].note_paths
    assert back_up(desk).name in holding(home, MARK)

    if way == "excluded":
        cli("notes", "add", folder, "--exclude", note.name)
    elif way == "private":
        note.write_text(f"---\nprivate: true\n---\n{text}")
        cli("notes", "sync")
    elif way == "removed":
        cli("notes", "remove", folder)
    else:
        desk.notebook.delete(profile, "Light")
    assert holding(home, MARK) == []
    assert desk.drafts.get(draft.id).text == draft.text


def test_a_deleted_reply_or_test_set_leaves_no_byte(desk, profile, embedder, home):
    desk.replies.add(profile, [f"Try a lamp from {MARK}."])
    cases = desk.lab.sets.from_file(profile, "a.csv", b"text\nIs timbuktu far?")
    back_up(desk)
    desk.replies.remove(profile)
    assert (holding(home, MARK), bool(holding(home, "timbuktu"))) == ([], True)
    desk.lab.sets.remove(cases.id)
    assert holding(home, "timbuktu") == []


@pytest.mark.parametrize("name", ["format-1.sql", "format-4.sql"])
def test_a_deleted_profile_leaves_an_older_backup_too(cli, home, stored, name):
    desk = stored(name)
    assert any(each.startswith("format-") for each in holding(home, "floppy"))
    cli("profiles", "delete", desk.profiles.find().name, "--yes")
    assert holding(home, "floppy") == []


def test_the_backup_of_a_store_that_was_lost_is_left_whole(home, stored):
    stored("format-4.sql").database.close()
    (home / "rejoinder.db").unlink()
    before, desk = (home / "backups" / "format-4.db").read_bytes(), open_desk(home)
    desk.notebook.delete(profile := desk.profiles.find().id, desk.notebook.create(profile, "A"))
    assert (home / "backups" / "format-4.db").read_bytes() == before


def test_doctor_overwrites_what_a_killed_deletion_left(cli, desk, profile, home):
    desk.inbox.paste(profile, MARK)
    back_up(desk)
    code = """import os, rejoinder
from rejoinder.store import database
database.scrub_backup = lambda *paths: os._exit(9)
desk = rejoinder.open_desk()
desk.deletion.profile(desk.profiles.find().id)"""
    assert python(code).wait() == 9
    assert holding(home, MARK)
    cli("doctor")
    assert holding(home, MARK) == []


@pytest.mark.parametrize(
    ("work", "killed_in"),
    [
        ("desk.archive.export(Path(sys.argv[1]))", "os.fsync"),
        ("desk.archive.restore(Path(sys.argv[1]))", "rejoinder.notes.library.Notes.index_for"),
        ("desk.notebook.create(desk.profiles.find().id, 'A', 'Fire it at 1220')", "os.fsync"),
    ],
    ids=["export", "import", "note"],
)
def test_the_next_command_clears_what_a_killed_one_left(
    cli, exported, elsewhere, tmp_path, work, killed_in
):
    def copies():
        names = holding(tmp_path, "th\\u00e9") + holding(tmp_path, "fire it at 1220")
        return sorted(name for name in names if not name.startswith("rejoinder.db"))

    if "restore" in work:
        elsewhere()
    before = copies()
    code = "import os, sys, rejoinder.notes; from pathlib import Path\n"
    code += f"desk = rejoinder.open_desk(); {killed_in} = lambda *given: os._exit(9); {work}"
    assert python(code, exported).wait() == 9
    assert len(copies()) > len(before)
    cli("notes", "list")
    assert copies() == before
    assert list(tmp_path.rglob("*.partial")) == []


def test_a_draft_under_way_brings_nothing_of_a_deleted_profile_back(desk, profile, claude):
    claude.will(Say("Which kind?", pause=(pause := threading.Event())))

    def draft():
        with pytest.raises(RejoinderError):
            drafted(desk)

    (thread := threading.Thread(target=draft)).start()
    wait_until(lambda: claude.requests)
    desk.deletion.profile(profile)
    claude.will(*["Which kind?"] * 2)
    pause.set()
    thread.join()
    tables = desk.tables
    assert [table.count() for table in (tables.traces, tables.generations, tables.drafts)] == [
        0
    ] * 3
    assert desk.profiles.find().id != profile


def test_old_traces_go_and_a_note_can_still_be_purged(cli, desk, profile, claude, garden):
    claude.writes = lambda body: ANSWER
    old, new = drafted(desk), drafted(desk)
    desk.tables.traces.change(old.metadata.trace_id, created_at=now() - timedelta(days=31))
    cli("doctor")
    assert desk.drafts.trace(old.id)

    desk.configuration.save(trace_days=30)
    (worker := tasks.worker(desk)).start()
    wait_until(lambda: not desk.drafts.trace(old.id))
    worker.stop()
    assert desk.drafts.trace(new.id)
    assert cli("stats", "--json").json["drafts"] == 2
    assert desk.drafts.get(old.id).metadata.citations
    cli("notes", "add", garden, "--exclude", "seedlings.md")
    assert desk.drafts.get(old.id).metadata.citations == []


def overwrite_middle(path):
    data = path.read_bytes()
    path.write_bytes(data[:40] + b"\x7f" * (len(data) - 40))


@pytest.mark.parametrize(
    ("damage", "report"),
    [
        (lambda index: overwrite_middle(index / "chroma.sqlite3"), "was damaged"),
        (shutil.rmtree, "lacked, and now has: 3"),
    ],
)
def test_doctor_rebuilds_the_index_without_the_files(
    cli, desk, garden, found, home, damage, report
):
    desk.notes.close()
    damage(home / "index")
    garden.rename(garden.with_name("unplugged"))
    outcome = cli("doctor")
    assert (outcome.status, report in outcome.out) == (0, True), outcome.out
    assert "1220" in found("stoneware")["kiln.txt"]


def test_doctor_finds_vectors_that_open_but_are_wrong(cli, desk, profile, garden, found):
    ids, index = sorted(index_of(desk).ids(profile)), index_of(desk)
    index.add(profile, ids, desk.notes.embedder.embed(["Something else."] * len(ids)))
    assert "not their passages'" in cli("doctor").out
    assert Path(next(iter(found("stoneware")))).name == "kiln.txt"
    assert "damaged" not in cli("doctor").out


def test_an_upgrade_is_backed_up_first(home, stored):
    desk = stored("format-4.sql")
    with closing(sqlite3.connect(home / "backups" / "format-4.db")) as backup:
        assert backup.execute("PRAGMA user_version").fetchone() == (4,)
        assert backup.execute("SELECT count(*) FROM drafts").fetchone() == (3,)
    (trace,) = (tables := desk.tables).traces.find()
    assert trace.created_at == tables.generations.get(trace.id).created_at


def test_no_upgrade_without_a_backup(home, stored):
    home.mkdir()
    (home / "backups").write_text("in the way")
    with pytest.raises(RejoinderError, match="can't be used"):
        stored("format-4.sql")
    with closing(sqlite3.connect(home / "rejoinder.db")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (4,)


@pytest.mark.parametrize("way", ["opened", "imported"])
def test_a_format_7_folder_and_its_export_open_whole(way, cli, embedder, home, tmp_path):
    """It was made at another path, as a folder that was moved or restored would be."""
    shutil.unpack_archive(ROOT / "tests/stored/format-7.zip", stored := tmp_path / "stored")
    if way == "opened":
        (stored / "home").rename(home)
    else:
        assert cli("import", stored / "export.jsonl").status == 0
    desk, kept = open_desk(home), rows(stored / "export.jsonl")
    profile = desk.profiles.find().id
    assert "1220" in cli("notes", "search", "stoneware", "--json").json["hits"][0]["text"]
    assert desk.notebook.read(profile, "plain") == "Stoneware wants 1220 degrees. Café 🌱"
    assert bool(desk.configuration.account_secrets(kept[1]["record"]["id"])) == (way == "opened")
    stats = cli("stats", "--json").json
    assert (stats["drafts"], stats["cost"], stats["dismissals"]) == (4, 0.00252, {"Café 🌱": 1})

    cli("export", again := tmp_path / "again.jsonl")
    now_held, then_held = (
        [(row["table"], row["record"]["id"]) for row in each if "table" in row]
        for each in (rows(again), kept)
    )
    learnt = [table for table, _ in set(now_held) - set(then_held)]  # from the reply that was sent
    assert [each for each in now_held if each in then_held] == then_held
    assert sorted(learnt) == ["notes", "passages"]
    for row in rows(again):
        if "table" in row:
            SHAPES[row["table"]].model_validate(row["record"])
    assert '"/rejoinder/' not in again.read_text()
    assert cli("notes", "sync", "--json").json["removed"] == 0


def test_a_copied_folder_leaves_the_originals_notes_alone(desk, profile, home, tmp_path):
    desk.notebook.create(profile, "Kiln", "Fire it at 1220 degrees.")
    copy = open_desk(shutil.copytree(home, tmp_path / "cöpy"))
    copy.notebook.save(profile, "Kiln", "Fire it hotter.", seen="Fire it at 1220 degrees.")
    assert copy.notebook.read(profile, "Kiln") == "Fire it hotter."
    open_desk(shutil.copytree(copy.home, tmp_path / "third")).notebook.delete(profile, "Kiln")
    assert copy.notebook.read(profile, "Kiln") == "Fire it hotter."
    assert desk.notebook.read(profile, "Kiln") == "Fire it at 1220 degrees."
