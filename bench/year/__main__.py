"""Builds a heavy year and a tenth of it, and measures each speed target beside its baseline.

DATA is a folder with notes.jsonl, queries.jsonl and posts.jsonl, whose rows are {id, text}.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bench.data import Row, read_rows
from bench.year import browser, core, embedded
from bench.year.build import year_in
from bench.year.processes import serving
from rejoinder import open_desk

ROWS = ("draft", "pages", "start", "commands", "ahead", "indexing", "memory")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--keep", type=click.Path(path_type=Path), help="Build here, or use what is there.")
@click.option("--only", type=click.Choice(ROWS), multiple=True, help="May be repeated.")
@click.option("--share", default=1.0, help="Of a year's size.")
@click.option("--rounds", default=7)
def main(data: Path, keep: Path | None, only: tuple[str, ...], share: float, rounds: int) -> None:
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "REJOINDER_"))]:
        if name != "REJOINDER_CACHE":
            del os.environ[name]
    with ExitStack() as stack:
        scratch, desks = Path(stack.enter_context(TemporaryDirectory())), {}
        for name, size in (("tenth", share / 10), ("year", share)):
            (built := year_in((keep or scratch) / name, data, size)).notes.close()
            built.database.close()
            desks[name] = open_desk(shutil.copytree(built.home, scratch / f"used-{name}"))
            stack.callback(desks[name].notes.close)
        model = stack.enter_context(serving([sys.executable, "-m", "bench.year.instant"]))
        os.environ.update(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="stand-in")
        year, posts = desks["year"], read_rows(data / "queries.jsonl")

        def in_chromium(measure: Callable[..., Row], *arguments: object) -> Row:
            with browser.chromium() as chromium:
                return measure(chromium, year, *arguments)

        measures: dict[str, Callable[[], Row]] = {
            "draft": lambda: core.drafts(desks, posts, 5 * rounds),
            "pages": lambda: in_chromium(browser.pages, rounds),
            "start": lambda: in_chromium(browser.start, rounds),
            "commands": lambda: core.commands(year, 2 * rounds),
            "ahead": lambda: in_chromium(browser.drafted_ahead),
            "indexing": lambda: core.indexing(read_rows(data / "notes.jsonl")),
            "memory": lambda: embedded.memory(year, posts),
        }
        for row in (row for row in ROWS if row in (only or ROWS)):
            click.echo(json.dumps({row: measures[row]()}))


if __name__ == "__main__":
    main()
