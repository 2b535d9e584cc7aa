"""How often a search finds a post's own notes, and knows when there are none.

DATA is a folder with notes.jsonl ({id, text}) and queries.jsonl ({text, relevant: [id]}).
"""

import json
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import click

from bench.data import desk_with_notes, read_rows


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    queries = read_rows(data / "queries.jsonl")
    with TemporaryDirectory() as folder:
        desk = desk_with_notes(Path(folder), read_rows(data / "notes.jsonl"))
        results = [desk.notes.search(desk.profiles.find().id, query["text"]) for query in queries]
        desk.notes.close()
    pairs = list(zip(queries, results, strict=True))
    answerable = [(query["relevant"], result) for query, result in pairs if query["relevant"]]
    unanswerable = [result for query, result in pairs if not query["relevant"]]
    figures = {
        "hitAt3": mean(
            any(Path(hit.source).stem in relevant for hit in result.hits)
            for relevant, result in answerable
        ),
        "auc": mean(yes.score > no.score for _, yes in answerable for no in unanswerable),
        "answerableKept": mean(result.answerable for _, result in answerable),
        "unanswerableDeclined": mean(not result.answerable for result in unanswerable),
    }
    click.echo(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
