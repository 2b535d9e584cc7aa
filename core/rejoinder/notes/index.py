"""Passages' vectors in Chroma, kept in step with the store. It holds no text, and is a cache."""

import atexit
import hashlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rejoinder.errors import IndexUnavailable
from rejoinder.files import write_atomically
from rejoinder.llm.encoders import Embedder, Vectors
from rejoinder.notes.records import REPLIES, NoteTables, Passage, Read
from rejoinder.progress import Progress
from rejoinder.settings import Configuration

CANDIDATES = 30


PAGE = 5000  # under Chroma's largest batch
# What Python needs to start. Any other variable may hold a secret.
VARIABLES = (
    *("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "APPDATA", "TEMP", "TMP", "TMPDIR", "LANG"),
    *("LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE"),
)


class _Chroma:
    """The process that runs chroma.py. It is started again after a crash."""

    def __init__(self, url: str) -> None:
        self._url, self._lock = url, threading.RLock()
        self._process: Any = None
        atexit.register(self._stop)

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        with self._lock:
            if self.running:
                return
            self._stop()
            plain = {name: os.environ[name] for name in VARIABLES if name in os.environ}
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("chroma.py")), self._url],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # A server's client writes no file, and may need proxies and certificates.
                env=None if self._url else plain | {"OPENBLAS_NUM_THREADS": "1"},
            )

    def ask(self, *request: object) -> tuple[str, Any]:
        with self._lock:
            try:
                self.start()
                process = self._process
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                error, result = pickle.load(process.stdout)
            except BaseException as failure:
                self._stop()  # or a late answer would go to the next request
                if not isinstance(failure, Exception):
                    raise
                return "Chroma stopped", None
            return error, result

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError, ValueError), process:
                process.kill()


_processes: dict[str, _Chroma] = {}  # by the server's address, if there is one


class Index:
    """The passages' vectors, in Chroma."""

    def __init__(self, home: Path, configuration: Configuration, embedder_name: str) -> None:
        self._home, self._configuration = home, configuration
        # In each collection's name, so that vectors of two models never mix.
        self._space = hashlib.sha256(embedder_name.encode()).hexdigest()[:8]

    def start(self) -> None:
        """Chroma takes over a second to import, which can pass during other work."""
        with suppress(OSError):  # the first request reports it
            self._chroma.start()

    def ids(self, profile_id: str) -> set[str]:
        return set(self._ask("ids", profile_id))

    def count(self, profile_id: str) -> int:
        return int(self._ask("count", profile_id))

    def add(self, profile_id: str, ids: list[str], vectors: Vectors) -> None:
        self._ask("upsert", profile_id, ids=ids, embeddings=vectors)

    def remove(self, profile_id: str, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), PAGE):
            self._ask("delete", profile_id, ids=ids[start : start + PAGE])

    def nearest(self, profile_id: str, queries: Vectors, count: int) -> dict[str, Vectors]:
        """The vectors near any of the queries, by passage id."""
        found = self._ask(
            "query", profile_id, query_embeddings=queries, n_results=count, include=["embeddings"]
        )
        vectors = {
            passage_id: vector
            for ids, vectors in zip(found["ids"], found["embeddings"], strict=True)
            for passage_id, vector in zip(ids, vectors, strict=True)
        }
        if len(vectors) < count / 2 and len(vectors) < self.count(profile_id):
            raise self._unavailable("searches miss what it holds")
        return self._checked(vectors)

    def vectors(self, profile_id: str, ids: list[str]) -> dict[str, Vectors]:
        vectors: dict[str, Vectors] = {}
        for start in range(0, len(ids), PAGE):
            page = ids[start : start + PAGE]
            found = self._ask("get", profile_id, ids=page, include=["embeddings"])
            vectors |= zip(found["ids"], found["embeddings"], strict=True)
        return self._checked(vectors)

    def drop(self, profile_id: str) -> None:
        """Its vectors, of whichever embedding model."""
        self._request("drop", f"notes-{profile_id}-", {})

    def close(self) -> None:
        for chroma in list(_processes.values()):
            if chroma.running:
                chroma.ask(self._home, "close", "", {})

    def discard(self, profile_ids: Sequence[str]) -> None:
        """Throw the vectors away, however damaged they are."""
        if self._configuration.load().chroma_url:
            for profile_id in profile_ids:
                self.remove(profile_id, list(self.ids(profile_id)))
        elif (self._home / "index").exists():
            self._request("discard", "", {})

    @property
    def _chroma(self) -> _Chroma:
        url = self._configuration.load().chroma_url
        return _processes.get(url) or _processes.setdefault(url, _Chroma(url))

    def _ask(self, action: str, profile_id: str, **arguments: object) -> Any:
        return self._request(action, f"notes-{profile_id}-{self._space}", arguments)

    def _request(self, action: str, name: str, arguments: dict[str, object]) -> Any:
        error, result = self._chroma.ask(self._home, action, name, arguments)
        if error:
            raise self._unavailable(error.rstrip(".")[:200])
        return result

    def _checked(self, vectors: dict[str, Vectors]) -> dict[str, Vectors]:
        """Chroma opens some damaged files without complaint."""
        with np.errstate(all="ignore"):
            if not all(0.9 < vector @ vector < 1.1 for vector in vectors.values()):
                raise self._unavailable("some vectors are lost")
        return vectors

    def _unavailable(self, reason: str) -> IndexUnavailable:
        url = self._configuration.load().chroma_url
        return IndexUnavailable(
            f"The notes' index can't be read ({reason}).",
            f"Check the Chroma server at {url}."
            if url
            else "Check the data folder's free space and permissions, then run `rejoinder doctor`.",
        )


EMBED_AT_ONCE = 128
SAMPLED = 40
SAME_VECTOR = 0.98  # a cosine; another processor rounds differently
FINDABLE = 0.8  # the search is approximate, so a sound index may miss a few


@dataclass(frozen=True)
class Indexing:
    """Keeps the index in step with the stored passages."""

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
                self._add(passages, progress)
        return len(missing)

    def put(self, read: list[Read], progress: Progress) -> int:
        """For notes that have no file. Vectors go first, so that a crash leaves no passage that
        can't be found. Returns how many notes were new or changed."""
        tables, changed = self.tables, {}
        for note, passages in read:
            old = tables.notes.latest(profile_id=note.profile_id, path=note.path)
            if not old or (old.source_id == note.source_id and old.fingerprint != note.fingerprint):
                changed[note.path] = Read(note, passages)
        given = [passage for each in changed.values() for passage in each.passages.values()]
        new = [passage for passage in given if not tables.passages.count(id=passage.id)]
        for done in range(0, len(new), EMBED_AT_ONCE):
            self._add(new[done : done + EMBED_AT_ONCE], progress)
        with tables.transaction():
            for each in changed.values():
                owner = each.note.source_id
                if owner == REPLIES or tables.sources.count(id=owner, removed=False):
                    tables.put_note(each)
        return len(changed)

    def _add(self, passages: list[Passage], progress: Progress) -> None:
        vectors = self.embedder.embed([passage.searchable for passage in passages], progress)
        write_atomically(self.model_file, self.embedder.name.encode())
        self.index.add(passages[0].profile_id, [passage.id for passage in passages], vectors)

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
