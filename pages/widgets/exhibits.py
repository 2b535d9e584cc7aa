"""The drafts behind a bar, each with its trace and a way into a test set."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, excerpt, notice, reported, show_marked
from pages.widgets.trace import show_trace
from rejoinder.lab.sets import MAX_CASES
from rejoinder.telemetry import Bar, Scope
from rejoinder.telemetry.behind import Exhibit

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


def show_exhibits(scope: Scope, bar: Bar) -> None:
    desk, key = session.desk(), f"listed-{bar}"
    listed = st.session_state.get(key, PAGE_SIZE)
    exhibits = desk.telemetry.behind(scope, bar, listed)
    if not exhibits:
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
    for exhibit in exhibits:
        with st.container(border=True):
            _exhibit(exhibit, name)
    if len(exhibits) == listed and st.button("Show more"):
        st.session_state[key] = listed * 2
        st.rerun()


def _exhibit(exhibit: Exhibit, set_name: str) -> None:
    run, post, draft, trace = exhibit
    aside(f"Post: {excerpt(post.text, 300)}" if post else "A preview of the voice.")
    if exhibit.first_output is not None:
        show_marked(exhibit.first_output, exhibit.violations)
    outcome = f"{draft.status} {draft.dismissal_reason}".strip() if draft else ""
    if run.error:
        notice(exhibit.cause or failure_title(run.error), "warning")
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
            session.go_to("drafts", post=post.id)
    if adding:
        _add([run.id], set_name)
    if trace and traced:
        show_trace(trace)


@reported()
def _add(run_ids: list[str], name: str) -> None:
    sets = session.desk().lab.sets
    added = {sets.add_run(each, name).id for each in run_ids}
    notice(f"Cases in “{name}” now: {sum(map(sets.size, added)):,}.", "success")
