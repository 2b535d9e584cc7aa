"""Drafting, indexing and the command line, with no browser."""

import random
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.data import Row, add_notes, made_up_notes, seconds
from bench.year.processes import REJOINDER, variables
from rejoinder import Desk, open_desk
from rejoinder.social.predrafting import TOP

POST_CHARACTERS = 300
INDEXED = 1000


def drafts(desks: dict[str, Desk], posts: list[Row], count: int) -> Row:
    """Each desk has posts of its own, so that none finds its vectors already made. A gathered
    post has been ranked, as all are on arrival; a pasted one is drafted at once."""
    times: dict[str, dict[str, list[float]]] = {}
    texts = iter(post["text"][:POST_CHARACTERS] for post in posts)
    for _ in range(TOP + count):
        for name, desk in desks.items():
            profile_id = desk.profiles.find().id
            for kind in ("gathered", "pasted"):
                post = desk.inbox.paste(profile_id, next(texts))
                if kind == "gathered":
                    desk.ranking.rank(profile_id)
                took = seconds(desk.drafting.draft, post.id)
                times.setdefault(kind, {}).setdefault(name, []).append(1000 * took)
                desk.inbox.dismiss(post.id)
    figures: Row = {}
    for kind, by_desk in times.items():
        tenth, year = (median(by_desk[name][TOP:]) for name in ("tenth", "year"))
        figures[kind] = {
            "ms": round(year),
            "tenthMs": round(tenth),
            "ratio": round(year / tenth, 2),
        }
    return figures


def commands(desk: Desk, rounds: int) -> Row:
    lines = {
        "baseline": [sys.executable, "-c", "import streamlit"],
        "help": [REJOINDER, "--help"],
        "check": [REJOINDER, "check", "Try a cold frame. Hope this helps!"],
    }

    def run(line: list[str]) -> None:
        done = subprocess.run(line, env=variables(desk), capture_output=True)
        if done.stderr:
            raise RuntimeError(done.stderr.decode())

    times = [[seconds(run, line) for line in lines.values()] for _ in range(rounds)]
    taken = dict(zip(lines, map(median, zip(*times, strict=True)), strict=True))
    return {
        name: {"ms": round(1000 * took), "ratio": round(took / taken["baseline"], 2)}
        for name, took in taken.items()
    }


def indexing(real_notes: list[Row]) -> Row:
    """Files to searchable vectors, between two halves of the bare embedder's run."""
    notes = made_up_notes(real_notes, 2 * INDEXED, random.Random(2))
    bare = [note["text"] for note in notes[INDEXED:]]
    with TemporaryDirectory() as folder:
        desk = open_desk(Path(folder, "home"))
        profile_id, embed = desk.profiles.find().id, desk.notes.embedder.embed
        add_notes(desk, profile_id, Path(folder, "first"), [{"id": 0, "text": "Loading."}])
        plain = seconds(embed, bare[::2])
        ours = add_notes(desk, profile_id, Path(folder, "notes"), notes[:INDEXED])
        plain += seconds(embed, bare[1::2])
        desk.notes.close()
    return {
        "notesASecond": round(INDEXED / ours),
        "baseline": round(INDEXED / plain),
        "ratio": round(plain / ours, 2),
    }
