"""Whether one text bears another out, as a small model on this computer judges it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rejoinder.errors import DownloadFailed, IndexUnavailable
from rejoinder.notes.encoders import encoder_for
from rejoinder.progress import Progress

logger = logging.getLogger(__name__)


class Odds(NamedTuple):
    entails: float
    contradicts: float


@dataclass(frozen=True)
class EntailmentModel:
    repository: str
    labels: tuple[int, int]  # the places of "entails" and "contradicts" in its output

    def load(self, progress: Progress) -> None:
        encoder_for(self.repository).load(progress)

    def available(self, progress: Progress) -> bool:
        """Loads it. A draft can do without it, and says so."""
        try:
            self.load(progress)
        except (IndexUnavailable, DownloadFailed) as error:
            logger.warning("Going without %s. %s", self.repository, error)
            return False
        return True

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[Odds]:
        """Each pair is a premise and a claim."""
        odds = (np.exp(logits[0]) for logits in encoder_for(self.repository).run_all(pairs))
        return [Odds(*(each / each.sum())[list(self.labels)].tolist()) for each in odds]


CLAIMS = EntailmentModel("MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli", (0, 2))
POSITIONS = EntailmentModel("cross-encoder/nli-MiniLM2-L6-H768", (1, 0))  # of a roundtable's seats
