"""What surrounds every page: the menu, the profile and the model in use."""

import streamlit as st

from pages import (
    accounts,
    drafts,
    lab,
    notes,
    opportunities,
    roundtable,
    rules,
    settings,
    suggestions,
    telemetry,
    voice,
)
from pages.widgets import session
from pages.widgets.lab.editing import keep_typed_layers
from pages.widgets.notebook import save_open_note
from pages.widgets.outbox import outbox
from pages.widgets.plain import notice, reported

PAGES = {
    "opportunities": (opportunities.show, "inbox"),
    "drafts": (drafts.show, "edit_note"),
    "suggestions": (suggestions.show, "difference"),
    "roundtable": (roundtable.show, "groups"),
    "notes": (notes.show, "library_books"),
    "accounts": (accounts.show, "alternate_email"),
    "voice": (voice.show, "record_voice_over"),
    "rules": (rules.show, "rule"),
    "telemetry": (telemetry.show, "monitoring"),
    "lab": (lab.show, "science"),
    "settings": (settings.show, "settings"),
}


def main() -> None:
    st.set_page_config(page_icon="💬", layout="wide")
    pages = {
        name: st.Page(show, title=name.title(), icon=f":material/{icon}:", url_path=name)
        for name, (show, icon) in PAGES.items()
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
