"""Keeps the index in step with the stored passages."""

from dataclasses import dataclass
from pathlib import Path

from rejoinder.errors import IndexUnavailable
from rejoinder.files import write_atomically
from rejoinder.notes.embedder import Embedder
from rejoinder.notes.index import Index
from rejoinder.notes.records import NoteTables
from rejoinder.notes.search import CANDIDATES
from rejoinder.progress import Progress

EMBED_AT_ONCE = 128
SAMPLED = 40
SAME_VECTOR = 0.98  # a cosine; another processor rounds differently
FINDABLE = 0.8  # the search is approximate, so a sound index may miss a few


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

    def damage(self) -> str:
        """In words, or empty."""
        try:
            return next(filter(None, map(self._fault, self.tables.profiles.ids())), "")
        except IndexUnavailable:
            return "it couldn't be read"

    def _fault(self, profile_id: str) -> str:
        ids = sorted(self.index.ids(profile_id))
        if not (sample := self.tables.passages.find(id=ids[:: len(ids) // SAMPLED + 1])):
            return ""
        fresh = self.embedder.embed([passage.searchable for passage in sample])
        if len(stored := self.index.vectors(profile_id, ids)) < len(ids):
            return "some vectors were lost"
        if not all(stored[p.id] @ v > SAME_VECTOR for p, v in zip(sample, fresh, strict=True)):
            return "some vectors were not their passages'"
        near = self.index.nearest(profile_id, fresh, CANDIDATES)
        found = sum(any(other @ v > SAME_VECTOR for other in near.values()) for v in fresh)
        return "" if found >= FINDABLE * len(sample) else "searches missed what it held"
