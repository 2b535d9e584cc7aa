"""Search and sync as a collection grows tenfold.

Each note is one passage: two sentences drawn from DATA's notes.jsonl.
"""

import json
import random
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from bench.data import Row, add_notes, made_up_notes, read_rows, seconds
from rejoinder import open_desk


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--notes", "count", default=5000, help="The size of the smaller collection.")
def main(data: Path, count: int) -> None:
    notes = made_up_notes(read_rows(data / "notes.jsonl"), 10 * count, random.Random(1))
    posts = [query["text"] for query in read_rows(data / "queries.jsonl")]
    figures: Row = {}
    with TemporaryDirectory() as folder:
        desk = open_desk(Path(folder) / "home")
        profile_id = desk.profiles.find().id
        desk.notes.embedder.embed(["Loading is not indexing."])
        for name, added in (("small", notes[:count]), ("large", notes[count:])):
            indexing = add_notes(desk, profile_id, Path(folder) / name, added)
            searches = [seconds(desk.notes.search, profile_id, post) for post in posts]
            figures[name] = {
                "notes": desk.notes.count(profile_id=profile_id),
                "indexingSeconds": round(indexing, 1),
                "unchangedSyncSeconds": round(seconds(desk.notes.sync, profile_id), 2),
                "medianSearchMs": round(1000 * median(searches), 1),
            }
        desk.notes.close()
    small, large = figures["small"], figures["large"]
    figures["searchRatio"] = round(large["medianSearchMs"] / small["medianSearchMs"], 2)
    figures["syncShare"] = round(small["unchangedSyncSeconds"] / small["indexingSeconds"], 4)
    click.echo(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
