"""The work that a page hands off as stored jobs."""

from collections.abc import Mapping
from pathlib import Path

from rejoinder.drafting import Drafting
from rejoinder.jobs import Handler, Job, Jobs, Lane, Reporter, Worker
from rejoinder.models import Models
from rejoinder.notes import Notes


class Background:
    """A job is known by its kind and its target: an opportunity, a profile, or none."""

    def __init__(
        self, home: Path, jobs: Jobs, notes: Notes, models: Models, drafting: Drafting
    ) -> None:
        self._home, self._jobs = home, jobs
        self._notes, self._models, self._drafting = notes, models, drafting

    def draft(self, opportunity_id: str) -> Job:
        return self._jobs.submit(_job("draft", self._model_lane(), opportunity_id))

    def sync(self, profile_id: str, *, rebuild: bool = False) -> Job:
        job = _job("sync", "notes", profile_id, mode="rebuild" if rebuild else "sync")
        # A sync that is under way has already listed its sources.
        return self._jobs.submit(job, even_if_running=True)

    def download(self) -> Job:
        return self._jobs.submit(_job("download", "downloads"))

    def test_models(self) -> Job:
        return self._jobs.submit(_job("test", self._model_lane()))

    def current(self, kind: str, target: str = "") -> Job | None:
        return self._jobs.current(f"{kind}:{target}")

    def cancel(self, job: Job) -> None:
        self._jobs.cancel(job.subject)

    def forget(self, kind: str, target: str = "") -> None:
        """Drop a finished job's result, once it no longer describes things."""
        self._jobs.forget(f"{kind}:{target}")

    def worker(self) -> Worker:
        handlers: dict[str, Handler] = {
            "draft": self._run_draft,
            "sync": self._run_sync,
            "download": self._run_download,
            "test": lambda arguments, reporter: self._models.test(reporter.progress),
        }
        return Worker(self._jobs, handlers, self._home)

    def _model_lane(self) -> Lane:
        # A job that must download first stays out of the way of those that needn't.
        return "downloads" if self._models.missing() else "drafts"

    def _run_draft(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        draft = self._drafting.draft(
            arguments["target"], on_text=reporter.text, progress=reporter.progress
        )
        return f"Version {draft.version} is ready."

    def _run_sync(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        run = self._notes.rebuild if arguments["mode"] == "rebuild" else self._notes.sync
        return run(arguments["target"], reporter.progress).summary

    def _run_download(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        self._models.download(reporter.progress)
        return "The model is on this computer, and works offline from now on."


def _job(kind: str, lane: Lane, target: str = "", **arguments: str) -> Job:
    return Job(
        kind=kind, lane=lane, subject=f"{kind}:{target}", arguments={"target": target, **arguments}
    )
