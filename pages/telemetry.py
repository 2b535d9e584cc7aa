"""How often the model breaks the rules, and where the time goes."""

import altair as alt
import pandas as pd
import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside
from rejoinder.telemetry import Stats

BAR_HEIGHT = 36


def show() -> None:
    st.title("Telemetry")
    telemetry, profile_id = session.desk().telemetry, session.profile().id
    own, examples = (telemetry.runs(profile_id, example=kind) for kind in (False, True))
    if not own and not examples:
        aside("Nothing is recorded yet. Figures appear with the first draft that a model writes.")
        session.link_to("opportunities", "Draft a reply")
        return
    with_examples = bool(examples) and st.toggle("Include the example's drafts", value=not own)
    figures = telemetry.figures(profile_id, with_examples=with_examples)
    stats = figures.stats()
    _headlines(stats)
    left, right = st.columns(2, gap="large")
    with left:
        _by_rule(stats)
    with right:
        _over_time(figures.by_day())
    _by_stage(figures.by_stage())


def _headlines(stats: Stats) -> None:
    drafts, rate, failed = st.columns(3)
    drafts.metric("Drafts", f"{stats.drafts:,}", border=True)
    rate.metric(
        "First outputs that broke a rule",
        f"{stats.violation_rate:.0%} of {stats.first_outputs:,}"
        if stats.first_outputs
        else "None yet",
        help="Counted before any repair, so it measures the prompt and the model.",
        border=True,
    )
    failed.metric("Attempts that ended in an error", f"{stats.failed:,}", border=True)


def _by_rule(stats: Stats) -> None:
    st.header("Violations by rule", anchor=False)
    if not stats.by_rule:
        aside("No first output has broken a rule.")
        return
    counts = pd.DataFrame(list(stats.by_rule.items()), columns=["rule", "violations"])
    chart = alt.Chart(counts, height=alt.Step(BAR_HEIGHT)).mark_bar()
    st.altair_chart(
        chart.encode(
            alt.X("violations", title="In first outputs", axis=alt.Axis(tickMinStep=1, format="d")),
            alt.Y("rule", title=None, sort="-x", axis=alt.Axis(labelLimit=200)),
            tooltip=["rule", "violations"],
        )
    )


def _over_time(days: pd.DataFrame) -> None:
    st.header("Violations over time", anchor=False)
    chart = alt.Chart(days.astype({"day": str}), height=240).mark_line(point={"size": 90})
    st.altair_chart(
        chart.encode(
            alt.X("day:O", title=None, axis=alt.Axis(labelAngle=0, labelOverlap=True)),
            alt.Y("rate:Q", title="Share of first outputs").axis(format="%").scale(domain=[0, 1]),
            tooltip=["day:O", "outputs:Q", "broken:Q"],
        )
    )


def _by_stage(stages: pd.DataFrame) -> None:
    st.header("Time by stage", anchor=False)
    chart = alt.Chart(stages, height=alt.Step(BAR_HEIGHT)).mark_bar()
    st.altair_chart(
        chart.encode(
            alt.X("seconds:Q", title="Median seconds, where the stage ran"),
            alt.Y("stage:N", title=None, sort=None),
            tooltip=["stage:N", "seconds:Q", "runs:Q"],
        )
    )
