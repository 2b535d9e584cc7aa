"""Passages' vectors in Chroma. It holds no text, and can always be rebuilt from the store."""

import atexit
import hashlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rejoinder.errors import IndexUnavailable
from rejoinder.notes.embedder import Vectors
from rejoinder.settings import Configuration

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
