"""How often the model breaks the rules, what becomes of its drafts, and what they cost."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from pages.telemetry import charts
from pages.widgets import session
from pages.widgets.layout import download_button, folded
from pages.widgets.plain import (
    aside,
    excerpt,
    notice,
    reported,
    show_figures,
    show_marked,
    show_table,
)
from pages.widgets.traces import show_trace
from rejoinder.lab.sets import MAX_CASES
from rejoinder.llm.spending import dollars
from rejoinder.telemetry.intervals import Rate
from rejoinder.telemetry.queries import Bar, Chart, RunDetail, Split
from rejoinder.telemetry.report import SAMPLE, WHOLE_RUN, Headline, Report, Scope, Spread, days_ago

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
        session.link_to("inbox", "Draft a reply")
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
            show_runs(scope, bars[chosen])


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


def show_headline(headline: Headline) -> None:
    settings = session.desk().configuration.load()
    if headline.standing == "alarm":
        notice(
            f"{headline.violation_rate:.0%} of first outputs break a rule, which is over the alarm "
            f"level of {settings.violation_alarm:.0%}. Click a bar to see the drafts behind it.",
            "error",
        )
    standing = {
        "too few": f"Too few to judge: it takes {settings.alarm_drafts}",
        "on target": f"Under the {settings.violation_target:.0%} target",
    }.get(headline.standing, f"Over the {settings.violation_target:.0%} target")
    unpriced = (
        f"{headline.unpriced:,} runs have no price; the rest cost {dollars(headline.known_cost)}"
    )
    partly = f"\n{count:,} only in part" if (count := headline.coverage.get("partial")) else ""
    cards = [
        ("Drafts", f"{headline.drafts:,}", f"{headline.failed:,} attempts failed"),
        _rate("Questions answered", headline.answered, partly),
        _rate("First output breaks a rule", headline.broken, f"\n{standing}"),
        _rate("Still broken after repair", headline.unrepaired),
        _rate("Sent unedited", headline.unedited),
        _spread("Words changed, if sent", headline.words_changed, "{:.0f}"),
        _spread("Length in tokens", headline.length_tokens, "{:.0f}"),
        _spread("Time to draft", headline.seconds.get(WHOLE_RUN), "{:.1f} s"),
        (
            "Cost",
            "unknown" if headline.cost is None else dollars(headline.cost),
            f"{headline.input_tokens:,} tokens in, {headline.output_tokens:,} out"
            + (f"\n{unpriced}" if headline.unpriced else ""),
        ),
    ]
    show_figures("Headline figures", cards)
    _spending(settings.monthly_cap)


def show_split(split: Split) -> None:
    st.header("A/B split", anchor=False)
    rows = {
        each.title: (str(each.active), str(each.rival), each.verdict.capitalize())
        for each in split.measures.values()
    }
    show_table("A/B split", ("", f"A: {split.active}", f"B: {split.rival}", "B is"), rows)
    aside(
        f"From {split.since:%d %b %Y}, B {'drafts' if split.running else 'drafted'} for "
        f"{split.share:.0%} of posts. Each post's first draft counts. Decide beforehand how long "
        "to run it: stopping at the first clear result finds differences that aren't there."
    )


def show_seats(scope: Scope) -> None:
    seats = session.desk().telemetry.seats(scope)
    if not seats.absent.total:
        return
    st.header("Roundtable answers", anchor=False)
    aside(
        f"In the latest {seats.roundtables:,} roundtables. As deep as their mode asks: "
        f"{seats.valid}. Absent seats: {seats.absent}."
    )
    if seats.warnings:
        rows = {kind: (f"{n:,}", seats.suggestions[kind]) for kind, n in seats.warnings.items()}
        show_table("Warnings", ("Warning", "Answers", "To add to a seat's perspective"), rows)


def _spending(cap: float) -> None:
    month = session.desk().models.spending.this_month()
    if not (month.counted or cap):
        return
    unknown = f", and an unknown amount for {month.unpriced_calls:,} calls with no price"
    aside(
        f"This month, all paid calls, the Lab's too, cost {dollars(month.known)}"
        + (unknown if month.unpriced_calls else "")
        + (f". The cap is {dollars(cap)}." if cap else ". Settings can cap that.")
    )


def _rate(label: str, rate: Rate, more: str = "") -> tuple[str, str, str]:
    if rate.share is None:
        return label, "None yet", ""
    low, high = rate.interval
    about = f"{rate.count:,} of {rate.total:,}; likely {low:.0%} to {high:.0%}"
    return label, f"{rate.share:.0%}", about + more


def _spread(label: str, spread: Spread | None, form: str) -> tuple[str, str, str]:
    if spread is None:
        return label, "None yet", ""
    about = f"Median of the latest {spread.count:,}; 95th percentile {form.format(spread.p95)}"
    return label, form.format(spread.median), about


PAGE_SIZE = 10
USUAL_SET = "From Telemetry"
FAILURES = {
    "ModelError": "No usable answer",
    "ModelBusy": "The model was busy",
    "ModelUnavailable": "No model to ask",
    "CapReached": "The spending cap",
    "ConstraintViolation": "No reply met the limits",
    "IndexUnavailable": "The notes couldn't be searched",
    "DownloadFailed": "A download failed",
    "DownloadRefused": "A download was refused",
    "InvalidInput": "Unusable input",
}


def failure_title(error: str) -> str:
    return FAILURES.get(error, error)


def show_runs(scope: Scope, bar: Bar) -> None:
    desk, key = session.desk(), f"listed-{bar}"
    listed = st.session_state.get(key, PAGE_SIZE)
    details = desk.telemetry.behind(scope, bar, listed)
    if not details:
        aside("No draft is behind it, with these filters.")
        return
    names = [each.name for each in desk.lab.sets.all(session.profile().id)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Test set",
            list(dict.fromkeys([USUAL_SET, *names])),
            accept_new_options=True,
            help="Choose one, or type a new name.",
            key="exhibit-set",
            width=280,
        )
        runs = desk.telemetry.runs_behind(scope, bar, MAX_CASES)
        which = "all" if len(runs) < MAX_CASES else "the latest"
        everything = st.button(f"Add {which} {len(runs):,} to the test set", disabled=not runs)
        session.link_to("lab", "Open the Lab")
    if everything:
        _add(runs, name)
    for detail in details:
        with st.container(border=True):
            _run_detail(detail, name)
    if len(details) == listed and st.button("Show more"):
        st.session_state[key] = listed * 2
        st.rerun()


def _run_detail(detail: RunDetail, set_name: str) -> None:
    run, post, draft, trace = detail
    aside(f"Post: {excerpt(post.text, 300)}" if post else "A preview of the voice.")
    if detail.first_output is not None:
        show_marked(detail.first_output, detail.violations)
    outcome = f"{draft.status} {draft.dismissal_reason}".strip() if draft else ""
    if run.error:
        notice(detail.cause or failure_title(run.error), "warning")
    about = (
        f"{run.created_at.astimezone():%d %b %Y, %H:%M}",
        run.model,
        session.desk().prompts.title(run.prompt_version),
        f"{sum(run.stage_milliseconds.values()) / 1000:.1f} s",
        outcome,
    )
    aside(" · ".join(filter(None, about)))
    with st.container(horizontal=True, vertical_alignment="center"):
        traced = trace and st.toggle("Trace", key=f"trace-{run.id}")
        adding = post and st.button("Add to a test set", key=f"add-{run.id}")
        if post and st.button("Open the post", key=f"open-{run.id}"):
            st.session_state["profile_id"] = post.profile_id
            session.open_post(post.id)
    if adding:
        _add([run.id], set_name)
    if trace and traced:
        show_trace(trace)


@reported()
def _add(run_ids: list[str], name: str) -> None:
    sets = session.desk().lab.sets
    added = {sets.add_run(each, name).id for each in run_ids}
    notice(f"Cases in “{name}” now: {sum(map(sets.size, added)):,}.", "success")
