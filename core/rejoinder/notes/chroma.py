"""Chroma, as a program of its own, which index.py runs.

A damaged index can crash or hang Chroma, and Chroma pads its files with whatever was in memory. So
it runs where that stops nothing, and where there has never been a text or a secret. It reads
pickled requests, and answers each with an error's text and a result.
"""

import faulthandler
import os
import pickle
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import chromadb
from chromadb.api.shared_system_client import SharedSystemClient
from chromadb.config import Settings
from filelock import FileLock

PAGE = 5000  # under Chroma's largest batch
HANG_SECONDS = 120
WRITES = ("upsert", "delete", "drop", "discard")
MARK = "isolated"  # a folder without it may hold scraps of another program's memory


class Client:
    """The Chroma client of one data folder's index."""

    def __init__(self, home: Path, url: str) -> None:
        self._folder, self._stamp, self._url = home / "index", home / "index.stamp", url
        self._lock = FileLock(home / "index.lock")
        self._chroma: Any = None
        self._seen = ""
        self._collections: dict[str, Any] = {}
        self._counts: dict[str, int] = {}  # until the next write: Chroma counts row by row

    def answer(self, action: str, name: str, arguments: dict[str, Any]) -> Any:
        if action == "close":
            return self.close()
        # An open client never sees another process's vectors, and two writers lose some. So one
        # process works at a time, and reopens when the stamp shows that another has written.
        with self._lock:
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            stamp = self._stamp.read_text(errors="replace") if self._stamp.exists() else ""
            if stamp != self._seen:
                self.close()
            if action in WRITES:
                self._stamp.write_text(stamp := uuid4().hex)
            if action in WRITES or self._url:
                self._counts.clear()
            self._seen = stamp
            return self._discard() if action == "discard" else self._do(action, name, arguments)

    def close(self) -> None:
        self._collections.clear()
        self._counts.clear()
        chroma, self._chroma = self._chroma, None
        if chroma is not None:
            with suppress(Exception):
                chroma.close()

    def _do(self, action: str, name: str, arguments: dict[str, Any]) -> Any:
        self._chroma = self._chroma or self._connect()
        if action == "drop":  # the name is the start of several
            self._collections.clear()
            for each in self._chroma.list_collections():
                if each.name.startswith(name):
                    self._chroma.delete_collection(each.name)
            return None
        if name not in self._collections:
            self._collections[name] = self._chroma.get_or_create_collection(
                name, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
            )
        collection = self._collections[name]
        if action == "count":
            if name not in self._counts:
                self._counts[name] = collection.count()
            return self._counts[name]
        if action == "ids":
            offsets = range(0, collection.count(), PAGE)
            pages = (collection.get(include=[], limit=PAGE, offset=offset) for offset in offsets)
            return {passage_id for page in pages for passage_id in page["ids"]}
        return getattr(collection, action)(**arguments)

    def _discard(self) -> None:
        self.close()
        if self._folder.is_file():
            self._folder.unlink()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _connect(self) -> Any:
        # _env_file: Chroma would otherwise read a .env in the working folder.
        settings = Settings(anonymized_telemetry=False, _env_file=None)
        if not (self._folder / MARK).exists():
            self._discard()
        if self._url:
            return chromadb.HttpClient(self._url, settings=settings)
        self._folder.mkdir(exist_ok=True)
        (self._folder / MARK).touch()
        try:
            return chromadb.PersistentClient(self._folder, settings)
        except BaseException:
            SharedSystemClient.clear_system_cache()  # or it keeps the half-started engine
            raise


def serve(url: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its input does
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that Chroma prints may pass for an answer
    clients: dict[Path, Client] = {}
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            home, *request = pickle.load(sys.stdin.buffer)
            client = clients[home] = clients.get(home) or Client(home, url)
            try:
                answer = "", client.answer(*request)
            except BaseException as error:  # a panic in Chroma's engine is no Exception
                answer = str(error) or type(error).__name__, None
                client.close()
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(answer, answers)
            answers.flush()
    os._exit(0)  # every write is already on disk


if __name__ == "__main__":
    serve(sys.argv[1])
