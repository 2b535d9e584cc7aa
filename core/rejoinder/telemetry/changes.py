"""When the prompts changed, and how a split between two of them is going."""

from datetime import date
from typing import NamedTuple

from rejoinder.prompts import Prompts
from rejoinder.prompts.prompt import built_in
from rejoinder.settings import Settings
from rejoinder.shapes import Shape
from rejoinder.store import Database
from rejoinder.telemetry.intervals import Difference, Rate, unpaired
from rejoinder.telemetry.report import Report
from rejoinder.telemetry.scope import Scope

SPLIT_MEASURES = {
    "answered": "Questions answered",
    "broken": "First output breaks a rule",
    "unedited": "Sent unedited",
    "dismissed": "Dismissed",
}


class Mark(NamedTuple):
    day: date
    text: str


class Sides(Shape):
    title: str
    active: Rate
    rival: Rate
    difference: Difference
    verdict: str


class Split(Shape):
    active: str
    rival: str
    share: float
    since: date
    running: bool
    measures: dict[str, Sides]


def marks(database: Database, first_days: dict[str, date]) -> list[Mark]:
    """Each activation, and the first use of a built-in prompt that an upgrade brought."""
    prompts, found, chosen = Prompts(database), [], set()
    for each in prompts.activations():
        version = each.version or built_in(each.name).version
        text = prompts.title(version)
        if each.rival:
            text = f"{text} against {prompts.get(each.rival).title}"
        found.append(Mark(each.created_at.astimezone().date(), text))
        chosen |= {version, each.rival}
    names, upgrades = set(), []
    for version, day in sorted(first_days.items(), key=lambda first: first[1]):
        if (name := version.partition("@")[0]) in names and version not in chosen:
            upgrades.append(Mark(day, prompts.title(version)))
        names.add(name)
    return sorted([*upgrades, *found], key=lambda mark: mark.day)  # within a day, as they came


def latest_split(database: Database, scope: Scope, settings: Settings) -> Split | None:
    """Over all its days, and only the first draft of each post."""
    prompts = Prompts(database)
    split = next((each for each in reversed(prompts.activations()) if each.rival), None)
    if not (split and split.version and split.rival):
        return None
    scope = scope.but(split=split.id, since=None, until=None)
    reports = [
        Report(database, scope.but(prompt=v), settings) for v in (split.version, split.rival)
    ]
    measures = {}
    for name, title in SPLIT_MEASURES.items():
        active, rival = (getattr(report, name) for report in reports)
        difference = unpaired(active, rival)
        better = difference.sign * (1 if name in ("answered", "unedited") else -1)
        verdict = {1: "better", -1: "worse", 0: "no clear difference"}[better]
        measures[name] = Sides(
            title=title, active=active, rival=rival, difference=difference, verdict=verdict
        )
    return Split(
        active=prompts.title(split.version),
        rival=prompts.title(split.rival),
        share=split.share,
        since=split.created_at.astimezone().date(),
        running=prompts.split_of(split.name) == split,
        measures=measures,
    )
