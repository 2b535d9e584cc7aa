"""How often the model breaks the rules, what becomes of its drafts, and what they cost."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from pages.widgets import charts, session
from pages.widgets.components import download_button
from pages.widgets.exhibits import failure_title, show_exhibits
from pages.widgets.headline import show_headline, show_seats, show_split
from pages.widgets.plain import aside, reported
from pages.widgets.tabs import folded
from rejoinder.telemetry import Bar, Report, Scope
from rejoinder.telemetry.behind import Chart
from rejoinder.telemetry.report import SAMPLE, Headline
from rejoinder.telemetry.scope import days_ago

PERIODS = {"7 days": 7, "30 days": 30, "90 days": 90, "A year": 365, "All time": 0}
NO_REASON = "No reason given"
BEHIND = "behind"
ABOUT: dict[Chart, str] = {
    "rule": "Broke {}",
    "time": "Written from {}",
    "error": "Failed: {}",
    "dismissed": "Dismissed: {}",
    "stage": "Slowest: {}",
}


def show() -> None:
    st.title("Telemetry")
    telemetry = session.desk().telemetry
    if not any(telemetry.runs(None, example=kind) for kind in (False, True)):
        aside("Nothing is recorded yet. Figures appear with the first draft that a model writes.")
        session.link_to("opportunities", "Draft a reply")
        show_seats(Scope(profile=session.profile().id))
        return
    scope = _filters()
    report = telemetry.report(scope)
    headline = report.headline()
    show_headline(headline)
    if split := telemetry.split(scope):
        show_split(split)
    if not (headline.first_outputs or headline.failed):
        aside("No draft fits these filters. Try a longer period.")
    else:
        _explore(scope, _charts(report, headline))
    show_seats(scope)


def _explore(scope: Scope, bars: dict[str, Bar]) -> None:
    if st.session_state.get(BEHIND) not in bars:
        st.session_state[BEHIND] = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "The drafts behind a bar",
            bars,
            index=None,
            placeholder="Click a bar, or choose here",
            key=BEHIND,
        )
        export = partial(session.desk().telemetry.csv, scope)
        download_button("Export as CSV", export, "rejoinder-telemetry.csv")
    if chosen:
        with reported():
            show_exhibits(scope, bars[chosen])


def _filters() -> Scope:
    desk = session.desk()
    profiles = {each.id: each.name for each in desk.profiles.all()}
    titles: dict[str, Callable[[str], str]] = {
        "platform": str.title,
        "model": str,
        "prompt": desk.prompts.title,
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        days = PERIODS[st.selectbox("Period", PERIODS, 1, key="period", persist_state="session")]
        profile: str | None = session.profile().id
        if len(profiles) > 1:
            listed = [None, *profiles]
            profile = st.selectbox(
                "Profiles", listed, listed.index(profile), lambda each: profiles.get(each, "All")
            )
        chosen = {
            name: st.selectbox(
                "Prompt version" if name == "prompt" else name.title(),
                options,
                index=None,
                format_func=titles[name],
                placeholder="All",
                key=f"only-{name}",
            )
            for name, options in desk.telemetry.options().items()
        }
    own, examples = (desk.telemetry.runs(profile, example=kind) for kind in (False, True))
    return Scope(
        profile=profile,
        since=days_ago(days) if days else None,
        with_examples=bool(examples) and st.toggle("Include the example's drafts", value=not own),
    ).but(**chosen)


def _charts(report: Report, headline: Headline) -> dict[str, Bar]:
    """Draws them, and gives each bar by its title."""
    desk, rules = session.desk(), report.by_rule()
    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.header("Violations by rule", anchor=False)
        if len(rules):
            _draw("rule", charts.by_rule(rules))
        else:
            aside("No first output has broken a rule.")
    with right:
        st.header("Violations over time", anchor=False)
        if headline.first_outputs:
            marks = desk.telemetry.marks()
            _draw("time", charts.over_time(report, marks, desk.configuration.load()))
            aside("Dashed: the target and the alarm. Dotted: a change of prompt.")
    folded("Time by stage, failures and dismissals", _other_charts, headline)
    items: dict[Chart, Iterable[str]] = {
        "rule": rules["item"],
        "time": report.over_time()["item"][::-1],
        "stage": headline.seconds,
        "error": headline.errors,
        "dismissed": headline.dismissals,
    }
    return {
        ABOUT[chart].format(_title(chart, item)): Bar(chart, item, report.bar_days)
        for chart, listed in items.items()
        for item in listed
    }


def _title(chart: Chart, item: str) -> str:
    return failure_title(item) if chart == "error" else item or NO_REASON


def _other_charts(headline: Headline) -> None:
    stages, failures, dismissals = st.columns(3, gap="medium")
    with stages:
        st.subheader("Time by stage", anchor=False)
        if headline.seconds:
            _draw("stage", charts.by_stage(headline.seconds))
            latest = min(SAMPLE, headline.drafts)
            aside(f"Of the latest {latest:,} drafts. A tick marks the 95th percentile.")
    with failures:
        st.subheader("Failed generations", anchor=False)
        if headline.errors:
            errors = {failure_title(error): n for error, n in headline.errors.items()}
            _draw("error", charts.counts(errors, "Runs"))
        else:
            aside("None.")
    with dismissals:
        st.subheader("Dismissal reasons", anchor=False)
        if reasons := {reason or NO_REASON: n for reason, n in headline.dismissals.items()}:
            _draw("dismissed", charts.counts(reasons, "Drafts"))
        else:
            aside("No draft was dismissed.")


def _draw(chart: Chart, drawn: charts.Drawn) -> None:
    key = f"chart-{chart}"
    picked = partial(_picked, chart, key)
    st.vega_lite_chart(spec=drawn, key=key, on_select=picked, selection_mode=charts.PICKED)


def _picked(chart: Chart, key: str) -> None:
    for point in st.session_state[key]["selection"][charts.PICKED]:
        st.session_state[BEHIND] = ABOUT[chart].format(point["item"])
        st.toast("The drafts behind it are below the charts.")
