import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from fpdf import FPDF

from rejoinder import RejoinderError
from rejoinder.notes.formats import read_note
from tests.support.files import unindexed, write
from tests.support.loopback import free_port, wait_until
from tests.support.machine import REJOINDER, dashboard, program, running

WITH_FRONT_MATTER = "---\ntitle: Café glazes\ntags: [kiln]\n---\n\nA crème glaze runs — a lot.\n"


def pdf(text="", password=None):
    document = FPDF()
    if password:
        document.set_encryption(owner_password=password, user_password=password)
    document.add_page()
    document.set_font("Helvetica")
    document.multi_cell(40, text=text)
    return bytes(document.output())


def test_add_search_and_sync(cli, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cli("notes", "add", folder, "--json").json == {"indexed": 3, "removed": 0, "skipped": []}
    result = cli("notes", "search", "Why does my compost heap smell?", "--json").json
    assert result["answerable"]
    assert result["score"] == result["hits"][0]["score"]
    assert result["hits"][0]["source"] == str(folder / "compost.md")
    assert cli("notes", "sync", "--json").json["indexed"] == 0
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_unanswerable_post_still_gets_the_best_three(cli, garden):
    result = cli("notes", "search", "Who won the chess final?", "--json").json
    assert (result["answerable"], len(result["hits"])) == (False, 3)


@pytest.mark.parametrize(
    ("copies", "sure", "answerable"), [(0, 0.9, True), (2, 0.9, False), (2, 0.5, True)]
)
def test_an_unsure_match_must_stand_out(desk, profile, garden, copies, sure, answerable):
    for number in range(copies):
        write(garden / f"{number}.md", (garden / "compost.md").read_text())
    desk.notes.sync(profile)
    desk.configuration.save(sure_relevance=sure)
    assert desk.notes.search(profile, "Why does my compost heap smell?").answerable is answerable


def test_a_shortened_note_and_a_deleted_one_leave_nothing_behind(cli, garden, found):
    write(
        garden / "kiln.txt",
        "Wedge the clay well before throwing.\n\n" * 90 + "Fire at 900 degrees.",
    )
    cli("notes", "sync")
    write(garden / "kiln.txt", "Fire at 1040 degrees.")
    cli("notes", "sync")
    assert found("Fire at 900 degrees")["kiln.txt"] == "Fire at 1040 degrees."
    (garden / "kiln.txt").unlink()
    assert cli("notes", "sync", "--json").json["removed"] == 1
    assert "kiln.txt" not in found("Fire at 1040 degrees")


def test_passages_follow_the_headings(desk, profile, garden):
    write(
        garden / "bees.md", "# Bees\n## Winter\nWrap the **hive**.\n## Swarms\nSet a [box](a.md)."
    )
    desk.notes.sync(profile)
    hit = desk.notes.search(profile, "bee swarms").hits[0]
    assert (hit.heading, hit.text) == ("Bees > Swarms", "Set a box.")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_note_reads_the_same_however_it_was_saved(desk, profile, embedder, encoding, newline):
    desk.notes.upload(
        profile, "Glaze.MD", WITH_FRONT_MATTER.replace("\n", newline).encode(encoding)
    )
    desk.notes.sync(profile)
    (hit,) = desk.notes.search(profile, "glaze").hits
    assert (hit.heading, hit.text) == ("Café glazes", "A crème glaze runs — a lot.")
    assert read_note(Path(hit.source)).tags == ["kiln"]


def test_bad_files_are_listed_with_their_cause_and_stop_nothing(cli, folder, found):
    files = {
        "good.pdf": pdf("Prune apple trees in winter, while they are dormant."),
        "scan.pdf": pdf(),
        "locked.pdf": pdf("Secret", password="x"),
        "torn.pdf": b"%PDF-1.7 torn",
        "empty.md": b"",
        "binary.txt": bytes(range(256)) * 8,
        "huge.txt": b"a" * (25 * 2**20 + 1),
        "letter.docx": b"PK",
        "photo.png": b"\x89PNG",
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    report = cli("notes", "add", folder, "--json").json
    reasons = {Path(each["source"]).name: each["reason"] for each in report["skipped"]}
    causes = {
        "scan.pdf": "may be a scan",
        "locked.pdf": "password",
        "torn.pdf": "damaged",
        "empty.md": "no text",
        "binary.txt": "not readable text",
        "huge.txt": "25 MB",
        "letter.docx": "damaged",
    }
    assert (report["indexed"], reasons.keys()) == (4, causes.keys())
    assert all(cause in reasons[name] for name, cause in causes.items())
    assert found("pruning")["good.pdf"] == "Prune apple trees in winter, while they are dormant."


@pytest.mark.parametrize("synced_first", [False, True])
@pytest.mark.parametrize("pattern", ["Diary", "diary/", "./Diary", "Diary\\old", "{folder}/Diary"])
def test_an_excluded_folder_but_not_its_namesake(cli, folder, found, synced_first, pattern):
    write(folder / "Diary" / "old" / "a.md", "My secret crush is Sam.")
    write(folder / "Diary-tools" / "b.md", "A secret diary needs a lock.")
    if synced_first:
        cli("notes", "add", folder)
    cli("notes", "add", folder, "--exclude", pattern.format(folder=folder))
    names = found("my secret crush")
    assert "a.md" not in names
    assert "b.md" in names


def test_private_and_hidden_notes_stay_out(cli, garden, found):
    write(garden / "compost.md", "---\nPrivate: true\nbroken: [\n---\nCompost smells.")
    write(garden / ".trash" / "old.md", "Compost smells.")
    assert cli("notes", "sync", "--json").json["removed"] == 1
    assert found("compost smells").keys() == {"seedlings.md", "kiln.txt"}


def test_a_folder_that_is_missing_today_keeps_its_notes(cli, garden, found):
    garden.rename(garden.with_name("unplugged"))
    report = cli("notes", "sync", "--json").json
    assert (report["removed"], len(report["skipped"])) == (0, 1)
    assert "compost.md" in found("compost")


def test_a_file_under_two_sources_is_one_note(cli, garden):
    cli("notes", "add", garden / "compost.md", garden)
    assert sum(source["notes"] for source in cli("notes", "list", "--json").json["sources"]) == 3


def test_removing_a_source_leaves_its_files(cli, garden, found):
    assert cli("notes", "remove", garden, "--json").json["removed"] == 3
    assert (found("compost"), len(list(garden.iterdir()))) == ({}, 3)


def test_one_wrong_path_adds_nothing(cli, folder):
    outcome = cli("notes", "add", folder, folder / "missing")
    assert outcome.status == 1
    assert "no file or folder" in outcome.err
    assert cli("notes", "list", "--json").json == {"sources": []}


def test_an_upload_stays_in_the_data_folder(desk, profile):
    source = desk.notes.upload(profile, "..\\../../up.md", b"A note.")
    assert Path(source.path) == desk.home / "uploads" / profile / "up.md"
    with pytest.raises(RejoinderError, match="a kind that can't be read"):
        desk.notes.upload(profile, "run.exe", b"MZ")


def test_profiles_have_their_own_notes(cli, desk, garden):
    desk.profiles.create("Work")
    assert cli("--profile", "work", "notes", "search", "compost", "--json").json["hits"] == []


def test_an_open_desk_finds_what_other_processes_index_at_once(desk, profile, garden, found):
    found("compost")
    subjects = {"bees.md": "Wrap the beehive in winter.", "roses.md": "Prune roses in March."}
    for name, text in subjects.items():
        write(garden.parent / name, text)
    adders = [subprocess.Popen([*REJOINDER, "notes", "add", garden.parent / n]) for n in subjects]
    assert [adder.wait() for adder in adders] == [0, 0]
    assert [next(iter(found(text))) for text in subjects.values()] == list(subjects)


def test_an_interrupted_sync_is_finished_by_the_next(desk, profile, folder):
    def interrupt(message, fraction=None):
        if message.startswith("Indexing"):
            raise KeyboardInterrupt

    desk.notes.add(profile, [folder])
    with pytest.raises(KeyboardInterrupt):
        desk.notes.sync(profile, interrupt)
    assert unindexed(desk, profile) == 3
    desk.notes.sync(profile)
    assert unindexed(desk, profile) == 0


@pytest.mark.parametrize(("characters", "count"), [(100, 1), (3000, 2)])
def test_a_small_model_gets_the_best_paragraphs(desk, profile, garden, characters, count):
    answer = "Slugs stay away from lettuce that has copper tape around it" + ", and so on" * 4
    others = "The roof of the old shed was mended in the spring.\n\n" * 2
    write(garden / "slugs.md", f"{others}{answer}.")
    desk.notes.sync(profile)
    desk.configuration.save(evidence_characters=characters, min_relevance=0.3, sure_relevance=0.3)
    (hit,) = desk.notes.evidence(profile, ["How do I keep slugs off lettuce?"], condensed=True)
    assert hit.text.startswith(answer)
    assert hit.text.count(".") == count


@pytest.mark.slow
def test_a_chroma_server_can_hold_the_index(desk, folder, tmp_path):
    def notes(*arguments):  # in a process of its own: Chroma's client never closes its socket
        return subprocess.run([*REJOINDER, "notes", *arguments], capture_output=True, text=True)

    chroma, port = program(str(Path(sys.executable).with_name("chroma"))), free_port()
    command = [chroma, "run", "--path", tmp_path / "chroma", "--host", "127.0.0.1", "--port", port]
    with running(command, port) as url:
        desk.configuration.save(chroma_url=url)
        notes("add", folder)
        assert "torn cardboard" in notes("search", "compost").stdout
    assert not (desk.home / "index").exists()
    assert "Check the Chroma server" in notes("search", "compost").stderr


@pytest.mark.slow
def test_real_questions_find_their_notes_and_lead_the_found_list(
    cli, shared_rows, tmp_path, embedder
):
    for note in shared_rows("notes"):
        write(tmp_path / "real" / f"{note['id']}.md", note["text"])
    cli("notes", "add", tmp_path / "real")
    queries = [query for query in shared_rows("queries") if query["relevant"]]
    sample = queries[::3]  # the benchmark searches them all
    results = cli("notes", "search", "--batch", "-", stdin="\n".join(map(json.dumps, sample))).rows
    hits = [
        any(Path(hit["source"]).stem in query["relevant"] for hit in result["hits"])
        for query, result in zip(sample, results, strict=True)
    ]
    assert sum(hits) / len(hits) > 0.9  # keyword search alone finds 0.77

    mixed = shared_rows("queries") + shared_rows("posts")
    cli("inbox", "add", "--file", "-", stdin=json.dumps(mixed))
    best = cli("inbox", "list", "--json").json["opportunities"][:20]
    assert len({post["text"] for post in best} & {query["text"].strip() for query in queries}) >= 19


def test_a_deleted_file_that_was_its_own_source_is_removed(cli, folder, found):
    cli("notes", "add", folder / "compost.md", "--exclude", "~*")
    (folder / "compost.md").unlink()
    assert cli("notes", "sync", "--json").json["removed"] == 1
    assert found("compost") == {}


def test_another_embedding_model_waits_for_a_rebuild(cli, desk, profile, garden, found):
    def score():
        return desk.notes.search(profile, "Why does my compost heap smell?").score

    before, other = score(), "Xenova/all-MiniLM-L6-v2"
    desk.configuration.save(embedding_model=other)
    write(garden / "bees.md", "Wrap the beehive in winter.")
    assert "notes sync --rebuild" in cli("notes", "sync").err
    assert score() == before
    assert next(iter(found("Should I insulate my bees?"))) == "bees.md"

    assert "--rebuild" not in cli("notes", "sync", "--rebuild").err
    assert (desk.notes.indexed_with, unindexed(desk, profile)) == (other, 0)
    assert before != score() > 0.5


def test_a_model_that_cannot_be_had_leaves_the_index_as_it_is(
    cli, desk, garden, found, monkeypatch
):
    desk.configuration.save(embedding_model="nobody/no-model")
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    rebuild = subprocess.run([*REJOINDER, "notes", "sync", "--rebuild"], capture_output=True)
    assert rebuild.returncode == 1
    assert b"nobody/no-model" in rebuild.stderr
    assert next(iter(found("smelly compost"))) == "compost.md"


def test_an_error_code_is_found_among_notes_that_mean_the_same(desk, profile, folder, found):
    for code in range(100, 160):
        write(folder / f"{code}.md", f"When the kiln shows error E{code}, replace part {code + 7}.")
    desk.notes.add(profile, [folder])
    desk.notes.sync(profile)
    assert next(iter(found("what does E142 mean?"))) == "142.md"


def test_an_open_dashboard_syncs_by_itself(desk, profile, garden, found):
    desk.configuration.save(sync_seconds=1)
    assert not desk.notes.sync_is_due(profile)
    with dashboard():
        write(garden / "bees.md", "Wrap the beehive in winter.")
        wait_until(lambda: "bees.md" in found("beehive"))


@pytest.mark.parametrize(
    "batch",
    [
        '{"id": "7", "text": "compost, smelly"}\r\n\r\n',
        '[\n {"ID": "7", "Text": "compost, smelly"}\n]',
        'id,text\n7,"compost, smelly"\n,\n',
        "Posts to answer;\r\n\r\nID;Text\r\n7;compost, smelly\r\n",
        "id\ttext\n7\tcompost, smelly",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_batch_reads_the_same_however_it_was_saved(cli, garden, batch, encoding):
    (row,) = cli("notes", "search", "--batch", "-", stdin=batch.encode(encoding)).rows
    assert row == {"id": "7"} | cli("notes", "search", "compost, smelly", "--json").json


@pytest.mark.parametrize(("mounted", "removed"), [(True, 0), (False, 3)])
def test_an_unmounted_disk_keeps_its_notes_and_an_emptied_folder_does_not(
    cli, folder, monkeypatch, mounted, removed
):
    with monkeypatch.context() as system:
        system.setattr("os.path.ismount", lambda path: mounted)
        cli("notes", "add", folder)
    for note in folder.iterdir():
        note.unlink()
    assert cli("notes", "sync", "--json").json["removed"] == removed


def test_a_mistyped_model_can_be_corrected_before_anything_is_indexed(cli, folder, found):
    variables = {
        "REJOINDER_EMBEDDING_MODEL": "nobody/no-model",
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
    }
    assert subprocess.run(
        [*REJOINDER, "notes", "add", folder], env=os.environ | variables
    ).returncode
    assert cli("notes", "sync").status == 0
    assert next(iter(found("smelly compost"))) == "compost.md"


def test_a_row_that_holds_a_list_is_still_one_row(cli):
    (row,) = cli("check", "--batch", "-", stdin='{"id": 7, "tags": ["a", "b"]}').rows
    assert (row["id"], "error" in row) == (7, True)
