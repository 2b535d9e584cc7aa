"""A post, and the user's point about it."""

from typing import Literal

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import reported
from rejoinder.inbox.opportunities import MAX_POINT
from rejoinder.platforms import platform_named
from rejoinder.records.opportunities import Opportunity

POINT_HINT = "Your point, like “fixed in 2.3”"
LONG_POST = 900


def show_post(post: Opportunity) -> None:
    when = post.created_at.astimezone().strftime("%d %b, %H:%M")
    example = " :orange-badge[Example]" if post.example else ""
    st.caption(f"{platform_named(post.platform).title} · {when}{example}")
    with st.container(height=260 if len(post.text) > LONG_POST else "content", border=False):
        st.text(post.text)


def point_box(
    post: Opportunity, label_visibility: Literal["visible", "collapsed"] = "visible"
) -> None:
    key = f"point-{post.id}"

    def save() -> None:
        with reported():
            session.desk().inbox.set_point(post.id, st.session_state[key])

    st.text_input(
        "Your point for this post",
        post.point,
        max_chars=MAX_POINT,
        key=key,
        placeholder=POINT_HINT,
        on_change=save,
        live=True,
        label_visibility=label_visibility,
    )
