"""Background work as a page shows it: a job's progress, a download, and changes from outside."""

from collections.abc import Callable

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, notice, reported
from rejoinder import tasks

REFRESH_SECONDS = 0.5


def follow(kind: str, target: str = "", *, show_result: bool = False) -> bool:
    """Show the job, if there is one. True while it is under way."""
    job = session.desk().jobs.current(kind, target)
    if job is None:
        return False
    if job.active:
        _live(kind, target)
    elif job.status == "failed":
        notice(job.message, "error")
        if job.in_settings and kind != "test":
            session.link_to("settings", "Open Settings")
    elif job.status == "done" and show_result:
        notice(job.message, "success")
    return job.active


def failed(kind: str, target: str = "") -> bool:
    job = session.desk().jobs.current(kind, target)
    return bool(job and job.status == "failed")


@st.fragment(run_every=REFRESH_SECONDS)
def _live(kind: str, target: str) -> None:
    desk = session.desk()
    job = desk.jobs.current(kind, target)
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
                desk.jobs.cancel(job)
                st.rerun()


@reported()
def offer_download(*, with_alternatives: bool = True) -> None:
    desk = session.desk()
    if not (missing := desk.models.missing()):
        return
    with st.container(border=True):
        st.markdown("**The model isn't on this computer yet**")
        for needs in missing:
            st.text(needs)
        aside("The first draft also starts the download. Notes and search work in the meantime.")
        downloading = follow("download")
        with st.container(horizontal=True, vertical_alignment="center"):
            if not downloading and st.button("Download the model", icon=":material/download:"):
                tasks.download.submit(desk)
                st.rerun()
            if with_alternatives:
                session.link_to("settings", "Use a Claude key or your own server instead")


WATCH_SECONDS = 2


def redraw_on_change(state: Callable[[], object]) -> None:
    """Call it before drawing what `state` stands for, so that no change falls in between."""
    _watch(state, state())


@st.fragment(run_every=WATCH_SECONDS)
def _watch(state: Callable[[], object], drawn: object) -> None:
    if state() != drawn:
        st.rerun()
