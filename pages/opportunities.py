"""The posts worth answering, in two lists."""

import streamlit as st

from pages.widgets import session
from pages.widgets.adding import add_posts
from pages.widgets.care import care_flag
from pages.widgets.download import offer_download
from pages.widgets.gathering import draft_top, gathering
from pages.widgets.guide import first_steps
from pages.widgets.plain import aside, reported
from pages.widgets.posts import answer, point_box, show_post
from pages.widgets.sending import outcome_of
from pages.widgets.watching import redraw_on_change
from rejoinder.inbox.ranking import Ranked
from rejoinder.platforms import PLATFORMS
from rejoinder.records.opportunities import OpportunityStatus, Shelf

PAGE_SIZE = 20
SHELVES: dict[Shelf, str] = {"to_you": "To you", "found": "Found"}
STATUSES: tuple[OpportunityStatus, ...] = ("pending", "responded", "dismissed", "expired")
ANSWERABLE = "My notes can answer"


def show() -> None:
    st.title("Opportunities")
    profile_id = session.profile().id
    with st.sidebar:
        redraw_on_change(lambda: _added(profile_id))
    with st.container():
        first_steps(profile_id)
        offer_download()
        gathering(profile_id)
    connected = session.desk().accounts.all(profile_id)
    with st.expander("Add a post", key="add-a-post") if connected else st.container():
        add_posts(profile_id)
    _list(profile_id)


def _added(profile_id: str) -> object:
    """Only what was pasted: a polled post waits for a press, so that the list stays still."""
    desk = session.desk()
    newest = desk.inbox.newest(profile_id, limit=PAGE_SIZE)
    pasted = next((post.id for post in newest if post.origin == "pasted"), None)
    return pasted, pasted and len(desk.drafts.versions(pasted))


def _list(profile_id: str) -> None:
    desk = session.desk()
    bar, (words, kind, only) = (
        st.container(horizontal=True, vertical_alignment="center"),
        _filters(),
    )
    everything = desk.ranking.listed(profile_id, kind, containing=words)
    matching = [each for each in everything if only == "Everything" or only in _kinds(each)]
    lists = {shelf: [e for e in matching if e.opportunity.shelf == shelf] for shelf in SHELVES}
    with bar:
        shelf = _shelf(lists)
        if kind == "pending" and lists[shelf]:
            draft_top(profile_id, shelf)
    shown = st.session_state.get("posts_shown", PAGE_SIZE)
    if not (cards := lists[shelf][:shown]):
        aside("Nothing matches." if words or only != "Everything" else f"Nothing is {kind} here.")
    elif kind == "pending":
        _several([card.opportunity.id for card in cards])
    for card in cards:
        with st.container(border=True, gap="xsmall"), reported():
            _card(card)
    if len(lists[shelf]) > shown and st.button("Show more"):
        st.session_state["posts_shown"] = shown + PAGE_SIZE
        st.rerun()


def _filters() -> tuple[str, OpportunityStatus, str]:
    search, status, kinds = st.columns([2, 1, 1])
    options = ("Everything", ANSWERABLE, *(platform.title for platform in PLATFORMS.values()))
    return (
        search.text_input(
            "Search the posts", type="search", placeholder="Search", label_visibility="collapsed"
        ),
        status.selectbox("Status", STATUSES, format_func=str.title, label_visibility="collapsed"),
        kinds.selectbox("Only", options, label_visibility="collapsed"),
    )


def _kinds(card: Ranked) -> list[str]:
    post = card.opportunity
    return [PLATFORMS[post.platform].title, *[ANSWERABLE] * bool(post.fit and post.fit.answerable)]


def _shelf(lists: dict[Shelf, list[Ranked]]) -> Shelf:
    """Until the user picks one, the first that has posts."""
    usual: Shelf = "found" if lists["found"] and not lists["to_you"] else "to_you"
    chosen: Shelf = st.session_state.get("shelf", usual)
    for shelf, title in SHELVES.items():
        st.button(
            f"{title}: {len(lists[shelf]):,}",
            key=f"shelf-{shelf}",
            type="primary" if shelf == chosen else "secondary",
            on_click=st.session_state.update,
            kwargs={"shelf": shelf},
        )
    return chosen


def _several(ids: list[str]) -> None:
    ticked = [each for each in ids if st.session_state.get(f"tick-{each}")]
    with st.container(horizontal=True, gap="small"):
        st.button(
            "Select none" if ticked else "Select all shown",
            type="tertiary",
            on_click=st.session_state.update,
            args=({f"tick-{each}": not ticked for each in ids},),
        )
        if ticked and st.button(f"Dismiss {len(ticked)} selected", type="tertiary"):
            session.desk().inbox.dismiss_all(ticked)
            st.rerun()


def _card(card: Ranked) -> None:
    desk, post = session.desk(), card.opportunity
    show_post(post)
    aside(f"{', '.join(card.reasons)}." if post.status == "pending" else outcome_of(post))
    care_flag(post)
    job = desk.background.current("draft", post.id)
    started = desk.drafts.versions(post.id) or (job and job.active)
    with st.container(horizontal=True, vertical_alignment="center"):
        if post.status == "pending":
            st.checkbox("Select", key=f"tick-{post.id}")
        if started:
            if st.button("Open draft", key=f"open-{post.id}", type="primary"):
                session.go_to("drafts", post=post.id)
        elif post.status == "pending":
            point_box(post, label_visibility="collapsed")
            if st.button("Draft", key=f"draft-{post.id}", type="primary"):
                answer(post, with_model=True)
            if st.button("Write", key=f"write-{post.id}", help="Write it yourself, with no model"):
                answer(post, with_model=False)
        if (
            post.status == "pending"
            and post.account_id
            and st.button("Like", key=f"like-{post.id}")
        ):
            desk.outbox.like(post.id)
            st.rerun()
        if post.status == "pending" and st.button("Dismiss", key=f"dismiss-{post.id}"):
            desk.inbox.dismiss(post.id)
            st.rerun()
        if post.restorable and st.button("Restore", key=f"restore-{post.id}"):
            desk.inbox.restore(post.id)
            st.rerun()
