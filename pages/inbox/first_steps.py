"""A new user's way to a first draft, while the model downloads and warms up."""

import shutil
import time
from io import BytesIO

import streamlit as st

from pages.accounts import connect_form
from pages.notes.sources import choose_source
from pages.widgets import jobs, session
from pages.widgets.adding import paste_form
from pages.widgets.plain import as_label, aside, notice, reported
from rejoinder import tasks
from rejoinder.voice.importing import found_in_file

WARM_AGAIN_SECONDS = 600
STEPS = ("What do you know?", "Where do you post?", "A first draft")


def wanted(profile_id: str) -> bool:
    return not session.desk().tables.opportunities.latest(profile_id=profile_id)


def show(profile_id: str) -> None:
    desk, skipped = session.desk(), st.session_state.setdefault(f"skipped-{profile_id}", set())
    knows = desk.notes.sources(profile_id) or desk.notes.any_for(profile_id)
    done = (knows or 0 in skipped, desk.accounts.all(profile_id) or 1 in skipped, False)
    step = [*map(bool, done)].index(False)
    with st.sidebar:
        jobs.redraw_on_change(lambda: wanted(profile_id))
    st.title("Welcome")
    aside("Rejoinder drafts short replies from what you know. It sends nothing unless you say.")
    asking, meanwhile = st.columns([3, 2], gap="large")
    with asking:
        st.header(f"{step + 1} of {len(STEPS)}: {STEPS[step]}", anchor=False)
        with st.container(border=True), reported():
            (_knowledge, _accounts, _first_post)[step](profile_id)
        with st.container(horizontal=True):
            if step < len(STEPS) - 1:
                st.button("Skip this", on_click=skipped.add, args=[step])
            if not knows and st.button("Try an example first", icon=":material/potted_plant:"):
                desk.examples.add(profile_id)
                tasks.sync.submit(desk, profile_id)
                _download_once()
                st.rerun()
    with meanwhile:
        for kind in ("fetch", "sync"):
            jobs.follow(kind, profile_id, show_result=True)
        jobs.follow("poll", profile_id)
        with reported():
            if step:
                _download_once()
            _model(profile_id)


def _knowledge(profile_id: str) -> None:
    if not choose_source(profile_id, "Inbox"):
        return
    label = "Or your archive from Bluesky, Mastodon or X: its public replies are used"
    if file := st.file_uploader(label, ["zip", "gz", "car", "js", "json"]):
        with st.spinner("Reading your replies"):
            texts, public = found_in_file(file.name, BytesIO(file.getvalue()))
            summary = session.desk().replies.add(profile_id, texts, public=public).summary
        if session.desk().notes.any_for(profile_id):
            st.rerun()
        notice(f"{summary} None can serve as an answer, so add a site or a folder too.")


def _accounts(profile_id: str) -> None:
    aside("Posts to you then arrive by themselves. For any other platform, skip this and paste.")
    connect_form(profile_id)


def _first_post(profile_id: str) -> None:
    if session.desk().accounts.all(profile_id):
        aside("Posts to you will appear here as they come. Or try one now.")
    paste_form(profile_id)


def _download_once() -> None:
    """Its size has been in view since the first step. One that was cancelled stays so."""
    desk = session.desk()
    if desk.models.missing() and not desk.jobs.current("download"):
        tasks.download.submit(desk)


def _model(profile_id: str) -> None:
    desk = session.desk()
    jobs.offer_download()
    warm_up(profile_id)
    jobs.follow("warm_up", profile_id)
    if not desk.models.drafting().embedded:
        return
    if names := _on_ollama():
        aside("Ollama is running here. It can use a GPU, and is then much faster.")
        with st.container(horizontal=True):
            for name in names[:3]:
                if st.button(f"Use {as_label(name)}", key=f"ollama-{name}"):
                    desk.models.use_ollama(name)
                    desk.jobs.cancel_all(kind=["download", "warm_up"])
                    st.rerun()
    elif any(map(shutil.which, ("nvidia-smi", "rocm-smi"))):
        aside("The embedded model can't use this computer's GPU. Ollama can, and is much faster.")
        session.link_to("settings", "Start Ollama and reload, or choose it in Settings")


@st.cache_data(ttl=10, show_spinner=False)
def _on_ollama() -> list[str]:
    return list(session.desk().models.on_ollama())


def warm_up(profile_id: str) -> None:
    """While the user reads. It frees its memory again if they leave it idle."""
    desk, last = session.desk(), st.session_state.get(key := f"warmed-{profile_id}")
    due = not last or time.monotonic() - last > WARM_AGAIN_SECONDS
    wanted = desk.configuration.load().draft_when_free and desk.models.drafting().embedded
    if due and wanted and not desk.models.missing():
        st.session_state[key] = time.monotonic()
        tasks.warm_up.submit_behind(desk, "warm", profile_id)
