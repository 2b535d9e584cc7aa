"""Is a site as good a source as the folder that it was built from, and what does a large one cost?

Each --docs gives a name in bench/cases, the folder of sources, and the built site. The questions
are model-written and model-labelled.
"""

import json
import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import click
import httpx2
import psutil
from bs4 import BeautifulSoup

from bench.data import Row, read_rows
from rejoinder import open_desk
from rejoinder.notes.records import Hit
from rejoinder.progress import unreported
from rejoinder.settings import MOST_PASSAGES
from rejoinder.text.words import words

CASES = Path(__file__).with_name("cases")
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
HEADINGS = re.compile(r"h[1-6]")


@click.command(help=__doc__)
@click.option("--docs", type=(str, FOLDER, FOLDER), multiple=True, metavar="NAME SOURCES SITE")
@click.option("--pages", type=int, multiple=True, help="Also a made-up site of this size.")
def main(docs: tuple[tuple[str, Path, Path], ...], pages: tuple[int, ...]) -> None:
    for name, sources, built in docs:
        posts = [row for row in read_rows(CASES / f"{name}-posts.jsonl") if row["note"]]
        with _serving(built) as (url, _):
            figures = {"folder": _reach(sources, url, posts), "site": _reach(url, url, posts)}
        click.echo(json.dumps({name: figures}))
    for count in pages:
        with TemporaryDirectory() as scratch:
            _make_site(Path(scratch), count)
            with (
                _serving(Path(scratch)) as (url, statuses),
                ProcessPoolExecutor(1, get_context("spawn")) as apart,
                TemporaryDirectory() as home,
            ):
                first = apart.submit(_sync, home, url).result()
                statuses.clear()
                second = apart.submit(_sync, home, url).result()
        figures = {"first": first, "second": second | {"bodies": statuses.count(200)}}
        click.echo(json.dumps({count: figures}))


@contextmanager
def _serving(folder: Path) -> Iterator[tuple[str, list[object]]]:
    statuses: list[object] = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, code: object = "", size: object = "") -> None:
            statuses.append(code)

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", statuses
        server.shutdown()


def _reach(source: Path | str, url: str, posts: list[Row]) -> Row:
    """How often the answer is among what a large model is given, and what a small one is."""
    with TemporaryDirectory() as home:
        desk = open_desk(home)
        notes, profile_id = desk.notes, desk.profiles.find().id
        notes.add(profile_id, [source], address=url if isinstance(source, Path) else None)
        notes.sync(profile_id)
        large, small, links = 0, 0, []
        for post in posts:
            found = notes.candidates(profile_id, queries := [post["text"]])
            passages = notes.reranked(found, queries, unreported)[:MOST_PASSAGES]
            answering = [hit for hit in passages if _answers(hit, post)]
            large += bool(answering)
            excerpts = notes.excerpts(found, queries, unreported, asked=queries)
            small += any(_answers(hit, post) for hit in excerpts)
            links += [_opens_at_its_heading(hit) for hit in answering[:1]]
        count = notes.count(profile_id=profile_id)
        notes.close()
    return {
        "notes": count,
        "large": large,
        "small": small,
        "links": f"{sum(links)} of {len(links)}",
    }


def _answers(hit: Hit, post: Row) -> bool:
    from_there = Path(hit.source).stem in (Path(name).stem for name in post["note"])
    return from_there and bool(re.search(post["passage"], " ".join(hit.headed.split())))


def _opens_at_its_heading(hit: Hit) -> bool:
    address, _, anchor = hit.url.partition("#")
    page = BeautifulSoup(httpx2.get(address, trust_env=False).text, "lxml")
    target = page.find(id=unquote(anchor)) if anchor else page.find("h1")
    heading = target and (target if HEADINGS.fullmatch(target.name) else target.find(HEADINGS))
    return bool(heading and words(heading.get_text()) == words(hit.heading.split(" > ")[-1]))


def _make_site(folder: Path, count: int) -> None:
    """A tree of pages with no sitemap, each with the same long menu."""
    menu = "".join(f'<a href="{n}.html">Page {n}</a>' for n in range(1, 50))
    for number in range(count):
        below = range(10 * number + 1, min(10 * number + 11, count))
        links = "".join(f'<a href="{n}.html">On</a>' for n in below)
        text = f"<h1>Part {number}</h1><p>Part {number} takes a {number % 97} mm bolt.</p>"
        (folder / f"{number or 'index'}.html").write_text(
            f"<nav>{menu}{links}</nav><main>{text}</main>"
        )


def _sync(home: str, url: str) -> Row:
    desk, peak, started = open_desk(home), 0, time.monotonic()

    def watch(message: str, fraction: float | None = None, /) -> None:
        nonlocal peak
        peak = max(peak, psutil.Process().memory_info().rss)

    desk.notes.add(profile_id := desk.profiles.find().id, [url])
    indexed = desk.notes.sync(profile_id, watch).indexed
    chroma = sum(child.memory_info().rss for child in psutil.Process().children())
    desk.notes.close()
    sizes = {"megabytes": peak >> 20, "chromaMegabytes": chroma >> 20}
    return {"indexed": indexed, "seconds": round(time.monotonic() - started)} | sizes


if __name__ == "__main__":
    main()
