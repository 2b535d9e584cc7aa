"""Unfinished work, which holds private data and must not outlive a process that is killed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rejoinder.files import abandoned_in, scratch_in
from rejoinder.notes.library import FOLDERS
from rejoinder.store import Database

ELSEWHERE = "elsewhere"  # a file that names the folder into which an export is being written


@contextmanager
def scratch_folder(home: Path, *, also_in: Path | None = None) -> Iterator[Path]:
    (folder := scratch_in(home)).mkdir(mode=0o700)
    try:
        if also_in:
            with suppress(OSError):  # a full disk must not keep the data from leaving it
                (folder / ELSEWHERE).write_bytes(os.fsencode(also_in.resolve()))
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(database: Database, home: Path) -> None:
    places = ("", "backups/", *(f"{folder}/*/" for folder in FOLDERS.values()))
    abandoned = [path for below in places for path in abandoned_in(home, below)]
    for path in (*abandoned, *home.glob(".import-*")):
        with suppress(OSError):  # the next start tries again
            _clear_folder(database, path) if path.is_dir() else path.unlink()


def _clear_folder(database: Database, scratch: Path) -> None:
    if (scratch / ELSEWHERE).exists():
        for path in abandoned_in(Path(os.fsdecode((scratch / ELSEWHERE).read_bytes()))):
            if path.is_file():
                path.unlink()
    # An import copies its notes' files just before it stores their profiles.
    stored = "SELECT 1 FROM profiles WHERE json_extract(doc, '$.id') = ?"
    with database.transaction():
        for owned in (each for name in FOLDERS.values() for each in scratch.glob(f"{name}/*")):
            if not database.execute(stored, [owned.name]):
                shutil.rmtree(scratch.parent / owned.relative_to(scratch), ignore_errors=True)
    shutil.rmtree(scratch)
