"""The first steps, and the example."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside


def first_steps(profile_id: str) -> None:
    desk = session.desk()
    runs = desk.telemetry.runs
    if desk.examples.present(profile_id):
        with st.container(horizontal=True, vertical_alignment="center"):
            aside("The example is loaded: a gardener's notes, and posts to try them on.")
            if st.button("Remove the example"):
                desk.examples.remove(profile_id)
                desk.background.sync(profile_id)
                st.rerun()
    elif not runs(profile_id, example=False) and not (
        desk.inbox.count(profile_id) or desk.accounts.all(profile_id)
    ):
        _steps(profile_id)


def _steps(profile_id: str) -> None:
    desk = session.desk()
    with st.container(border=True):
        st.markdown("**Welcome. Rejoinder drafts short replies from what you have written down.**")
        notes, voice, post = st.columns(3)
        with notes:
            count = desk.notes.count(profile_id=profile_id)
            session.link_to("notes", "1\\. Add your notes")
            aside(f"Done: {count:,} added." if count else "A folder of Markdown, text or PDF.")
        with voice:
            session.link_to("voice", "2\\. Describe your voice")
            aside("Optional. Until then, drafts are professional, direct and calm.")
        with post:
            session.link_to("accounts", "3\\. Connect an account")
            aside("Or paste a post below. Nothing is sent until you approve it.")
        if st.button("Try an example first", icon=":material/potted_plant:"):
            desk.examples.add(profile_id)
            desk.background.sync(profile_id)
            st.rerun()
