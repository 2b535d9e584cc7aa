"""Judging outputs: by a model with a rubric, or by the user, blind."""

import streamlit as st

from pages.widgets import session
from pages.widgets.editor import editor
from pages.widgets.plain import aside, excerpt, notice
from rejoinder.lab.results import Results


@st.cache_resource(show_spinner=False)
def _typed(experiment_id: str) -> dict[str, str]:
    """It outlives a change of page and a reload."""
    return {}


def ask_for_rubric(results: Results) -> None:
    desk, experiment = session.desk(), results.experiment
    typed = _typed(experiment.id)
    with st.container(width=480):
        editor(
            "What makes a reply pass",
            typed.setdefault("rubric", experiment.rubric),
            key=f"rubric-{experiment.id}",
            document=experiment.id,
            save=lambda edit: typed.update(rubric=edit.text),
            placeholder="It answers the question that was asked, and sounds like a person.",
        )
        names = list(dict.fromkeys(filter(None, (experiment.judge, *desk.models.choices()))))
        judge = st.selectbox("Judge", names, accept_new_options=True)
        aside(desk.lab.experiments.estimate_judging(experiment, judge))
        if st.button("Judge the outputs", type="primary"):
            desk.lab.experiments.set_rubric(experiment.id, typed["rubric"], judge)
            desk.background.experiment(experiment.id)
            st.rerun()


def choose_blind(results: Results, first: int, second: int) -> None:
    experiment, pairs = results.experiment, results.blind_pairs(first, second)
    waiting = [pair for pair in pairs if pair.key not in experiment.choices]
    if not waiting:
        done = "You have chosen for every case where the replies differ."
        notice(f"{done} Switch this off to see the result." if pairs else "No two replies differ.")
        return
    key, case, cells = waiting[0]
    aside(f"{len(pairs) - len(waiting) + 1} of {len(pairs)}. Post: {excerpt(case.post.text, 1000)}")
    choose = session.desk().lab.experiments.choose
    for side, column, cell in zip(
        ("left", "right"), st.columns(2, border=True), cells, strict=True
    ):
        column.text(cell.text)
        column.button(
            f"The {side} one",
            key=f"{side}-{key}",
            on_click=choose,
            args=(experiment.id, key, cell.arm),
        )
    st.button(
        "Neither is better", key=f"tie-{key}", on_click=choose, args=(experiment.id, key, None)
    )
