"""Whether a number or name that is swapped into a supported reply is flagged, and little else.

The replies are sentences of DATA's notes.jsonl, and people's rewordings in its rewrites.jsonl.
The baseline flags a reply when over half of its content words are not in the evidence.
"""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean

import click
import regex

from bench.data import Row, read_rows
from rejoinder.drafting.brief import Brief
from rejoinder.drafting.fitness import misfits
from rejoinder.drafting.support import FAMILY
from rejoinder.notes import Hit, entailment
from rejoinder.platforms import PLATFORMS
from rejoinder.progress import unreported
from rejoinder.records.opportunities import Analysis
from rejoinder.records.profiles import Profile
from rejoinder.settings import Settings
from rejoinder.text.spans import sentences
from rejoinder.text.terms import terms

ADD_NO_FACTS = ("grammar", "simplify")
POST = "Can you tell me more?"
ANALYSIS = Analysis(intent="question", main_topic="", keywords=[], domain="", question=POST)
NUMBER = regex.compile(r"(?<![\w/.,-])\d+(?![\w/])")
INSIDE_A_SENTENCE = regex.compile(r"(?<=\p{Ll} )\p{Lu}\p{Ll}{3,}\b")
Case = tuple[str, str]  # evidence, and a reply


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", default=1)
def main(data: Path, seed: int) -> None:
    chance = random.Random(seed)
    notes = [note["text"] for note in read_rows(data / "notes.jsonl")]
    rows = [row for row in read_rows(data / "rewrites.jsonl") if row["kind"] in ADD_NO_FACTS]
    rewrites = [(row["original"], row["rewritten"]) for row in rows]
    everything = " ".join([*notes, *(original for original, _ in rewrites)])
    small = set(regex.findall(r"\b\p{Ll}+", everything))
    names = sorted({n for n in INSIDE_A_SENTENCE.findall(everything) if n.lower() not in small})
    entailment.load(unreported)
    copied = [(note, chance.choice(sentences(note)).of(note)) for note in notes]
    figures: Row = {}
    for kind, cases in (("copied", copied), ("reworded", rewrites)):
        swapped = [each for case in cases for each in _swaps(case, names, chance)]
        figures[kind] = {"untouched": _flag_rates(cases), "swapped": _flag_rates(swapped)}
    click.echo(json.dumps(figures, indent=2))


def _swaps(case: Case, names: list[str], chance: random.Random) -> Iterator[Case]:
    evidence, reply = case
    numbers = [str(number) for number in range(2, 2000)]
    for pattern, others in ((NUMBER, numbers), (regex.compile(r"\b\L<n>\b", n=names), names)):
        if match := pattern.search(reply):
            other = chance.choice([each for each in others if each not in evidence])
            yield evidence, reply[: match.start()] + other + reply[match.end() :]


def _flag_rates(cases: list[Case]) -> Row:
    def rate(flags: Callable[[str, str], bool]) -> float:
        return round(mean(flags(*case) for case in cases), 3)

    return {"replies": len(cases), "rejoinder": rate(flagged), "baseline": rate(_shares_few_words)}


def flagged(evidence: str, reply: str) -> bool:
    brief = Brief(
        post=POST,
        point="",
        analysis=ANALYSIS,
        passages=[Hit(source="note.md", chunk_id="1", heading="", text=evidence, score=1)],
        profile=Profile(name="Me"),
        platform=PLATFORMS["mastodon"],
        small_model=True,
        again=False,
        least_entailment=Settings().min_entailment,
    )
    return any(found.rule.startswith(FAMILY) for found in misfits(reply, brief))


def _shares_few_words(evidence: str, reply: str) -> bool:
    return len(terms(reply) - terms(evidence)) > len(terms(reply)) / 2


if __name__ == "__main__":
    main()
