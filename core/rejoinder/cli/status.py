"""`stats` and `doctor`."""

import click

from rejoinder.cli.call import Call, Result, shared_options


@click.command()
@shared_options
def stats(call: Call) -> None:
    """Show how often the model's first output broke a rule."""
    call.show(call.desk.telemetry.figures(call.profile_id).stats().to_json(), _describe_stats)


@click.command()
@click.option("--test-models", is_flag=True, help="Also call the models, downloading if need be.")
@shared_options
def doctor(call: Call, test_models: bool) -> None:
    """Check the store, settings, notes and models. Exits 1 if one has a fault."""
    from rejoinder.doctor import examine

    findings = examine(call.desk, call.profile_id, call_models=test_models)
    healthy = all(finding.ok for finding in findings)
    lines = [f"{'ok' if f.ok else 'FAULT':<6}{f.name:<10}{f.detail}" for f in findings]
    result = {"ok": healthy, "checks": [finding.to_json() for finding in findings]}
    call.show(result, lambda _: "\n".join(lines))
    click.get_current_context().exit(int(not healthy))


def _describe_stats(result: Result) -> str:
    lines = [f"Drafts: {result['drafts']:,}. Failed: {result['failed']:,}."]
    if result["firstOutputs"]:
        rate, count = result["violationRate"], result["firstOutputs"]
        lines.append(f"First outputs that broke a rule: {rate:.0%} of {count:,}.")
    return "\n".join((*lines, *(f"{n:>6}  {rule}" for rule, n in result["byRule"].items())))
