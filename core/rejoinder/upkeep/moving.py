"""Records name the notes that we keep by their full paths, which change with the data folder."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

from rejoinder.notes.library import FOLDERS
from rejoinder.store import Database

PATH_FIELDS = ("path", "source", "note", "notePaths", "unreadable")


def follow_move(database: Database, home: Path) -> None:
    """Or a copied folder would read, and delete, the original's notes."""
    kept = "SELECT json_extract(doc, '$.path') FROM sources WHERE json_extract(doc, '$.kind') != ?"
    homes = {_home_of(path) for (path,) in database.execute(kept, ["path"])}
    for old in homes - {str(home)}:
        with database.transaction():
            for table in database.tables:
                naming = f"SELECT doc_id, doc FROM {table} WHERE instr(doc, ?)"
                for number, document in database.execute(naming, [json.dumps(old)[:-1]]):
                    record = json.dumps(moved(json.loads(document), old, home))
                    database.execute(
                        f"UPDATE {table} SET doc = ? WHERE doc_id = ?", [record, number]
                    )


def _home_of(path: str) -> str:
    return path[: -len(str(Path(*PureWindowsPath(path).parts[-3:]))) - 1]


def moved(value: Any, old: str, new: Path, *, is_path: bool = False) -> Any:
    """With the paths of the notes that we keep changed from one data folder to another."""
    if isinstance(value, dict):
        return {
            moved(key, old, new, is_path=is_path): moved(each, old, new, is_path=key in PATH_FIELDS)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [moved(each, old, new, is_path=is_path) for each in value]
    if is_path and isinstance(value, str) and value.startswith(old):
        path = PureWindowsPath(value)  # which knows both separators
        if path.parents[2:3] == (PureWindowsPath(old),) and path.parts[-3] in FOLDERS.values():
            return str(new.joinpath(*path.parts[-3:]))
    return value
