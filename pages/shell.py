"""What surrounds every page: the menu, the profile and the model in use."""

from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st

from pages.widgets import session
from pages.widgets.lab.editing import keep_typed_layers
from pages.widgets.notebook import save_open_note
from pages.widgets.outbox import outbox
from pages.widgets.plain import notice, reported

ICONS = {
    "opportunities": "inbox",
    "drafts": "edit_note",
    "suggestions": "difference",
    "roundtable": "groups",
    "notes": "library_books",
    "accounts": "alternate_email",
    "voice": "record_voice_over",
    "rules": "rule",
    "telemetry": "monitoring",
    "lab": "science",
    "settings": "settings",
}


def main() -> None:
    st.set_page_config(page_icon=Path(__file__).with_name("icon.svg"), layout="wide")
    pages = {
        name: st.Page(
            partial(_show, name), title=name.title(), icon=f":material/{icon}:", url_path=name
        )
        for name, icon in ICONS.items()
    }
    st.session_state[session.PAGES] = pages
    page = st.navigation(list(pages.values()), expanded=True)
    st.set_page_config(page_title=f"{page.title} · Rejoinder")
    with st.sidebar, reported():
        _sidebar()
    with st.sidebar, reported():
        outbox()
        save_open_note()
        keep_typed_layers()
    with reported():
        page.run()


def _show(name: str) -> None:
    import_module(f"pages.{name}").show()  # only now: the charts' libraries take a second


def _sidebar() -> None:
    desk = session.desk()
    names = {profile.id: profile.name for profile in desk.profiles.all()}
    if len(names) > 1:
        current = session.profile().id
        chosen = st.selectbox(
            "Profile", names, index=list(names).index(current), format_func=names.__getitem__
        )
        if chosen != current:
            st.query_params.clear()
            session.use_profile(chosen)
    st.caption("Drafts are written by")
    st.text(desk.models.drafting().title)
    if warning := desk.models.spending.warning():
        notice(warning, "warning")
