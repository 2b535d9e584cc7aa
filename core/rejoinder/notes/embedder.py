"""Text to unit vectors, on this computer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rejoinder.notes.encoders import CORES, Encoder, encoder_for
from rejoinder.progress import Progress, unreported

REPOSITORY = "Xenova/all-MiniLM-L6-v2"

Vectors = NDArray[np.float32]


class _Habits(NamedTuple):
    query: str = ""
    passage: str = ""
    unrelated: float = 0  # the cosine of two texts that have nothing in common
    stretch: float = 1  # what brings its cosines to the usual spread


E5 = _Habits("query: ", "passage: ", unrelated=0.75, stretch=5)


class Embedder:
    """One model, or several joined by +, whose vectors then stand end to end."""

    name = REPOSITORY

    def __init__(self, name: str = REPOSITORY) -> None:
        self.name = name
        self._models = {each: E5 if "e5-" in each else _Habits() for each in name.split("+")}

    @property
    def downloaded(self) -> bool:
        return all(encoder_for(repository).downloaded for repository in self._models)

    def embed(
        self,
        texts: Sequence[str],
        progress: Progress = unreported,
        *,
        as_query: bool = False,
        recall: bool = False,
    ) -> Vectors:
        encoders = [encoder_for(repository) for repository in self._models]
        for encoder in encoders:
            encoder.load(progress)
        total, parts = sum(habits.stretch for habits in self._models.values()), []
        with ThreadPoolExecutor(CORES) as cores:
            for encoder, habits in zip(encoders, self._models.values(), strict=True):
                pool = _recalled if as_query or recall else _pooled
                prefix = habits.query if as_query else habits.passage
                vectors = cores.map(partial(pool, encoder), [prefix + text for text in texts])
                # Waited for here: Ctrl-C in the pool's own wait abandons threads, which aborts.
                parts.append(((habits.stretch / total) ** 0.5, list(vectors)))
        weighed = [[weight * vector for vector in vectors] for weight, vectors in parts]
        return np.hstack(weighed, dtype=np.float32)

    def closeness(self, cosines: Vectors) -> Vectors:
        """The mean over the models, on one scale: about 0 for unrelated texts."""
        habits = self._models.values()
        stretched = cosines * sum(h.stretch for h in habits) - sum(
            h.stretch * h.unrelated for h in habits
        )
        return np.asarray(stretched / len(habits))


def _pooled(encoder: Encoder, text: str) -> Vectors:
    mean = encoder.run(text).mean(axis=0)
    return np.asarray(mean / np.linalg.norm(mean))


_recalled = lru_cache(maxsize=2000)(_pooled)  # a post is searched for to rank it, then to draft
