"""Finds the passages that bear on a post."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from rejoinder.llm.encoders import Embedder, Vectors, encoder_for
from rejoinder.notes.addresses import published_at
from rejoinder.notes.exclusions import Exclusions
from rejoinder.notes.formats import fingerprint, is_private
from rejoinder.notes.index import CANDIDATES, Index
from rejoinder.notes.records import Hit, Note, NoteTables, Passage, Source
from rejoinder.settings import Settings
from rejoinder.store.drafts import REPLY
from rejoinder.text.spans import without_addresses
from rejoinder.text.words import content_words, terms

EXACT_WORDS = 16
CODE_LIKE = regex.compile(r"\p{L}\d|\d{4}|\w_\w")  # E42, 1040, max_tokens
CODE_WEIGHT = 4
TERM_WEIGHT = 0.2
TERM_PRIOR = 3  # so that one shared word is not a full match for a one-word post
LEAST_PASSAGE = 50  # bytes, on average: so a large collection is never loaded to be measured
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
RERANKER_WEIGHT = 0.01  # of its logit. Alone it ranks chatty posts worse than search does.


class _Wanted(NamedTuple):
    vectors: Vectors  # one for each query
    terms: list[set[str]]
    words: list[str]  # to look up exactly


class Search:
    """Ranks passages by meaning and by rare words."""

    def __init__(self, tables: NoteTables, index: Index, embedder: Embedder) -> None:
        self._tables, self._index, self._embedder = tables, index, embedder
        self._wanted = lru_cache(maxsize=8)(self._embed_queries)

    def passages(self, profile_id: str, queries: Sequence[str]) -> list[Hit]:
        """Best first. No score depends on the other passages, so posts can be compared."""
        if not self._tables.passages.latest(profile_id=profile_id):
            return []
        wanted = self._wanted(tuple(queries))
        vectors = self._index.nearest(profile_id, wanted.vectors, CANDIDATES)
        # Among many notes, the one with the right error code may not be near in meaning.
        exact = self._tables.with_rare_words(profile_id, wanted.words)
        vectors |= self._index.vectors(profile_id, [each for each in exact if each not in vectors])
        passages = self._tables.passages.find(id=list(vectors))
        scores = {p.id: self._score(wanted, p.searchable, vectors[p.id]) for p in passages}
        return sorted(self._hits(profile_id, passages, scores), key=lambda hit: -hit.score)

    def everything(self, profile_id: str, size: int) -> list[Hit]:
        """All the passages, in an order that stays the same; or none, if they wouldn't fit."""
        if self._tables.passages.count(profile_id=profile_id) > size // LEAST_PASSAGE:
            return []
        passages = sorted(self._tables.passages.find(profile_id=profile_id), key=lambda p: p.path)
        hits = self._hits(profile_id, passages, {})
        return hits if sum(len(hit.in_context.encode()) for hit in hits) <= size else []

    def reranked(self, hits: Sequence[Hit], queries: Sequence[str]) -> list[Hit]:
        scores = np.array([hit.score for hit in hits]) + reranker_bonus(hits, queries)
        return [hits[place] for place in np.argsort(-scores, kind="stable")]

    def _hits(
        self, profile_id: str, passages: list[Passage], scores: dict[str, float]
    ) -> list[Hit]:
        """An exclusion or a private mark holds from the moment it is saved, not the next sync."""
        notes = self._tables.notes.find(id=list({each.note_id for each in passages}))
        private = {
            note.id
            for note in notes
            if note.fingerprint != fingerprint(Path(note.path)) and is_private(Path(note.path))
        }
        sources = self._tables.sources.find(profile_id=profile_id)
        exclusions = Exclusions(sources)
        owners = {note.id: _owner(note, sources) for note in notes if note.id not in private}
        return [
            _hit(passage, owners[passage.note_id], scores.get(passage.id, 0))
            for passage in passages
            if passage.note_id in owners and not exclusions.cover(Path(passage.path))
        ]

    def _embed_queries(self, queries: tuple[str, ...]) -> _Wanted:
        plain = [without_addresses(query) for query in queries]
        longest = sorted(
            set(content_words(" ".join(plain))), key=lambda w: (w.isalpha(), -len(w), w)
        )
        vectors = self._embedder.embed(plain, as_query=True)
        return _Wanted(vectors, list(map(terms, plain)), longest[:EXACT_WORDS])

    def _score(self, wanted: _Wanted, text: str, vector: Vectors) -> float:
        """Closeness in meaning, blended with the share of the query's words that the text has."""
        found = terms(text)
        shares = np.array([_weight(t & found) / (_weight(t) + TERM_PRIOR) for t in wanted.terms])
        meaning = self._embedder.closeness(wanted.vectors @ vector)
        blended = (1 - TERM_WEIGHT) * meaning + TERM_WEIGHT * shares
        return round(min(max(0.0, float(blended.max())), 1.0), 4)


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


def _weight(some_terms: set[str]) -> int:
    return sum(CODE_WEIGHT if CODE_LIKE.search(term) else 1 for term in some_terms)


def _owner(note: Note, sources: list[Source]) -> Source | None:
    """Of a file, the nearest source decides, where one lies inside another."""
    if not (path := Path(note.path)).is_absolute():
        return next((source for source in sources if source.id == note.source_id), None)
    holding = (each for each in sources if path.is_relative_to(each.path) and not each.removed)
    return max(holding, key=lambda source: len(source.path), default=None)


def _hit(passage: Passage, source: Source | None, score: float) -> Hit:
    url = passage.url or (published_at(source, Path(passage.path)) if source else "")
    return Hit(
        source=passage.path,
        chunk_id=passage.id,
        heading=passage.heading,
        text=passage.text,
        score=score,
        reference=bool(source and source.reference),
        dated=passage.dated,
        saved=passage.saved,
        url=f"{url}#{passage.anchor}" if url and passage.anchor else url,
        asked=passage.asked,
        answered_on=passage.dated if passage.path.startswith(REPLY) else None,
    )


def reranker_bonus(hits: Sequence[Hit], queries: Sequence[str]) -> Vectors:
    query = without_addresses(queries[0])
    logits = encoder_for(RERANKER).run_all([(query, hit.in_context) for hit in hits])
    return RERANKER_WEIGHT * np.array([each.item() for each in logits], dtype=np.float32)
