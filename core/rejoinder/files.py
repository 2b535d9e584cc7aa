"""Where the data is; reading text as people save it; writing files that a crash can't tear."""

import codecs
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import platformdirs
from filelock import FileLock, Timeout


def data_folder() -> Path:
    chosen = os.environ.get("REJOINDER_HOME") or platformdirs.user_data_dir("rejoinder", False)
    return Path(chosen).expanduser()


def cache_folder() -> Path:
    chosen = os.environ.get("REJOINDER_CACHE") or platformdirs.user_cache_dir("rejoinder", False)
    return Path(chosen).expanduser()


SCRATCH = "rejoinder-*-*.partial"  # with the id of the process that is writing it
WESTERN = "Windows-1252"
LATIN_IN_UTF8 = re.compile(rb"[\xc2\xc3][\xa0-\xbf]|\xe2\x80[\x80-\xbf]")  # "Â°" is never meant
COLOUR_CODE = re.compile(rb"\x1b\[[0-9;]*[mK]")  # in text that was saved from a terminal
CLOSE_CALL = 0.04  # of chardet's confidence: a few words fit several code pages


def _as_western(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode(WESTERN, "replace"), error.end


codecs.register_error("western", _as_western)


def decode(data: bytes) -> str:
    """The text with plain line feeds. Raises ValueError for bytes that aren't text."""
    import chardet

    data = COLOUR_CODE.sub(b"", data)
    ranked = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data) + 1, exclude_encodings=["maclatin2"]
    )
    best = ranked[0]["confidence"]
    close = [each["encoding"] for each in ranked if each["confidence"] >= best - CLOSE_CALL]
    if not (encoding := WESTERN if WESTERN in close else close[0]):
        raise ValueError("it is not text in any known encoding")
    mixed = encoding == WESTERN and LATIN_IN_UTF8.search(data)
    if mixed or (not encoding.lower().startswith("utf") and _nearly_utf8(data)):
        encoding = "utf-8-sig"
    return data.decode(encoding, "western").replace("\r\n", "\n").replace("\r", "\n")


def _nearly_utf8(data: bytes) -> bool:
    """For chardet, one byte that was pasted from a Windows program rules UTF-8 out."""
    sound = data.decode(errors="ignore")
    beyond_ascii = len(sound) - len(sound.encode("ascii", "ignore"))
    return 0 < len(data) - len(sound.encode()) <= beyond_ascii


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the path's place in one step, once whole. Only its owner can read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = open(scratch_in(path.parent), "xb", opener=partial(os.open, mode=0o600))  # noqa: SIM115
    try:
        with temporary:
            yield temporary
            temporary.flush()
            os.fsync(temporary.fileno())
        Path(temporary.name).replace(path)
    finally:
        Path(temporary.name).unlink(missing_ok=True)


def scratch_in(folder: Path) -> Path:
    """A name for unfinished work, which `abandoned_in` finds if this process is killed."""
    return folder / f"rejoinder-{os.getpid()}-{uuid4().hex[:8]}.partial"


def abandoned_in(folder: Path, below: str = "") -> Iterator[Path]:
    for path in folder.glob(below + SCRATCH):
        import psutil

        writer = path.name.split("-")[1]
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            yield path


@contextmanager
def lock_when_free(lock: Path | FileLock, while_waiting: Callable[[], None]) -> Iterator[None]:
    """Hold a lock between processes. `while_waiting` may raise to give up."""
    lock = FileLock(lock) if isinstance(lock, Path) else lock
    while True:
        try:
            lock.acquire(timeout=0.5)
            break
        except Timeout:
            while_waiting()
    try:
        yield
    finally:
        lock.release()
