import logging
from functools import lru_cache
from typing import TYPE_CHECKING

from rejoinder.discipline.care.wording import by_wording, only_sounds_urgent
from rejoinder.errors import DownloadFailed, IndexUnavailable
from rejoinder.progress import Progress
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.rules import Care
from rejoinder.text.spans import sentences, without_addresses

if TYPE_CHECKING:
    from rejoinder.notes.embedder import Embedder
    from rejoinder.settings import Configuration

WORDING_WEIGHT = 0.4
DISOWNED_WEIGHT = 0.15  # less, because people do write “lol” in real trouble
STRETCH_CHARACTERS = 400  # in a longer one, the rest would drown one alarming sentence

logger = logging.getLogger(__name__)


class CareClassifier:
    """Weighs a post's meaning and its wording, on this computer and with no language model."""

    def __init__(self, embedder: "Embedder", configuration: "Configuration") -> None:
        self._embedder, self._configuration = embedder, configuration
        self._scores = lru_cache(maxsize=2000)(self._score)

    def for_post(self, post: Opportunity, progress: Progress | None = None) -> Care | None:
        return None if post.care_waived else self.for_text(post.whole_text, progress)

    def for_listing(self, post: Opportunity) -> Care | None:
        """Waived or not. From its ranking where it has had one, so that no model need load."""
        stored = post.fit and post.fit.care
        return self._verdict(stored) if stored else self.for_text(post.whole_text)

    def for_text(self, text: str, progress: Progress | None = None) -> Care | None:
        """Only a caller that shows `progress` waits for the embedding model to be downloaded.

        Without that model, the wording alone decides."""
        scores = self.scores(text, progress)
        return self._verdict(scores) if scores else by_wording(text)

    def scores(self, text: str, progress: Progress | None = None) -> dict[Care, float] | None:
        try:
            if progress:
                self._embedder.embed([], progress)
            return self._scores(text) if self._embedder.downloaded else None
        except (DownloadFailed, IndexUnavailable) as error:
            logger.warning("Judging the need for care by wording alone. %s", error)
            return None

    def _verdict(self, scores: dict[Care, float]) -> Care | None:
        kind = max(scores, key=scores.__getitem__)
        return kind if scores[kind] >= self._configuration.load().care_threshold else None

    def _score(self, text: str) -> dict[Care, float]:
        from rejoinder.discipline.care.likeness import likeness

        scores = likeness(self._embedder.embed(_stretches(without_addresses(text))))
        if kind := by_wording(text):
            scores[kind] += WORDING_WEIGHT
        scores["emergency"] -= DISOWNED_WEIGHT * only_sounds_urgent(text)
        return scores


def _stretches(text: str) -> list[str]:
    stretches = [""]
    for span in sentences(text):
        if stretches[-1] and len(stretches[-1]) + span.end - span.start > STRETCH_CHARACTERS:
            stretches.append("")
        stretches[-1] = f"{stretches[-1]} {span.of(text)}".lstrip()
    return stretches
