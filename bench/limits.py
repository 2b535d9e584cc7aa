"""Tries each stated limit just under and far over, in a process whose memory and time are capped.

It exits 1 if one is not accepted under, or not refused with a message over. Linux only.
"""

import json
import multiprocessing
import os
import resource
import time
import zipfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from click.testing import CliRunner

from bench.data import Row
from rejoinder import RejoinderError, open_desk
from rejoinder.cli import main as command_line
from rejoinder.errors import InvalidInput
from rejoinder.notes.formats import read_note
from rejoinder.notes.records import Unreadable
from rejoinder.store.drafts import RewriteOptions

MB = 2**20
MEMORY_CAP = 2048 * MB
SECONDS_UNDER, SECONDS_OVER = 180, 10
FAR = 100
WORDS = "Seedlings grow tall when they are short of light. "


def prose(size: int) -> str:
    return (WORDS * (size // len(WORDS) + 1))[:size]


def numbered(count: int) -> list[str]:
    return [f"reply number {n}" for n in range(count)]


def run(*arguments: str) -> None:
    done = CliRunner().invoke(command_line, arguments, catch_exceptions=False)
    if "Error:" in done.stderr:
        raise InvalidInput(done.stderr.partition("Error: ")[2].strip(), "")


def file(name: str, text: str) -> str:
    Path(name).write_text(text, encoding="utf-8")
    return name


def sized(name: str, size: int, limit: int, row: str) -> str:
    """Of such rows; past the limit, of a hole that takes no disk."""
    with Path(name).open("w", encoding="utf-8") as made:
        made.writelines([row] * (min(size, limit) // len(row)))
        if size > limit:
            made.truncate(size)
    return name


def rows(count: int) -> str:
    return file("rows.csv", "\n".join(("text", *numbered(count))))


def word_file(size: int) -> Path:
    """A sentence, and padding that packs to almost nothing."""
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = f'<w:document xmlns:w="{space}"><w:body><w:p><w:r><w:t>{WORDS}</w:t></w:r></w:p>'
    with zipfile.ZipFile("note.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as made:
        made.writestr("word/document.xml", f"{body}</w:body></w:document>")
        with made.open("word/media/padding", "w", force_zip64=True) as padding:
            for _ in range(min(size // MB, 1000) - 1):
                padding.write(bytes(MB))
    return Path("note.docx")


def mine() -> str:
    return open_desk().profiles.find().id


def repeat(count: int, add: Callable[[str], object]) -> None:
    for text in numbered(count):
        add(text)


def templates(count: int) -> None:
    desk, profile_id = open_desk(), mine()
    built_in = len(desk.templates.all(profile_id))
    repeat(count - built_in, lambda text: desk.templates.add(profile_id, text, text))


def banned_terms(count: int) -> None:
    open_desk().rules.update(mine(), banned_terms=numbered(count))
    run("check", prose(10_000))


LONG_ROW = json.dumps({"text": prose(9000)}) + "\n"
LIMITS: dict[str, tuple[int, Callable[[int], object]]] = {
    "text to check": (10_000, lambda n: run("check", prose(n))),
    "text to check, all one word": (10_000, lambda n: run("check", "a" * n)),
    "text to diff": (10_000, lambda n: run("diff", prose(n), prose(n)[::-1])),
    "text to rewrite": (
        10_000,
        lambda n: open_desk().suggestions.verify({"": prose(n)}, RewriteOptions()),
    ),
    "post": (10_000, lambda n: run("inbox", "add", prose(n))),
    "roundtable's topic": (10_000, lambda n: open_desk().roundtables.start(mine(), prose(n))),
    "point": (1000, lambda n: open_desk().inbox.paste(mine(), "Why?", point=prose(n))),
    "voice": (2000, lambda n: open_desk().profiles.update(mine(), voice=prose(n))),
    "profile's name": (60, lambda n: run("profiles", "add", prose(n))),
    "written note": (200_000, lambda n: open_desk().notebook.create(mine(), "Note", prose(n))),
    "note file, read": (
        25 * MB,
        lambda n: read_note(Path(sized("a.md", n, 25 * MB, WORDS + "\n\n"))),
    ),
    "Word file, unpacked": (200 * MB, lambda n: read_note(word_file(n))),
    "file of posts": (
        10 * MB,
        lambda n: run("inbox", "add", "--file", sized("a.jsonl", n, 10 * MB, LONG_ROW)),
    ),
    "rows of posts": (5000, lambda n: run("inbox", "add", "--file", rows(n))),
    "batch": (
        50 * MB,
        lambda n: run("notes", "search", "--batch", sized("a", n, 50 * MB, LONG_ROW)),
    ),
    "file of replies": (
        10 * MB,
        lambda n: run("voice", "import", sized("a.jsonl", n, 10 * MB, LONG_ROW)),
    ),
    "past replies": (2000, lambda n: run("voice", "import", rows(n))),
    "test cases": (1000, lambda n: run("lab", "run", "--dry-run", "--cases", rows(n))),
    "banned terms": (500, banned_terms),
    "own rules": (100, lambda n: repeat(n, lambda text: run("rules", "add", text))),
    "templates": (50, templates),
    "searches": (20, lambda n: open_desk().sources.set_searches(mine(), numbered(n))),
    "muted words": (500, lambda n: open_desk().sources.set_muted_words(mine(), numbered(n))),
}


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(list(LIMITS)), multiple=True)
def main(only: tuple[str, ...]) -> None:
    held = True
    for name in only or LIMITS:
        limit = LIMITS[name][0]
        under, over = _capped(name, limit, SECONDS_UNDER), _capped(name, FAR * limit, SECONDS_OVER)
        held &= (under["outcome"], over["outcome"]) == ("accepted", "refused")
        click.echo(json.dumps({"limit": name, "size": limit, "under": under, "over": over}))
    click.get_current_context().exit(int(not held))


def _capped(name: str, size: int, seconds: float) -> Row:
    ours, theirs = multiprocessing.Pipe()
    with TemporaryDirectory() as folder:
        child = multiprocessing.Process(target=_try, args=(name, size, folder, theirs))
        child.start()
        result: Row = ours.recv() if ours.poll(seconds) else {"outcome": "out of time"}
        child.kill()
        child.join()
    return result


def _try(name: str, size: int, folder: str, results: Connection) -> None:
    os.chdir(folder)
    os.environ["REJOINDER_HOME"] = str(Path(folder, "home"))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    started, outcome, message = time.perf_counter(), "accepted", ""
    try:
        LIMITS[name][1](size)
    except (RejoinderError, Unreadable) as error:
        outcome, message = "refused", str(error).strip()
    except Exception as error:
        outcome, message = "crashed", repr(error)
    seconds = round(time.perf_counter() - started, 1)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    results.send({"outcome": outcome, "seconds": seconds, "MB": megabytes, "message": message})


if __name__ == "__main__":
    main()
