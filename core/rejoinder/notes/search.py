"""Finds the passages that bear on a post, and the sentences in them that answer it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from rejoinder.errors import IndexUnavailable
from rejoinder.notes.embedder import Embedder, Vectors
from rejoinder.notes.index import Index
from rejoinder.notes.privacy import Exclusions
from rejoinder.notes.reading import fingerprint, is_private
from rejoinder.notes.records import Hit, NoteTables, Source
from rejoinder.settings import Settings
from rejoinder.text.spans import LINK, sentences, without_addresses
from rejoinder.text.terms import FIRST_PERSON, content_words, terms, words

CANDIDATES = 30
EXACT_WORDS = 16
CODE_LIKE = regex.compile(r"\p{L}\d|\d{4}|\w_\w")  # E42, 1040, max_tokens
CODE_WEIGHT = 4
TERM_WEIGHT = 0.2
TERM_PRIOR = 3  # so that one shared word is not a full match for a one-word post
NEAR_THE_BEST = 0.08
PASSAGE_WEIGHT = 1.5  # a sentence in the best passage beats a like one in the third
OPENING_BONUS = 0.1  # people put the answer first
FOLLOWING_BONUS = 0.12  # and a sentence often completes the one before it
MIN_SENTENCE_WORDS = 4
STANDS_ALONE_WORDS = 7  # a shorter sentence leans on the one before it


class _Wanted(NamedTuple):
    vectors: Vectors  # one for each query
    terms: list[set[str]]
    words: list[str]  # to look up exactly


class Search:
    def __init__(self, tables: NoteTables, index: Index, embedder: Embedder) -> None:
        self._tables, self._index, self._embedder = tables, index, embedder
        self._wanted = lru_cache(maxsize=8)(self._embed_queries)

    def passages(self, profile_id: str, queries: Sequence[str]) -> list[Hit]:
        """Best first. No score depends on the other passages, so posts can be compared."""
        if not self._tables.passages.latest(profile_id=profile_id):
            return []
        wanted = self._wanted(tuple(queries))
        vectors = self._index.nearest(profile_id, wanted.vectors, CANDIDATES)
        if not vectors:
            raise IndexUnavailable(
                "The notes are not indexed yet.",
                "Let indexing finish, or sync on the Notes page or with `rejoinder notes sync`.",
            )
        # Among many notes, the one with the right error code may not be near in meaning.
        exact = self._tables.with_rare_words(profile_id, wanted.words)
        vectors |= self._index.vectors(profile_id, [each for each in exact if each not in vectors])
        # An exclusion or a private mark holds from the moment it is saved, not from the next sync.
        passages = self._tables.passages.find(id=list(vectors))
        private = {
            note.id
            for note in self._tables.notes.find(id=list({each.note_id for each in passages}))
            if note.fingerprint != fingerprint(Path(note.path)) and is_private(Path(note.path))
        }
        sources = self._tables.sources.find(profile_id=profile_id)
        exclusions = Exclusions(sources)
        hits = [
            Hit(
                source=passage.path,
                chunk_id=passage.id,
                heading=passage.heading,
                text=passage.text,
                score=self._score(wanted, passage.searchable, vectors[passage.id]),
                reference=_is_reference(Path(passage.path), sources),
            )
            for passage in passages
            if passage.note_id not in private and not exclusions.cover(Path(passage.path))
        ]
        return sorted(hits, key=lambda hit: -hit.score)

    def condense(
        self,
        hits: Sequence[Hit],
        queries: Sequence[str],
        characters: int,
        usable: Callable[[str], bool] = bool,
    ) -> list[Hit]:
        """The hits cut down to their most useful sentences, which keep their order."""
        # A small model works in whatever it is given, so a clearly weaker passage only hurts.
        hits = [hit for hit in hits if hit.score >= hits[0].score - NEAR_THE_BEST]
        texts = {
            (rank, place): span.of(hit.text)
            for rank, hit in enumerate(hits)
            for place, span in enumerate(sentences(hit.text))
            if usable(span.of(hit.text))
            and not (hit.reference and FIRST_PERSON.search(span.of(hit.text)))
        }
        wanted = self._wanted(tuple(queries))
        worth = {
            (rank, place): self._score(wanted, text, vector)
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


def _is_reference(path: Path, sources: list[Source]) -> bool:
    """The nearest source decides, where one lies inside another."""
    holding = [source for source in sources if path.is_relative_to(source.path)]
    return bool(holding) and max(holding, key=lambda source: len(source.path)).reference


def _is_no_answer(sentence: str) -> bool:
    return sentence.endswith(("?", ":")) or len(words(LINK.sub("", sentence))) < MIN_SENTENCE_WORDS
