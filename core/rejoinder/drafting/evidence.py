"""What the notes hold for one post."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rejoinder.drafting.context import NO_CONTEXT, Context
from rejoinder.errors import DownloadFailed, IndexUnavailable
from rejoinder.models.recorder import Recorder
from rejoinder.notes import Hit, Notes, entailment
from rejoinder.progress import Progress

logger = logging.getLogger(__name__)


@dataclass
class Evidence:
    notes: Notes
    queries: list[str] = field(default_factory=list)  # empty until there has been a search
    passages: list[Hit] = field(default_factory=list)
    error: str | None = None  # why the notes couldn't be searched
    incomplete: bool = False  # some weren't indexed yet
    checker_missing: bool = False

    def search(
        self,
        profile_id: str,
        queries: list[str],
        recorder: Recorder,
        *,
        condensed: bool,
        context: Context = NO_CONTEXT,
    ) -> None:
        self.queries = queries
        with recorder.step("search", queries=queries) as details:
            try:
                incomplete = self.notes.still_indexing(profile_id)
                self.passages = self.notes.evidence(
                    profile_id,
                    queries,
                    condensed=condensed,
                    usable=lambda said: not context.already_said(said),
                )
            except (IndexUnavailable, DownloadFailed) as error:
                logger.warning("Drafting without notes. %s", error)
                self.error = details["error"] = str(error)
                return
            self.incomplete = incomplete
            details["hits"] = [hit.to_json() for hit in self.passages]
        recorder.note_paths = [hit.source for hit in self.passages]

    def load_checker(self, progress: Progress) -> None:
        try:
            entailment.load(progress)
        except (IndexUnavailable, DownloadFailed) as error:
            logger.warning("Checking support by words alone. %s", error)
            self.checker_missing = True

    def excerpts(self, characters: int, usable: Callable[[str], bool]) -> Iterator[str]:
        """One for each passage, best first."""
        for hit in self.passages:
            yield self.notes.best_sentences(hit, self.queries, characters, usable)
