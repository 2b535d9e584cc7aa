"""The adapter's training examples, as the requests that a draft would make of them.

A line of the file has excerpts, perhaps a `voice` and a `field`, and posts. A post may have:

- `reply`: "Answer: …", "Unknown" or "Chat", from those excerpts;
- `only`: 1 or 2, if they answer only that one of its two questions;
- `kind`: its label;
- `remark`: what to say to it with no notes.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bench.data import Row, read_rows
from rejoinder.drafting.analysis import labels_request
from rejoinder.drafting.evidence import UNANALYSED
from rejoinder.drafting.reading import two_questions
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


class Example(NamedTuple):
    """What the model should write: a lead that its grammar forces, a verdict, and the rest."""

    request: Request
    lead: str = ""
    verdict: str = ""
    rest: str = ""


def lessons() -> Iterator[list[Example]]:
    """The examples of each line, which begin alike."""
    for line in read_rows(EXAMPLES):
        yield [example for post in line["posts"] for example in _examples(line | post)]


def _examples(row: Row) -> Iterator[Example]:
    brief, prompt = brief_for(row), prompt_for("drafting", TUNED)
    if "kind" in row:
        request = labels_request(brief.post, brief.context, TUNED)
        yield Example(request, "Kind:", f" {row['kind']}", f", {row['field']}")
    if "remark" in row:
        analysis = UNANALYSED.model_copy(update={"intent": row["kind"]})
        unaided = replace(brief, analysis=analysis, passages=[])
        yield Example(unaided.request(prompt), rest=row["remark"])
    if "reply" not in row:
        return
    verdict, colon, answer = row["reply"].partition(":")
    halves = () if "question" in row else two_questions(brief) or ()
    for number, half in enumerate(halves, 1):
        said = verdict if row.get("only", number) == number else "Unknown"
        yield Example(replace(brief, question=half).request(prompt), verdict=said)
    if halves and "only" in row:
        brief = replace(brief, question=halves[row["only"] - 1], coverage="partial")
    yield Example(brief.request(prompt), verdict=verdict, rest=colon + answer)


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
