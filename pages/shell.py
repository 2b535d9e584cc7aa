"""What surrounds every page: the menu, the profile, the model in use, and the outbox."""

from importlib import import_module
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from pages.widgets import session
from pages.widgets.layout import draw_dialog
from pages.widgets.outbox import show_outbox
from pages.widgets.plain import aside, notice, reported

MENU = {
    "Daily work": {"inbox": "inbox", "opportunities": "travel_explore"},
    "What it knows": {"notes": "library_books", "voice": "record_voice_over", "rules": "rule"},
    "Tuning and set-up": {
        "accounts": "alternate_email",
        "settings": "settings",
        "suggestions": "difference",
        "roundtable": "groups",
        "telemetry": "monitoring",
        "lab": "science",
    },
}
SIDEBAR_PIXELS = 208


def main() -> None:
    icon = Path(__file__).with_name("icon.svg")
    st.set_page_config(page_icon=icon, layout="wide", initial_sidebar_state=SIDEBAR_PIXELS)
    pages = {name: _page(name, icon) for icons in MENU.values() for name, icon in icons.items()}
    st.session_state[session.PAGES] = pages
    menu = {section: [pages[name] for name in names] for section, names in MENU.items()}
    # The first page lives at /, and Streamlit would call its own address "not found".
    home = st.Page(_go_home, title="Home", url_path="home", default=True, visibility="hidden")
    menu["Daily work"].append(home)
    page = st.navigation(menu, expanded=True)
    st.set_page_config(page_title=f"{page.title} · Rejoinder")
    with st.sidebar, reported():
        _sidebar()
    with reported():
        page.run()
        draw_dialog(page.title)
    with reported():
        show_outbox(with_undo=page.title in ("Inbox", "Opportunities"))


def _go_home() -> None:
    session.go_to("inbox", **st.query_params.to_dict())


def _page(name: str, icon: str) -> StreamlitPage:
    def show() -> None:
        import_module(f"pages.{name}").show()  # only now: the charts' libraries take a second

    path = "drafts" if name == "inbox" else name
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
