"""A post, its flag for care, and the user's point about it."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, notice, reported
from rejoinder import tasks
from rejoinder.rules.platforms import platform_named
from rejoinder.social.inbox import MAX_POINT
from rejoinder.store.posts import Opportunity, Turn
from rejoinder.store.profiles import Care

POINT_HINT = "Your point, like “fixed in 2.3”"
LONG_POST = 900
TURNS_SHOWN = 2


def heading_of(post: Opportunity) -> str:
    author = post.post and post.post.author
    parts = (
        f"{author.name} @{author.handle}".strip() if author and author.handle else "",
        platform_named(post.platform).title,
        f"{post.posted_at.astimezone():%d %b, %H:%M}",
        ("Example" if post.example else ""),
        ("🔒 Private" if post.private else ""),
    )
    return " · ".join(filter(None, parts))


def show_post(post: Opportunity) -> None:
    aside(heading_of(post))
    with st.container(height=260 if len(post.text) > LONG_POST else "content", border=False):
        st.text(post.text)
        for label, text in post.attachments:
            aside(f"{label}: {text}")


def show_thread(post: Opportunity) -> None:
    if hidden := post.thread[:-TURNS_SHOWN]:
        with st.expander(f"Earlier in the thread: {len(hidden)}"):
            _turns(hidden)
    _turns(post.thread[-TURNS_SHOWN:])


def _turns(turns: list[Turn]) -> None:
    for turn in turns:
        with st.container(border=True, gap="xxsmall"):
            if turn.own:
                st.caption(":green-badge[You]")
            else:
                aside(f"@{turn.handle}")
            st.text(turn.text)


def ask_consent(post: Opportunity) -> None:
    desk = session.desk()
    if barred := desk.models.barred_from(post):
        title = barred[0].title
        notice(f"This conversation is private. Drafting would send it to {title}.", "warning")
        if st.button("Allow that for this post"):
            desk.inbox.allow_remote(post.id)
            desk.jobs.forget("draft", post.id)
            st.rerun()


def point_box(post: Opportunity) -> None:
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
    )


def answer(post: Opportunity, *, with_model: bool) -> None:
    desk = session.desk()
    if not with_model:
        desk.drafts.write(post.id)
    elif not desk.models.barred_from(post):
        tasks.draft.submit(desk, post.id)
    session.go_to("drafts", post=post.id)


FLAGS = {
    "emergency": "This may be an emergency. A draft will urge them to get help now.",
    "grief": "The author may be grieving. Consider answering in your own words.",
    "abuse": "The author may be telling of abuse. Their abuser may see a public reply.",
}


def flag_text(care: Care) -> str:
    return f"Needs care. {FLAGS[care]}"


def care_flag(post: Opportunity) -> None:
    desk = session.desk()
    if not (care := desk.drafting.care.for_listing(post)):
        return
    if not post.care_waived:
        notice(flag_text(care), "error" if care == "emergency" else "warning")
    label = "Flag it for care again" if post.care_waived else "This flag is wrong"
    if st.button(label, type="tertiary"):
        desk.inbox.waive_care(post.id, not post.care_waived)
        st.rerun()
