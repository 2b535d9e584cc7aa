"""Compares the embedded model's drafting prompt with another, in the lab, on real posts.

DATA is a folder with notes.jsonl, queries.jsonl and posts.jsonl. OTHER is a prompt as TOML.
"""

import json
import random
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import click

from bench.data import desk_with_notes, read_rows
from rejoinder.prompts.layers import from_file

TUNED_ON = {"queries": 36, "posts": 10}  # the first of each, in this shuffle


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("other", type=click.File(encoding="utf-8"))
@click.option("--queries", default=30)
@click.option("--posts", default=20)
@click.option("--replies", type=click.File("w", "utf-8"), help="Save every output.")
def main(data: Path, other: TextIO, queries: int, posts: int, replies: TextIO | None) -> None:
    chance, rows = random.Random(1), []
    for name, count in (("queries", queries), ("posts", posts)):
        chance.shuffle(shuffled := read_rows(data / f"{name}.jsonl"))
        rows += [json.dumps({"text": row["text"]}) for row in shuffled[TUNED_ON[name] :][:count]]
    with TemporaryDirectory() as folder:
        desk = desk_with_notes(Path(folder), read_rows(data / "notes.jsonl"))
        ours, lab = desk.prompts.in_use("drafting-short"), desk.lab
        theirs = desk.prompts.save(from_file(ours.name, other.read()), ours.id)
        cases = lab.sets.from_file(desk.profiles.find().id, "posts", "\n".join(rows).encode())
        planned = lab.experiments.plan(cases.id, [theirs.id, ours.id])
        results = lab.experiments.run(lab.experiments.start(planned).id)
    for case in results.cases if replies else ():
        cells = [cell.to_json() for arm in (0, 1) for cell in results.cells(case, arm)]
        print(json.dumps({"post": case.post.text, "cells": cells}), file=replies)
    click.echo(json.dumps(results.to_response(), indent=2))


if __name__ == "__main__":
    main()
