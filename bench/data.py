"""The evaluation data, and a desk that holds its notes."""

import json
from pathlib import Path
from typing import Any

from rejoinder import Desk, open_desk

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def desk_with_notes(folder: Path, notes: list[Row]) -> Desk:
    (folder / "notes").mkdir()
    for note in notes:
        (folder / "notes" / f"{note['id']}.md").write_text(note["text"], encoding="utf-8")
    desk = open_desk(folder / "home")
    desk.notes.add(desk.profiles.find().id, [folder / "notes"])
    desk.notes.sync(desk.profiles.find().id)
    return desk
