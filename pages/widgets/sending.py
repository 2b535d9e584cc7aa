"""Approving a reply, and the other ways to be done with a post. Each can be undone."""

from contextlib import suppress
from functools import partial

import streamlit as st

from pages.widgets import place, session
from pages.widgets.layout import close_dialog, open_dialog
from pages.widgets.place import Done, Place
from pages.widgets.plain import aside, excerpt, notice, reported
from rejoinder.errors import RejoinderError
from rejoinder.social.outbox import Approval, Choices
from rejoinder.store.posts import Opportunity

SHOWN = "approval-shown"
OPENING = 60  # characters


def ask_approval(draft_id: str) -> None:
    st.session_state.pop(SHOWN, None)
    open_dialog("Inbox", partial(_approve, draft_id))


def send(here: Place, approval: Approval) -> None:
    outbox = session.desk().outbox
    delivery = outbox.approve(approval)
    here.finish(Done("", delivery.opportunity_id, partial(outbox.undo, delivery.id)))


def mark_posted(here: Place, draft_id: str) -> None:
    outbox = session.desk().outbox
    draft = outbox.mark_posted(draft_id)
    label = f"Marked as posted: {excerpt(draft.text, OPENING)}"
    here.finish(Done(label, draft.opportunity_id, partial(outbox.retract, draft.id)))


def like(here: Place, post_id: str) -> None:
    outbox = session.desk().outbox
    label = f"Liked: {excerpt(outbox.like(post_id).text, OPENING)}"
    here.finish(Done(label, post_id, partial(outbox.unlike, post_id)))


def dismiss(
    here: Place, post_ids: list[str], draft_id: str | None = None, reason: str = ""
) -> None:
    """With the draft that the user saw, so that Telemetry counts it."""
    desk = session.desk()
    with desk.tables.transaction():
        posts = desk.tables.opportunities.find(id=post_ids, status="pending")
        desk.inbox.dismiss_all(post.id for post in posts)
        drafts = desk.tables.drafts.ids(id=draft_id or "", status="draft") if posts else []
        for each in drafts:
            desk.drafts.dismiss(each, reason)

    def undo() -> None:
        with desk.tables.transaction():
            for each in desk.tables.opportunities.ids(id=[p.id for p in posts], status="dismissed"):
                desk.inbox.restore(each)
            for each in desk.tables.drafts.ids(id=drafts, status="dismissed"):
                desk.drafts.restore(each)

    if posts:
        what = f"{len(posts):,} posts" if len(posts) > 1 else excerpt(posts[0].text, OPENING)
        here.finish(Done(f"Dismissed: {what}", posts[0].id, undo))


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
            send(place.here(), seen)
            close_dialog()
            st.rerun()


def _keep_audience(draft_id: str, key: str) -> None:
    with suppress(RejoinderError):  # the dialog shows it as it redraws
        session.desk().outbox.prepare(
            draft_id, Choices(visibility=st.session_state[key]), keep=True
        )


def outcome_of(post: Opportunity) -> str:
    return {
        "sent": "You sent a reply.",
        "copied": "You posted a reply yourself.",
        "elsewhere": "You answered it from another app.",
        "liked": "You liked it.",
    }.get(post.outcome or "", f"This post is {post.status}.")
