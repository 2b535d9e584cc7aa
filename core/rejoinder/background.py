"""The work that a page hands off as stored jobs."""

import json
import time
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path

from rejoinder.drafting import ANGLES, Drafting
from rejoinder.errands import Errands
from rejoinder.jobs import Handler, Job, Jobs, Lane, Reporter, Worker
from rejoinder.jobs.queue import job_for
from rejoinder.lab import Lab
from rejoinder.models import Models
from rejoinder.notes import Notes
from rejoinder.records import Tables
from rejoinder.records.drafts import UNSTEERED, Steer
from rejoinder.records.suggestions import Wish
from rejoinder.review import Suggestions
from rejoinder.roundtable import Roundtables
from rejoinder.settings import Configuration
from rejoinder.shapes import now
from rejoinder.voice import Lessons, Previews, Profiles
from rejoinder.voice.previews import Trial

WHILE_SYNC_IS_OFF = 5  # seconds between looks at the setting
GIVE_WAY_SECONDS = 0.5
RETRY_AFTER = timedelta(minutes=5)


class Background:
    """A job is known by its kind and its target: an opportunity, a draft, a profile, or none."""

    def __init__(
        self, home: Path, jobs: Jobs, notes: Notes, models: Models, drafting: Drafting
    ) -> None:
        self._home, self._jobs, self._configuration = home, jobs, Configuration(home)
        tables = Tables(jobs.database)  # these hold no state, and the released arguments stay
        self._profiles = Profiles(tables)
        self._suggestions = Suggestions(tables, models, notes, self._configuration)
        self._previews = Previews(tables, Lessons(tables, self._configuration), drafting)
        self._notes, self._models, self._drafting = notes, models, drafting
        self._lab = Lab(jobs.database, self._configuration, models, notes, drafting.care)
        self._roundtables = Roundtables(tables, self._configuration, models, notes)

    def draft(self, opportunity_id: str, steer: Steer = UNSTEERED, *, batch: str = "") -> Job:
        job = job_for("draft", self._model_lane(), opportunity_id, steer=steer.model_dump_json())
        return self._jobs.submit(job.model_copy(update={"batch": batch}))

    def variants(self, opportunity_id: str) -> Job:
        return self._jobs.submit(
            job_for("draft", self._model_lane(), opportunity_id, variants="yes")
        )

    def argument(self, opportunity_id: str) -> Job:
        return self._jobs.submit(job_for("argument", self._model_lane(), opportunity_id))

    def suggest_for_draft(self, draft_id: str, wish: Wish) -> Job:
        job = job_for("suggest", self._lane_for(wish), draft_id, wish=wish.model_dump_json())
        return self._jobs.submit(job)

    def suggest(self, profile_id: str, texts: Mapping[str, str], wish: Wish) -> Job:
        """One suggestion for each text. A text's name is its file's, or empty."""
        self._suggestions.verify(texts, wish)
        arguments = {"wish": wish.model_dump_json(), "texts": json.dumps(texts)}
        return self._jobs.submit(job_for("suggest", self._lane_for(wish), profile_id, **arguments))

    def preview(self, profile_id: str, trial: Trial) -> Job:
        """When it is done, its message is a Preview in JSON."""
        self._previews.verify(trial)
        job = job_for("preview", self._model_lane(), profile_id, trial=trial.model_dump_json())
        return self._jobs.submit(job)

    def experiment(self, experiment_id: str, *, rescore: bool = False) -> Job:
        """Runs or resumes it. Someone is waiting for a try, so that doesn't queue behind others."""
        waited_for = self._lab.experiments.get(experiment_id).kind == "try"
        lane: Lane = "tries" if waited_for else "lab"
        mode = "rescore" if rescore else "run"
        return self._jobs.submit(job_for("experiment", lane, experiment_id, mode=mode))

    def roundtable(self, table_id: str) -> Job:
        return self._jobs.submit(job_for("roundtable", "roundtables", table_id))

    def sync(self, profile_id: str, *, rebuild: bool = False) -> Job:
        job = job_for("sync", "notes", profile_id, mode="rebuild" if rebuild else "sync")
        # A sync that is under way has already listed its sources.
        return self._jobs.submit(job, even_if_running=True)

    def download(self) -> Job:
        return self._jobs.submit(job_for("download", "downloads"))

    def test_models(self, *, saved_keys: bool = False) -> Job:
        """With `saved_keys`, those and not the variables that win over them."""
        keys = "saved" if saved_keys else "in use"
        return self._jobs.submit(job_for("test", self._model_lane(), keys=keys))

    def current(self, kind: str, target: str = "") -> Job | None:
        return self._jobs.current(f"{kind}:{target}")

    def cancel(self, job: Job) -> None:
        self._jobs.cancel(job.subject)

    def forget(self, kind: str, target: str = "") -> None:
        """Drop a finished job's result, once it no longer describes things."""
        self._jobs.forget(f"{kind}:{target}")

    def worker(self, errands: Errands | None = None) -> Worker:
        handlers: dict[str, Handler] = {
            "draft": self._run_draft,
            "argument": self._run_argument,
            "suggest": self._run_suggest,
            "preview": self._run_preview,
            "experiment": self._run_experiment,
            "roundtable": self._run_roundtable,
            "sync": self._run_sync,
            "download": self._run_download,
            "test": self._run_test,
        }
        handlers |= errands.handlers if errands else {}
        chores = [self._sync_changes, *(errands.chores if errands else ())]
        return Worker(self._jobs, handlers, self._home, chores)

    def _sync_changes(self) -> float:
        if not (seconds := self._configuration.load().sync_seconds):
            return WHILE_SYNC_IS_OFF
        for profile in self._profiles.all():
            last = self.current("sync", profile.id)
            waiting = last and (last.active or last.status == "cancelled")  # until they ask again
            failed = last and last.status == "failed" and now() - last.created_at > RETRY_AFTER
            # A damaged index is rebuilt before anyone waits for it.
            behind = not (last and last.status == "failed") and self._notes.still_indexing(
                profile.id
            )
            if not waiting and (failed or behind or self._notes.sync_is_due(profile.id)):
                self.sync(profile.id)
        return seconds

    def _model_lane(self) -> Lane:
        # A job that must download first stays out of the way of those that needn't.
        return "downloads" if self._models.missing() else "drafts"

    def _lane_for(self, wish: Wish) -> Lane:
        return "downloads" if self._models.named(wish.model).missing() else "drafts"

    def _run_draft(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        target, on_text, progress = arguments["target"], reporter.text, reporter.progress
        if "variants" in arguments:
            written = self._drafting.variants(target, on_text=on_text, progress=progress)
            return f"{len(written)} of {len(ANGLES)} variants are ready."
        steer = Steer.model_validate_json(arguments.get("steer", "{}"))
        draft = self._drafting.draft(target, steer=steer, on_text=on_text, progress=progress)
        return f"Version {draft.version} is ready."

    def _run_argument(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        self._drafting.argument(arguments["target"], reporter.progress)
        return "The argument is set out."

    def _run_suggest(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        target, wish = arguments["target"], Wish.model_validate_json(arguments["wish"])
        if "texts" not in arguments:
            self._suggestions.for_draft(target, wish, progress=reporter.progress)
        else:
            self._suggestions.batch(target, json.loads(arguments["texts"]), wish, reporter.progress)
        return "The suggestions are ready."

    def _run_preview(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        trial = Trial.model_validate_json(arguments["trial"])
        return self._previews.write(arguments["target"], trial, reporter.progress).model_dump_json()

    def _run_experiment(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        if arguments["mode"] == "rescore":
            self._lab.experiments.rescore(arguments["target"], reporter.progress)
            return "Scored again, under today's rules."
        give_way = partial(self._give_way, reporter)
        self._lab.experiments.run(arguments["target"], reporter.progress, give_way)
        return "The run has ended."

    def _run_roundtable(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        give_way = partial(self._give_way, reporter)
        self._roundtables.run(arguments["target"], reporter.progress, give_way)
        return "The roundtable has ended."

    def _give_way(self, reporter: Reporter) -> None:
        while (job := self._jobs.next_in("drafts")) and not job.batch:
            reporter.progress("Waiting for your draft to finish")
            time.sleep(GIVE_WAY_SECONDS)

    def _run_sync(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        run = self._notes.rebuild if arguments["mode"] == "rebuild" else self._notes.sync
        return run(arguments["target"], reporter.progress).summary

    def _run_test(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        if arguments.get("keys") != "saved":
            return self._models.test(reporter.progress)
        configuration = Configuration(self._home, saved_keys_first=True)
        result = Models(self._home, configuration, self._jobs.database).test(reporter.progress)
        return f"{result} That was the key you typed. Drafts use the variable's while it is set."

    def _run_download(self, arguments: Mapping[str, str], reporter: Reporter) -> str:
        self._models.download(reporter.progress)
        self._drafting.download_checker(reporter.progress)
        return "The model is on this computer, and works offline from now on."
