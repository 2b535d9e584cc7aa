"""Finds the passages that bear on a post, and the best excerpts of them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from semantic_text_splitter import TextSplitter

from rejoinder.llm.encoders import CLAIMS, Embedder, Vectors, encoder_for
from rejoinder.notes.addresses import published_at
from rejoinder.notes.exclusions import Exclusions
from rejoinder.notes.formats import fingerprint, is_private
from rejoinder.notes.index import CANDIDATES, Index
from rejoinder.notes.records import Hit, Note, NoteTables, Passage, Source
from rejoinder.settings import Settings
from rejoinder.store.drafts import REPLY
from rejoinder.text.spans import Span, without_addresses
from rejoinder.text.words import FUNCTION_WORDS, content_words, terms, words

LONGEST = 300  # characters
SHORTEST = 45  # a list of shorter lines, such as opening hours, stays together
TITLE = 80
FIRST_LINE = regex.compile(rf"(?=.*\p{{L}})(?!```|.* > )(.{{1,{TITLE}}})(?<![.!?:\s])[ \t]*\n\n")
BLOCK = regex.compile(r"```(?s:.*?)(?:```|\Z)|\S.*")


def excerpts(text: str) -> list[Span]:
    found: list[Span] = []
    for block in BLOCK.finditer(text):
        for offset, chunk in TextSplitter(LONGEST).chunk_indices(block[0]):
            start = block.start() + offset
            span = Span(start, start + len(chunk))
            if found and _joins(text, found[-1], span):
                span = Span(found.pop().start, span.end)
            found.append(span)
    return found


def by_passage(pieces: Sequence[Hit]) -> list[Hit]:
    """One hit for each passage, with the text of its pieces."""
    joined: dict[str, Hit] = {}
    for piece in pieces:
        earlier = joined.get(piece.chunk_id)
        text = f"{earlier.text}\n{piece.text}" if earlier else piece.text
        joined[piece.chunk_id] = piece.model_copy(update={"text": text})
    return list(joined.values())


def _joins(text: str, before: Span, after: Span) -> bool:
    """A question, a title or a lead-in needs what follows; so does code, what precedes it."""
    lead, chunk = before.of(text), after.of(text)
    if after.end - before.start > LONGEST * (2 if lead.endswith("?") else 1):
        return False
    if lead.endswith((":", "?")) or chunk.startswith("```"):
        return True
    if "\n\n" in text[before.end : after.start]:
        return len(lead) <= TITLE and lead[-1] not in ".!" and not before.start
    return max(len(lead.rpartition("\n")[2]), len(chunk)) < SHORTEST


EXACT_WORDS = 16
CODE_LIKE = regex.compile(r"\p{L}\d|\d{4}|\w_\w")  # E42, 1040, max_tokens
CODE_WEIGHT = 4
TERM_WEIGHT = 0.2
TERM_PRIOR = 3  # so that one shared word is not a full match for a one-word post
LEAST_PASSAGE = 50  # bytes, on average: so a large collection is never loaded to be measured
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
RERANKER_WEIGHT = 0.01  # of its logit. Alone it ranks chatty posts worse than search does.
EXCERPTS_SCORED = 60
CORRECTED = 3  # of the best excerpts, those that bring their corrections and what they point to
CROSS_REFERENCE = regex.compile(  # not "it can't see the printer"
    r"""(?i)(?:(?<!\w[ ])\bsee | \bsee(?=(?:[ ]\S+){1,3}[ ](?:page|notes?|section)\b))
    [ ](?:also[ ])?(?:the[ ]|my[ ]|our[ ])?\W{0,2}(\p{L}+)""",
    regex.VERBOSE,
)
FAR_BEHIND = 0.09  # one that trails the best by more seldom answers, and leads a small model astray
EXCERPTS_READ = 8  # by the reader, which takes a tenth of a second over each
SEARCH_WEIGHT = 10  # of an excerpt's score, beside the log-odds that it answers
MAY_ANSWER, LIKELY_ANSWERS = -2.2, 0  # log-odds: one in ten, and even
OUTDONE = 3  # the best one's lead, in log-odds
PASSAGE_WEIGHT = 0.15  # an excerpt of the best passage beats a like one of the tenth


class _Wanted(NamedTuple):
    vectors: Vectors  # one for each query
    terms: list[set[str]]
    words: list[str]  # to look up exactly


class Search:
    """Ranks passages and excerpts by meaning and by rare words."""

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
        scores = np.array([hit.score for hit in hits]) + _reranker_bonus(hits, queries)
        return [hits[place] for place in np.argsort(-scores, kind="stable")]

    def excerpts(
        self, hits: Sequence[Hit], queries: Sequence[str], characters: int, asked: Sequence[str]
    ) -> list[Hit]:
        """The hits' best paragraphs and rows that fit, best first, each as a hit of its own.
        Given what was `asked`, only those that the reader takes for its answer."""
        pieces, plain = _pieces(hits), list(map(without_addresses, queries))
        scores = (
            self._embedder.votes(plain, [each.in_context for each in pieces])
            + PASSAGE_WEIGHT * np.array([each.score for each in pieces])
            + _reranker_bonus(pieces, queries) / 5
        )
        order, chosen = np.argsort(-scores, kind="stable"), []
        ranked, scores = [pieces[place] for place in order], scores[order]
        close = _answering(asked, ranked, scores) if asked else _leading(ranked, scores)
        ranked = [*close, *(each for each in ranked if each not in close)]
        while ranked and ranked[0] in close and characters > 0:
            chosen.append(best := ranked.pop(0))
            characters -= len(best.text)
            # An outdated answer must not come without its correction.
            newer = next((each for each in ranked if each.may_replace(best)), None)
            if newer and len(chosen) <= CORRECTED and not any(c.may_replace(best) for c in chosen):
                chosen.append(ranked.pop(ranked.index(newer)))
                characters -= len(newer.text)
            target = self._pointed_to(best, pieces) if len(chosen) <= CORRECTED else None
            if target and target in ranked:
                ranked.insert(0, ranked.pop(ranked.index(target)))
                close.append(target)
        return chosen

    def _pointed_to(self, line: Hit, pieces: Sequence[Hit]) -> Hit | None:
        """One that says "see the tuning page" is half an answer, and has the other half's words."""
        names = {name.lower() for name in CROSS_REFERENCE.findall(line.text)} - FUNCTION_WORDS
        if not (wanted := _starts(names)):
            return None
        named = [
            each
            for each in pieces
            if each.chunk_id != line.chunk_id
            and wanted & _starts(words(f"{Path(each.source).stem} {each.heading}"))
        ]
        texts = [each.in_context for each in named]
        return named[self._embedder.votes([line.text], texts).argmax()] if named else None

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


def _pieces(hits: Sequence[Hit]) -> list[Hit]:
    """Their paragraphs and rows, each as a hit of its own."""
    said_once: dict[str, Hit] = {}
    for hit in hits:
        said_once.setdefault(hit.text if hit.is_reply else hit.chunk_id, hit)
    return [
        hit.model_copy(update={"text": span.of(hit.text)})
        for hit in map(_titled, said_once.values())
        for span in excerpts(hit.text)
    ][:EXCERPTS_SCORED]


def _leading(ranked: list[Hit], scores: Vectors) -> list[Hit]:
    lead, count = ranked[0], int(np.sum(scores >= scores[0] - FAR_BEHIND))
    # The next may complete it, or bring it up to date.
    belongs = any(lead.dated or each.chunk_id == lead.chunk_id for each in ranked[1:2])
    return ranked[: max(count, 1 + belongs)]


def _answering(asked: Sequence[str], ranked: list[Hit], scores: Vectors) -> list[Hit]:
    """A small model mixes in whatever else it is shown."""
    texts = [hit.in_context for hit in ranked]
    odds = CLAIMS.answering(asked, texts[:EXCERPTS_READ])
    if odds.max() < LIKELY_ANSWERS:  # the answer may share no word with the post
        odds = CLAIMS.answering(asked, texts[: 2 * EXCERPTS_READ])
    overall = odds + SEARCH_WEIGHT * scores[: len(odds)]
    likely = [at for at in np.argsort(-overall, kind="stable") if odds[at] >= MAY_ANSWER]
    close = [at for at in likely if overall[likely[0]] - overall[at] < OUTDONE]
    if len(asked) > 1 or not close:  # for half of a post, the other half's answer may lead
        return [ranked[at] for at in close]
    best, *others = (ranked[at] for at in close if at == close[0] or odds[at] >= LIKELY_ANSWERS)
    current = (each for each in others if not best.corrects(each))
    return _newer_answers(asked, best, ranked) or [best, *current]


def _newer_answers(asked: Sequence[str], old: Hit, ranked: list[Hit]) -> list[Hit]:
    """In a passage that corrects it, the line that answers may share no word with `old`."""
    correcting = {each.chunk_id for each in ranked if old.dated and each.corrects(old)}
    lines = [each for each in ranked if each.chunk_id in correcting][:EXCERPTS_READ]
    odds = CLAIMS.answering(asked, [each.in_context for each in lines])
    return [lines[at] for at in np.argsort(-odds, kind="stable") if odds[at] >= LIKELY_ANSWERS]


def _starts(names: Iterable[str]) -> set[str]:
    """So that "performance" meets "perf"."""
    return {name[:4] for name in names}


def _titled(hit: Hit) -> Hit:
    """A jotting's first line often says what all its other lines are about."""
    if hit.heading or hit.asked or not (title := FIRST_LINE.match(hit.text)):
        return hit
    return hit.model_copy(update={"heading": title[1], "text": hit.text[title.end() :]})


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


def _reranker_bonus(hits: Sequence[Hit], queries: Sequence[str]) -> Vectors:
    query = without_addresses(queries[0])
    logits = encoder_for(RERANKER).run_all([(query, hit.in_context) for hit in hits])
    return RERANKER_WEIGHT * np.array([each.item() for each in logits], dtype=np.float32)
