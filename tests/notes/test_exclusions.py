"""Leaving notes out, and keeping them out when they or their folders are renamed."""

import shutil
import unicodedata
from pathlib import Path

import pytest

from rejoinder.notes.exclusions import Contents, Exclusions
from rejoinder.notes.records import NoteTables
from tests.support.files import write
from tests.support.lab import ANSWER, drafted

DIARY = "My secret crush is Sam."


@pytest.fixture
def root(tmp_path):
    (root := tmp_path.resolve() / "notes").mkdir()
    return root


def kept(desk, profile, root):
    exclusions = Exclusions(desk.notes.sources(profile))
    return {name for name in Contents(root).notes if not exclusions.cover(root / name)}


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("Journal [2024]", "Journal [2024]"),
        ("Journal [2024]", "journal [2024]/"),
        ("Journal [2024]", r"Journal\ \[2024\]"),
        ("Journal [2024-01]", "Journal [2024-01]"),
        ("Journal [2024]", "Journal [2024]/*"),
        ("[Personal]", "[Personal]"),
        ("[[Me]]", "[[Me]]"),
        ("!Private", "!Private"),
        ("!Private", r"\!Private"),
        ("Life/!Private", "!Private"),
        ("Life/[Personal]", r"Life\[Personal]"),
        ("#me", "#me"),
        ("My diary", '"My diary"'),
        ("My diary", "“My diary”"),
        ("My [diary]", '"{root}/My [diary]"'),
        ("My diary", "'{root}/My diary/'"),
        ("Kids'", "{root}/Kids'"),
        (unicodedata.normalize("NFD", "Privé"), "Privé"),
        ("Diary ", "Diary"),
    ],
)
def test_a_folder_is_left_out_by_its_name_as_it_is_typed(desk, profile, root, name, line):
    others = {"Journal 2/a.md", "p/a.md", "Private/a.md"}
    for each in (f"{name}/a.md", f"{name}/old/b.md", *others):
        write(root / each, "Text.")
    (source,) = desk.notes.add(profile, [root], [line.format(root=root)])
    assert kept(desk, profile, root) == others
    assert list(desk.notes.left_out(source).values()) == [2]
    desk.notes.add(profile, [source.path], source.exclude)
    assert kept(desk, profile, root) == others


def test_patterns_work_beside_names_and_each_line_is_counted(desk, profile, root):
    for name in ("Private/a.md", "!Private/a.md", "1.txt", "2.txt", "keep.txt", "v1.md", "v3.md"):
        write(root / name, "Text.")
    counts = {"Private": 1, "!Private": 1, "*.txt": 2, "!keep.txt": -1, "v[12].md": 1, "Dairy": 0}
    (source,) = desk.notes.add(profile, [root], list(counts))
    assert kept(desk, profile, root) == {"keep.txt", "v3.md"}
    assert desk.notes.left_out(source) == counts


def test_stored_lines_exclude_what_they_did_and_what_they_spell(desk, profile, root):
    for name in ("Journal [2024]", "Journal 2", "!Private", "My diary", "#me", "Bees"):
        write(root / name / "a.md", "Text.")
    (source,) = desk.notes.add(profile, [root])
    stored = ["Journal [2024]", "!Private", f'"{root}/My diary"', "[#]me"]
    NoteTables(desk.database).sources.change(source.id, exclude=stored)
    assert kept(desk, profile, root) == {"Bees/a.md"}


@pytest.fixture
def diary(cli, folder):
    write(folder / "[Personal]" / "a.md", DIARY)
    added = cli("notes", "add", folder, "--exclude", "[Personal]", "--exclude", "Dairy")
    assert "[Personal] leaves out 1 note.\nDairy matches no note." in added.err
    return folder


@pytest.mark.parametrize("way", ["again", "its parent", "renamed"])
def test_a_removed_folders_exclusions_hold_when_it_is_added(cli, diary, found, home, way):
    cli("notes", "remove", diary)
    assert cli("notes", "list", "--json").json == {"sources": []}
    place = diary.rename(diary.with_name("plot")) if way == "renamed" else diary
    cli("notes", "add", place.parent if way == "its parent" else place)
    assert found(DIARY).keys() == {"seedlings.md", "compost.md", "kiln.txt"}


def test_exclusions_can_be_forgotten(cli, diary, found):
    assert cli("notes", "list", "--json").json["sources"][0]["leftOut"]["[Personal]"] == 1
    cli("notes", "remove", diary, "--forget-exclusions")
    cli("notes", "add", diary)
    assert found(DIARY)["a.md"] == DIARY


@pytest.mark.parametrize("marked_first", [False, True])
@pytest.mark.parametrize("below", ["", "inner"])
def test_a_renamed_folder_is_one_source_still(
    cli, desk, profile, diary, found, claude, below, marked_first
):
    def mark():
        write(new / "compost.md", "---\nprivate: true\n---\n" + (new / "compost.md").read_text())

    claude.writes = lambda body: ANSWER
    draft, added = drafted(desk), diary.with_name("plot")
    (new := added / below).parent.mkdir(exist_ok=True)
    diary.rename(new)
    if marked_first:
        mark()
    cli("notes", "add", added)
    if not marked_first:
        mark()
    hits = cli("notes", "search", "compost", "--json").json["hits"]
    assert {hit["source"] for hit in hits} == {str(new / "seedlings.md"), str(new / "kiln.txt")}
    cli("notes", "sync")
    assert desk.notes.count(profile_id=profile) == 2
    assert {source.path for source in desk.notes.sources(profile)} == {str(added), str(new)}
    assert cited(desk, draft) == [new / "seedlings.md"]


def test_an_unplugged_disk_is_not_taken_for_its_copy(cli, desk, profile, folder, tmp_path):
    disk = shutil.copytree(folder, tmp_path / "disk" / "garden").parent
    cli("notes", "add", folder, disk / "garden")
    disk.rename(tmp_path / "unplugged")
    assert cli("notes", "sync", "--json").json["removed"] == 0
    assert len(desk.notes.sources(profile)) == 2


def cited(desk, draft):
    return [Path(each.source) for each in desk.drafts.get(draft.id).metadata.citations]


@pytest.mark.parametrize("way", ["renamed", "and edited", "copied first"])
def test_citations_follow_a_renamed_note_until_it_is_excluded(cli, desk, diary, claude, way):
    claude.writes = lambda body: ANSWER
    draft, old, new = drafted(desk), diary / "seedlings.md", diary / "Spring" / "leggy.md"
    write(new, old.read_text().replace("5 cm", "an inch" if way == "and edited" else "5 cm"))
    if way == "copied first":
        cli("notes", "sync")
    old.unlink()
    cli("notes", "sync")
    assert cited(desk, draft) == [new]
    assert str(new) in desk.drafts.trace(draft.id).note_paths
    assert [each["source"] for each in cli("notes", "used", "--json").json["notes"]] == [str(new)]
    cli("notes", "add", diary, "--exclude", "Spring")
    assert cited(desk, draft) == []


def test_a_note_moved_out_of_sight_is_purged_despite_a_like_one(cli, desk, diary, claude):
    claude.writes = lambda body: ANSWER
    draft, old = drafted(desk), diary / "seedlings.md"
    write(diary / "peas.md", old.read_text().replace("5 cm", "9 cm"))
    old.rename(diary / "[Personal]" / old.name)
    cli("notes", "sync")
    assert cited(desk, draft) == []


def test_a_note_renamed_and_marked_private_at_once_is_purged(cli, desk, garden, claude):
    claude.writes = lambda body: ANSWER
    draft, old = drafted(desk), garden / "seedlings.md"
    write(garden / "leggy.md", f"---\nprivate: true\n---\n{old.read_text()}")
    old.unlink()
    cli("notes", "sync")
    assert cited(desk, draft) == []


def test_a_ticked_folder_stays_out_when_it_moves(desk, profile, root, embedder, found):
    write(root / "Diary" / "a.md", DIARY)
    write(root / "Life" / "b.md", "Compost needs air.")
    desk.notes.add(profile, [root], exclude=["/Diary/"])
    desk.notes.sync(profile)
    (root / "Diary").rename(root / "Life" / "Diary")
    desk.notes.sync(profile)
    assert list(found(DIARY)) == ["b.md"]


def test_a_file_made_private_under_a_new_folder_leaves_the_old_path(
    desk, profile, root, embedder, found
):
    write(root / "old" / "a.md", DIARY)
    desk.notes.add(profile, [root / "old" / "a.md"])
    desk.notes.sync(profile)
    (root / "old").rename(root / "new")
    desk.notes.add(profile, [root / "new" / "a.md"])
    write(root / "new" / "a.md", f"---\nprivate: true\n---\n{DIARY}")
    desk.notes.sync(profile)
    assert found(DIARY) == {}
