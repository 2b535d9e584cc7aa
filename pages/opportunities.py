"""Paste a post, and choose which to answer."""

from dataclasses import dataclass

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.care import care_flag
from pages.widgets.download import offer_download
from pages.widgets.editor import Edit, editor
from pages.widgets.guide import first_steps
from pages.widgets.plain import aside, reported
from pages.widgets.posts import POINT_HINT, point_box, show_post
from rejoinder.platforms import PLATFORMS
from rejoinder.records.opportunities import Opportunity, OpportunityStatus
from rejoinder.shapes import new_id

PAGE_SIZE = 20


@dataclass
class Unsent:
    """What stands in the paste box. It outlives a change of page and a reload."""

    document: str
    text: str = ""
    point: str = ""

    def keep(self, edit: Edit) -> None:
        self.text = edit.text


@st.cache_resource(show_spinner=False)
def _unsent(profile_id: str) -> Unsent:
    return Unsent(new_id())


def show() -> None:
    st.title("Opportunities")
    profile_id = session.profile().id
    first_steps(profile_id)
    offer_download()
    jobs.follow("sync", profile_id)
    _paste(profile_id)
    _list(profile_id)


def _paste(profile_id: str) -> None:
    unsent = _unsent(profile_id)
    editor(
        "Paste a post",
        unsent.text,
        key=f"paste-{profile_id}",
        document=unsent.document,
        save=unsent.keep,
    )
    left, right = st.columns([3, 1])
    unsent.point = left.text_input(
        "Your point (optional)",
        unsent.point,
        placeholder=POINT_HINT,
        key=f"new-point-{unsent.document}",
        live=True,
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
            post = session.desk().inbox.paste(profile_id, unsent.text, platform, unsent.point)
            _unsent.clear(profile_id)  # only once the post is stored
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
    care_flag(post)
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
