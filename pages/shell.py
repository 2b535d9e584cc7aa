"""What surrounds every page: the menu, the profile, the model in use, and replies on their way."""

from functools import partial
from importlib import import_module
from math import ceil
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from pages.widgets import session
from pages.widgets.layout import draw_dialog
from pages.widgets.plain import aside, excerpt, link, notice, reported
from rejoinder.schema import now
from rejoinder.store.posts import UNDER_WAY, Delivery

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
        if page.title != "Drafts":  # which draws the dialog of its open post
            draw_dialog(page.title)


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


REFRESH_SECONDS = 0.5
FAILURES_SHOWN = 2
OPENING = 60  # characters


def outbox() -> None:
    deliveries = session.desk().outbox.unacknowledged(session.profile().id)
    if under_way := [each.id for each in deliveries if each.status in UNDER_WAY]:
        with st.bottom:  # a phone hides the sidebar
            _live(under_way)
    failed, sent = ([each for each in deliveries if each.status == s] for s in ("failed", "sent"))
    if hidden := len(failed[:-FAILURES_SHOWN]):
        with st.bottom:
            aside(f"Earlier replies that need a look: {hidden}. Close these to see them.")
    for delivery in failed[-FAILURES_SHOWN:] + sent:
        place = st.bottom if delivery.status == "failed" else st.sidebar
        with place, st.container(border=True, gap="xsmall"), reported():
            _ended(delivery)


@st.fragment(run_every=REFRESH_SECONDS)
def _live(ids: list[str]) -> None:
    sending = session.desk().outbox
    deliveries = [d for d in sending.unacknowledged(session.profile().id) if d.status in UNDER_WAY]
    if [each.id for each in deliveries] != ids:
        st.rerun()
    for delivery in reversed(deliveries):
        with st.container(horizontal=True, vertical_alignment="center"), reported():
            aside(excerpt(delivery.reply, OPENING))
            seconds = ceil((delivery.due_at - now()).total_seconds())
            st.text(f"Sending in {seconds} s" if seconds > 0 else "Sending…")
            shortcut = "Z" if delivery is deliveries[-1] else None
            if delivery.status == "waiting" and st.button(
                "Undo sending", key=f"undo-{delivery.id}", shortcut=shortcut, type="primary"
            ):
                sending.undo(delivery.id)
                session.go_to("drafts", post=delivery.opportunity_id)
            if delivery.error:
                notice(f"{delivery.error} Rejoinder keeps asking.", "warning")
                if st.button("Stop asking", key=f"stop-{delivery.id}"):
                    sending.stop_asking(delivery.id)
                    st.rerun()


def _ended(delivery: Delivery) -> None:
    desk = session.desk()
    aside(excerpt(delivery.reply, OPENING))
    if delivery.in_doubt:
        notice(delivery.error, "warning")
    elif delivery.status == "failed":
        notice(f"Not sent. {delivery.error}", "error")
    else:
        link("Sent. See the reply", desk.drafts.get(delivery.draft_id).platform_post_url)
    with st.container(horizontal=True, gap="xsmall"):
        opened = st.button("Open", key=f"open-delivery-{delivery.id}")
        if st.button("Close", key=f"close-delivery-{delivery.id}") or opened:
            desk.outbox.acknowledge(delivery.id)
            if opened:
                session.go_to("drafts", post=delivery.opportunity_id)
            st.rerun()
