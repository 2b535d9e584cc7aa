"""Times `rejoinder draft --batch` beside two plain calls to the same model.

DATA is a folder with notes.jsonl, queries.jsonl and posts.jsonl, whose rows are {id, text}.
"""

import json
import random
import time
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import TextIO

import click

from bench.data import Row, best_notes, desk_with_notes, draft_batch, read_rows
from rejoinder import Desk
from rejoinder.records.requests import Message, Request
from rejoinder.shapes import Shape
from rejoinder.text.overlap import supported_share
from rejoinder.text.spans import graphemes
from rejoinder.text.terms import terms

LIMIT = 300
PLAIN_CHUNK_CHARACTERS = 600
SUBSTANCE = ("words", "termsFromTheNotes", "support")


class PlainAnalysis(Shape):
    main_topic: str
    keywords: list[str]
    domain: str
    question: str


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--queries", default=30, help="How many rows of queries.jsonl to draft.")
@click.option("--posts", default=20, help="How many rows of posts.jsonl to draft.")
@click.option("--baseline-every", default=1, help="Time the plain calls on every Nth row.")
@click.option("--seed", default=1)
@click.option("--replies", type=click.File("w", "utf-8"), help="Save each post with its draft.")
def main(
    data: Path, queries: int, posts: int, baseline_every: int, seed: int, replies: TextIO | None
) -> None:
    figures = measure(data, seed, baseline_every, queries, posts, replies)
    click.echo(json.dumps(figures, indent=2))


def measure(
    data: Path,
    seed: int,
    baseline_every: int,
    queries: int = 30,
    posts: int = 20,
    replies: TextIO | None = None,
) -> Row:
    chance = random.Random(seed)
    rows = [
        *chance.sample(read_rows(data / "queries.jsonl"), queries),
        *chance.sample(read_rows(data / "posts.jsonl"), posts),
    ]
    with TemporaryDirectory() as folder:
        desk = desk_with_notes(Path(folder), read_rows(data / "notes.jsonl"))
        drafts = draft_batch(desk, rows)
        if replies:
            for row, draft in zip(rows, drafts, strict=True):
                print(json.dumps(draft | {"post": row["text"]}), file=replies, flush=True)
        plain = [_plain_calls(desk, row["text"]) for row in rows[::baseline_every]]
        paired = zip(rows[::baseline_every], drafts[::baseline_every], plain, strict=True)
        answered = [
            (row["text"], draft["text"], plain_text)
            for row, draft, (_, plain_text) in paired
            if draft.get("metadata", {}).get("drawnFromNotes")
        ]
        return _figures(drafts, plain) | _substance(desk, answered)


def _plain_calls(desk: Desk, post: str) -> tuple[float, str]:
    """The obvious pipeline: analyse, then write with three chunks in the prompt. No checks."""
    hits = desk.notes.search(desk.profiles.find().id, post).hits
    chunks = "\n\n".join(hit.text[:PLAIN_CHUNK_CHARACTERS] for hit in hits)
    alone, with_notes = (
        [Message(role="user", content=text)]
        for text in (post, f"Notes:\n{chunks}\n\nPost:\n{post}")
    )
    analyse = "Give the post's mainTopic, 3 to 5 keywords, domain and question, as JSON."
    write = f"Reply to the post in under {LIMIT} characters, using the notes."
    model = desk.models.drafting()
    model.load()
    started = time.monotonic()
    model.extract(Request(system=analyse, messages=alone, max_tokens=400), PlainAnalysis)
    reply = model.write(Request(system=write, messages=with_notes, max_tokens=120))
    return time.monotonic() - started, reply.text


def _substance(desk: Desk, answered: list[tuple[str, str, str]]) -> Row:
    """Ours, then the plain one's, on the posts that both answered. Only what fits is counted."""
    said: dict[str, list[tuple[int, int, float]]] = {"ours": [], "plain": []}
    for post, *replies in answered:
        notes = best_notes(desk, post)
        for name, reply in zip(said, replies, strict=True):
            fits = "".join(graphemes(reply)[:LIMIT])
            backed = len((terms(fits) - terms(post)) & terms(notes))
            said[name].append((len(fits.split()), backed, supported_share(fits, post, notes) or 0))
    return {"answeredByBoth": len(answered)} | {
        name: {
            figure: round(mean(values), 2)
            for figure, values in zip(SUBSTANCE, zip(*scores, strict=True), strict=False)
        }
        for name, scores in said.items()
    }


def _figures(outcomes: list[Row], plain: list[tuple[float, str]]) -> Row:
    drafts = [outcome for outcome in outcomes if "error" not in outcome]
    metadata = [draft["metadata"] for draft in drafts]
    ours = median(each["generationTimeMs"] for each in metadata) / 1000
    theirs = median(seconds for seconds, _ in plain)
    grounded = [each["generationTimeMs"] / 1000 for each in metadata if each["drawnFromNotes"]]
    return {
        "posts": len(outcomes),
        "drafts": len(drafts),
        "withinLimit": sum(len(graphemes(draft["text"])) <= LIMIT for draft in drafts),
        "drawnFromNotes": len(grounded),
        "askedAgain": sum(bool(each["reasks"]) for each in metadata),
        "violationsRemain": sum(bool(each["violations"]) for each in metadata),
        "medianSeconds": round(ours, 1),
        "medianSecondsDrawnFromNotes": round(median(grounded), 1) if grounded else None,
        "medianAnalysisSeconds": round(median(m["analysisTimeMs"] for m in metadata) / 1000, 1),
        "plainPosts": len(plain),
        "plainWithinLimit": sum(len(graphemes(text)) <= LIMIT for _, text in plain),
        "plainMedianSeconds": round(theirs, 1),
        "ratio": round(ours / theirs, 2),
    }


if __name__ == "__main__":
    main()
