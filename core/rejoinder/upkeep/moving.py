"""Records name the notes that we keep by their full paths, which change with the data folder."""

from functools import partial
from pathlib import Path, PureWindowsPath

from rejoinder.notes.library import FOLDERS
from rejoinder.notes.moves import rename_in
from rejoinder.store import Database


def follow_move(database: Database, home: Path) -> None:
    """Or a copied folder would read, and delete, the original's notes."""
    kept = "SELECT json_extract(doc, '$.path') FROM sources WHERE json_extract(doc, '$.kind') != ?"
    homes = {_home_of(path) for (path,) in database.execute(kept, ["path"])}
    for old in homes - {str(home)}:
        rename_in(database, database.tables, old, partial(moved, old, home))


def _home_of(path: str) -> str:
    return path[: -len(str(Path(*PureWindowsPath(path).parts[-3:]))) - 1]


def moved(old: str, new: Path, name: str) -> str:
    """The path of a note that we keep, changed from one data folder to another."""
    if name.startswith(old):
        path = PureWindowsPath(name)  # which knows both separators
        if path.parents[2:3] == (PureWindowsPath(old),) and path.parts[-3] in FOLDERS.values():
            return str(new.joinpath(*path.parts[-3:]))
    return name
