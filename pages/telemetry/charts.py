"""Telemetry's charts. Each has bars that can be clicked, known by their `item`.

Altair takes 100 ms to lay a chart out, so each is laid out once, and its data is named.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cache, lru_cache
from typing import Any

import altair as alt
import pandas as pd

from rejoinder.settings import Settings
from rejoinder.telemetry.queries import Mark
from rejoinder.telemetry.report import Report, Spread

PICKED = "picked"
BAR_HEIGHT = 30
MOST_BARS = 15
GREY, AMBER, RED = "#8a8f8c", "#c77d0a", "#d1453b"
ITEM = alt.Y("item:N", title=None, sort=None, axis=alt.Axis(labelLimit=190))
RATE_TIP = [alt.Tooltip("item:N", title="For"), alt.Tooltip("label:N", title="Share")]
ROWS = alt.NamedData("rows")

Drawn = dict[str, Any]


def by_rule(rates: pd.DataFrame) -> Drawn:
    return _filled(_by_rule(), rows=rates)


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
    levels = pd.DataFrame(
        {"level": [settings.violation_target, settings.violation_alarm], "tint": [GREY, RED]}
    )
    layout = _over_time(tuple(days), weekly=report.bar_days > 1)
    return _filled(layout, rows=rates, changes=changes, levels=levels)


def counts(found: Mapping[str, int], title: str) -> Drawn:
    rows = pd.DataFrame(list(found.items())[:MOST_BARS], columns=["item", "count"])
    return _filled(_counts(title), rows=rows)


def by_stage(seconds: Mapping[str, Spread]) -> Drawn:
    rows = pd.DataFrame([{"item": stage, **dict(spread)} for stage, spread in seconds.items()])
    return _filled(_by_stage(), rows=rows)


@cache
def _by_rule() -> Drawn:
    chart = alt.Chart(ROWS, height=alt.Step(BAR_HEIGHT)).encode(ITEM)
    share = alt.X("share:Q", title="Share of first outputs").axis(format="%")
    whiskers = chart.mark_rule(color=GREY).encode(alt.X("low:Q"), alt.X2("high:Q"))
    return _layered(_clickable(chart.encode(share, tooltip=RATE_TIP)), whiskers)


@lru_cache(maxsize=16)
def _over_time(days: tuple[str, ...], *, weekly: bool) -> Drawn:
    axis = alt.Axis(labelAngle=0, labelOverlap="greedy", labelSeparation=12)
    when = alt.X("item:O", title="The week from" if weekly else None, axis=axis)
    when = when.scale(domain=list(days))
    chart = alt.Chart(ROWS, height=240).encode(when)
    share = alt.Y("share:Q", title="Share of first outputs").axis(format="%")
    marked = alt.Chart(alt.NamedData("changes")).encode(
        when, tooltip=[alt.Tooltip("prompts:N", title="Prompt")]
    )
    return _layered(
        marked.mark_rule(color=AMBER, strokeDash=[2, 3], strokeWidth=2),
        _clickable(chart.encode(share, tooltip=RATE_TIP), width={"band": min(1, len(days) / 6)}),
        chart.mark_rule(color=GREY, opacity=0.5).encode(alt.Y("low:Q"), alt.Y2("high:Q")),
        alt.Chart(alt.NamedData("levels"))
        .mark_rule(strokeDash=[6, 4])
        .encode(alt.Y("level:Q"), alt.Color("tint:N").scale(None)),
        marked.mark_text(color=AMBER, align="right", y=-8).encode(text="last:N"),
    )


@cache
def _counts(title: str) -> Drawn:
    amount = alt.X("count:Q", title=title).axis(tickMinStep=1, format="d")
    chart = alt.Chart(ROWS, height=alt.Step(BAR_HEIGHT))
    return _layered(_clickable(chart.encode(amount, ITEM, tooltip=["item:N", "count:Q"])))


@cache
def _by_stage() -> Drawn:
    times = [alt.Tooltip(f"{name}:Q", format=".2f") for name in ("median", "p95")]
    chart = alt.Chart(ROWS, height=alt.Step(BAR_HEIGHT)).encode(ITEM, tooltip=[*times, "count:Q"])
    median = alt.X("median:Q", title="Median seconds")
    tail = chart.mark_tick(color=AMBER, thickness=3).encode(alt.X("p95:Q"))
    return _layered(_clickable(chart.encode(median)), tail)


def _clickable(chart: alt.Chart, **style: Any) -> alt.Chart:
    clickable: alt.Chart = chart.mark_bar(cursor="pointer", **style).add_params(
        alt.selection_point(PICKED, fields=["item"], toggle=False)
    )
    return clickable


def _layered(*charts: alt.Chart) -> Drawn:
    layout = alt.layer(*charts).to_dict(validate=False)
    layout.pop("config", None)  # Altair's own sizes; Streamlit has a theme
    return layout


def _filled(layout: Drawn, **tables: pd.DataFrame) -> Drawn:
    return deepcopy(layout) | {"datasets": tables}  # Streamlit changes what it is given
