"""Recognises a note or a folder under a new name, so that what names it can follow."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from rejoinder.notes.reading import read_note
from rejoinder.notes.records import Note, NoteTables, Source, Unreadable
from rejoinder.store import Database

PATH_FIELDS = ("path", "source", "note", "notePaths", "unreadable")
READ_AGAIN = ("sources", "notes", "passages")  # tables that a sync puts right
ALIKE = 0.5  # of a note's pairs of words
SAMPLED = 20
PHRASE = 8  # words

Rename = Callable[[str], str]


def renamed(value: Any, rename: Rename, *, is_path: bool = False) -> Any:
    """A record's JSON, with each note's path changed."""
    if isinstance(value, dict):
        return {
            renamed(key, rename, is_path=is_path): renamed(v, rename, is_path=key in PATH_FIELDS)
            for key, v in value.items()
        }
    if isinstance(value, list):
        return [renamed(each, rename, is_path=is_path) for each in value]
    return rename(value) if is_path and isinstance(value, str) else value


def rename_in(
    database: Database, tables: Iterable[str], start: str, rename: Rename, profile_id: str = ""
) -> None:
    """Every path that changes begins with `start`."""
    with database.transaction():
        for table in tables:
            naming = f"SELECT doc_id, doc FROM {table} WHERE instr(doc, ?)"
            for number, document in database.execute(naming, [json.dumps(start)[:-1]]):
                record = json.loads(document)
                changed = renamed(record, rename)
                if changed != record and profile_id in ("", record.get("profileId")):
                    update = f"UPDATE {table} SET doc = ? WHERE doc_id = ?"
                    database.execute(update, [json.dumps(changed), number])


def follow_notes(tables: NoteTables, profile_id: str, moves: dict[str, str]) -> None:
    """Citations, traces, cases and roundtables then name each note where it is now."""
    if moves:
        start = os.path.commonprefix(list(moves))  # noqa: RUF071  (any start of the text will do)
        _rename_cited(tables, profile_id, start, lambda path: moves.get(path, path))


def follow_folder(tables: NoteTables, source: Source, new: Path) -> int:
    """Its exclusions go with it. Counts the notes that must be read again at their new paths."""

    def rename(path: str) -> str:
        inside = Path(path).is_relative_to(source.path)
        return str(new / Path(path).relative_to(source.path)) if inside else path

    notes = 0
    with tables.transaction():
        _rename_cited(tables, source.profile_id, source.path, rename)
        for old in tables.sources.find(profile_id=source.profile_id):
            if (path := rename(old.path)) == old.path:
                continue
            notes += sum(tables.remove_note(each) for each in tables.notes.ids(source_id=old.id))
            if not (there := tables.sources.latest(profile_id=old.profile_id, path=path)):
                tables.sources.change(old.id, path=path, mounted=False, synced_at=None)
                continue
            tables.sources.remove(id=old.id)
            tables.sources.change(
                there.id,
                exclude=list(dict.fromkeys(old.exclude + there.exclude)),
                literal=old.literal + there.literal,
                reference=old.reference or there.reference,
            )
    return notes


def new_folder(tables: NoteTables, source: Source, files: Iterable[Path]) -> Path | None:
    """Where, among the files, most of a missing folder's notes now are."""
    notes = tables.notes.find(source_id=source.id)
    sample, named = notes[:: len(notes) // SAMPLED + 1], defaultdict(list)
    for path in files:
        named[path.name].append(path)
    votes: Counter[Path] = Counter()
    for note in sample:
        parts = Path(note.path).relative_to(source.path).parts
        for path in named[Path(note.path).name]:
            if parts and path.parts[-len(parts) :] == parts and _is_copy(tables, note, path):
                votes[path.parents[len(parts) - 1]] += 1
    return next((place for place, n in votes.most_common(1) if 2 * n >= len(sample)), None)


def successors(tables: NoteTables, note: Note, gone: set[str]) -> dict[str, float]:
    """The stored notes that hold much of a note's text, each with its share."""
    texts = _texts(tables, note.id)
    lines = [re.findall(r"\w+", line) for text in texts for line in text.splitlines()]
    phrases = {
        " ".join(end)
        for words in lines[:: len(lines) // SAMPLED + 1]
        for end in (words[:PHRASE], words[-PHRASE:])
    }
    found = Counter(
        place
        for phrase in filter(None, phrases)
        for place in tables.notes_with_phrase(note.profile_id, phrase)
        if place[1] not in gone
    )
    shares = {path: _share(texts, _texts(tables, each)) for (each, path), _ in found.most_common(5)}
    return {path: share for path, share in shares.items() if share >= ALIKE}


def _rename_cited(tables: NoteTables, profile_id: str, start: str, rename: Rename) -> None:
    citing = [table for table in tables.database.tables if table not in READ_AGAIN]
    rename_in(tables.database, citing, start, rename, profile_id)


def _is_copy(tables: NoteTables, note: Note, path: Path) -> bool:
    try:
        passages = read_note(path, even_private=True).passages if path.is_file() else []
    except (Unreadable, OSError):
        return False
    return _share(_texts(tables, note.id), [passage.text for passage in passages]) >= ALIKE


def _texts(tables: NoteTables, note_id: str) -> list[str]:
    return [passage.text for passage in tables.passages.find(note_id=note_id)]


def _share(old: Sequence[str], new: Sequence[str]) -> float:
    before, after = (set(pairwise(["", *" ".join(texts).split()])) for texts in (old, new))
    return len(before & after) / max(1, len(before))
