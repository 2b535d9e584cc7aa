"""Long work, stored so that it outlives a page and runs in one process at a time."""

from rejoinder.jobs.queue import Job, Jobs, Lane
from rejoinder.jobs.worker import Handler, Reporter, Worker

__all__ = ["Handler", "Job", "Jobs", "Lane", "Reporter", "Worker"]
