"""One experiment: its scores, a comparison of two arms, and the outputs."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.lab.editing import show_changes
from pages.widgets.lab.grid import show_grid
from pages.widgets.lab.judging import ask_for_rubric, choose_blind
from pages.widgets.plain import aside, excerpt, notice, reported, show_table
from rejoinder.lab.measures import MEASURES, VIOLATIONS
from rejoinder.lab.records import Arm, Experiment
from rejoinder.lab.results import Comparison, Contrast, Results


def show_results(experiment_id: str) -> None:
    with st.container():
        running = jobs.follow("experiment", experiment_id)
    if running and not st.toggle("Show what it has so far"):
        return
    results = session.desk().lab.experiments.results(experiment_id)
    experiment, arms = results.experiment, results.experiment.arms
    if not running:
        _actions(results)
    if experiment.reason:
        _proposal(experiment)
    comparison = None
    if len(arms) > 1:
        first, second = _pair(experiment)
        if st.toggle("Choose blind between the two", key=f"blind-{experiment.id}"):
            choose_blind(results, first, second)  # alone, as the rest would give it away
            return
        _verdict(results, comparison := results.compare(first, second))
    _scores(results, comparison)
    st.subheader("Outputs", anchor=False)
    only = None
    if comparison and comparison.worse:
        with st.expander(f"Cases that got worse ({len(comparison.worse)})", expanded=True):
            aside("\n".join(f"{excerpt(each.post)} — {each.why}" for each in comparison.worse))
        if st.toggle("Only the cases that got worse"):
            only = {each.case_id for each in comparison.worse}
    show_grid(results, experiment.id, only)


def _actions(results: Results) -> None:
    desk, experiment = session.desk(), results.experiment
    for error, count in results.errors.most_common(3):
        notice(f"Errors, which count as no pass ({count:,}): {error}", "error")
    with st.container(horizontal=True, vertical_alignment="center"):
        if results.unfinished and st.button(
            f"Resume ({results.unfinished:,} to go)", type="primary"
        ):
            desk.background.experiment(experiment.id)
            st.rerun()
        if st.button("Score again", help="Under today's rules, without calling a model"):
            desk.background.experiment(experiment.id, rescore=True)
            st.rerun()
        with st.popover("Judge by a rubric"), reported():
            ask_for_rubric(results)
        with st.popover("Delete"):
            if st.button("Delete the experiment", key=f"delete-{experiment.id}"):
                desk.lab.experiments.remove(experiment.id)
                st.rerun()


def _proposal(experiment: Experiment) -> None:
    desk, (base, proposed) = session.desk(), (arm.prompt for arm in experiment.arms)
    with st.container(border=True):
        st.subheader("The proposal", anchor=False)
        st.text(experiment.reason)
        show_changes(base, proposed)
        aside(
            f"Made from {len(experiment.shown_ids):,} cases, and tested on "
            f"{len(experiment.case_ids):,} others. "
            "Read it first: a model wrote it from strangers' posts."
        )
        if saved := desk.prompts.holding(proposed):
            aside(f"Saved as {saved.title}.")
        elif st.button("Save it as a version"):
            desk.lab.experiments.adopt(experiment.id)
            st.rerun()


def _pair(experiment: Experiment) -> tuple[int, int]:
    titles = dict(enumerate(arm.title for arm in experiment.arms))
    if len(titles) == 2:
        return 0, 1
    with st.container(horizontal=True):
        first = st.selectbox("Against", titles, format_func=titles.__getitem__)
        others = [arm for arm in titles if arm != first]
        return first, st.selectbox("Compare", others, format_func=titles.__getitem__)


def _verdict(results: Results, comparison: Comparison) -> None:
    broken = comparison.measures.get(VIOLATIONS)
    sign = broken.sign if broken else 0
    notice(comparison.verdict, "success" if sign < 0 else "warning" if sign else "info")
    chosen = results.preference(comparison.first, comparison.second)
    arms = [results.experiment.arms[arm] for arm in (comparison.first, comparison.second)]
    if chosen.total:
        low, high = chosen.interval
        unclear = " That is no clear difference." * (low <= 0.5 <= high)
        aside(f"Choosing blind, you preferred {arms[1].title} in {chosen}.{unclear}")
    with st.container(horizontal=True, vertical_alignment="center"):
        for number, arm in enumerate(arms[::-1] if sign <= 0 else arms):
            _offer_switch(arm, number, primary=bool(sign) and not number)


def _offer_switch(arm: Arm, number: int, *, primary: bool) -> None:
    prompts = session.desk().prompts
    if not (version := prompts.holding(arm.prompt)):
        return
    if prompts.in_use(version.name).id == version.id:
        aside(f"{version.title} is active.")
    elif st.button(
        f"Activate {version.title}",
        key=f"activate-{number}",
        type="primary" if primary else "secondary",
    ):
        prompts.activate(version.id)
        st.toast("It applies from the next draft.")
        st.rerun()


def _scores(results: Results, comparison: Comparison | None) -> None:
    arms = results.experiment.arms
    columns = [results.summary(arm).rows() for arm in range(len(arms))]
    header = ["", *(arm.title for arm in arms)]
    if comparison:
        header.append(f"{arms[comparison.second].title}, less {arms[comparison.first].title}")
        columns.append(
            {MEASURES[n].title: _difference(n, c) for n, c in comparison.measures.items()}
        )
    names = dict.fromkeys(name for column in columns for name in column)
    show_table("Scores", header, {name: [each.get(name, "") for each in columns] for name in names})
    aside("Ranges are 95% intervals. Among this many measures, one may differ by chance.")


def _difference(name: str, contrast: Contrast) -> str:
    def signed(value: float) -> str:
        return "+" * (value > 0) + MEASURES[name].shown(value)

    if contrast.low is None or contrast.high is None:
        return f"{signed(contrast.mean)}: too few cases to tell"
    interval = f"{signed(contrast.low)} to {signed(contrast.high)}"
    return f"{signed(contrast.mean)} ({interval}): {contrast.verdict}"
