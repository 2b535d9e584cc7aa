"""Keeps the index in step with the stored passages."""

from dataclasses import dataclass
from pathlib import Path

from rejoinder.files import write_atomically
from rejoinder.notes.embedder import Embedder
from rejoinder.notes.index import Index
from rejoinder.notes.records import NoteTables
from rejoinder.progress import Progress

EMBED_AT_ONCE = 128


@dataclass(frozen=True)
class Indexing:
    tables: NoteTables
    index: Index
    embedder: Embedder
    model_file: Path

    def catch_up(self, profile_id: str, progress: Progress) -> int:
        """Returns how many passages it added. Comparing ids also heals an interrupted sync."""
        stored, indexed = (
            self.tables.passages.ids(profile_id=profile_id),
            self.index.ids(profile_id),
        )
        self.index.remove(profile_id, list(indexed.difference(stored)))
        missing = [passage_id for passage_id in stored if passage_id not in indexed]
        for done in range(0, len(missing), EMBED_AT_ONCE):
            progress(f"Indexing passages: {done:,} of {len(missing):,}", done / len(missing))
            if passages := self.tables.passages.find(id=missing[done : done + EMBED_AT_ONCE]):
                vectors = self.embedder.embed([p.searchable for p in passages], progress)
                write_atomically(self.model_file, self.embedder.name.encode())
                self.index.add(profile_id, [p.id for p in passages], vectors)
        return len(missing)
