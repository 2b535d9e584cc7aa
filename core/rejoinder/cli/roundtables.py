"""`roundtable`, `roundtables` and `mcp`."""

import click

from rejoinder.cli.call import Call, Result, debug_options, require_one, shared_options, tell

focus_option = click.option("--focus", help="A question for the seats to answer in particular.")


@click.command()
@click.argument("text", required=False)
@click.option("--draft", metavar="ID", help="Examine a stored draft instead of TEXT.")
@focus_option
@click.option("--rounds", type=click.IntRange(1, 10), default=3, show_default=True)
@click.option("--mode", default="collaborative", help="Or adversarial, or expert-panel.")
@click.option(
    "--exit-on-consensus/--no-exit-on-consensus",
    default=None,
    help="Stop early at high consensus. Default: the setting.",
)
@debug_options
@shared_options
def roundtable(
    call: Call,
    text: str | None,
    draft: str | None,
    focus: str | None,
    rounds: int,
    mode: str,
    exit_on_consensus: bool | None,
) -> None:
    """Have several model seats examine the question TEXT, or a draft."""
    require_one(TEXT=text, draft=draft)
    table = call.desk.roundtables.start(
        call.profile_id,
        text or "",
        draft_id=draft,
        focus=focus or "",
        mode=mode,
        rounds=rounds,
        exit_on_consensus=exit_on_consensus,
    )
    _hold(call, table.id, rounds)


@click.group()
@shared_options
def roundtables(call: Call) -> None:
    """Reopen past roundtables."""


@roundtables.command("list")
@shared_options
def list_roundtables(call: Call) -> None:
    """List them, newest first."""
    found = call.desk.roundtables.newest(call.profile_id)
    listed = [{"id": t.id, "topic": t.topic, "roundsRun": len(t.ended_rounds)} for t in found]
    lines = [f"{table.id}  {' '.join(table.topic.split())[:60]}" for table in found]
    call.show({"roundtables": listed}, lambda _: "\n".join(lines) or "No roundtables yet.")


@roundtables.command()
@click.argument("table_id", metavar="ID")
@debug_options
@shared_options
def show(call: Call, table_id: str) -> None:
    """Show one."""
    _show(call, table_id)


@roundtables.command("continue")
@click.argument("table_id", metavar="ID")
@click.option("--rounds", type=click.IntRange(1, 10), default=1, show_default=True)
@focus_option
@debug_options
@shared_options
def continue_roundtable(call: Call, table_id: str, rounds: int, focus: str | None) -> None:
    """Hold more rounds."""
    _hold(call, call.desk.roundtables.reopen(table_id, rounds, focus).id, rounds)


@click.command()
@shared_options
def mcp(call: Call) -> None:
    """Serve drafting, notes and roundtables to an MCP client, over stdio. No tool sends."""
    from rejoinder.mcp.server import server_for

    server_for(call.desk, call.profile_id).run("stdio")


def _hold(call: Call, table_id: str, rounds: int) -> None:
    service = call.desk.roundtables
    tell(f"Roundtable {table_id}: {service.estimate(call.profile_id, rounds, table_id)}")
    service.run(table_id, call.progress)
    call.warn_of_spending()
    _show(call, table_id)


def _show(call: Call, table_id: str) -> None:
    outcome = call.desk.roundtables.outcome(table_id)
    call.show(outcome.to_json() | call.debugging.of_roundtable(table_id), _describe)


def _describe(result: Result) -> str:
    decision, metadata = result["decision"], result["metadata"]
    action = decision["recommendedAction"]
    lines = [
        f"Consensus is {decision['consensusLevel']} after round {result['roundsRun']}, with a mean "
        f"confidence of {decision['confidence']:.2f}.",
        f"Recommended: {action}{' as the seats advise' * (action == 'proceed')}.",
        result.get("consensusSummaryFull", result["evidence"]["consensusSummary"]),
    ]
    for each in result["responses"]:
        said = f"({each['confidence']}) {each['position']}"
        lines += ["", f"{each['seat']}: {'absent. ' + each['error'] if each['absent'] else said}"]
        lines += [f"  - {point}" for point in each["keyPoints"]]
    lines += ["", *metadata["toVerify"], metadata["remark"]]
    if made := result["suggestionId"]:
        lines.append(f"`rejoinder suggestions show {made}` has the suggested changes.")
    return "\n".join(lines).strip()
