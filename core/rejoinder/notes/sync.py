"""Brings the store in step with the user's files. It only ever reads them."""

import hashlib
import os
import stat
from collections.abc import Iterator
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path

from rejoinder.notes import moves
from rejoinder.notes.exclusions import Contents, Exclusions
from rejoinder.notes.privacy import purge, withhold_excluded
from rejoinder.notes.reading import SUFFIXES, Reading, read_note
from rejoinder.notes.reading import fingerprint as fingerprint_of
from rejoinder.notes.records import (
    Note,
    NoteTables,
    Passage,
    Private,
    Skipped,
    Source,
    SyncReport,
    Unreadable,
)
from rejoinder.progress import Progress
from rejoinder.shapes import now

# Worth a line in the report, unlike the pictures and attachments that folders are full of.
OTHER_DOCUMENTS = (".doc", ".odt", ".rtf", ".epub", ".rst", ".org")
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
        self._read: list[tuple[Note, dict[str, Passage]]] = []
        self._indexed = self._removed = 0

    def due(self) -> bool:
        """Whether any file has changed since the last sync. It reads none of them."""
        return any(self._listed(source, [])[1] != source.signature for source in self._sources)

    def run(self) -> SyncReport:
        """`finish` follows, once the passages are in the index."""
        self._follow_folders()
        self._stored = {n.path: n for n in self._tables.notes.find(profile_id=self._profile_id)}
        skipped = [problem for source in self._sources for problem in self._sync_source(source)]
        out_of_reach = [Path(problem.source) for problem in skipped]
        vanished = {
            path
            for path in self._stored.keys() - self._seen
            if not self._exclusions.cover(Path(path))  # the last step purges those
            and not any(map(Path(path).is_relative_to, out_of_reach))
        }
        moved = {old: new for old in vanished if (new := self._new_name(old, vanished))}
        if self._exclusions or self._withheld:  # it may have gone where we don't look
            self._withheld |= set(map(Path, vanished - moved.keys()))
        with self._tables.transaction():
            moves.follow_notes(self._tables, self._profile_id, moved)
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
        sources = self._tables.sources.find(profile_id=self._profile_id)
        self._sources = [source for source in sources if not source.removed]
        self._exclusions = Exclusions(sources)

    def _is_present(self, source: Source) -> bool:
        """It may be removed while we read."""
        stored = self._tables.sources.latest(id=source.id)
        return bool(stored and not stored.removed)

    def _follow_folders(self) -> None:
        """Before any file is read, since a folder's exclusions must hold under its new name."""
        missing = [s for s in self._sources if s.kind == "path" and not _exists(Path(s.path))]
        for source in missing:
            # An unplugged disk is not taken for its copy, which was a source beside it.
            unplugged = source.mounted or not _exists(Path(source.path).parent)
            others = [s for s in self._sources if not (unplugged and s.signature)]
            files = (path for other in others for path in self._files(Path(other.path), []))
            if new := moves.new_folder(self._tables, source, files):
                self._removed += moves.follow_folder(self._tables, source, new)
                self._load_sources()

    def _new_name(self, old: str, vanished: set[str]) -> str | None:
        shares = moves.successors(self._tables, self._stored[old], vanished)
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
        reading = read_note(path)
        note = Note(
            profile_id=self._profile_id,
            source_id=source.id,
            path=str(path),
            title=reading.title,
            fingerprint=fingerprint,
            tags=reading.tags,
        )
        saved = datetime.fromtimestamp(path.stat().st_mtime, UTC).date()
        self._read.append((note, _passages(note, reading, saved)))
        if sum(len(passages) for _, passages in self._read) >= STORED_AT_ONCE:
            self._store(source)

    def _store(self, source: Source) -> None:
        read, self._read = self._read, []
        with self._tables.transaction():
            if not (read and self._is_present(source)):
                return
            for note, passages in read:
                stored = self._stored.get(note.path)
                before = set(self._tables.passages.ids(note_id=stored.id)) if stored else set()
                if stored:
                    self._tables.remove_note(stored.id)
                self._tables.notes.add(note)
                for passage in passages.values():
                    self._tables.passages.add(passage)
                self._stored[note.path] = note
                if not stored:
                    self._new.add(note.path)
                self._indexed += before != set(passages)
            if self._indexed:
                self._tables.sources.change(source.id, synced_at=None)

    def _remove(self, path: str) -> None:
        if note := self._stored.pop(path, None):
            self._tables.remove_note(note.id)
            self._removed += 1


def _passages(note: Note, reading: Reading, saved: date) -> dict[str, Passage]:
    passages, labels = {}, [*reading.names, *reading.tags]
    for section in reading.passages:
        content = "\0".join((note.profile_id, note.path, section.heading, section.text, *labels))
        passage_id = hashlib.sha256(content.encode()).hexdigest()[:20]
        passages[passage_id] = Passage(
            id=passage_id,
            profile_id=note.profile_id,
            note_id=note.id,
            path=note.path,
            heading=section.heading,
            text=section.text,
            labels=labels,
            dated=reading.dated,
            saved=saved,
        )
    return passages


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
