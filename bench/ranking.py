"""How many of the best-ranked found posts the notes can answer.

DATA's queries.jsonl and posts.jsonl are mixed, at equal age and reach. The baseline is their share.
"""

import json
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bench.data import desk_with_notes, read_rows

TOPS = (20, 100)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    rows = [*read_rows(data / "queries.jsonl"), *read_rows(data / "posts.jsonl")]
    random.Random(1).shuffle(rows)
    answerable = {row["text"].strip() for row in rows if row.get("relevant")}
    with TemporaryDirectory() as folder:
        desk = desk_with_notes(Path(folder), read_rows(data / "notes.jsonl"))
        profile_id = desk.profiles.find().id
        desk.sources.add_file(profile_id, "posts.json", json.dumps(rows).encode())
        desk.ranking.rank(profile_id)
        ranked = [post.text in answerable for post, _, _ in desk.inbox.find(profile_id).posts]
        desk.notes.close()
    figures = {
        f"top{top}": {
            "rejoinder": sum(ranked[:top]),
            "chance": round(top * sum(ranked) / len(ranked)),
        }
        for top in TOPS
    }
    click.echo(json.dumps(figures | {"posts": len(ranked)}, indent=2))


if __name__ == "__main__":
    main()
