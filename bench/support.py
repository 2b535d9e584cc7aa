"""How closely the drafting model's replies to answerable posts stay with the notes.

Support is the share of a reply's content words (stemmed, over three letters, not in the post) that
occur in the three best notes. DATA is a folder with notes.jsonl and queries.jsonl.
"""

import json
import random
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import TextIO

import click

from bench.data import Row, best_notes, desk_with_notes, draft_batch, read_rows
from rejoinder import Desk
from rejoinder.records.requests import Message, Request
from rejoinder.text.overlap import is_copied, supported_share
from rejoinder.text.spans import sentences

PLAIN_SENTENCES = 4
PLAIN_PROMPT = "Reply to the post in one or two short sentences, using only the facts."
PLAIN_EXAMPLES = (
    "Post: Why does my guitar buzz?\nFacts: Buzz means that the neck is too straight.",
    "The neck is too straight.",
    "Post: Can I patch a tyre with superglue?\nFacts: Superglue cracks. Rubber plugs hold.",
    "Superglue cracks, so use a rubber plug.",
)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--posts", default=40)
@click.option("--baseline-every", default=1, help="Run the plain prompt on every Nth post.")
@click.option("--seed", default=1)
@click.option("--replies", type=click.File("w", "utf-8"), help="Save each post with its draft.")
def main(data: Path, posts: int, baseline_every: int, seed: int, replies: TextIO | None) -> None:
    answerable = [query for query in read_rows(data / "queries.jsonl") if query["relevant"]]
    rows = random.Random(seed).sample(answerable, posts)
    with TemporaryDirectory() as folder:
        desk = desk_with_notes(Path(folder), read_rows(data / "notes.jsonl"))
        ours = []
        for row, draft in zip(rows, draft_batch(desk, rows), strict=True):
            metadata = draft.get("metadata", {})
            scored = _scored(desk, row["text"], draft.get("text", ""))
            scored["copied"] |= metadata.get("excerpt", False)
            answers = {"answer": bool(metadata.get("support")), "excerpt": metadata.get("excerpt")}
            ours.append(scored | answers)
            if replies:
                print(
                    json.dumps(draft | {"post": row, "scored": ours[-1]}), file=replies, flush=True
                )
        asked = [row["text"] for row in rows[::baseline_every]]
        plain = [_scored(desk, post, _plain_reply(desk, post)) for post in asked]
    figures = {
        "rejoinder": _means(ours),
        "answersOnly": _means([each for each in ours if each["answer"]]),
        "plainPrompt": _means(plain),
    }
    click.echo(json.dumps(figures, indent=2))


def _scored(desk: Desk, post: str, reply: str) -> Row:
    notes = best_notes(desk, post)
    return {"support": supported_share(reply, post, notes), "copied": is_copied(reply, notes)}


def _plain_reply(desk: Desk, post: str) -> str:
    """Two worked examples, the post, then the four best sentences. No checks."""
    notes = best_notes(desk, post)
    facts = [span.of(notes) for span in sentences(notes)]
    asked, *vectors = desk.notes.embedder.embed([post, *facts])
    best = sorted(range(len(facts)), key=lambda n: -float(vectors[n] @ asked))[:PLAIN_SENTENCES]
    turns = (*PLAIN_EXAMPLES, f"Post: {post}\nFacts: {' '.join(facts[n] for n in best)}")
    messages = [
        Message(role="assistant" if n % 2 else "user", content=turn) for n, turn in enumerate(turns)
    ]
    request = Request(system=PLAIN_PROMPT, messages=messages, max_tokens=120)
    return desk.models.drafting().write(request).text


def _means(rows: list[Row]) -> Row:
    return {"posts": len(rows)} | {
        name: round(mean(row[name] for row in rows if row[name] is not None), 2) for name in rows[0]
    }


if __name__ == "__main__":
    main()
