"""Brings the store in step with the user's files. It only ever reads them."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from rejoinder.notes.privacy import Exclusions, purge, withhold_excluded
from rejoinder.notes.reading import SUFFIXES, Private, Reading, Unreadable, read_note
from rejoinder.notes.records import Note, NoteTables, Passage, Skipped, Source, SyncReport
from rejoinder.progress import Progress
from rejoinder.shapes import now

# Worth a line in the report, unlike the pictures and attachments that folders are full of.
OTHER_DOCUMENTS = (".doc", ".docx", ".odt", ".rtf", ".html", ".htm", ".epub", ".rst", ".org")


class Sync:
    """One pass over a profile's sources."""

    def __init__(self, tables: NoteTables, profile_id: str, progress: Progress) -> None:
        self._tables, self._profile_id, self._progress = tables, profile_id, progress
        self._sources = tables.sources.find(profile_id=profile_id)
        self._exclusions = Exclusions(self._sources)
        self._stored = {note.path: note for note in tables.notes.find(profile_id=profile_id)}
        self._seen: set[str] = set()
        self._withheld: set[Path] = set()
        self._indexed = self._removed = 0

    def run(self) -> SyncReport:
        skipped: list[Skipped] = []
        for source in self._sources:
            problems = self._sync_source(source)
            skipped += problems
            with self._tables.transaction():
                if self._tables.sources.count(id=source.id):
                    self._tables.sources.change(source.id, skipped=problems, synced_at=now())
        out_of_reach = [Path(problem.source) for problem in skipped]
        for path in self._stored.keys() - self._seen:
            excluded = self._exclusions.cover(Path(path))  # the next step purges those
            if not excluded and not any(map(Path(path).is_relative_to, out_of_reach)):
                self._remove(path)
                if self._exclusions:  # it may have been moved to where we don't look
                    self._withheld.add(Path(path))
        if self._withheld:
            purge(self._tables, self._withheld.__contains__, profile_id=self._profile_id)
        self._removed += withhold_excluded(self._tables, self._profile_id)
        return SyncReport(indexed=self._indexed, removed=self._removed, skipped=skipped)

    def _sync_source(self, source: Source) -> list[Skipped]:
        problems: list[Skipped] = []
        paths = [p for p in self._files(Path(source.path), problems) if str(p) not in self._seen]
        for done, path in enumerate(paths):
            self._progress(f"Reading notes: {done:,} of {len(paths):,}", done / len(paths))
            self._seen.add(str(path))
            try:
                self._sync_file(source, path)
            except Unreadable as reason:
                if isinstance(reason, Private):
                    self._withheld.add(path)
                self._remove(str(path))
                problems.append(_skipped(path, str(reason)))
            except OSError as error:  # perhaps only locked for now, so what we had is kept
                problems.append(_skipped(path, f"It can't be opened: {error.strerror}."))
        return problems

    def _files(self, root: Path, problems: list[Skipped]) -> Iterator[Path]:
        def out_of_reach(error: OSError) -> None:
            reason = f"It can't be opened ({error.strerror}). Notes read from it earlier are kept."
            problems.append(_skipped(Path(error.filename), reason))

        if root.is_file():
            if not self._exclusions.cover(root):
                yield root
            return
        if root.suffix.lower() in SUFFIXES and root.parent.is_dir() and not root.exists():
            return  # deleted, where a missing folder may only be unplugged
        for folder, subfolders, names in os.walk(root, onerror=out_of_reach):
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not name.startswith(".")
                and not self._exclusions.cover(Path(folder, name), folder=True)
            )
            for name in subfolders:
                if Path(folder, name).is_symlink():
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

    def _sync_file(self, source: Source, path: Path) -> None:
        status = path.stat()
        if not path.is_file():
            raise Unreadable("It is not an ordinary file.")
        if _printable(path) != str(path):
            raise Unreadable("Its name is not valid Unicode. Rename it.")
        fingerprint = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
        stored = self._stored.get(str(path))
        if stored and (stored.fingerprint, stored.source_id) == (fingerprint, source.id):
            return
        reading = read_note(path)
        note = Note(
            profile_id=self._profile_id,
            source_id=source.id,
            path=str(path),
            title=reading.title,
            fingerprint=fingerprint,
        )
        passages = _passages(note, reading)
        with self._tables.transaction():
            if not self._tables.sources.count(id=source.id):
                return  # removed while we were reading
            before = set(self._tables.passages.ids(note_id=stored.id)) if stored else set()
            if stored:
                self._tables.remove_note(stored.id)
            self._tables.notes.add(note)
            for passage in passages.values():
                self._tables.passages.add(passage)
        self._stored[note.path] = note
        self._indexed += before != set(passages)

    def _remove(self, path: str) -> None:
        if note := self._stored.pop(path, None):
            self._tables.remove_note(note.id)
            self._removed += 1


def _passages(note: Note, reading: Reading) -> dict[str, Passage]:
    passages = {}
    for section in reading.passages:
        content = "\0".join((note.profile_id, note.path, section.heading, section.text))
        passage_id = hashlib.sha256(content.encode()).hexdigest()[:20]
        passages[passage_id] = Passage(
            id=passage_id,
            profile_id=note.profile_id,
            note_id=note.id,
            path=note.path,
            heading=section.heading,
            text=section.text,
        )
    return passages


def _printable(path: Path) -> str:
    return str(path).encode(errors="replace").decode()


def _skipped(path: Path, reason: str) -> Skipped:
    return Skipped(source=_printable(path), reason=reason)
