"""Long work, stored so that it outlives a page, and the worker that runs it."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, get_args

from filelock import FileLock, Timeout
from pydantic import Field

from rejoinder.errors import RejoinderError
from rejoinder.progress import Cancelled
from rejoinder.schema import Record, Schema, now
from rejoinder.store.database import Database, Records

# Lanes run side by side, so a draft never waits for indexing, nor indexing for a download.
Lane = Literal[
    "drafts", "notes", "sites", "downloads", "accounts", "imports", "lab", "tries", "roundtables"
]
ACTIVE, ENDED = ["queued", "running"], ["done", "failed", "cancelled"]


class Job(Record):
    """One run of a task, stored with its progress and its result."""

    kind: str
    lane: Lane
    subject: str  # what it works on; a subject keeps only its latest jobs
    arguments: dict[str, Any]
    status: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    message: str = "Waiting to start"  # progress, then the result or the error
    result: dict[str, Any] | None = None  # of a task that gives a value
    in_settings: bool = False  # its failure can be mended there
    fraction: float | None = None
    partial_text: str = ""
    starts: int = 0
    batch: str = ""  # shared by jobs that nobody is waiting for, which go last
    created_at: datetime = Field(default_factory=now)

    @property
    def active(self) -> bool:
        return self.status in ACTIVE


class Jobs:
    """The stored queue of jobs."""

    def __init__(self, database: Database) -> None:
        self.database, self._transaction = database, database.transaction
        self._jobs = Records(database, "jobs", Job)

    def submit(self, job: Job, *, even_if_running: bool = False) -> Job:
        """Queue the job, unless the same work is already on its way: a double click adds none."""
        with self._transaction():
            pending = ["queued"] if even_if_running else ACTIVE
            twin = self._jobs.latest(subject=job.subject, status=pending)
            if twin and (twin.kind, twin.arguments) == (job.kind, job.arguments):
                return twin if job.batch else self._jobs.change(twin.id, batch="")
            self._jobs.remove(subject=job.subject, status=ENDED)
            return self._jobs.add(job)

    def current(self, kind: str, target: str = "") -> Job | None:
        """The running job, else the latest."""
        subject = f"{kind}:{target}"
        running = self._jobs.latest(subject=subject, status="running")
        return running or self._jobs.latest(subject=subject)

    def cancel(self, job: Job) -> None:
        self.cancel_all(subject=job.subject)

    def cancel_all(self, **where: str | list[str]) -> None:
        with self._transaction():
            for job_id in self._jobs.ids(status=ACTIVE, **where):
                self._jobs.change(job_id, status="cancelled", message="Cancelled.")

    def forget(self, kind: str, target: str = "") -> None:
        """Drop a finished job's result, once it no longer describes things."""
        self._jobs.remove(subject=f"{kind}:{target}", status=ENDED)

    def next_in(self, lane: Lane) -> Job | None:
        waiting = self._jobs.find(lane=lane, status=ACTIVE)
        return min(waiting, key=lambda job: bool(job.batch), default=None)

    def overtaken(self, job: Job) -> bool:
        """Whether someone is waiting for another in its lane, and nobody for this one."""
        wanted = self._jobs.ids(lane=job.lane, status=ACTIVE, batch="")
        return bool(wanted) and job.id not in wanted

    def in_batch(self, batch: str) -> list[Job]:
        return self._jobs.find(batch=batch)

    def disband(self, batch: str) -> None:
        with self._transaction():
            for job_id in self._jobs.ids(batch=batch, status=ENDED):
                self._jobs.change(job_id, batch="")

    def advance(self, job_id: str, **fields: object) -> bool:
        """Update an active job. False means that it was cancelled."""
        with self._transaction():
            active = bool(self._jobs.count(id=job_id, status=ACTIVE))
            if active:
                self._jobs.change(job_id, **fields)
        return active


POLL_SECONDS = 0.15
AFTER_A_FAILURE_SECONDS = 30
MAX_STARTS = 3  # a job that keeps taking the process down is given up

logger = logging.getLogger(__name__)


class GaveWay(Cancelled):
    """Stops a job that nobody is waiting for, in favour of one that someone is."""


class Reporter:
    """A running job's way to show progress. Either method stops a job that was cancelled."""

    def __init__(self, jobs: Jobs, job: Job) -> None:
        self._jobs, self._job = jobs, job
        self._written_at: dict[str, float] = {}  # by field

    def progress(self, message: str, fraction: float | None = None, /) -> None:
        if self._job.batch and self._jobs.overtaken(self._job):
            raise GaveWay
        if message:
            self._write(message=message, fraction=fraction, throttled=fraction is not None)
        elif not self._jobs.advance(self._job.id):
            raise Cancelled

    def text(self, so_far: str) -> None:
        self._write(partial_text=so_far, throttled=bool(so_far))

    def _write(self, *, throttled: bool, **fields: object) -> None:
        field = next(iter(fields))
        if throttled and time.monotonic() - self._written_at.get(field, 0) < POLL_SECONDS:
            return
        self._written_at[field] = time.monotonic() if throttled else 0
        if not self._jobs.advance(self._job.id, **fields):
            raise Cancelled


RunJob = Callable[[Job, Reporter], str | Schema]
Periodic = Callable[[], float]  # it looks for work, and says in how many seconds to look again


class Worker:
    """Runs queued jobs, a thread for each lane, and the periodic tasks."""

    def __init__(
        self, jobs: Jobs, run_job: RunJob, locks: Path, periodic: Sequence[Periodic]
    ) -> None:
        self._periodic = periodic
        self._jobs, self._run_job, self._locks = jobs, run_job, locks
        self._stopping = threading.Event()

    def start(self) -> None:
        # Daemons: a job that is cut off by the exit starts again next time.
        for lane in get_args(Lane):
            threading.Thread(target=self._serve, args=[lane], name=lane, daemon=True).start()
        for look in self._periodic:
            threading.Thread(target=self._repeat, args=[look], daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _repeat(self, look: Periodic) -> None:
        seconds = POLL_SECONDS
        while not self._stopping.wait(seconds):
            try:
                seconds = look()
            except (RejoinderError, OSError) as error:
                logger.error("Background work is waiting: %s", error)
                seconds = AFTER_A_FAILURE_SECONDS
            except Exception:
                logger.exception("A periodic task failed")
                seconds = AFTER_A_FAILURE_SECONDS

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
        ending: dict[str, object] = {"status": "failed", "partial_text": ""}
        try:
            result = self._run_job(job, Reporter(self._jobs, job))
        except GaveWay:
            waiting = {"message": "Waiting to start", "partial_text": "", "fraction": None}
            self._jobs.advance(job.id, status="queued", starts=job.starts, **waiting)
            return
        except Cancelled:
            return
        except RejoinderError as error:
            ending |= {"message": str(error), "in_settings": error.in_settings}
        except Exception as error:
            logger.exception("A %s job failed", job.kind)
            name = type(error).__name__
            ending["message"] = f"Rejoinder hit a fault of its own ({name}). See its terminal."
        else:
            ending |= {"message": result} if isinstance(result, str) else _with_value(result)
            ending["status"] = "done"
        self._jobs.advance(job.id, **ending)


def _with_value(result: Schema) -> dict[str, object]:
    return {"message": "Done.", "result": result.to_json()}
