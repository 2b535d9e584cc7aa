"""Cuts passages into paragraphs and rows, and chooses the few that a small model is to read."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import regex
from semantic_text_splitter import TextSplitter

from rejoinder.llm.encoders import CLAIMS, Embedder, Vectors
from rejoinder.notes.records import Hit
from rejoinder.notes.search import reranker_bonus
from rejoinder.text.spans import Span, sentences, without_addresses
from rejoinder.text.words import FUNCTION_WORDS, terms, words

LONGEST = 300  # characters
SHORTEST = 45  # a list of shorter lines, such as opening hours, stays together
TITLE = 80
FIRST_LINE = regex.compile(rf"(?=.*\p{{L}})(?!```|.* > )(.{{1,{TITLE}}})(?<![.!?:\s])[ \t]*\n\n")
BLOCK = regex.compile(r"```(?s:.*?)(?:```|\Z)|\S.*")
CROSS_REFERENCE = regex.compile(  # not "it can't see the printer"
    r"""(?i)(?:(?<!\w[ ])\bsee | \bsee(?=(?:[ ]\S+){1,3}[ ](?:page|notes?|section)\b))
    [ ](?:also[ ])?(?:the[ ]|my[ ]|our[ ])?\W{0,2}(\p{L}+)""",
    regex.VERBOSE,
)
UNCHANGED = regex.compile(
    r"(?i)\b(?:as (?:before|ever)|unchanged|still (?:holds|applies))\b|(?:n['’]t|not) changed"
)
SCORED = 60
PASSAGE_WEIGHT = 0.15  # an excerpt of the best passage beats a like one of the tenth
FAR_BEHIND = 0.09  # one that trails the best by more seldom answers, and leads a small model astray
READ = 8  # by the reader, which takes a tenth of a second over each
SEARCH_WEIGHT = 12  # of an excerpt's score, beside the log-odds that it answers
MOST_BEHIND = 0.4  # among few excerpts, one can take all the votes
MAY_ANSWER, LIKELY_ANSWERS = -2.6, 0  # log-odds: one in fourteen, and even
OUTDONE = 3.5  # the best one's lead, in log-odds
MOST_ANSWERS = 3
CONTRADICTS = 0.9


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


def best_excerpts(
    hits: Sequence[Hit],
    queries: Sequence[str],
    asked: Sequence[str],
    embedder: Embedder,
    characters: int,
) -> list[Hit]:
    """Those that fit, best first, each as a hit of its own. Given what was `asked`, only those
    that the reader takes for its answer."""
    pieces, plain = _pieces(hits), list(map(without_addresses, queries))
    scores = (
        embedder.votes(plain, [each.in_context for each in pieces])
        + PASSAGE_WEIGHT * np.array([each.score for each in pieces])
        + reranker_bonus(pieces, queries) / 5
    )
    order, chosen = np.argsort(-scores, kind="stable"), list[Hit]()
    ranked, behind = [pieces[place] for place in order], scores.max() - scores[order]
    wanted = _answering(asked, ranked, behind) if asked else _leading(ranked, behind)
    for best in wanted:
        if sum(len(each.text) for each in chosen) < characters and best not in chosen:
            together = (*_up_to_date(best, asked, ranked), *_pointed_to(best, pieces, embedder))
            chosen += [each for each in together if each not in chosen]
    return chosen


def _pieces(hits: Sequence[Hit]) -> list[Hit]:
    """Their paragraphs and rows, each as a hit of its own."""
    said_once: dict[str, Hit] = {}
    for hit in hits:
        said_once.setdefault(hit.text if hit.is_reply else hit.chunk_id, hit)
    return [
        hit.model_copy(update={"text": span.of(hit.text)})
        for hit in map(_titled, said_once.values())
        for span in excerpts(hit.text)
    ][:SCORED]


def _titled(hit: Hit) -> Hit:
    """A jotting's first line often says what all its other lines are about."""
    if hit.heading or hit.asked or not (title := FIRST_LINE.match(hit.text)):
        return hit
    return hit.model_copy(update={"heading": title[1], "text": hit.text[title.end() :]})


def _leading(ranked: list[Hit], behind: Vectors) -> list[Hit]:
    # The next may complete it, or bring it up to date.
    belongs = any(ranked[0].dated or each.chunk_id == ranked[0].chunk_id for each in ranked[1:2])
    return ranked[: max(int(np.sum(behind <= FAR_BEHIND)), 1 + belongs)]


def _answering(asked: Sequence[str], ranked: list[Hit], behind: Vectors) -> list[Hit]:
    """A small model mixes in whatever else it is shown."""
    texts = [hit.in_context for hit in ranked]
    odds = CLAIMS.answering(asked, texts[:READ])
    if odds.max() < LIKELY_ANSWERS:  # the answer may share no word with the post
        odds = CLAIMS.answering(asked, texts[: 2 * READ])
    odds = odds - SEARCH_WEIGHT * behind[: len(odds)].clip(max=MOST_BEHIND)
    least = max(MAY_ANSWER, odds.max() - OUTDONE)
    best = np.argsort(-odds, kind="stable")[:MOST_ANSWERS]
    return [ranked[at] for at in best if odds[at] > least]


def _up_to_date(old: Hit, asked: Sequence[str], ranked: list[Hit]) -> list[Hit]:
    """With a later note's answer, or replaced by it: a small model repeats an old line even when
    it is told that it is old."""
    later = [each for each in ranked if each.may_replace(old)]
    if not (later and asked and old.dated):
        return [old, *later[:1]]
    # The line that answers may share no word with the old one, where its neighbour does.
    named = {each.chunk_id for each in later if each.corrects(old)}
    passages = named or {each.chunk_id for each in later}
    lines = [each for each in ranked if each.chunk_id in passages and _changes(each).text][:READ]
    if not lines:
        return [old]
    before, *odds = CLAIMS.answering(asked, [e.in_context for e in (old, *map(_changes, lines))])
    new, as_good = lines[np.argmax(odds)], max(odds) > before - OUTDONE
    if max(odds) >= LIKELY_ANSWERS:
        if named and as_good:
            return [new]
        doubted = max(_said(old), key=lambda each: len(terms(each) & terms(new.text)))
        if CLAIMS.read([(new.text, doubted)])[0].contradicts >= CONTRADICTS:
            return [each for each in (new, _without(old, [doubted])) if each.text]
    return [old] if named and not as_good else [old, new]  # it may correct another line


def _changes(line: Hit) -> Hit:
    return _without(line, [each for each in _said(line) if UNCHANGED.search(each)])


def _said(line: Hit) -> list[str]:
    return [span.of(line.text) for span in sentences(line.text)] or [line.text]


def _without(line: Hit, gone: list[str]) -> Hit:
    text = line.text
    for sentence in gone:
        text = text.replace(sentence, "")
    return line.model_copy(update={"text": text.strip()})


def _pointed_to(line: Hit, pieces: Sequence[Hit], embedder: Embedder) -> list[Hit]:
    """One that says "see the tuning page" is half an answer, and has the other half's words."""
    wanted = _starts({name.lower() for name in CROSS_REFERENCE.findall(line.text)} - FUNCTION_WORDS)
    named = [
        each
        for each in pieces
        if each.chunk_id != line.chunk_id
        and wanted & _starts(words(f"{Path(each.source).stem} {each.heading}"))
    ]
    texts = [each.in_context for each in named]
    return [named[embedder.votes([line.text], texts).argmax()]] if named else []


def _starts(names: Iterable[str]) -> set[str]:
    """So that "performance" meets "perf"."""
    return {name[:4] for name in names}
