"""Brings the store in step with the user's files, following those that were renamed."""

import hashlib
import json
import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from rejoinder.notes.exclusions import Contents, Exclusions, purge, withhold_excluded
from rejoinder.notes.formats import SUFFIXES, Reading, read_note
from rejoinder.notes.formats import fingerprint as fingerprint_of
from rejoinder.notes.records import (
    Note,
    NoteTables,
    Passage,
    Private,
    Read,
    Skipped,
    Source,
    SyncReport,
    Unreadable,
)
from rejoinder.progress import Progress
from rejoinder.schema import now
from rejoinder.store.database import Database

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
            if not parts and _is_copy(tables, note, path):
                votes[path] += 1
            elif parts and path.parts[-len(parts) :] == parts and _is_copy(tables, note, path):
                votes[path.parents[len(parts) - 1]] += 1
    return next((place for place, n in votes.most_common(1) if 2 * n >= len(sample)), None)


def successors(tables: NoteTables, note: Note, gone: set[str]) -> dict[str, float]:
    """The stored notes that hold much of a note's text, each with its share."""
    return _holders(tables, note.profile_id, _texts(tables, note.id), gone)


def copies(tables: NoteTables, profile_id: str, private: Path) -> set[str]:
    """The stored notes that hold much of a private file's text."""
    try:
        texts = [each.text for each in read_note(private, even_private=True).passages]
    except (Unreadable, OSError):
        return set()
    return set(_holders(tables, profile_id, texts, set()))


def _holders(
    tables: NoteTables, profile_id: str, texts: list[str], gone: set[str]
) -> dict[str, float]:
    lines = [re.findall(r"\w+", line) for text in texts for line in text.splitlines()]
    phrases = {
        " ".join(end)
        for words in lines[:: len(lines) // SAMPLED + 1]
        for end in (words[:PHRASE], words[-PHRASE:])
    }
    found = Counter(
        place
        for phrase in filter(None, phrases)
        for place in tables.notes_with_phrase(profile_id, phrase)
        if place[1] not in gone and Path(place[1]).is_absolute()  # a file, not a page or a reply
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


# Worth a line in the report, unlike the pictures and attachments that folders are full of.
OTHER_DOCUMENTS = (".doc", ".odt", ".rtf", ".epub")
STORED_AT_ONCE = 100  # passages: waiting for the disk takes as long as reading a short note


class Sync:
    """One pass over a profile's sources."""

    def __init__(self, tables: NoteTables, profile_id: str, progress: Progress) -> None:
        self._tables, self._profile_id, self._progress = tables, profile_id, progress
        self._load_sources()
        self._new: set[str] = set()
        self._stored: dict[str, Note] = {}
        self._seen: set[str] = set()
        self._withheld: set[Path] = set()
        self._read: list[Read] = []
        self._indexed = self._removed = 0

    def due(self) -> bool:
        """Whether any file has changed since the last sync. It reads none of them."""
        return any(self._listed(source, [])[1] != source.signature for source in self._sources)

    def run(self) -> SyncReport:
        """`finish` follows, once the passages are in the index."""
        self._follow_folders()
        self._follow_ticked_folders()
        files = self._tables.notes.find(source_id=[source.id for source in self._sources])
        self._stored = {note.path: note for note in files}
        skipped = [problem for source in self._sources for problem in self._sync_source(source)]
        out_of_reach = [Path(problem.source) for problem in skipped]
        vanished = {
            path
            for path in self._stored.keys() - self._seen
            if not self._exclusions.cover(Path(path))  # the last step purges those
            and not any(map(Path(path).is_relative_to, out_of_reach))
        }
        if unseen := self._stored.keys() - self._seen - vanished:  # in a folder that is gone
            for private in self._withheld:
                vanished |= copies(self._tables, self._profile_id, private) & unseen
        moved = {old: new for old in vanished if (new := self._new_name(old, vanished))}
        if self._exclusions or self._withheld:  # it may have gone where we don't look
            self._withheld |= set(map(Path, vanished - moved.keys()))
        with self._tables.transaction():
            follow_notes(self._tables, self._profile_id, moved)
            for path in vanished:
                self._remove(path)
            if self._withheld:
                purge(self._tables, self._withheld.__contains__, profile_id=self._profile_id)
            if self._removed:
                self._tables.database.scrub()
        self._removed += withhold_excluded(
            self._tables, self._profile_id, list(self._stored.values())
        )
        return SyncReport(indexed=self._indexed, removed=self._removed, skipped=skipped)

    def finish(self) -> None:
        with self._tables.transaction():
            for source in self._sources:
                if self._is_present(source):
                    self._tables.sources.change(source.id, synced_at=now())

    def _load_sources(self) -> None:
        sources = self._tables.file_sources(self._profile_id)
        self._sources = [source for source in sources if not source.removed]
        self._exclusions = Exclusions(sources)

    def _is_present(self, source: Source) -> bool:
        """It may be removed while we read."""
        stored = self._tables.sources.latest(id=source.id)
        return bool(stored and not stored.removed)

    def _follow_ticked_folders(self) -> None:
        for source in self._sources:
            if any(line.startswith("/") for line in source.exclude):
                contents = Contents(Path(source.path))
                if new := [e for e in contents.still_meant(source) if e not in source.exclude]:
                    kept = contents.excluding(source, new)
                    self._tables.sources.change(kept.id, exclude=kept.exclude, literal=kept.literal)
        self._load_sources()

    def _follow_folders(self) -> None:
        """Before any file is read, since a folder's exclusions must hold under its new name."""
        missing = [s for s in self._sources if s.kind == "path" and not _exists(Path(s.path))]
        for source in missing:
            # An unplugged disk is not taken for its copy, which was a source beside it.
            unplugged = source.mounted or not _exists(Path(source.path).parent)
            others = [s for s in self._sources if not (unplugged and s.signature)]
            files = (path for other in others for path in self._files(Path(other.path), []))
            if new := new_folder(self._tables, source, files):
                self._removed += follow_folder(self._tables, source, new)
                self._load_sources()

    def _new_name(self, old: str, vanished: set[str]) -> str | None:
        shares = successors(self._tables, self._stored[old], vanished)
        for path in sorted(shares, key=lambda path: (path not in self._new, -shares[path])):
            # One that only shares a template with it is no reason to keep a diary's text.
            if shares[path] == 1 or (path in self._new and Path(old).name not in self._left_out):
                return path
        return None

    @cached_property
    def _left_out(self) -> set[str]:
        """The names of the files that are excluded or private."""
        roots = (Path(source.path) for source in self._sources)
        paths = (root / name for root in roots for name in Contents(root).notes)
        return {path.name for path in (*filter(self._exclusions.cover, paths), *self._withheld)}

    def _sync_source(self, source: Source) -> list[Skipped]:
        problems: list[Skipped] = []
        files, signature = self._listed(source, problems)
        reasons, unreadable = {each.source: each.reason for each in source.skipped}, {}
        for done, (path, fingerprint) in enumerate(files.items()):
            if (name := str(path)) in self._seen:
                continue
            self._seen.add(name)
            stored = self._stored.get(name)
            if stored and (stored.fingerprint, stored.source_id) == (fingerprint, source.id):
                continue
            self._progress(f"Reading notes: {done:,} of {len(files):,}", done / len(files))
            try:
                if source.unreadable.get(name) == fingerprint and name in reasons:
                    raise Unreadable(reasons[name])
                self._sync_file(source, path, fingerprint)
            except Unreadable as reason:
                if isinstance(reason, Private):
                    self._withheld.add(path)
                else:  # a private note is purged at every sync, in case one was interrupted
                    unreadable[_printable(path)] = fingerprint
                self._remove(name)
                problems.append(_skipped(path, str(reason)))
            except OSError as error:  # perhaps only locked for now, so what we had is kept
                problems.append(_skipped(path, f"It can't be opened: {error.strerror}."))
        self._store(source)
        found = {"skipped": problems, "unreadable": unreadable, "signature": signature}
        mounted = os.path.ismount(source.path) if files else source.mounted
        with self._tables.transaction():
            if self._is_present(source):
                self._tables.sources.change(source.id, mounted=mounted, **found)
        return problems

    def _listed(self, source: Source, problems: list[Skipped]) -> tuple[dict[Path, str], str]:
        """Each file's fingerprint, and a signature of them all."""
        root, files = Path(source.path), {}
        if source.mounted and not os.path.ismount(root) and _is_empty(root):
            reason = "Its disk is not mounted. Notes read from it earlier are kept."
            problems.append(_skipped(root, reason))
        else:
            files = {path: fingerprint_of(path) for path in self._files(root, problems)}
        return files, hashlib.sha256(ascii((files, problems)).encode()).hexdigest()[:16]

    def _files(self, root: Path, problems: list[Skipped]) -> Iterator[Path]:
        def out_of_reach(error: OSError) -> None:
            reason = f"It can't be opened ({error.strerror}). Notes read from it earlier are kept."
            problems.append(_skipped(Path(error.filename), reason))

        try:
            is_file = stat.S_ISREG(root.stat().st_mode)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            # A missing file is deleted, where a missing folder may only be unplugged.
            if not (missing and root.suffix.lower() in SUFFIXES and _exists(root.parent)):
                out_of_reach(error)
            return
        if is_file:
            if not self._exclusions.cover(root):
                yield root
            return
        for folder, subfolders, names in os.walk(root, onerror=out_of_reach):
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not name.startswith(".")
                and not self._exclusions.cover(Path(folder, name), folder=True)
            )
            for name in subfolders:
                if os.path.islink(Path(folder, name)):  # noqa: PTH114  (this one never raises)
                    reason = "It is a link to a folder. Add that folder itself to include it."
                    problems.append(_skipped(Path(folder, name), reason))
            for name in sorted(names):
                path = Path(folder, name)
                if (
                    not name.startswith((".", "~$"))
                    and path.suffix.lower() in SUFFIXES + OTHER_DOCUMENTS
                    and not self._exclusions.cover(path)
                ):
                    yield path

    def _sync_file(self, source: Source, path: Path, fingerprint: str) -> None:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Unreadable("It is not an ordinary file.")
        if _printable(path) != str(path):
            raise Unreadable("Its name is not valid Unicode. Rename it.")
        saved = datetime.fromtimestamp(path.stat().st_mtime, UTC).date()
        self._read.append(as_note(source, str(path), read_note(path), saved, fingerprint))
        if sum(len(passages) for _, passages in self._read) >= STORED_AT_ONCE:
            self._store(source)

    def _store(self, source: Source) -> None:
        read, self._read = self._read, []
        with self._tables.transaction():
            if not (read and self._is_present(source)):
                return
            for note, passages in read:
                self._indexed += self._tables.put_note(Read(note, passages)) != set(passages)
                if note.path not in self._stored:
                    self._new.add(note.path)
                self._stored[note.path] = note
            if self._indexed:
                self._tables.sources.change(source.id, synced_at=None)

    def _remove(self, path: str) -> None:
        if note := self._stored.pop(path, None):
            self._tables.remove_note(note.id)
            self._removed += 1


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  (Path's raises under a folder that can't be read)


def _is_empty(folder: Path) -> bool:
    try:
        return not any(folder.iterdir())
    except OSError:
        return True


def _printable(path: Path) -> str:
    return str(path).encode(errors="replace").decode()


def _skipped(path: Path, reason: str) -> Skipped:
    return Skipped(source=_printable(path), reason=reason)


def as_note(
    source: Source,
    path: str,
    reading: Reading,
    saved: date,
    fingerprint: str = "",
    *,
    url: str = "",
) -> Read:
    """What has no file to take a fingerprint of gets that of its text."""
    note = Note(
        profile_id=source.profile_id,
        source_id=source.id,
        path=path,
        title=reading.title,
        fingerprint=fingerprint or _digest(ascii((reading, url))),
        tags=reading.tags,
    )
    passages, labels = {}, [*reading.names, *reading.tags]
    for section in reading.passages:
        parts = (note.profile_id, path, section.heading + reading.asked, section.text, *labels)
        passage = Passage(
            id=_digest("\0".join(parts)),
            profile_id=note.profile_id,
            note_id=note.id,
            path=path,
            heading=section.heading,
            text=section.text,
            labels=labels,
            dated=reading.dated,
            saved=saved,
            url=url,
            anchor=section.anchor,
            asked=reading.asked,
        )
        passages[passage.id] = passage
    return Read(note, passages)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
