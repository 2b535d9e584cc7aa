"""Passages' vectors in Chroma. It holds no text, and can always be rebuilt from the store."""

import hashlib
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from rejoinder.errors import IndexUnavailable
from rejoinder.notes.embedder import Vectors
from rejoinder.settings import Configuration
from rejoinder.shapes import new_id

PAGE = 5000  # under Chroma's largest batch


class _Client:
    """Chroma shares one engine for each folder in a process, so its users share this too."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.chroma: Any = None
        self.seen: tuple[str, str] | None = None
        self.collections: dict[str, Any] = {}
        self.counts: dict[str, int] = {}  # until the next write: Chroma counts row by row

    def close(self) -> None:
        self.collections.clear()
        self.counts.clear()
        chroma, self.chroma, self.seen = self.chroma, None, None
        if chroma is not None:
            chroma.close()


_clients: dict[Path, _Client] = {}


class Index:
    def __init__(self, home: Path, configuration: Configuration, embedder_name: str) -> None:
        self._folder, self._stamp = home / "index", home / "index.stamp"
        self._lock = FileLock(home / "index.lock")
        self._configuration = configuration
        self._client = _clients.setdefault(self._folder, _Client())
        # In each collection's name, so that vectors of two models never mix.
        self._space = hashlib.sha256(embedder_name.encode()).hexdigest()[:8]

    def ids(self, profile_id: str) -> set[str]:
        with self._collection(profile_id) as collection:
            return {
                passage_id
                for offset in range(0, collection.count(), PAGE)
                for passage_id in collection.get(include=[], limit=PAGE, offset=offset)["ids"]
            }

    def count(self, profile_id: str) -> int:
        with self._collection(profile_id) as collection:
            if collection.name not in (counts := self._client.counts):
                counts[collection.name] = collection.count()
            return counts[collection.name]

    def add(self, profile_id: str, ids: list[str], vectors: Vectors) -> None:
        with self._collection(profile_id, write=True) as collection:
            collection.upsert(ids=ids, embeddings=vectors)

    def remove(self, profile_id: str, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), PAGE):
            with self._collection(profile_id, write=True) as collection:
                collection.delete(ids=ids[start : start + PAGE])

    def nearest(self, profile_id: str, queries: Vectors, count: int) -> dict[str, Vectors]:
        """The vectors near any of the queries, by passage id."""
        with self._collection(profile_id) as collection:
            found = collection.query(queries, n_results=count, include=["embeddings"])
        return {
            passage_id: vector
            for ids, vectors in zip(found["ids"], found["embeddings"], strict=True)
            for passage_id, vector in zip(ids, vectors, strict=True)
        }

    def vectors(self, profile_id: str, ids: list[str]) -> dict[str, Vectors]:
        vectors: dict[str, Vectors] = {}
        for start in range(0, len(ids), PAGE):
            with self._collection(profile_id) as collection:
                found = collection.get(ids[start : start + PAGE], include=["embeddings"])
            vectors |= zip(found["ids"], found["embeddings"], strict=True)
        return vectors

    def drop(self, profile_id: str) -> None:
        """Its vectors, of whichever embedding model."""
        with self._chroma(write=True) as chroma:
            for collection in chroma.list_collections():
                if collection.name.startswith(f"notes-{profile_id}-"):
                    chroma.delete_collection(collection.name)
            self._client.collections.clear()

    def close(self) -> None:
        with self._client.lock:
            self._client.close()

    def discard(self, profile_ids: Sequence[str]) -> None:
        """Throw the vectors away, however damaged they are."""
        if self._configuration.load().chroma_url:
            for profile_id in profile_ids:
                self.remove(profile_id, list(self.ids(profile_id)))
            return
        with self._client.lock, self._lock:
            self._client.close()
            self._stamp.write_text(new_id())
            shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def _collection(self, profile_id: str, *, write: bool = False) -> Iterator[Any]:
        name = f"notes-{profile_id}-{self._space}"
        with self._chroma(write=write) as chroma:
            if name not in (known := self._client.collections):
                known[name] = chroma.get_or_create_collection(
                    name, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
                )
            yield known[name]

    @contextmanager
    def _chroma(self, *, write: bool) -> Iterator[Any]:
        # An open client never sees another process's vectors, and two writers lose some. So one
        # process works at a time, and reopens when the stamp shows that another has written.
        url, client = self._configuration.load().chroma_url, self._client
        with client.lock, self._lock:
            try:
                stamp = self._stamp.read_text() if self._stamp.exists() else ""
                if client.seen != (url, stamp):
                    client.close()
                    client.chroma = self._connect(url)
                if write or url:
                    client.counts.clear()
                if write:
                    stamp = new_id()
                    self._stamp.write_text(stamp)
                client.seen = url, stamp
                yield client.chroma
            except BaseException as error:
                # Chroma has no common error type, and a panic in its engine is no Exception.
                if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                    raise
                with suppress(Exception):
                    client.close()
                raise IndexUnavailable(
                    f"The notes' index can't be read ({str(error).rstrip('.')[:200]}).",
                    f"Check the Chroma server at {url}."
                    if url
                    else "Rebuild it on the Notes page, or with `rejoinder doctor`.",
                ) from error

    def _connect(self, url: str) -> Any:
        import chromadb  # takes over a second
        from chromadb.api.shared_system_client import SharedSystemClient
        from chromadb.config import Settings

        # _env_file: Chroma would otherwise read a .env in the working folder.
        settings = Settings(anonymized_telemetry=False, _env_file=None)
        if url:
            return chromadb.HttpClient(url, settings=settings)
        try:
            return chromadb.PersistentClient(self._folder, settings)
        except BaseException:
            SharedSystemClient.clear_system_cache()  # or it keeps the half-started engine
            raise
