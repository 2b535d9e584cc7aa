"""Setting an experiment up, and choosing one to read."""

import streamlit as st

from pages.widgets import session
from pages.widgets.lab.choices import choose_prompt, models_for, version_title
from pages.widgets.lab.results import show_results
from pages.widgets.lab.sets import set_titles
from pages.widgets.plain import aside, notice, reported
from rejoinder.lab.experiments import MAX_REPEATS
from rejoinder.lab.records import Experiment

COMPARE, PROPOSE = "Compare versions", "Propose a better prompt"


def experiments(profile_id: str) -> None:
    past = {each.id: each for each in session.desk().lab.experiments.all(profile_id)}
    latest = next(iter(past), "")  # a new one is shown at once
    with st.expander("New experiment", expanded=not past, key=f"new-{latest}"), reported():
        _plan(profile_id)
    if past:
        titles = {
            e.id: f"{e.created_at.astimezone():%d %b %H:%M:%S} · {e.title}" for e in past.values()
        }
        chosen = st.selectbox(
            "Experiment", titles, format_func=titles.__getitem__, key=f"run-{latest}"
        )
        show_results(chosen)


def _plan(profile_id: str) -> None:
    desk = session.desk()
    service, sets = desk.lab.experiments, set_titles(profile_id)
    if not sets:
        aside("An experiment needs a test set. Make one from your history under Test sets, or:")
        if st.button("Add the starter set"):
            desk.lab.sets.starter(profile_id)
            st.rerun()
        return
    mode = st.segmented_control("What to do", (COMPARE, PROPOSE), default=COMPARE, required=True)
    with st.container(horizontal=True):
        set_id = st.selectbox("Test set", sets, format_func=sets.__getitem__)
        name = choose_prompt("tested-prompt")
    versions = {each.id: version_title(each) for each in desk.prompts.all(name)}
    active, models = desk.prompts.in_use(name).id, models_for(name)
    if mode == PROPOSE:
        version = st.selectbox(
            "Version", versions, list(versions).index(active), versions.__getitem__
        )
        aside(
            "The model studies this version's failures on half of the set. "
            "Its revision is tested on the other half, and you decide."
        )
        _offer(service.plan_proposal(set_id, version, models[0]), PROPOSE)
        return
    newest = list(versions)[-1]
    rival = desk.prompts.previous(name) if newest == active else None
    usual = list(dict.fromkeys([rival.id if rival else active, newest]))
    with st.container(horizontal=True):
        chosen = st.multiselect("Versions", versions, usual, versions.__getitem__)
        names = st.multiselect("Models", models, models[:1], accept_new_options=True)
        repeats = st.number_input("Repeats", 1, MAX_REPEATS, width=140)
    fresh = st.checkbox("Write every output anew, even where an earlier run has it")
    if chosen and names:
        _offer(service.plan(set_id, chosen, names, repeats=repeats, fresh=fresh), "Run")
    else:
        aside("Choose at least one version and one model.")


def _offer(planned: Experiment, label: str) -> None:
    desk = session.desk()
    notice(desk.lab.experiments.estimate(planned).summary)
    if st.button(label, type="primary", key="start-experiment"):
        desk.background.experiment(desk.lab.experiments.start(planned).id)
        st.rerun()
