"""The rules, the word diff and the care classifier, each beside a baseline.

DATA is a folder with discipline.jsonl ({text, leak, closer, borderline}), human.jsonl, posts.jsonl
and queries.jsonl ({text}), and rewrites.jsonl ({original, rewritten}).
"""

import difflib
import json
import re
import timeit
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from rapidfuzz.distance import Indel

from bench.data import Row, read_rows
from rejoinder import check, diff, open_desk
from rejoinder.progress import unreported
from rejoinder.rules.care import by_wording
from rejoinder.rules.platforms import PLATFORMS

CARE_CASES = Path(__file__).with_name("cases") / "care.jsonl"
PLAIN_RULES = {
    "leak": re.compile(r"\b(?:sources?|documents?|context|according to|based on)\b", re.IGNORECASE),
    "closer": re.compile(r"let me know if you", re.IGNORECASE),
}
PLAIN_TOKEN = re.compile(r"\w+|\s+|[^\w\s]")
WORD = re.compile(r"\w+(?:['’]\w+)*")
CHARACTERS = 10_000

Table = dict[str, dict[str, object]]


def share(outcomes: Iterable[object]) -> str:
    counted = [bool(outcome) for outcome in outcomes]
    return f"{sum(counted)} of {len(counted)} ({sum(counted) / len(counted):.1%})"


def finds(family: str, text: str) -> bool:
    return any(violation.rule.startswith(f"{family}.") for violation in check(text).violations)


def rules(outputs: list[Row], human: list[str]) -> Table:
    table: Table = {}
    for family, plain in PLAIN_RULES.items():
        for name, rows in (
            (f"{family}s found", [r for r in outputs if r[family] and not r["borderline"]]),
            (f"{family}s found, with borderline", [r for r in outputs if r[family]]),
            (f"false {family}s", [r for r in outputs if not r[family] and not r["borderline"]]),
        ):
            table[name] = {
                "rejoinder": share(finds(family, row["text"]) for row in rows),
                "baseline": share(plain.search(row["text"]) for row in rows),
            }
    plainly = share(any(plain.search(text) for plain in PLAIN_RULES.values()) for text in human)
    flagged = share(any(finds(family, text) for family in PLAIN_RULES) for text in human)
    changed = share(any(check(text, name).cleaned != text for name in PLATFORMS) for text in human)
    return table | {
        "human text flagged": {"rejoinder": flagged, "baseline": plainly},
        "human text changed, on any platform": {"rejoinder": changed, "baseline": plainly},
    }


def plain_diff(old: str, new: str, *, autojunk: bool = True) -> list[tuple[str, str]]:
    """What difflib removes and adds, on word and space tokens."""
    before, after = PLAIN_TOKEN.findall(old), PLAIN_TOKEN.findall(new)
    return [
        ("".join(before[a:b]), "".join(after[c:d]))
        for tag, a, b, c, d in difflib.SequenceMatcher(None, before, after, autojunk).get_opcodes()
        if tag != "equal"
    ]


def accuracy(pairs: list[tuple[str, str]]) -> Table:
    diffs = [diff(*pair) for pair in pairs]
    fewest = sum(Indel.distance(WORD.findall(old), WORD.findall(new)) for old, new in pairs)
    ours = " ".join(f"{c.original} {c.suggested}" for each in diffs for c in each.changes)
    plain = " ".join(f"{old} {new}" for pair in pairs for old, new in plain_diff(*pair))
    rebuilt = (each.apply([c.id for c in each.changes]) == each.suggested for each in diffs)
    return {
        "pairs rebuilt": {"rejoinder": share(rebuilt)},
        "words marked, against the minimum": {
            "rejoinder": round(len(WORD.findall(ours)) / fewest, 3),
            "baseline": round(len(WORD.findall(plain)) / fewest, 3),
        },
    }


def speed(pairs: list[tuple[str, str]]) -> Table:
    old, new = ("\n\n".join(side)[:CHARACTERS] for side in zip(*pairs, strict=True))
    repeated = "word " * (CHARACTERS // 5)
    cases = {
        "prose": (old, new),
        "one word repeated, one change": (repeated, f"{repeated[:5000]}ward {repeated[5005:]}"),
        "one word repeated, both ends changed": (repeated, f"ward {repeated[10:]}ward"),
    }
    table: Table = {}
    for name, pair in cases.items():
        ours, plain = partial(diff, *pair), partial(plain_diff, *pair)
        # In turns, so that a drift in the machine's speed reaches both.
        times = [(milliseconds(ours), milliseconds(plain)) for _ in range(30)]
        table[f"ms to diff {name}"] = {
            "rejoinder": min(time for time, _ in times),
            "baseline": min(time for _, time in times),
            "baseline without its junk heuristic": milliseconds(partial(plain, autojunk=False)),
        }
    return table


def milliseconds(work: Callable[[], object]) -> float:
    return round(timeit.timeit(work, number=1) * 1000, 1)


def care(posts: list[str]) -> Table:
    cases = read_rows(CARE_CASES)
    with TemporaryDirectory() as folder:
        judges: dict[str, Callable[[str], str | None]] = {
            "rejoinder": partial(open_desk(folder).drafting.care.for_text, progress=unreported),
            "baseline": by_wording,
        }
        table: Table = {
            f"{kind} marked as such": {
                name: share(judge(row["text"]) == kind for row in cases if row["care"] == kind)
                for name, judge in judges.items()
            }
            for kind in ("emergency", "grief", "abuse")
        }
        harmless = [row["text"] for row in cases if not row["care"]]
        for title, texts in (("harmless cases marked", harmless), ("real posts marked", posts)):
            table[title] = {name: share(map(judge, texts)) for name, judge in judges.items()}
    return table


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    def texts(name: str) -> list[str]:
        return [row["text"] for row in read_rows(data / f"{name}.jsonl")]

    pairs = [(row["original"], row["rewritten"]) for row in read_rows(data / "rewrites.jsonl")]
    table = rules(read_rows(data / "discipline.jsonl"), texts("human"))
    table |= accuracy(pairs) | speed(pairs) | care([*texts("posts"), *texts("queries")])
    click.echo(json.dumps(table, indent=2))


if __name__ == "__main__":
    main()
