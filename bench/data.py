"""The evaluation data, and a desk that holds its notes."""

import json
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rejoinder import Desk, open_desk
from rejoinder.text.spans import sentences

Row = dict[str, Any]
SENTENCE_CHARACTERS = range(40, 160)


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def made_up_notes(real: list[Row], count: int, chance: random.Random) -> list[Row]:
    """Each is one passage: two sentences of the real ones."""
    pool = [span.of(note["text"]) for note in real for span in sentences(note["text"])]
    pool = [sentence for sentence in pool if len(sentence) in SENTENCE_CHARACTERS]
    return [{"id": n, "text": " ".join(chance.sample(pool, 2))} for n in range(count)]


def desk_with_notes(folder: Path, notes: list[Row]) -> Desk:
    desk = open_desk(folder / "home")
    add_notes(desk, desk.profiles.find().id, folder / "notes", notes)
    return desk


def add_notes(desk: Desk, profile_id: str, folder: Path, notes: list[Row]) -> float:
    """Write the notes as files, and say how many seconds it took to index them."""
    folder.mkdir()
    for note in notes:
        (folder / f"{note['id']}.md").write_text(note["text"], encoding="utf-8")
    desk.notes.add(profile_id, [folder])
    return seconds(desk.notes.sync, profile_id)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started
