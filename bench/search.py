"""How often a search finds a post's own notes, and knows when there are none, beside baselines.

DATA is a folder with notes.jsonl ({id, text}) and queries.jsonl ({text, relevant: [id]}).
"""

import json
import random
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import bm25s
import click
import numpy as np
import Stemmer
from numpy.typing import NDArray

from bench.data import Row, add_notes, desk_with_notes, read_rows
from rejoinder import Desk
from rejoinder.llm.encoders import Embedder

CHUNK_CHARACTERS = 600
BM25_WEIGHT = 0.008
FEW_NOTES = 5
RESAMPLES = 2000

Scores = NDArray[np.floating]


class Found(NamedTuple):
    score: float
    has_note: bool  # a relevant one is in the top three
    answerable: bool = False


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    notes, queries = read_rows(data / "notes.jsonl"), read_rows(data / "queries.jsonl")
    titles = [query | {"text": query["text"].splitlines()[0]} for query in queries]
    with TemporaryDirectory() as folder:
        desk = desk_with_notes(Path(folder), notes)
        profile_id = desk.profiles.find().id
        ours = [_search(desk, profile_id, query) for query in queries]
        short = [_search(desk, profile_id, title) for title in titles]
        few = _among_few_notes(desk, Path(folder), notes, queries)
        desk.notes.close()
    answerable = np.array([bool(query["relevant"]) for query in queries])
    figures = {
        "rejoinder": _ranking(ours, answerable) | _decisions(ours, answerable),
        "fiveNotes": _decisions(few, answerable),
        "firstLineOnly": _ranking(short, answerable) | _decisions(short, answerable),
    }
    for name, scores in _baselines(notes, queries).items():
        theirs = [_best(row, notes, query) for row, query in zip(scores, queries, strict=True)]
        figures[name] = _ranking(theirs, answerable) | _lead(ours, theirs, answerable)
    click.echo(json.dumps(figures, indent=2))


def _search(desk: Desk, profile_id: str, query: Row) -> Found:
    result = desk.notes.search(profile_id, query["text"])
    has_note = any(Path(hit.source).stem in query["relevant"] for hit in result.hits)
    return Found(result.score, has_note, result.answerable)


def _among_few_notes(desk: Desk, folder: Path, notes: list[Row], queries: list[Row]) -> list[Found]:
    """Each profile holds one note for each of five posts. The other posts are dealt out to them."""
    chance, by_id = random.Random(1), {note["id"]: note for note in notes}
    answerable = [query for query in queries if query["relevant"]]
    chance.shuffle(answerable)
    asked_of: dict[str, str] = {}
    for start in range(0, len(answerable), FEW_NOTES):
        group = answerable[start : start + FEW_NOTES]
        profile_id = desk.profiles.create(f"Few {start}").id
        own = [by_id[chance.choice(query["relevant"])] for query in group]
        add_notes(desk, profile_id, folder / profile_id, own)
        asked_of |= {query["id"]: profile_id for query in group}
    profiles = list(asked_of.values())
    return [_search(desk, asked_of.get(q["id"]) or chance.choice(profiles), q) for q in queries]


def _baselines(notes: list[Row], queries: list[Row]) -> dict[str, Scores]:
    """A score for each post and note."""
    texts, posts = [note["text"] for note in notes], [query["text"] for query in queries]
    embedder = Embedder()
    asked = embedder.embed(posts)
    whole = asked @ embedder.embed(texts).T
    chunks = [
        embedder.embed(
            [text[at:][:CHUNK_CHARACTERS] for at in range(0, len(text), CHUNK_CHARACTERS)]
        )
        for text in texts
    ]
    chunked = np.stack([(asked @ each.T).max(axis=1) for each in chunks], axis=1)
    options = {"stemmer": Stemmer.Stemmer("english").stemWords, "show_progress": False}
    keywords = bm25s.BM25()
    keywords.index(bm25s.tokenize(texts, **options), show_progress=False)
    bm25 = np.stack(
        [keywords.get_scores(post) for post in bm25s.tokenize(posts, return_ids=False, **options)]
    )
    blend = (whole + chunked) / 2 + BM25_WEIGHT * bm25
    return {"bm25": bm25, "cosineWholeNote": whole, "cosinesAndBm25": blend}


def _best(scores: Scores, notes: list[Row], query: Row) -> Found:
    top = np.argsort(-scores)[:3]
    return Found(float(scores.max()), any(notes[n]["id"] in query["relevant"] for n in top))


def _ranking(found: list[Found], answerable: NDArray[np.bool_]) -> Row:
    scores, has_note, _ = np.array(found).T
    return {
        "hitAt3": round(has_note[answerable].mean(), 3),
        "auc": round(_auc(scores[answerable], scores[~answerable]), 3),
    }


def _decisions(found: list[Found], answerable: NDArray[np.bool_]) -> Row:
    pairs = list(zip(found, answerable, strict=True))
    return {
        "declined": round(mean(not each.answerable for each, can in pairs if not can), 3),
        "keptWithNote": round(mean(e.answerable and e.has_note for e, can in pairs if can), 3),
    }


def _lead(ours: list[Found], theirs: list[Found], answerable: NDArray[np.bool_]) -> Row:
    """The 95% interval of our lead in AUC. Both methods get the same resampled posts."""
    chance, leads = np.random.default_rng(1), []
    our_scores, their_scores = (np.array(found)[:, 0] for found in (ours, theirs))
    for _ in range(RESAMPLES):
        yes, no = (chance.choice(np.flatnonzero(g), g.sum()) for g in (answerable, ~answerable))
        leads.append(
            _auc(our_scores[yes], our_scores[no]) - _auc(their_scores[yes], their_scores[no])
        )
    return {"ourLeadInAuc": np.percentile(leads, [2.5, 97.5]).round(3).tolist()}


def _auc(yes: Scores, no: Scores) -> float:
    return float((np.sign(yes[:, None] - no).mean() + 1) / 2)


if __name__ == "__main__":
    main()
