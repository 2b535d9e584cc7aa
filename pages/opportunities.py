"""The posts worth answering, in two lists."""

import streamlit as st

from pages.widgets import session
from pages.widgets.adding import add_posts
from pages.widgets.cards import carry_out, show_cards
from pages.widgets.download import offer_download
from pages.widgets.gathering import draft_top, gathering
from pages.widgets.guide import first_steps
from pages.widgets.plain import aside
from pages.widgets.tabs import folded
from pages.widgets.watching import redraw_on_change
from rejoinder.platforms import PLATFORMS
from rejoinder.records.opportunities import OpportunityStatus, Shelf

PAGE_SIZE = 20
SHELVES: dict[Shelf, str] = {"to_you": "To you", "found": "Found"}
STATUSES: tuple[OpportunityStatus, ...] = ("pending", "responded", "dismissed", "expired")
ONLY = {"": "Everything", "answerable": "My notes can answer"} | {
    name: platform.title for name, platform in PLATFORMS.items()
}
NO_MATCH = "Nothing matches. Clear the search, or choose Everything."
NONE_CLOSED = "Nothing is {} here. Choose Pending to see what waits."
EMPTY = {
    (
        "pending",
        "to_you",
    ): "No reply or mention waits. They come from the accounts that you connect.",
    ("pending", "found"): "Nothing waits here. Paste a post, or add a search on the Accounts page.",
}


def show() -> None:
    carry_out()
    st.title("Opportunities")
    desk, profile_id = session.desk(), session.profile().id
    with st.sidebar:
        redraw_on_change(lambda: _added(profile_id))
    with st.container():
        first_steps(profile_id)
        offer_download()
        gathering(profile_id)
    if not (desk.accounts.all(profile_id) or desk.examples.present(profile_id)):
        with st.container():
            add_posts(profile_id)
    else:
        folded("Add a post", add_posts, profile_id)
    _list(profile_id)


def _added(profile_id: str) -> object:
    """Only what was pasted: a polled post waits for a press, so that the list stays still."""
    desk = session.desk()
    newest = desk.inbox.newest(profile_id, limit=PAGE_SIZE)
    pasted = next((post.id for post in newest if post.origin == "pasted"), None)
    return pasted, pasted and desk.drafts.count(pasted)


def _list(profile_id: str) -> None:
    bar = st.container(horizontal=True, vertical_alignment="center")
    words, status, only = _filters()
    shown = st.session_state.get("posts_shown", PAGE_SIZE)
    counts, shelf, posts = session.desk().ranking.listing(
        profile_id,
        shown,
        st.session_state.get("shelf"),
        status,
        containing=words,
        platform=only if only in PLATFORMS else None,
        answerable=only == "answerable",
    )
    filtered = bool(words.strip() or only)
    with bar:
        for each, title in SHELVES.items():
            st.button(
                f"{title}: {counts[each]:,}",
                key=f"shelf-{each}",
                type="primary" if each == shelf else "secondary",
                on_click=st.session_state.update,
                kwargs={"shelf": each},
            )
        if status == "pending" and posts:
            draft_top(profile_id, shelf, None if filtered else posts)
    with st.container():
        if not posts:
            aside(NO_MATCH if filtered else EMPTY.get((status, shelf), NONE_CLOSED.format(status)))
    show_cards(posts)
    if counts[shelf] > shown and st.button("Show more"):
        st.session_state["posts_shown"] = shown + PAGE_SIZE
        st.rerun()


def _filters() -> tuple[str, OpportunityStatus, str]:
    search, status, kinds = st.columns([2, 1, 1])
    return (
        search.text_input(
            "Search the posts", type="search", placeholder="Search", label_visibility="collapsed"
        ),
        status.selectbox("Status", STATUSES, format_func=str.title, label_visibility="collapsed"),
        kinds.selectbox("Only", ONLY, format_func=ONLY.__getitem__, label_visibility="collapsed"),
    )
