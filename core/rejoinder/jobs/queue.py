from datetime import datetime
from typing import Literal

from pydantic import Field

from rejoinder.shapes import Record, now
from rejoinder.store import Database, Records

# Lanes run side by side, so a draft never waits for indexing, nor indexing for a download.
Lane = Literal["drafts", "notes", "downloads", "accounts", "imports", "lab", "tries", "roundtables"]
ACTIVE = ["queued", "running"]


class Job(Record):
    kind: str
    lane: Lane
    subject: str  # what it works on; a subject keeps only its latest jobs
    arguments: dict[str, str]
    status: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    message: str = "Waiting to start"  # progress, then the result or the error
    fraction: float | None = None
    partial_text: str = ""
    starts: int = 0
    batch: str = ""  # shared by jobs that nobody is waiting for, which go last
    created_at: datetime = Field(default_factory=now)

    @property
    def active(self) -> bool:
        return self.status in ACTIVE


class Jobs:
    def __init__(self, database: Database) -> None:
        self.database, self._transaction = database, database.transaction
        self._jobs = Records(database, "jobs", Job)

    def submit(self, job: Job, *, even_if_running: bool = False) -> Job:
        """Queue the job, unless the same work is already on its way: a double click adds none."""
        with self._transaction():
            pending = ["queued"] if even_if_running else ACTIVE
            twin = self._jobs.latest(subject=job.subject, status=pending)
            if twin and twin.arguments == job.arguments:
                return twin if job.batch else self._jobs.change(twin.id, batch="")
            self.forget(job.subject)
            return self._jobs.add(job)

    def current(self, subject: str) -> Job | None:
        """The subject's running job, else its latest."""
        running = self._jobs.latest(subject=subject, status="running")
        return running or self._jobs.latest(subject=subject)

    def cancel(self, subject: str) -> None:
        self.cancel_all(subject=subject)

    def cancel_all(self, **where: str | list[str]) -> None:
        with self._transaction():
            for job_id in self._jobs.ids(status=ACTIVE, **where):
                self._jobs.change(job_id, status="cancelled", message="Cancelled.")

    def forget(self, subject: str) -> None:
        self._jobs.remove(subject=subject, status=["done", "failed", "cancelled"])

    def next_in(self, lane: Lane) -> Job | None:
        waiting = self._jobs.find(lane=lane, status=ACTIVE)
        return min(waiting, key=lambda job: bool(job.batch), default=None)

    def in_batch(self, batch: str) -> list[Job]:
        return self._jobs.find(batch=batch)

    def disband(self, batch: str) -> None:
        with self._transaction():
            for job_id in self._jobs.ids(batch=batch, status=["done", "failed", "cancelled"]):
                self._jobs.change(job_id, batch="")

    def advance(self, job_id: str, **fields: object) -> bool:
        """Update an active job. False means that it was cancelled."""
        with self._transaction():
            active = bool(self._jobs.count(id=job_id, status=ACTIVE))
            if active:
                self._jobs.change(job_id, **fields)
        return active


def job_for(kind: str, lane: Lane, target: str = "", **arguments: str) -> Job:
    return Job(
        kind=kind, lane=lane, subject=f"{kind}:{target}", arguments={"target": target, **arguments}
    )
