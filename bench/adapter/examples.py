"""The adapter's training examples, as the requests that a draft would make of them."""

from collections.abc import Iterator
from pathlib import Path

from bench.data import Row, read_rows
from rejoinder.drafting.evidence import UNANALYSED
from rejoinder.llm.backend import TUNED
from rejoinder.llm.prompts import prompt_for
from rejoinder.notes.records import Hit
from rejoinder.rules.brief import Brief, Context
from rejoinder.rules.platforms import platform_named
from rejoinder.store.posts import Turn
from rejoinder.store.profiles import Profile, Rulebook
from rejoinder.store.runs import Request
from rejoinder.text.words import ENGLISH

EXAMPLES = Path(__file__).with_name("examples.jsonl")


def examples() -> Iterator[tuple[Request, str]]:
    """Each with what the model should write."""
    for row in read_rows(EXAMPLES):
        yield brief_for(row).request(prompt_for("drafting", TUNED)), row["reply"]


def brief_for(row: Row) -> Brief:
    rules = Rulebook(follow_up=row.get("follow_up", False))
    return Brief(
        post=row["post"],
        point="",
        analysis=UNANALYSED,
        passages=[
            Hit(source=heading + text, chunk_id="", heading=heading, text=text, score=0)
            for heading, text in row["excerpts"]
        ],
        profile=Profile(name="", voice=row.get("voice", ""), rules=rules),
        platform=platform_named(row.get("platform", "bluesky")),
        model=TUNED,
        question=row.get("question", ""),
        language=row.get("language", ENGLISH),
        style=tuple(row.get("style", ())),
        context=Context(tuple(Turn(handle="", **turn) for turn in row.get("thread", ()))),
    )
