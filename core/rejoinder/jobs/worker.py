import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_args

from filelock import FileLock, Timeout

from rejoinder.errors import RejoinderError
from rejoinder.jobs.queue import Job, Jobs, Lane

POLL_SECONDS = 0.15
AFTER_A_FAILED_CHORE = 30
MAX_STARTS = 3  # a job that keeps taking the process down is given up

logger = logging.getLogger(__name__)


class _Stopped(BaseException):
    """Not an Exception, so that no handler on the way takes it for a failure."""


class Reporter:
    """A running job's way to show progress. Either method stops a job that was cancelled."""

    def __init__(self, jobs: Jobs, job: Job) -> None:
        self._jobs, self._job = jobs, job
        self._written_at: dict[str, float] = {}  # by field

    def progress(self, message: str, fraction: float | None = None, /) -> None:
        if message:
            self._write(message=message, fraction=fraction, throttled=fraction is not None)
        elif not self._jobs.advance(self._job.id):
            raise _Stopped

    def text(self, so_far: str) -> None:
        self._write(partial_text=so_far, throttled=bool(so_far))

    def _write(self, *, throttled: bool, **fields: object) -> None:
        field = next(iter(fields))
        if throttled and time.monotonic() - self._written_at.get(field, 0) < POLL_SECONDS:
            return
        self._written_at[field] = time.monotonic() if throttled else 0
        if not self._jobs.advance(self._job.id, **fields):
            raise _Stopped


Handler = Callable[[Mapping[str, str], Reporter], str]
Chore = Callable[[], float]  # it looks for work, and says in how many seconds to look again


class Worker:
    def __init__(
        self,
        jobs: Jobs,
        handlers: Mapping[str, Handler],
        locks: Path,
        chores: Sequence[Chore] = (),
    ) -> None:
        self._chores = chores
        self._jobs, self._handlers, self._locks = jobs, handlers, locks
        self._stopping = threading.Event()

    def start(self) -> None:
        # Daemons: a job that is cut off by the exit starts again next time.
        for lane in get_args(Lane):
            threading.Thread(target=self._serve, args=[lane], name=lane, daemon=True).start()
        for chore in self._chores:
            threading.Thread(target=self._repeat, args=[chore], daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _repeat(self, chore: Chore) -> None:
        seconds = POLL_SECONDS
        while not self._stopping.wait(seconds):
            try:
                seconds = chore()
            except (RejoinderError, OSError) as error:
                logger.error("Background work is waiting: %s", error)
                seconds = AFTER_A_FAILED_CHORE
            except Exception:
                logger.exception("A chore failed")
                seconds = AFTER_A_FAILED_CHORE

    def _serve(self, lane: Lane) -> None:
        lock = FileLock(self._locks / f"{lane}.lock", blocking=False)
        while not self._stopping.wait(POLL_SECONDS):
            try:
                if self._jobs.next_in(lane):
                    # Whoever holds the lock owns the lane: a job still "running" lost its process.
                    with suppress(Timeout), lock:
                        if job := self._jobs.next_in(lane):
                            self._run(job)
            except (RejoinderError, OSError) as error:
                logger.error("Background work is waiting: %s", error)
                self._stopping.wait(5)

    def _run(self, job: Job) -> None:
        if job.starts >= MAX_STARTS:
            message = f"It was interrupted {MAX_STARTS} times. Start it again when you are ready."
            self._jobs.advance(job.id, status="failed", message=message)
            return
        if not self._jobs.advance(job.id, status="running", starts=job.starts + 1):
            return
        try:
            result = self._handlers[job.kind](job.arguments, Reporter(self._jobs, job))
        except _Stopped:
            return
        except RejoinderError as error:
            status, result = "failed", str(error)
        except Exception as error:
            logger.exception("A %s job failed", job.kind)
            status = "failed"
            result = f"Rejoinder hit a fault of its own ({type(error).__name__}). See its terminal."
        else:
            status = "done"
        self._jobs.advance(job.id, status=status, message=result, partial_text="")
