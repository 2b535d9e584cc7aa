"""`lab`."""

import math
from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.call import Call, require_one, shared_options, tell

if TYPE_CHECKING:
    from rejoinder.lab.records import Experiment
    from rejoinder.lab.results import Results
    from rejoinder.lab.sets import Kind

KINDS = ("dismissed", "edited", "violating", "any")


def _a_number(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("give a fraction, like 0.1.")
    return value


cases_option = click.option(
    "--cases", type=click.File("rb"), help="A JSON Lines or CSV file of posts, or - for stdin."
)
set_option = click.option("--set", "set_name", metavar="NAME", help="A test set, or `starter`.")
gate_option = click.option(
    "--max-violation-rate",
    type=click.FloatRange(0, 1),
    callback=_a_number,
    help="Exit 1 if a prompt's rate is above this fraction. An error counts as a violation.",
)
run_argument = click.argument("run_id", metavar="RUN")


@click.group()
@shared_options
def lab(call: Call) -> None:
    """Test prompts on sets of posts."""


@lab.command()
@cases_option
@set_option
@click.option("--prompt", "prompts", metavar="VERSION", multiple=True, help="Default: active.")
@click.option("--model", "models", metavar="NAME", multiple=True, help="Default: the one in use.")
@click.option("--repeats", type=click.IntRange(1), default=1, show_default=True)
@click.option("--rubric", default="", help="Have a model judge each reply by this.")
@click.option("--judge", metavar="NAME", default="", help="Default: the model that drafts.")
@click.option("--fresh", is_flag=True, help="Reuse no earlier output, nor a file's evidence.")
@click.option("--dry-run", is_flag=True, help="Only state the time, cost and power.")
@gate_option
@shared_options
def run(
    call: Call,
    cases: BinaryIO | None,
    set_name: str | None,
    prompts: tuple[str, ...],
    models: tuple[str, ...],
    repeats: int,
    rubric: str,
    judge: str,
    fresh: bool,
    dry_run: bool,
    max_violation_rate: float | None,
) -> None:
    """Run each prompt on each model, and compare each pair with the first."""
    require_one(cases=cases, set=set_name)
    versions = [call.prompt_version(each, models[0] if models else "").id for each in prompts]
    experiments = call.desk.lab.experiments
    set_id = _set_id(call, cases, set_name, fresh=fresh)
    planned = experiments.plan(
        set_id, versions, models, repeats=repeats, rubric=rubric, judge=judge, fresh=fresh
    )
    if dry_run:
        estimate = experiments.estimate(planned)
        call.show(estimate.to_json(), lambda _: estimate.summary)
    else:
        _report(call, _started(call, planned), max_violation_rate)


@lab.command()
@cases_option
@set_option
@click.option("--prompt", metavar="VERSION", default="active", show_default=True)
@shared_options
def propose(call: Call, cases: BinaryIO | None, set_name: str | None, prompt: str) -> None:
    """Have the model revise a prompt from its failures, and test that on other cases."""
    require_one(cases=cases, set=set_name)
    version, set_id = call.prompt_version(prompt), _set_id(call, cases, set_name)
    results = _started(call, call.desk.lab.experiments.plan_proposal(set_id, version.id))
    tell(f"`rejoinder lab adopt {results.experiment.id}` saves the proposal as a version.")
    _report(call, results)


@lab.command()
@run_argument
@shared_options
def adopt(call: Call, run_id: str) -> None:
    """Save a run's proposal as a version, without activating it."""
    version = call.desk.lab.experiments.adopt(run_id)
    call.show({"id": version.id, "title": version.title}, lambda _: f"Saved as {version.title}.")


@lab.command()
@run_argument
@gate_option
@shared_options
def resume(call: Call, run_id: str, max_violation_rate: float | None) -> None:
    """Finish a run, and try its failed cells again."""
    _report(call, call.desk.lab.experiments.run(run_id, call.progress), max_violation_rate)


@lab.command()
@run_argument
@gate_option
@shared_options
def rescore(call: Call, run_id: str, max_violation_rate: float | None) -> None:
    """Score a run's outputs under today's rules, without calling a model."""
    _report(call, call.desk.lab.experiments.rescore(run_id, call.progress), max_violation_rate)


@lab.command()
@run_argument
@shared_options
def show(call: Call, run_id: str) -> None:
    """Show a run. With --json, every output is included."""
    results = call.desk.lab.experiments.results(run_id)
    cells = [
        cell.to_json() | {"post": case.post.text}
        for case in results.cases
        for arm, _ in enumerate(results.experiment.arms)
        for cell in results.cells(case, arm)
    ]
    call.show(results.to_response() | {"cells": cells}, lambda _: _described(results))


@lab.command("list")
@shared_options
def list_runs(call: Call) -> None:
    """List the runs, newest first."""
    runs = call.desk.lab.experiments.all(call.profile_id)
    result = {"runs": [{"runId": each.id, "title": each.title} for each in runs]}
    call.show(result, lambda _: "\n".join(f"{r.id}  {r.title}" for r in runs) or "No runs yet.")


@lab.command()
@click.option("--from-history", metavar="NAME", help="First make a set of this name.")
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, default=KINDS[:3])
@shared_options
def sets(call: Call, from_history: str | None, kinds: tuple["Kind", ...]) -> None:
    """List the test sets."""
    service = call.desk.lab.sets
    if from_history is not None:
        service.from_history(call.profile_id, from_history, kinds)
    found = [{"name": s.name, "cases": service.size(s.id)} for s in service.all(call.profile_id)]
    lines = [f"{each['cases']:>5}  {each['name']}" for each in found]
    call.show({"sets": found}, lambda _: "\n".join(lines) or "No sets yet. Try --set starter.")


def _set_id(call: Call, cases: BinaryIO | None, name: str | None, *, fresh: bool = False) -> str:
    from rejoinder.social.adding import MAX_BYTES

    sets = call.desk.lab.sets
    if cases is None:
        return sets.find(call.profile_id, name or "").id
    data = cases.read(MAX_BYTES + 1)
    made = sets.from_file(call.profile_id, getattr(cases, "name", "stdin"), data, fresh=fresh)
    if any(case.grounds for case in sets.cases(made.id)):
        tell("This file's evidence was frozen by an earlier run. --fresh searches again.")
    return made.id


def _started(call: Call, planned: "Experiment") -> "Results":
    experiments = call.desk.lab.experiments
    tell(experiments.estimate(planned).summary)
    tell(f"If it stops, `rejoinder lab resume {experiments.start(planned).id}` goes on.")
    return experiments.run(planned.id, call.progress)


def _report(call: Call, results: "Results", limit: float | None = None) -> None:
    response = results.to_response()
    call.show(response, lambda _: _described(results))
    call.warn_of_spending()
    for error, count in results.errors.items():
        tell(f"{count:,} failed: {error}")
    arms = list(enumerate(results.experiment.arms))
    over = [arm.title for n, arm in arms if limit is not None and results.worst_rate(n) > limit]
    if over:
        tell(f"Above a violation rate of {limit:.1%}: {', '.join(over)}.")
    failed = any(not each["outputs"] for each in response["results"])
    click.get_current_context().exit(int(failed or bool(over)))


def _described(results: "Results") -> str:
    from rejoinder.cli.texts import describe_diff
    from rejoinder.llm.prompt_versions import differences

    experiment = results.experiment
    lines = [f"Run {experiment.id}: {experiment.title}"]
    if experiment.reason:
        changes = differences(*(arm.prompt for arm in experiment.arms))
        lines += [experiment.reason]
        lines += [f"{layer}: {describe_diff(each.to_json())}" for layer, each in changes.items()]
    for arm, _ in enumerate(experiment.arms):
        summary = results.summary(arm)
        lines += ["", f"{summary.title} ({summary.prompt}, {summary.model})"]
        lines += [f"  {name:<30}{value}" for name, value in summary.rows().items()]
        if arm:
            comparison = results.compare(0, arm)
            lines += [comparison.verdict]
            lines += [
                f"  Worse: {' '.join(w.post.split())[:50]}: {w.why}" for w in comparison.worse
            ]
    return "\n".join(lines)
