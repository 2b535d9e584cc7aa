"""Approving a reply, and the other ways to be done with a post."""

from contextlib import suppress
from functools import partial
from typing import NoReturn

import streamlit as st

from pages.widgets import session
from pages.widgets.layout import close_dialog, open_dialog
from pages.widgets.plain import aside, link, notice, reported
from rejoinder.errors import RejoinderError
from rejoinder.rules.platforms import disclosure
from rejoinder.social.outbox import Approval, Choices
from rejoinder.store.drafts import Draft
from rejoinder.store.posts import Opportunity

SHOWN = "approval-shown"


def finishing(post: Opportunity, draft: Draft | None) -> None:
    desk = session.desk()
    connected = desk.accounts.of(post.account_id)
    if draft and draft.status == "posted":
        _posted(draft)
    if post.status != "pending" and not (draft and draft.status == "posted"):
        _closed(post)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        is_open = draft and draft.status == "draft"
        if draft and is_open:
            if connected and st.button("Send and next", type="primary", shortcut="S"):
                desk.outbox.prepare(draft.id)  # a refusal needs no dialog
                st.session_state.pop(SHOWN, None)
                open_dialog(post.id, partial(_approve, draft.id))
            last = desk.outbox.latest(post.id)
            by_hand = not connected or connected.signed_out or (last and last.status == "failed")
            # With a key, so that a press never counts for a version that has arrived since.
            if by_hand and st.button("I posted this", key=f"posted-{draft.id}"):
                desk.outbox.mark_posted(draft.id)
                move_on(post.id)
        if connected and post.status == "pending" and st.button("Like and next", shortcut="L"):
            desk.outbox.like(post.id)
            move_on(post.id)
        if is_open:
            _disclosure(post)


def move_on(post_id: str) -> NoReturn:
    st.session_state["dismissed_post"] = post_id
    st.rerun()


def _disclosure(post: Opportunity) -> None:
    wanted = bool(disclosure(post, session.profile()))
    if st.checkbox("Disclose AI help", wanted, key=f"disclose-{post.id}-{wanted}") != wanted:
        session.desk().outbox.disclose(post.id, not wanted)
        st.rerun()


@st.dialog("Send this reply?", on_dismiss=close_dialog)
def _approve(draft_id: str) -> None:
    """What is approved is what the last run showed, never what this one works out."""
    outbox = session.desk().outbox
    seen: Approval | None = st.session_state.get(SHOWN)
    with reported():
        usual, above = outbox.prepare(draft_id), st.container()
        left, right = st.columns([3, 1])
        audience = f"audience-{draft_id}"
        st.session_state[audience] = usual.outgoing.visibility  # another tab may have narrowed it
        left.selectbox(
            "Audience",
            usual.visibilities,
            format_func=usual.audience,
            disabled=len(usual.visibilities) == 1,
            key=audience,
            on_change=partial(_keep_audience, draft_id, audience),
        )
        language = right.text_input(
            "Language", usual.outgoing.language, max_chars=12, live=True, key=f"language-{draft_id}"
        )
        typed = None if language == usual.outgoing.language else language
        approval = outbox.prepare(draft_id, Choices(language=typed))
        st.session_state[SHOWN] = approval
        with above:
            aside(f"From {approval.account}, in reply to {approval.replying_to}")
            for text in approval.shown:
                st.container(border=True).text(text)
            for name, value in approval.extras.items():
                aside(f"{name}: {value}")
            for flag in approval.flags:
                notice(flag, "warning")
        if st.button("Send", type="primary", shortcut="Enter") and seen:
            delivery = outbox.approve(seen)
            close_dialog()
            move_on(delivery.opportunity_id)


def _keep_audience(draft_id: str, key: str) -> None:
    with suppress(RejoinderError):  # the dialog shows it as it redraws
        session.desk().outbox.prepare(
            draft_id, Choices(visibility=st.session_state[key]), keep=True
        )


def _posted(draft: Draft) -> None:
    sent = bool(draft.platform_post_id)
    with st.container(horizontal=True, vertical_alignment="center"):
        link("See the reply", draft.platform_post_url)
        if sent:
            with st.popover("Delete the reply"):
                aside("It is removed from the platform. Its text stays here as a draft.")
                retract = st.button("Yes, delete it")
        else:
            retract = st.button("I didn't post it")
    if retract:
        session.desk().outbox.retract(draft.id)
        st.rerun()


def _closed(post: Opportunity) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        aside(outcome_of(post))
        if post.restorable and st.button("Restore the post"):
            session.desk().inbox.restore(post.id)
            st.rerun()


def outcome_of(post: Opportunity) -> str:
    return {
        "sent": "You sent a reply.",
        "copied": "You posted a reply yourself.",
        "elsewhere": "You answered it from another app.",
        "liked": "You liked it.",
    }.get(post.outcome or "", f"This post is {post.status}.")
