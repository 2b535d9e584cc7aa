"""Telemetry's charts. Each has bars that can be clicked, known by their `item`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from rejoinder.settings import Settings
from rejoinder.telemetry import Report
from rejoinder.telemetry.changes import Mark
from rejoinder.telemetry.report import Spread

PICKED = "picked"
BAR_HEIGHT = 30
MOST_BARS = 15
GREY, AMBER, RED = "#8a8f8c", "#c77d0a", "#d1453b"
ITEM = alt.Y("item:N", title=None, sort=None, axis=alt.Axis(labelLimit=190))
RATE_TIP = [alt.Tooltip("item:N", title="For"), alt.Tooltip("label:N", title="Share")]

Drawn = alt.LayerChart | alt.FacetChart


def by_rule(rates: pd.DataFrame) -> Drawn:
    chart = alt.Chart(rates, height=alt.Step(BAR_HEIGHT)).encode(ITEM)
    share = alt.X("share:Q", title="Share of first outputs").axis(format="%")
    whiskers = chart.mark_rule(color=GREY).encode(alt.X("low:Q"), alt.X2("high:Q"))
    return alt.layer(_clickable(chart.encode(share, tooltip=RATE_TIP)), whiskers)


def over_time(report: Report, marks: Sequence[Mark], settings: Settings) -> Drawn:
    rates, changed = report.over_time(), defaultdict(list)
    for day, text in marks:
        if str(bar := report.bar_of(day)) >= rates["item"].min():
            changed[str(bar)].append(text)
    changes = pd.DataFrame(
        [(day, ", then ".join(texts), texts[-1]) for day, texts in changed.items()],
        columns=["item", "prompts", "last"],
    )
    last = max([*rates["item"], *changed])
    days = pd.date_range(rates["item"].min(), last, freq=f"{report.bar_days}D").strftime("%Y-%m-%d")
    week = "The week from" if report.bar_days > 1 else None
    axis = alt.Axis(labelAngle=0, labelOverlap="greedy", labelSeparation=12)
    when = alt.X("item:O", title=week, axis=axis).scale(domain=list(days))
    chart = alt.Chart(rates, height=240).encode(when)
    share = alt.Y("share:Q", title="Share of first outputs").axis(format="%")
    levels = pd.DataFrame(
        {"level": [settings.violation_target, settings.violation_alarm], "tint": [GREY, RED]}
    )
    marked = alt.Chart(changes).encode(when, tooltip=[alt.Tooltip("prompts:N", title="Prompt")])
    return alt.layer(
        marked.mark_rule(color=AMBER, strokeDash=[2, 3], strokeWidth=2),
        _clickable(chart.encode(share, tooltip=RATE_TIP), width={"band": min(1, len(days) / 6)}),
        chart.mark_rule(color=GREY, opacity=0.5).encode(alt.Y("low:Q"), alt.Y2("high:Q")),
        alt.Chart(levels)
        .mark_rule(strokeDash=[6, 4])
        .encode(alt.Y("level:Q"), alt.Color("tint:N").scale(None)),
        marked.mark_text(color=AMBER, align="right", y=-8).encode(text="last:N"),
    )


def counts(found: Mapping[str, int], title: str) -> Drawn:
    rows = pd.DataFrame(list(found.items())[:MOST_BARS], columns=["item", "count"])
    amount = alt.X("count:Q", title=title).axis(tickMinStep=1, format="d")
    chart = alt.Chart(rows, height=alt.Step(BAR_HEIGHT))
    return alt.layer(_clickable(chart.encode(amount, ITEM, tooltip=["item:N", "count:Q"])))


def by_stage(seconds: Mapping[str, Spread]) -> Drawn:
    rows = pd.DataFrame([{"item": stage, **dict(spread)} for stage, spread in seconds.items()])
    times = [alt.Tooltip(f"{name}:Q", format=".2f") for name in ("median", "p95")]
    chart = alt.Chart(rows, height=alt.Step(BAR_HEIGHT)).encode(ITEM, tooltip=[*times, "count:Q"])
    median = alt.X("median:Q", title="Median seconds")
    tail = chart.mark_tick(color=AMBER, thickness=3).encode(alt.X("p95:Q"))
    return alt.layer(_clickable(chart.encode(median)), tail)


def _clickable(chart: alt.Chart, **style: Any) -> alt.Chart:
    clickable: alt.Chart = chart.mark_bar(cursor="pointer", **style).add_params(
        alt.selection_point(PICKED, fields=["item"], toggle=False)
    )
    return clickable
