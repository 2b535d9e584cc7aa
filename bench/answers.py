"""Do the drafts answer everyday posts, and does the check tell false claims from sound ones?

DATA has everyday/, notes.jsonl and queries.jsonl. More desks, posts and claims are in
bench/cases, model-written and model-labelled. A reply's regular expressions are necessary and
not sufficient, so read the file of replies too.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import chdir, suppress
from itertools import groupby
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import TextIO

import click
from click.testing import CliRunner

from bench.data import Row, desk_with_notes, read_rows
from bench.year.processes import serving
from rejoinder import Desk, cli, open_desk
from rejoinder.drafting.claims import Checker
from rejoinder.drafting.evidence import UNANALYSED, EvidenceGatherer
from rejoinder.errors import ConstraintViolation
from rejoinder.llm.backend import SMALL
from rejoinder.llm.spending import Recorder
from rejoinder.progress import unreported
from rejoinder.rules import support
from rejoinder.rules.brief import Output
from rejoinder.rules.engine import run
from rejoinder.store.posts import Turn
from rejoinder.store.runs import Message, Request
from rejoinder.text.spans import graphemes

PARTS = ("drafts", "claims", "reach")
CASES = Path(__file__).with_name("cases")
LIMIT = 300
NO_EXAMPLES = 500  # tokens: a draft that read fewer can't have read a prompt's worked examples
PLAIN_NOTE_CHARACTERS = 1000
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("data", type=FOLDER)
@click.option(
    "--docs", type=(str, FOLDER), multiple=True, help="A desk of bench/cases, and its docs."
)
@click.option("--desk", "desks", multiple=True, help="Only this desk. May be repeated.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="May be repeated.")
@click.option("--every", default=1, help="Draft every Nth post of each kind.")
@click.option("--baseline-every", default=1, help="Of those, give every Nth to the baselines.")
@click.option("--released", type=FOLDER, help="A checkout of an earlier release, to time as well.")
@click.option("--replies", type=click.File("w", "utf-8"), default="-")
def main(
    data: Path,
    docs: tuple[tuple[str, Path], ...],
    desks: tuple[str, ...],
    only: tuple[str, ...],
    every: int,
    baseline_every: int,
    released: Path | None,
    replies: TextIO,
) -> None:
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        del os.environ[name]
    folders = {each.name: each for each in (data / "everyday" / "notes").iterdir()}
    folders |= {each.name: each for each in CASES.iterdir() if each.is_dir()} | dict(docs)
    folders = {name: folder for name, folder in folders.items() if name in (desks or folders)}
    posts, claims = (
        [
            row
            for path in (data / "everyday" / f"{kind}.jsonl", *CASES.glob(f"*-{kind}.jsonl"))
            for row in read_rows(path)
            if row["desk"] in folders
        ]
        for kind in ("posts", "claims")
    )
    with TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["REJOINDER_HOME"] = f"{scratch}/home"
        desk = open_desk(f"{scratch}/home")
        for name, folder in folders.items():
            _command("profiles", "add", name)
            _command("notes", "add", str(folder), "--profile", name)
        figures: Row = {}
        if "drafts" in (only or PARTS):
            by_kind = groupby(sorted(posts, key=lambda row: row["kind"]), lambda row: row["kind"])
            chosen = [row for _, rows in by_kind for row in list(rows)[::every]]
            few = chosen[::baseline_every]
            runs = {
                "rejoinder": _drafts(desk, chosen),
                "plain": _plain(desk, few),
                "released": _released(released, few, folders) if released else iter(()),
            }
            outcomes: dict[str, list[Row]] = {name: [] for name in runs}
            for name, rows in runs.items():
                for row in rows:
                    print(json.dumps({"by": name} | row), file=replies, flush=True)
                    outcomes[name].append(row)
            ids = {row["id"] for row in few}
            outcomes["rejoinderOnTheSame"] = [r for r in outcomes["rejoinder"] if r["id"] in ids]
            figures |= {name: _figures(rows) for name, rows in outcomes.items() if rows}
        if "claims" in (only or PARTS):
            figures["claims"] = _claims(desk, claims, {row["id"]: row for row in posts}, replies)
        if "reach" in (only or PARTS):
            figures["reach"] = _reach(desk, posts, data, Path(scratch))
        desk.notes.close()
    click.echo(json.dumps(figures, indent=2))


def _command(*arguments: str) -> Row:
    """In this process, so that the model is loaded once."""
    printed = CliRunner().invoke(cli.main, [*arguments, "--json"], catch_exceptions=False).stdout
    return dict(json.loads(printed or "{}"))


def _drafts(desk: Desk, posts: list[Row]) -> Iterator[Row]:
    for post in posts:
        pasted = desk.inbox.paste(desk.profiles.find(post["desk"]).id, post["text"])
        thread = [  # which only an account can bring
            Turn(handle=turn["author"], text=turn["text"], own=turn["author"] == "me")
            for turn in post.get("thread", ())
        ]
        desk.tables.opportunities.change(pasted.id, thread=thread)
        yield _outcome(
            post, _command("draft", "--profile", post["desk"], "--opportunity", pasted.id)
        )


def _released(checkout: Path, posts: list[Row], folders: dict[str, Path]) -> Iterator[Row]:
    for name, group in groupby(sorted(posts, key=lambda row: row["desk"]), lambda row: row["desk"]):
        rows, command = list(group), [sys.executable, "-m", "rejoinder"]
        variables = os.environ | {"PYTHONPATH": str(checkout / "core"), "REJOINDER_HOME": name}
        add = [*command, "notes", "add", str(folders[name])]
        subprocess.run(add, env=variables, check=True, capture_output=True)
        batch = "\n".join(json.dumps({"text": row["text"]}) for row in rows).encode()
        draft = [*command, "draft", "--json", "--batch", "-"]
        done = subprocess.run(draft, input=batch, env=variables, capture_output=True)
        for row, line in zip(rows, done.stdout.splitlines(), strict=True):
            yield _outcome(row, json.loads(line))


def _outcome(post: Row, draft: Row) -> Row:
    metadata = draft.get("metadata", {})
    unread = "full" if metadata.get("drawnFromNotes") else "none"
    tokens = metadata.get("tokens", {})
    return _scored(post, draft.get("text", "")) | {
        "coverage": metadata.get("coverage", unread),
        "flags": [each["message"] for each in metadata.get("violations", ())],
        "intent": metadata.get("intent"),
        "reasks": metadata.get("reasks"),
        "seconds": metadata.get("generationTimeMs", 0) / 1000,
        "warm": 0 < tokens.get("input", 0) < max(tokens.get("cacheRead", 0), NO_EXAMPLES),
        "traceId": metadata.get("traceId"),
    }


def _plain(desk: Desk, posts: list[Row]) -> Iterator[Row]:
    """The two best notes, a plain prompt and no checks."""
    model = desk.models.drafting()
    model.load()
    for post in posts:
        started = time.monotonic()
        hits = desk.notes.search(desk.profiles.find(post["desk"]).id, post["text"]).hits[:2]
        whole = [Path(hit.source).read_text(encoding="utf-8") for hit in hits]
        notes = "\n\n".join(
            text if len(text) <= PLAIN_NOTE_CHARACTERS else hit.text
            for text, hit in zip(whole, hits, strict=True)
        )
        request = Request(
            system="Reply to the post from my notes, in one or two short sentences.",
            messages=[Message(role="user", content=f"Notes:\n{notes}\n\nPost:\n{post['text']}")],
            max_tokens=110,
        )
        text = model.write(request).text
        took = round(time.monotonic() - started, 1)
        yield _scored(post, text) | {"coverage": "full", "flags": [], "seconds": took, "warm": True}


def _scored(post: Row, text: str) -> Row:
    says, never = ([re.search(each, text, re.I) for each in post[key]] for key in ("says", "never"))
    right = bool(text) and all(says) and not any(never) and len(graphemes(text)) <= LIMIT
    return {"id": post["id"], "kind": post["kind"], "post": post["text"], "text": text} | {
        "right": right and post["kind"] == "answerable"
    }


def _figures(rows: list[Row]) -> Row:
    def share(kind: str, chosen: list[bool]) -> str:
        of_kind = [each for each, row in zip(chosen, rows, strict=True) if row["kind"] == kind]
        return f"{sum(of_kind)} of {len(of_kind)}"

    declined = [row["coverage"] == "none" for row in rows]
    missed = [not (row["right"] or row["flags"] or row["coverage"] == "none") for row in rows]
    warm = [row["seconds"] for row in rows if row["warm"]]
    return {
        "answerableRight": share("answerable", [row["right"] for row in rows]),
        "answerableDeclined": share("answerable", declined),
        "notRightAndNoFlag": share("answerable", missed),
        "unanswerableDeclined": share("unanswerable", declined),
        "socialDeclined": share("social", declined),
        "medianWarmSeconds": median(warm) if warm else None,
    }


def _claims(desk: Desk, claims: list[Row], posts: dict[str, Row], replies: TextIO) -> Row:
    """Each against its notes, by the check that needs no key."""
    settings, tables = desk.configuration.load(), desk.tables
    flagged: dict[bool, list[bool]] = {True: [], False: []}
    for claim in claims:
        profile = desk.profiles.find(claim["desk"])
        post = desk.inbox.paste(profile.id, posts[claim["post"]]["text"])
        notes = desk.notes.everything(profile.id, sys.maxsize)
        passages = [hit for hit in notes if Path(hit.source).name in claim["note"]]
        gatherer = EvidenceGatherer(post, UNANALYSED, None, desk.notes, settings)
        brief = gatherer.brief(profile, passages, tables, SMALL)
        checker = Checker(brief, None, settings.min_entailment, Recorder(), unreported)
        checker.check(claim["reply"])
        found = run(support.RULES, Output(claim["reply"], brief, checker.verdicts))
        flagged[claim["supported"]].append(bool(found))
        outcomes = [verdict.outcome for verdict in checker.verdicts.values()]
        read = {"by": "check", "flags": [each.message for each in found], "outcomes": outcomes}
        print(json.dumps(claim | read), file=replies, flush=True)
    return {
        "falseFlagged": f"{sum(flagged[False])} of {len(flagged[False])}",
        "supportedFlagged": f"{sum(flagged[True])} of {len(flagged[True])}",
    }


def _reach(desk: Desk, posts: list[Row], data: Path, scratch: Path) -> Row:
    """How often an answering note is among what Claude is sent. Its stand-in only picks words from
    the post, so the search has no help from an analysis."""
    (scratch / "large").mkdir()
    large = desk_with_notes(scratch / "large", read_rows(data / "notes.jsonl"))
    questions = [
        row | {"desk": None, "note": [f"{each}.md" for each in row["relevant"]]}
        for row in read_rows(data / "queries.jsonl")
    ]
    os.environ["PYTHONPATH"] = str(CASES.parent.parent)
    figures = {}
    with serving([sys.executable, "-m", "bench.year.instant"]) as claude:
        os.environ.update(ANTHROPIC_BASE_URL=claude.url, ANTHROPIC_API_KEY="stand-in")
        for name, where, rows in (("everyday", desk, posts), ("queries", large, questions)):
            reached = [_reaches(where, row) for row in rows if row["note"]]
            figures[name] = f"{sum(reached)} of {len(reached)}"
    large.notes.close()
    return figures


def _reaches(desk: Desk, row: Row) -> bool:
    profile_id = desk.profiles.find(row["desk"]).id
    with suppress(ConstraintViolation):  # the stand-in has no answer to an emergency
        desk.drafting.draft(desk.inbox.paste(profile_id, row["text"]).id)
    trace = desk.tables.traces.latest(profile_id=profile_id)
    assert trace
    search = next((step.details for step in trace.steps if step.stage == "search"), None)
    if not search or search["whole"]:
        return bool(search)
    answering = [hit for hit in search["hits"] if Path(hit["source"]).name in row["note"]]
    # A long page is not enough: the passage must hold the answer.
    text = " ".join(hit["text"] for hit in answering)
    return bool(answering) and all(re.search(each, text, re.I) for each in row.get("says", ()))


if __name__ == "__main__":
    main()
