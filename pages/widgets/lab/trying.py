"""An edit's exact request, and its outputs for the pinned posts."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.lab.choices import models_for
from pages.widgets.lab.grid import show_grid
from pages.widgets.plain import aside, excerpt, notice, reported
from pages.widgets.trace import show_request
from rejoinder.lab.sets import PINS
from rejoinder.prompts import Prompt, Version
from rejoinder.records.cases import Case

RECENT = 20


def preview(profile_id: str, prompt: Prompt) -> None:
    lab, cases = session.desk().lab, _posts(profile_id)
    case = cases[st.selectbox("Preview the request for", cases, format_func=excerpt)]
    if prompt.purpose == "drafting" and not (case.grounds or case.post.analysis):
        aside("This post is taken for a question until Try has analysed it.")
    with st.container(height=470):
        show_request(lab.workbench.preview(prompt, case, models_for(prompt.name)[0]))


def try_out(profile_id: str, version: Version, prompt: Prompt | None) -> None:
    desk = session.desk()
    lab, last = desk.lab, desk.lab.workbench.last_try(profile_id, version.name)
    st.subheader("Try it on the pinned posts", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = st.selectbox("Model", models_for(version.name), accept_new_options=True, width=320)
        trying = st.button("Try", disabled=not prompt)
        if (pins := st.popover("Pinned posts", key="pinned", on_change="rerun")).open:
            with pins:
                _pin(profile_id)
    if trying:
        if last and (job := desk.background.current("experiment", last.id)):
            desk.background.cancel(job)
        planned = lab.workbench.plan_try(profile_id, version.id, model)
        desk.background.experiment(lab.experiments.start(planned).id)
        st.rerun()
    if not last:
        aside("Try runs the text above without saving it, beside the active version's outputs.")
    elif not jobs.follow("experiment", last.id):
        if last.arms[-1].prompt != prompt:
            notice("These outputs are not from the text above. Press Try again.")
        show_grid(lab.experiments.results(last.id), "try")


def _posts(profile_id: str) -> dict[str, Case]:
    """By text, the pinned ones first."""
    sets, cases = session.desk().lab.sets, dict[str, Case]()
    for case in (*sets.pinned(profile_id), *sets.recent(profile_id, RECENT)):
        cases.setdefault(case.post.text, case)
    return cases


def _pin(profile_id: str) -> None:
    sets, cases = session.desk().lab.sets, _posts(profile_id)
    for each in sets.all(profile_id):
        cases = cases | {c.post.text: c for c in sets.cases(each.id, RECENT)} | cases
    pinned = [case.post.text for case in sets.pinned(profile_id)]
    with st.form("pins", border=False, width=520), reported():
        chosen = st.multiselect(
            f"Up to {PINS}, from your latest posts and your test sets",
            cases,
            pinned,
            excerpt,
            max_selections=PINS,
        )
        if st.form_submit_button("Pin these"):
            sets.pin(profile_id, [cases[text] for text in chosen])
            st.rerun()
