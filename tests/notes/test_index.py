"""The index is a cache: whatever happens to it, a search gives the right notes."""

import json
import os
import shutil
import signal
import subprocess

import psutil
import pytest
from filelock import FileLock

from rejoinder import tasks
from tests.support.files import index_of, unindexed, write
from tests.support.loopback import wait_until
from tests.support.machine import REJOINDER, program, require


def best(desk, profile, text="stoneware"):
    result = desk.notes.search(profile, text)
    assert not result.notes_incomplete
    return result.hits[0].text


def test_a_search_rebuilds_whichever_file_is_damaged(desk, profile, garden, home, tmp_path):
    # Enough writes for Chroma to move the vectors from its log into its own files.
    index = index_of(desk)
    vectors = index.vectors(profile, list(index.ids(profile)))
    for _ in range(340):
        index.add(profile, list(vectors), list(vectors.values()))
    desk.notes.close()
    sound = shutil.copytree(home / "index", tmp_path / "sound")
    names = [path.relative_to(sound) for path in sound.rglob("*.*")]
    assert len(names) == 6
    spoilers = (lambda d: d[: len(d) // 2], lambda d: bytes(len(d)), lambda d: b"\x7f" * len(d))
    for name, spoil in zip(sorted(names, key=lambda name: name.name), spoilers * 2, strict=True):
        desk.notes.close()
        shutil.rmtree(home / "index")
        shutil.copytree(sound, home / "index")
        (home / "index" / name).write_bytes(spoil((sound / name).read_bytes()))
        assert "1220" in best(desk, profile), name
        assert len(desk.notes.search(profile, "stoneware").hits) == 3, name


def test_a_sync_rebuilds_a_damaged_index(cli, desk, profile, garden, home):
    desk.notes.close()
    (home / "index" / "chroma.sqlite3").write_bytes(b"damaged" * 1000)
    assert cli("notes", "sync").status == 0
    assert unindexed(desk, profile) == 0


def test_a_worker_rebuilds_a_damaged_index_unasked(desk, profile, garden, home):
    desk.notes.close()
    (home / "index" / "chroma.sqlite3").write_bytes(b"damaged" * 1000)
    (worker := tasks.worker(desk)).start()
    wait_until(lambda: (job := desk.jobs.current("sync", profile)) and not job.active)
    worker.stop()
    assert unindexed(desk, profile) == 0


def chroma_processes():
    children = (each for each in psutil.Process().children() if each.status() != "zombie")
    return [each for each in children if "chroma.py" in " ".join(each.cmdline())]


def test_a_crash_of_chroma_stops_nothing_and_it_knows_no_secret(desk, profile, garden, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "zanzibar")
    for process in chroma_processes():
        process.kill()
    assert "1220" in best(desk, profile)
    (process,) = chroma_processes()
    assert "SOME_TOKEN" not in process.environ()


def test_an_index_that_may_hold_scraps_of_memory_is_replaced(desk, profile, garden, home):
    desk.notes.close()
    (home / "index" / "isolated").rename(scraps := home / "index" / "scraps")
    assert "1220" in best(desk, profile)
    assert not scraps.exists()


def test_ctrl_c_ends_indexing_cleanly_and_a_search_finishes_it(desk, profile, folder, home):
    require(os.name == "posix", "signals")
    for number in range(200):
        write(folder / f"{number:03}.md", f"Bed {number} was dug over in the spring. " * 5)
    write(folder / "zucchini.md", "Pick courgettes young.")
    with subprocess.Popen(
        [*REJOINDER, "notes", "add", folder],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as adding:
        wait_until(lambda: desk.notes.count() and 0 < unindexed(desk, profile) < 100)
        adding.send_signal(signal.SIGINT)
        assert (adding.stderr.read().splitlines()[-1], adding.wait()) == ("Aborted!", 1)
    assert best(desk, profile, "When do I pick courgettes?") == "Pick courgettes young."


@pytest.mark.parametrize("hindrance", ["another sync", "cancelled"])
def test_a_search_that_cannot_finish_a_sync_says_so(cli, desk, profile, garden, home, hindrance):
    def interrupt(message, fraction=None):
        if message.startswith("Indexing"):
            raise KeyboardInterrupt

    write(garden / "bees.md", "Wrap the beehive in winter.")
    with pytest.raises(KeyboardInterrupt):
        desk.notes.sync(profile, interrupt)
    if hindrance == "cancelled":
        desk.jobs.cancel(tasks.sync.submit(desk, profile))
    with FileLock(home / ("sync.lock" if hindrance == "another sync" else "other.lock")):
        assert "Some notes aren't indexed yet." in cli("notes", "search", "beehive").out


def test_a_folder_that_cannot_be_opened_stops_no_other(cli, folder, found, tmp_path):
    require(os.name == "posix", "permissions")
    bound = [] if os.geteuid() else [program("unshare"), "--user"]  # root may read anything
    write(inner := tmp_path / "locked" / "notes" / "bees.md", "Wrap the beehive in winter.")
    write(single := tmp_path / "locked" / "roses.md", "Prune roses in March.")
    write(listed := folder / "listed" / "deeper" / "a.md", "Sow peas.")
    cli("notes", "add", inner.parent, single, folder)
    write(folder / "slugs.md", "Slugs avoid copper.")
    single.parent.chmod(0)
    listed.parents[1].chmod(0o400)
    try:
        report = json.loads(
            subprocess.check_output([*bound, *REJOINDER, "notes", "sync", "--json"])
        )
        assert (report["indexed"], report["removed"], len(report["skipped"])) == (1, 0, 3)
        assert all("Permission denied" in each["reason"] for each in report["skipped"])
        assert "bees.md" in found("beehive")
    finally:
        single.parent.chmod(0o700)
        listed.parents[1].chmod(0o700)
