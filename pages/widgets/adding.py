"""Adding a post by hand: its text, its link, or a file of posts."""

from dataclasses import dataclass

import streamlit as st

from pages.widgets import session
from pages.widgets.editors import Edit, editor
from pages.widgets.layout import close_dialog
from pages.widgets.plain import aside, notice, reported
from pages.widgets.posts import POINT_HINT, answer
from rejoinder import tasks
from rejoinder.rules.platforms import PLATFORMS
from rejoinder.schema import new_id

SKIPPED_SHOWN = 20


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


@st.dialog("Add a post", width="medium", on_dismiss=close_dialog)
def add_posts(profile_id: str) -> None:
    paste_form(profile_id)


def paste_form(profile_id: str) -> None:
    unsent = _unsent(profile_id)
    editor(
        "Paste a post",
        unsent.text,
        key=f"paste-{profile_id}",
        document=unsent.document,
        save=unsent.keep,
        focus=True,
        placeholder="Its text, or its link on Bluesky or Mastodon",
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
        with st.popover("From a file"), reported():
            _from_a_file(profile_id, platform)
    if report := st.session_state.pop("posts-added", None):
        notice("\n".join((report.summary, *report.skipped[:SKIPPED_SHOWN])))
    if draft or write or keep:
        with reported():
            post = session.desk().sources.add(profile_id, unsent.text, platform, unsent.point)
            _unsent.clear(profile_id)  # only once the post is stored
            tasks.rank.submit(session.desk(), profile_id)
            close_dialog()
            if keep:
                st.rerun()
            answer(post, with_model=draft)


def _from_a_file(profile_id: str, platform: str) -> None:
    desk, uploads = session.desk(), st.session_state.get("post-files", 0)
    file = st.file_uploader(
        "CSV, JSON or JSON Lines", ["csv", "tsv", "json", "jsonl"], key=f"post-file-{uploads}"
    )
    aside("It needs a column called text or url, and may have author, platform and point.")
    if file:
        with st.spinner("Adding the posts"):
            report = desk.sources.add_file(profile_id, file.name, file.getvalue(), platform)
        tasks.rank.submit(desk, profile_id)
        st.session_state.update({"posts-added": report, "post-files": uploads + 1})
        st.rerun()
