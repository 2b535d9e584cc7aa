"""Finds the passages that bear on a post, and the sentences in them that answer it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rejoinder.errors import IndexUnavailable
from rejoinder.notes.embedder import Embedder, Vectors
from rejoinder.notes.index import Index
from rejoinder.notes.privacy import Exclusions
from rejoinder.notes.records import Hit, NoteTables
from rejoinder.settings import Settings
from rejoinder.text.spans import LINK, sentences
from rejoinder.text.terms import terms, words

CANDIDATES = 30
TERM_WEIGHT = 0.2
TERM_PRIOR = 3  # so that one shared word is not a full match for a one-word post
NEAR_THE_BEST = 0.08
PASSAGE_WEIGHT = 1.5  # a sentence in the best passage beats a like one in the third
OPENING_BONUS = 0.1  # people put the answer first
FOLLOWING_BONUS = 0.12  # and a sentence often completes the one before it
MIN_SENTENCE_WORDS = 4
STANDS_ALONE_WORDS = 7  # a shorter sentence leans on the one before it


class Search:
    def __init__(self, tables: NoteTables, index: Index, embedder: Embedder) -> None:
        self._tables, self._index, self._embedder = tables, index, embedder

    def passages(self, profile_id: str, queries: Sequence[str]) -> list[Hit]:
        """Best first. No score depends on the other passages, so posts can be compared."""
        if not self._tables.passages.latest(profile_id=profile_id):
            return []
        queries = [LINK.sub("", query) for query in queries]
        wanted, wanted_terms = self._embedder.embed(queries), list(map(terms, queries))
        vectors = self._index.nearest(profile_id, wanted, CANDIDATES)
        if not vectors:
            raise IndexUnavailable(
                "The notes are not indexed yet.",
                "Let indexing finish, or sync on the Notes page or with `rejoinder notes sync`.",
            )
        # An exclusion holds from the moment it is saved, not only after the next sync.
        exclusions = Exclusions(self._tables.sources.find(profile_id=profile_id))
        hits = [
            Hit(
                source=passage.path,
                chunk_id=passage.id,
                heading=passage.heading,
                text=passage.text,
                score=_score(wanted_terms, wanted, passage.searchable, vectors[passage.id]),
            )
            for passage in self._tables.passages.find(id=list(vectors))
            if not exclusions.cover(Path(passage.path))
        ]
        return sorted(hits, key=lambda hit: -hit.score)

    def condense(self, hits: Sequence[Hit], queries: Sequence[str], characters: int) -> list[Hit]:
        """The hits cut down to their most useful sentences, which keep their order."""
        # A small model works in whatever it is given, so a clearly weaker passage only hurts.
        hits = [hit for hit in hits if hit.score >= hits[0].score - NEAR_THE_BEST]
        if sum(len(hit.text) for hit in hits) <= characters:
            return list(hits)
        texts = {
            (rank, place): span.of(hit.text)
            for rank, hit in enumerate(hits)
            for place, span in enumerate(sentences(hit.text))
        }
        wanted, wanted_terms = self._embedder.embed(queries), list(map(terms, queries))
        worth = {
            (rank, place): _score(wanted_terms, wanted, text, vector)
            + PASSAGE_WEIGHT * hits[rank].score
            + OPENING_BONUS * (place == 0)
            - _is_no_answer(text)
            for ((rank, place), text), vector in zip(
                texts.items(), self._embedder.embed(list(texts.values())), strict=True
            )
        }
        chosen: list[tuple[int, int]] = []
        while worth:
            best = max(worth, key=worth.__getitem__)
            del worth[best]
            adrift = len(words(texts[best])) < STANDS_ALONE_WORDS and (
                (best[0], best[1] - 1) not in chosen
            )
            if chosen and (len(texts[best]) > characters or _is_no_answer(texts[best]) or adrift):
                continue
            chosen.append(best)
            characters -= len(texts[best])
            if (following := (best[0], best[1] + 1)) in worth:
                worth[following] += FOLLOWING_BONUS
        kept = [
            " ".join(texts[key] for key in sorted(chosen) if key[0] == rank)
            for rank in range(len(hits))
        ]
        return [
            hit.model_copy(update={"text": text})
            for hit, text in zip(hits, kept, strict=True)
            if text
        ]


def best_of_each_note(hits: Sequence[Hit]) -> list[Hit]:
    best: dict[str, Hit] = {}
    for hit in hits:
        best.setdefault(hit.source, hit)
    return list(best.values())


def relevant(hits: Sequence[Hit], settings: Settings) -> list[Hit]:
    """Many notes on one subject all score fairly well, whether or not they answer. So a passage
    that is not a sure match must lead the third-best note by as much as it falls short."""
    crowd = next((hit.score for hit in best_of_each_note(hits)[2:]), 0)
    least = min(settings.sure_relevance, (settings.sure_relevance + crowd) / 2)
    return [hit for hit in hits if hit.score >= max(least, settings.min_relevance)]


def _score(wanted_terms: list[set[str]], wanted: Vectors, text: str, vector: Vectors) -> float:
    """Closeness in meaning, blended with the share of the query's words that the text has."""
    found = terms(text)
    shares = np.array([len(t & found) / (len(t) + TERM_PRIOR) for t in wanted_terms])
    blended = (1 - TERM_WEIGHT) * (wanted @ vector) + TERM_WEIGHT * shares
    return round(max(0.0, float(blended.max())), 4)


def _is_no_answer(sentence: str) -> bool:
    return sentence.endswith(("?", ":")) or len(words(LINK.sub("", sentence))) < MIN_SENTENCE_WORDS
