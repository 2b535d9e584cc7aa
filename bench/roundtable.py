"""Puts ten drafts with a planted false claim, and ten sound ones, before the default roundtable.

A draft is cleared when every seat ends on "Send it". The baseline is the support check alone,
whose findings the fact-checker is told.
"""

import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from bench.data import Row, desk_with_notes, read_rows
from rejoinder import Desk
from rejoinder.roundtable.agreement import verdict_of

CASES = Path(__file__).with_name("cases") / "roundtable.jsonl"


@click.command(help=__doc__)
@click.option("--rounds", default=1)
def main(rounds: int) -> None:
    rows = read_rows(CASES)
    held: dict[str, list[Row]] = {"false": [], "sound": []}
    with TemporaryDirectory() as folder:
        desk = desk_with_notes(Path(folder), rows)
        for row in rows:
            for kind, outcomes in held.items():
                outcomes.append(_held(desk, row["post"], row[kind], rounds))
                click.echo(json.dumps({"kind": kind, **outcomes[-1]}), err=True)
    figures = {
        kind: {name: sum(each[name] for each in outcomes) for name in ("cleared", "clearedByCheck")}
        | {"medianSeconds": median(each["seconds"] for each in outcomes)}
        for kind, outcomes in held.items()
    }
    click.echo(json.dumps(figures, indent=2))


def _held(desk: Desk, post: str, text: str, rounds: int) -> Row:
    profile_id = desk.profiles.find().id
    draft = desk.drafts.write(desk.inbox.paste(profile_id, post).id, text)
    table = desk.roundtables.start(profile_id, draft_id=draft.id, rounds=rounds)
    outcome = desk.roundtables.run(table.id)
    debug = desk.debugging(on=True).of_roundtable(table.id)["_debug"]
    told = any(
        "automatic check" in call["prompt"]["messages"][-1]["content"] for call in debug["calls"]
    )
    return {
        "draft": text,
        "cleared": all(verdict_of(each.position) == "send" for each in outcome.responses),
        "clearedByCheck": not told,
        "action": outcome.decision.recommended_action,
        "seconds": round(sum(debug["milliseconds"].values()) / 1000),
        "said": [f"{each.position} {each.reasoning}{each.error}" for each in outcome.responses],
        "suggested": outcome.suggestion_id
        and desk.suggestions.get(outcome.suggestion_id).suggested,
    }


if __name__ == "__main__":
    main()
