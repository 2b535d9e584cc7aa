"""Paste a post, and choose which to answer."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.download import offer_download
from pages.widgets.guide import first_steps
from pages.widgets.plain import aside, reported
from pages.widgets.posts import POINT_HINT, point_box, show_post
from rejoinder.platforms import PLATFORMS
from rejoinder.records.opportunities import Opportunity, OpportunityStatus

PAGE_SIZE = 20


def show() -> None:
    st.title("Opportunities")
    profile_id = session.profile().id
    first_steps(profile_id)
    offer_download()
    jobs.follow("sync", profile_id)
    _paste(profile_id)
    _list(profile_id)


def _paste(profile_id: str) -> None:
    # New keys empty the boxes, once their post is safely stored.
    pasted = st.session_state.get("posts_pasted", 0)
    text = st.text_area("Paste a post", key=f"post-{pasted}", persist_state="session")
    left, right = st.columns([3, 1])
    point = left.text_input(
        "Your point (optional)",
        placeholder=POINT_HINT,
        key=f"new-point-{pasted}",
        persist_state="session",
    )
    platform = right.selectbox(
        "Platform",
        PLATFORMS,
        format_func=lambda name: PLATFORMS[name].title,
        key="platform",
        persist_state="session",
    )
    with st.container(horizontal=True):
        draft = st.button("Draft a reply", type="primary")
        write = st.button("Write it myself")
        keep = st.button("Keep for later")
    if draft or write or keep:
        with reported():
            post = session.desk().inbox.paste(profile_id, text, platform, point)
            st.session_state["posts_pasted"] = pasted + 1
            if keep:
                st.rerun()
            _answer(post, with_model=draft)


def _list(profile_id: str) -> None:
    inbox = session.desk().inbox
    status: OpportunityStatus = "pending"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.header("Posts", anchor=False)
        if inbox.count(profile_id, "dismissed") and st.toggle("Show dismissed"):
            status = "dismissed"
    shown = st.session_state.get("posts_shown", PAGE_SIZE)
    posts = inbox.newest(profile_id, status, shown)
    if not posts:
        aside("Nothing is waiting. Paste a post above.")
    for post in posts:
        with st.container(border=True), reported():
            _card(post)
    if inbox.count(profile_id, status) > shown and st.button("Show more"):
        st.session_state["posts_shown"] = shown + PAGE_SIZE
        st.rerun()


def _card(post: Opportunity) -> None:
    desk = session.desk()
    show_post(post)
    if post.status == "dismissed":
        if st.button("Restore", key=f"restore-{post.id}"):
            desk.inbox.restore(post.id)
            st.rerun()
        return
    job = desk.background.current("draft", post.id)
    started = desk.drafts.versions(post.id) or (job and job.active)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if started:
            if st.button("Open draft", key=f"open-{post.id}", type="primary"):
                session.go_to("drafts", post=post.id)
        else:
            point_box(post, label_visibility="collapsed")
            if st.button("Draft", key=f"draft-{post.id}", type="primary"):
                _answer(post, with_model=True)
            if st.button("Write", key=f"write-{post.id}", help="Write it yourself, with no model"):
                _answer(post, with_model=False)
        if st.button("Dismiss", key=f"dismiss-{post.id}"):
            desk.inbox.dismiss(post.id)
            st.rerun()


def _answer(post: Opportunity, *, with_model: bool) -> None:
    desk = session.desk()
    if with_model:
        desk.background.draft(post.id)
    else:
        desk.drafts.write(post.id)
    session.go_to("drafts", post=post.id)
