"""A background job's progress, and how it ended."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, notice

REFRESH_SECONDS = 0.5


def follow(kind: str, target: str = "", *, show_result: bool = False) -> bool:
    """Show the job, if there is one. True while it is under way."""
    job = session.desk().background.current(kind, target)
    if job is None:
        return False
    if job.active:
        _live(kind, target)
    elif job.status == "failed":
        notice(job.message, "error")
        if "Settings" in job.message and kind != "test":
            session.link_to("settings", "Open Settings")
    elif job.status == "done" and show_result:
        notice(job.message, "success")
    return job.active


def failed(kind: str, target: str = "") -> bool:
    job = session.desk().background.current(kind, target)
    return bool(job and job.status == "failed")


@st.fragment(run_every=REFRESH_SECONDS)
def _live(kind: str, target: str) -> None:
    background = session.desk().background
    job = background.current(kind, target)
    if job is None or not job.active:
        st.rerun()
    with st.container(border=True):
        if job.partial_text:
            st.text(f"{job.partial_text} ▍")
        if job.fraction is not None:
            st.progress(job.fraction)
        with st.container(horizontal=True, vertical_alignment="center"):
            aside(f"{job.message}…")
            if st.button("Cancel", key=f"cancel-{kind}-{target}"):
                background.cancel(job)
                st.rerun()
