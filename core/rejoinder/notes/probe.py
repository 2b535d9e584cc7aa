"""Puts the index to a test, in a process of its own: Chroma opens some damaged files without
complaint, and others crash it."""

import subprocess
import sys
from pathlib import Path

from rejoinder.errors import IndexUnavailable
from rejoinder.notes.embedder import Embedder
from rejoinder.notes.index import Index
from rejoinder.notes.records import NoteTables
from rejoinder.settings import Configuration
from rejoinder.store.database import FILE_NAME, Database

SAMPLED = 40
SAME_VECTOR = 0.98  # a cosine; another processor rounds differently
FINDABLE = 0.8  # the search is approximate, so a sound index may miss a few
UNREADABLE = "it couldn't be read"


def damage(home: Path, model: str) -> str:
    """In words, or empty."""
    command = [sys.executable, "-P", "-m", __name__, str(home), model]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return UNREADABLE if done.returncode else done.stdout.strip()


def _fault(tables: NoteTables, index: Index, embedder: Embedder, profile_id: str) -> str:
    ids = sorted(index.ids(profile_id))
    if not (sample := tables.passages.find(id=ids[:: len(ids) // SAMPLED + 1])):
        return ""
    fresh = embedder.embed([passage.searchable for passage in sample])
    stored, near = index.vectors(profile_id, ids), index.nearest(profile_id, fresh, 5)
    if len(stored) < len(ids) or not all(0.9 < v @ v < 1.1 for v in stored.values()):
        return "some vectors were lost"
    if not all(stored[p.id] @ v > SAME_VECTOR for p, v in zip(sample, fresh, strict=True)):
        return "some vectors were not their passages'"
    found = sum(any(other @ v > SAME_VECTOR for other in near.values()) for v in fresh)
    return "" if found >= FINDABLE * len(sample) else "searches missed what it held"


def _main(home: Path, model: str) -> str:
    tables, index = NoteTables(Database(home / FILE_NAME)), Index(home, Configuration(home), model)
    faults = (_fault(tables, index, Embedder(model), each) for each in tables.profiles.ids())
    try:
        return next(filter(None, faults), "")
    except IndexUnavailable:
        return UNREADABLE


if __name__ == "__main__":
    print(_main(Path(sys.argv[1]), sys.argv[2]))
