"""What was acknowledged outlasts a kill and a full disk."""

import json
import os
import subprocess
import sys

import pytest

from rejoinder import open_desk
from tests.support import writers
from tests.support.machine import ROOT, program, require

WRITER = [sys.executable, "-m", writers.__name__]


def said(*command):
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.slow
def test_200_kills_among_four_writers_lose_nothing(home):
    require(hasattr(os, "fork"), "fork")
    lines = said(*WRITER, "kill", 200)
    assert [status for kind, status, _ in lines if kind == "ended"] == [-9] * 200
    desk, written = open_desk(home), [line for line in lines if line[0] != "ended"]
    assert {kind for kind, *_ in written} == {"post", "draft", "note", "secret"}
    assert [key for kind, key, text in written if writers.read(desk, kind, key) != text] == []
    assert desk.database.damage() == []
    profile = desk.profiles.find().id
    assert len(desk.inbox.find(profile).posts) == len(
        desk.database.execute("SELECT 1 FROM waiting")
    )


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch):
    alone = [program("unshare"), "--map-root-user", "--mount"]
    require(subprocess.run([*alone, "true"]).returncode == 0, "leave to mount a disk")
    monkeypatch.setenv("REJOINDER_HOME", str(tmp_path / "home"))
    mounted = 'mount -t tmpfs -o size=6m small "$0" && exec "$@"'
    ((acknowledged, lost, errors, damage, litter),) = said(
        *alone, "sh", "-c", mounted, tmp_path, *WRITER, "fill", tmp_path
    )
    assert acknowledged > 20
    assert (lost, damage, litter) == ([], [], [])
    assert len(errors) > 1
    assert [error for error in errors if "free space" not in error] == []
