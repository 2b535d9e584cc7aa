"""Improving the prompts: `lab`, `prompts` and `stats`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from rejoinder.cli.invocation import Invocation, require_one, shared_options, tell
from rejoinder.cli.review import describe_diff
from rejoinder.errors import InvalidInput

if TYPE_CHECKING:
    from rejoinder.lab.records import Experiment
    from rejoinder.lab.results import Results
    from rejoinder.lab.sets import Kind
    from rejoinder.llm.prompt_versions import Version
    from rejoinder.views import PromptView, StatsView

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
def lab(call: Invocation) -> None:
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
    call: Invocation,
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
        call.show(estimate, estimate.summary)
    else:
        _report(call, _started(call, planned), max_violation_rate)


@lab.command()
@cases_option
@set_option
@click.option("--prompt", metavar="VERSION", default="active", show_default=True)
@shared_options
def propose(call: Invocation, cases: BinaryIO | None, set_name: str | None, prompt: str) -> None:
    """Have the model revise a prompt from its failures, and test that on other cases."""
    require_one(cases=cases, set=set_name)
    version, set_id = call.prompt_version(prompt), _set_id(call, cases, set_name)
    results = _started(call, call.desk.lab.experiments.plan_proposal(set_id, version.id))
    tell(f"`rejoinder lab adopt {results.experiment.id}` saves the proposal as a version.")
    _report(call, results)


@lab.command()
@run_argument
@shared_options
def adopt(call: Invocation, run_id: str) -> None:
    """Save a run's proposal as a version, without activating it."""
    version = call.desk.lab.experiments.adopt(run_id)
    call.show({"id": version.id, "title": version.title}, f"Saved as {version.title}.")


@lab.command()
@run_argument
@gate_option
@shared_options
def resume(call: Invocation, run_id: str, max_violation_rate: float | None) -> None:
    """Finish a run, and try its failed cells again."""
    _report(call, call.desk.lab.experiments.run(run_id, call.progress), max_violation_rate)


@lab.command()
@run_argument
@gate_option
@shared_options
def rescore(call: Invocation, run_id: str, max_violation_rate: float | None) -> None:
    """Score a run's outputs under today's rules, without calling a model."""
    _report(call, call.desk.lab.experiments.rescore(run_id, call.progress), max_violation_rate)


@lab.command()
@run_argument
@shared_options
def show(call: Invocation, run_id: str) -> None:
    """Show a run. With --json, every output is included."""
    from rejoinder.views import RunView

    results = call.desk.lab.experiments.results(run_id)
    cells = [
        cell.to_json() | {"post": case.post.text}
        for case in results.cases
        for arm, _ in enumerate(results.experiment.arms)
        for cell in results.cells(case, arm)
    ]
    call.show(RunView.of(results).to_json() | {"cells": cells}, _describe_run(results))


@lab.command("list")
@shared_options
def list_runs(call: Invocation) -> None:
    """List the runs, newest first."""
    runs = call.desk.lab.experiments.all(call.profile_id)
    result = {"runs": [{"runId": each.id, "title": each.title} for each in runs]}
    call.show(result, "\n".join(f"{r.id}  {r.title}" for r in runs) or "No runs yet.")


@lab.command()
@click.option("--from-history", metavar="NAME", help="First make a set of this name.")
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, default=KINDS[:3])
@shared_options
def sets(call: Invocation, from_history: str | None, kinds: tuple["Kind", ...]) -> None:
    """List the test sets."""
    service = call.desk.lab.sets
    if from_history is not None:
        service.from_history(call.profile_id, from_history, kinds)
    found = [{"name": s.name, "cases": service.size(s.id)} for s in service.all(call.profile_id)]
    lines = [f"{each['cases']:>5}  {each['name']}" for each in found]
    call.show({"sets": found}, "\n".join(lines) or "No sets yet. Try --set starter.")


def _set_id(
    call: Invocation, cases: BinaryIO | None, name: str | None, *, fresh: bool = False
) -> str:
    from rejoinder.social.adding import MAX_BYTES

    sets = call.desk.lab.sets
    if cases is None:
        return sets.find(call.profile_id, name or "").id
    data = cases.read(MAX_BYTES + 1)
    made = sets.from_file(call.profile_id, getattr(cases, "name", "stdin"), data, fresh=fresh)
    if any(case.grounds for case in sets.cases(made.id)):
        tell("This file's evidence was frozen by an earlier run. --fresh searches again.")
    return made.id


def _started(call: Invocation, planned: "Experiment") -> "Results":
    experiments = call.desk.lab.experiments
    tell(experiments.estimate(planned).summary)
    tell(f"If it stops, `rejoinder lab resume {experiments.start(planned).id}` goes on.")
    return experiments.run(planned.id, call.progress)


def _report(call: Invocation, results: "Results", limit: float | None = None) -> None:
    from rejoinder.views import RunView

    view = RunView.of(results)
    call.show(view, _describe_run(results))
    call.warn_of_spending()
    for error, count in results.errors.items():
        tell(f"{count:,} failed: {error}")
    arms = list(enumerate(results.experiment.arms))
    over = [arm.title for n, arm in arms if limit is not None and results.worst_rate(n) > limit]
    if over:
        tell(f"Above a violation rate of {limit:.1%}: {', '.join(over)}.")
    failed = any(not each.outputs for each in view.results)
    click.get_current_context().exit(int(failed or bool(over)))


def _describe_run(results: "Results") -> str:
    from rejoinder.llm.prompt_versions import differences

    experiment = results.experiment
    lines = [f"Run {experiment.id}: {experiment.title}"]
    if experiment.reason:
        changes = differences(*(arm.prompt for arm in experiment.arms))
        lines += [experiment.reason]
        lines += [f"{layer}: {describe_diff(each)}" for layer, each in changes.items()]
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


@click.group()
@shared_options
def prompts(call: Invocation) -> None:
    """Keep versions of the prompts. A VERSION is an id, v2, active or built-in; put NAME@ before
    it for a prompt other than the one that drafts."""


@prompts.command("list")
@shared_options
def list_versions(call: Invocation) -> None:
    """List every version. A star marks those in use."""
    from rejoinder.llm.prompt_versions import NAMES

    found = [
        _prompt_view(call, version) for name in NAMES for version in call.desk.prompts.all(name)
    ]
    call.show({"versions": found}, "\n".join(map(_describe_prompt, found)))


@prompts.command("show")
@click.argument("version", default="active")
@shared_options
def show_prompt(call: Invocation, version: str) -> None:
    """Print a version as TOML, to edit and save."""
    from rejoinder.llm.prompt_editing import as_file

    found = call.prompt_version(version)
    toml = as_file(found.prompt)
    call.show(_prompt_view(call, found).to_json() | {"toml": toml}, toml)


@prompts.command()
@click.argument("file", type=click.File("rb"))
@click.option("--parent", metavar="VERSION", default="active", show_default=True)
@click.option("--note", default="", help="What you changed, and why.")
@shared_options
def save(call: Invocation, file: BinaryIO, parent: str, note: str) -> None:
    """Save the TOML in FILE as a new version, without activating it."""
    from rejoinder.files import decode
    from rejoinder.llm.prompt_editing import MAX_FILE, from_file

    base = call.prompt_version(parent)
    try:
        text = decode(file.read(4 * MAX_FILE + 4))
    except ValueError:
        raise InvalidInput("The file is not readable text.", "Save it as UTF-8.") from None
    _show_prompt(call, call.desk.prompts.save(from_file(base.name, text), base.id, note))


@prompts.command()
@click.argument("version")
@shared_options
def activate(call: Invocation, version: str) -> None:
    """Use a version from the next draft on. This also ends a split."""
    _show_prompt(call, call.desk.prompts.activate(call.prompt_version(version).id))


@prompts.command()
@click.argument("name", default="active")
@shared_options
def rollback(call: Invocation, name: str) -> None:
    """Go back to the version that was in use before."""
    _show_prompt(call, call.desk.prompts.roll_back(call.prompt_version(name).name))


@prompts.command()
@click.argument("version")
@click.option("--share", type=float, default=0.5, show_default=True)
@shared_options
def split(call: Invocation, version: str, share: float) -> None:
    """Have VERSION draft for a share of the posts, and the active one for the rest."""
    started = call.desk.prompts.split(call.prompt_version(version).id, share)
    call.show(started, "The split has begun. `rejoinder stats` reads it.")


def _prompt_view(call: Invocation, version: "Version") -> "PromptView":
    from rejoinder.views import PromptView

    return PromptView.of(version, active=call.desk.prompts.in_use(version.name).id == version.id)


def _show_prompt(call: Invocation, version: "Version") -> None:
    view = _prompt_view(call, version)
    call.show(view, _describe_prompt(view))


def _describe_prompt(view: "PromptView") -> str:
    return f"{'*' if view.active else ' '} {view.id:<28}{view.title:<10}{view.note}"


@click.command()
@click.option("--days", type=click.IntRange(1, 100_000), help="Default: all time.")
@click.option("--platform")
@click.option("--model", metavar="NAME")
@click.option("--prompt", metavar="VERSION")
@click.option(
    "--csv",
    "file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write each run to it, or to stdout alone for -.",
)
@shared_options
def stats(
    call: Invocation,
    days: int | None = None,
    platform: str | None = None,
    model: str | None = None,
    prompt: str | None = None,
    file: Path | None = None,
) -> None:
    """Show how often the model's first output broke a rule."""
    from rejoinder.rules.platforms import platform_named
    from rejoinder.telemetry.report import Scope, days_ago
    from rejoinder.views import StatsView

    telemetry = call.desk.telemetry
    if prompt and prompt not in telemetry.options()["prompt"]:
        prompt = call.prompt_version(prompt).id
    scope = Scope(
        profile=call.profile_id,
        since=days_ago(days) if days else None,
        platform=platform and platform_named(platform).name,
        model=model and call.desk.models.named(model).name,
        prompt=prompt,
    )
    if file == Path("-"):
        click.echo(telemetry.csv(scope), nl=False)
        return
    if file:
        try:
            file.write_bytes(telemetry.csv(scope))
        except OSError as error:
            raise click.FileError(str(file), error.strerror) from None
    figures = StatsView.within(telemetry, scope)
    call.show(figures, _describe_stats(figures))
    call.warn_of_spending()


def _describe_stats(figures: "StatsView") -> str:
    from rejoinder.llm.spending import dollars

    lines = [f"Drafts: {figures.drafts:,}. Failed: {figures.failed:,}."]
    if figures.first_outputs:
        alarm = " That is over the alarm level." if figures.standing == "alarm" else ""
        lines += [
            f"First outputs that broke a rule: {figures.broken}.{alarm}",
            *(f"{count:>6}  {rule}" for rule, count in figures.by_rule.items()),
            f"Still broken after repair: {figures.unrepaired}.",
            f"Sent unedited: {figures.unedited}.",
            f"Cost: {'unknown' if figures.cost is None else dollars(figures.cost)}.",
        ]
    if split := figures.split:
        lines.append(f"{split.rival} against {split.active}, from {split.since}:")
        lines += [
            f"  {each.title}: {each.rival} against {each.active}: {each.verdict}."
            for each in split.measures.values()
        ]
    if (valid := figures.roundtables.valid).total:
        lines.append(f"Roundtable answers that met their mode's depth: {valid}.")
    return "\n".join(lines)
