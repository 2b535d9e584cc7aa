"""What surrounds every page: the menu, the profile and the model in use."""

from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from pages.widgets import session
from pages.widgets.outbox import outbox
from pages.widgets.plain import aside, notice, reported

MENU = {
    "": {"opportunities": "inbox", "drafts": "edit_note"},
    "Set up": {
        "notes": "library_books",
        "accounts": "alternate_email",
        "voice": "record_voice_over",
        "rules": "rule",
        "settings": "settings",
    },
    "Go further": {
        "suggestions": "difference",
        "roundtable": "groups",
        "telemetry": "monitoring",
        "lab": "science",
    },
}


def main() -> None:
    st.set_page_config(page_icon=Path(__file__).with_name("icon.svg"), layout="wide")
    pages = {name: _page(name, icon) for icons in MENU.values() for name, icon in icons.items()}
    st.session_state[session.PAGES] = pages
    menu = {section: [pages[name] for name in names] for section, names in MENU.items()}
    # The first page lives at /, and Streamlit would call its name "not found".
    home = partial(session.go_to, "opportunities")
    menu[""].append(st.Page(home, title="Home", url_path="opportunities", visibility="hidden"))
    page = st.navigation(menu, expanded=True)
    st.set_page_config(page_title=f"{page.title} · Rejoinder")
    with st.sidebar, reported():
        _sidebar()
    with reported():
        outbox()
    with reported():
        page.run()


def _page(name: str, icon: str) -> StreamlitPage:
    def show() -> None:
        import_module(f"pages.{name}").show()  # only now: the charts' libraries take a second

    path = "home" if name == "opportunities" else name
    return st.Page(show, title=name.title(), icon=f":material/{icon}:", url_path=path)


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
    aside(f"Drafts are written by:\n{desk.models.drafting().title}")
    if warning := desk.models.spending.warning():
        notice(warning, "warning")
